"""A zero-cost proxy as something to maximise."""

import functools
from pathlib import Path
from typing import Annotated

from pydantic import Field

from surrobench import nas_spaces
from surrobench.core.errors import SettingError
from surrobench.core.extras import require
from surrobench.core.settings import Count
from surrobench.core.space import Point
from surrobench.nas_spaces import GrammarName
from surrobench.nas_spaces.space import Grammar
from surrobench.objectives.architectures.datasets import DatasetName, describe, load
from surrobench.objectives.architectures.networks import Primitives, Size, check
from surrobench.objectives.architectures.networks.kinds import SEARCHABLE
from surrobench.objectives.architectures.proxies import (
    Batch,
    ProxyName,
    check_scorable,
    draw_batch,
    noise_batch,
    score,
    usual_batch_size,
)
from surrobench.objectives.base import Objective
from surrobench.objectives.instances import Seed
from surrobench.objectives.time_hints import SMALL_PROXY_SCORE, EvaluationTime, evaluation_time

_COUNTS = ("params", "flops")
_NO_BATCH = (*_COUNTS, "l2_norm", "synflow")
_NO_DATA = (*_NO_BATCH, "zen")


class Proxy(Objective):
    """A zero-cost proxy of a grammar's untrained networks.

    Args:
        proxy: The score to maximise.
        grammar: A built-in grammar or a file. Its networks must read images.
        dataset: The name of a data set, or the path of your own data. The digits need no download.
        folder: Your copies of a named data set's published files.
        batch_size: The training images, not augmented. Null is 64, but at most half an image's values, so 32
            for the digits: `jacov` needs fewer images than values.
        width: The network's width. Null is the NAS paper's.
        depth: Its number of cells or blocks. Null is the NAS paper's.
        resolution: The side to which images are resized.
        primitives: Primitives of your own.
        instance: The seed of the weights and the batch, so that a term always has the same value.
    """

    directions = ("maximize",)
    network_inputs = ("images",)

    def __init__(
        self,
        proxy: ProxyName = "nwot",
        *,
        grammar: GrammarName | Path = "nb201",
        dataset: DatasetName | Path = "digits",
        folder: Path | None = None,
        batch_size: Annotated[int, Field(ge=2, le=4096)] | None = None,
        width: Count | None = None,
        depth: Count | None = None,
        resolution: Count | None = None,
        primitives: Primitives | None = None,
        instance: Seed = 0,
    ) -> None:
        for setting, given, idle in (
            ("batch_size", batch_size, _NO_BATCH),
            ("folder", folder, _NO_DATA),
            ("instance", instance, _COUNTS),
        ):
            if given and proxy in idle:
                raise SettingError(f"{setting} has no effect on the proxy {proxy}. Remove it.", setting)
        self.space: Grammar = nas_spaces.grammar(grammar)
        check_scorable(self.space)
        self.output_names = (proxy,)
        self._name, self._instance, self._batch_size = proxy, instance, batch_size
        self._load = functools.partial(load, dataset, folder=folder, resolution=resolution)
        self._task, self._size = describe(dataset, resolution), Size(width=width, depth=depth)
        self._primitives = primitives
        check(self.space, self._task, self._size, primitives)
        searched = self.space.hyperparameters.parameters if self.space.hyperparameters else {}
        self.notes = tuple(
            f"The hyperparameter {name} has no effect on a zero-cost proxy."
            for name in searched
            if name not in SEARCHABLE
        )

    @functools.cached_property
    def _batch(self) -> Batch:
        count = self._batch_size or usual_batch_size(self._task)
        if self._name in _NO_DATA:
            return noise_batch(self._task, count, self._instance)
        batch = draw_batch(self._load(), count, self._instance)
        if self._batch_size and len(batch.labels) < count:
            raise SettingError(
                f"batch_size is {count}, but there are only {len(batch.labels)} training images. Lower it.",
                "batch_size",
            )
        return batch

    def prepare(self) -> None:
        require("torch", "nas", "The objective proxy")
        _ = self._batch

    def evaluate(self, point: Point, seed: int = 0) -> float:
        return self._score(self._name, point, self._instance)

    def proxy(self, point: Point, seed: int = 0) -> float:
        """nwot on the same batch, whichever proxy is maximised."""
        return self._score("nwot", point, seed)

    def _score(self, name: ProxyName, term: Point, seed: int) -> float:
        return score(
            name,
            self.space,
            term,
            task=self._task,
            batch=self._batch,
            size=self._size,
            primitives=self._primitives,
            seed=seed,
        )


@evaluation_time.register
def _time(objective: Proxy) -> EvaluationTime:
    return EvaluationTime(SMALL_PROXY_SCORE)

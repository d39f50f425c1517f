"""The objective `train`."""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator

from surrobench import nas_spaces
from surrobench.core.errors import SettingError
from surrobench.core.extras import require
from surrobench.core.settings import Count, NonNegative, Positive
from surrobench.core.space import Point
from surrobench.nas_spaces import GrammarName
from surrobench.nas_spaces.space import Grammar
from surrobench.objectives.architectures import networks, proxies
from surrobench.objectives.architectures.datasets import DatasetName, describe
from surrobench.objectives.architectures.measures import Measure, Outputs
from surrobench.objectives.architectures.networks import Primitives
from surrobench.objectives.architectures.networks.checks import check_settings
from surrobench.objectives.architectures.networks.own import Factory
from surrobench.objectives.architectures.proxies import ProxyName
from surrobench.objectives.architectures.task import Task
from surrobench.objectives.architectures.training.cache import REVISION
from surrobench.objectives.architectures.training.config import Share, TrainingConfig, choose, source_of
from surrobench.objectives.architectures.training.memory import fewest_weights
from surrobench.objectives.architectures.training.presets import (
    OptimizerName,
    Preset,
    PresetName,
    ScheduleName,
)
from surrobench.objectives.architectures.training.time_hint import training_time
from surrobench.objectives.base import PREPARING_FOR, Objective, Result
from surrobench.objectives.instances import Seed
from surrobench.objectives.time_hints import EvaluationTime, evaluation_time

if TYPE_CHECKING:
    from surrobench.objectives.architectures.training.trainer import Trainer


def _folder_or_name(given: Any) -> Any:
    """A model's name has a slash too, so a folder is told by how it starts."""
    return (
        Path(given)
        if isinstance(given, str) and (given.startswith((".", "~")) or Path(given).is_absolute())
        else given
    )


Encoder = Annotated[str | Path, BeforeValidator(_folder_or_name)]


class Train(Objective):
    """The validation error in percent of a term's network after training, or for characters its loss.

    Settings that are left out take the preset's values.

    Args:
        grammar: A built-in grammar, or a grammar file.
        dataset: The name of a data set, or the path of your own data.
        preset: The training protocol.
        epochs: The length of a training. The schedule stretches to fit.
        steps: The length in steps, in place of `epochs`.
        batch_size: The examples in a step.
        optimizer: The optimiser. Give it a `learning_rate` to suit, since the preset's stays.
        schedule: How the rate falls. `staircase` takes a tenth at half of the steps and at three quarters.
        warm_up: The share of the steps over which the rate first rises.
        clip: The largest norm of the gradient.
        flip: Whether images are mirrored at random.
        padding: The border from which random crops are cut, as a share of an image's side.
        cutout: The side of a square that is blanked at random, as such a share.
        learning_rate: The optimiser's rate.
        weight_decay: The optimiser's weight decay.
        momentum: The optimiser's momentum; for Adam, β₁.
        width: The network's width. A size that its kind lacks is an error.
        depth: Its number of cells or blocks.
        dropout: Its rate of dropout, for text.
        context: The characters or tokens that it reads.
        encoder: The sentiment head's frozen encoder: a name on the Hugging Face hub, or a folder written as
            `./name`.
        resolution: The side to which images are resized.
        subset: The most training examples, or characters.
        folder: Your copies of a named data set's published files, which are otherwise downloaded.
        primitives: Primitives of your own.
        also: Further outputs to minimise.
        constraints: Caps on those measures, such as "parameters <= 5e5", whether or not `also` names them.
        proxy: The zero-cost proxy by which `area` and `naswot` rank, on up to 64 training images. Null is
            `nwot`.
        max_seconds: The longest that one network may train.
        device: Where to train. `auto` is CUDA if PyTorch can use it, and otherwise the CPU.
        precision: `auto` is mixed precision with CUDA, and otherwise float32.
        instance: The seed of the weights, the order of the data, augmentation and dropout. A run's seed does
            not reach the training, so a term has one value, and no network is trained twice.
    """

    transform = "log"
    clock = "real"
    added_settings: ClassVar[Mapping[str, Any]] = dict.fromkeys(
        ["constraints", "optimizer", "schedule", "warm_up", "clip", "flip", "padding", "cutout"]
    )
    revision = REVISION
    network_inputs = ("images", "characters", "reviews")

    def __init__(
        self,
        grammar: GrammarName | Path = "hierarchical_nb201",
        dataset: DatasetName | Path | None = None,
        *,
        preset: PresetName = "small",
        epochs: Count | None = None,
        steps: Count | None = None,
        batch_size: Count | None = None,
        optimizer: OptimizerName | None = None,
        schedule: ScheduleName | None = None,
        warm_up: Share | None = None,
        clip: Positive | None = None,
        flip: bool | None = None,
        padding: Share | None = None,
        cutout: Share | None = None,
        learning_rate: Positive | None = None,
        weight_decay: NonNegative | None = None,
        momentum: Share | None = None,
        width: Count | None = None,
        depth: Count | None = None,
        dropout: Share | None = None,
        context: Count | None = None,
        encoder: Encoder | None = None,
        resolution: Count | None = None,
        subset: Count | None = None,
        folder: Path | None = None,
        primitives: Primitives | None = None,
        also: Measure | list[Measure] | None = None,
        constraints: str | list[str] | None = None,
        proxy: ProxyName | None = None,
        max_seconds: Positive | None = None,
        device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
        precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto",
        instance: Seed = 0,
    ) -> None:
        if device == "mps" and precision not in ("auto", "float32"):
            raise SettingError("The device mps trains in float32 only. Remove precision.", "precision")
        self.space = space = nas_spaces.grammar(grammar)
        overrides = {
            "epochs": epochs,
            "steps": steps,
            "batch_size": batch_size,
            "optimizer": optimizer,
            "schedule": schedule,
            "warm_up": warm_up,
            "clip": clip,
            "flip": flip,
            "padding": padding,
            "cutout": cutout,
            "learning_rate": learning_rate,
            "weight_decay": weight_decay,
            "momentum": momentum,
            "width": width,
            "depth": depth,
            "dropout": dropout,
            "context": context,
            "encoder": encoder,
            "resolution": resolution,
            "subset": subset,
        }
        given = {name: value for name, value in overrides.items() if value is not None}
        chosen, dataset = choose(space, preset, dataset, given)
        own = networks.read_primitives(primitives)
        reads = _checked(space, dataset, chosen, own).kind
        self.config = TrainingConfig(
            space=space,
            dataset=dataset,
            folder=folder,
            preset=chosen,
            primitives=own,
            sources={name: source_of(factory) for name, factory in own.items()},
            device=device,
            precision=precision,
            max_seconds=max_seconds,
        )
        self._instance, self.trains = instance, device != "cpu"

        outputs = Outputs.read(also, constraints)
        self._also, self.directions = outputs.further, outputs.directions
        self.output_names = outputs.names(loss=reads == "characters")
        self.output_bounds = outputs.bounds.pairs if outputs.bounds else None

        if reads == "images":
            self.proxy = functools.partial(self._score, proxy or "nwot")
        elif proxy is not None:
            raise SettingError("Zero-cost proxies are defined for images only. Remove proxy.", "proxy")
        if space.name == "nb201":
            self.one_shot = self._one_shot
        self.shrinks = preset == "small" and reads == "images" and dataset != "digits" and not resolution
        """Whether the images are resized though no setting asked for it."""
        if preset == "small" and reads == "images" and dataset != "digits" and not (resolution and subset):
            self.notes = (
                f"The small preset trains on at most {chosen.subset:,} images, resized to "
                f"{chosen.resolution} × {chosen.resolution}. The settings subset and resolution change that.",
            )

    def fewest_weights(self) -> int:
        """For the check that a study fits in memory."""
        return fewest_weights(self.config)

    def trainer(self, final: bool = False) -> "Trainer":
        """It loads the data. Only a `final` one, which `retrain` asks for, holds the test split."""
        _require_torch()
        from surrobench.objectives.architectures.training.trainer import Trainer

        return Trainer(self.config, final)

    @functools.cached_property
    def _searching(self) -> "Trainer":
        return self.trainer()

    def prepare(self) -> None:
        if (workers := PREPARING_FOR.get()) == "this process":
            _ = self._searching
            return
        _require_torch()
        from surrobench.objectives.architectures.training.trainer import prepare_for_workers

        prepare_for_workers(self.config, here=workers == "this machine")

    def evaluate(self, point: Point, seed: int = 0) -> Result:
        term = self.config.space.point(point)
        extras = self._searching.result(term, self._instance)
        value, cost = extras.pop("value"), extras.pop("seconds")
        if "latency" in self._also:
            extras["latency"] = self._searching.latency(term)
        return Result([value, *(extras[name] for name in self._also)], cost=cost, extras=extras)

    def _one_shot(self, seed: int, epochs: int | None, rate: float, rescues: Counter[str]) -> Iterator[str]:
        trainer = self._searching
        from surrobench.objectives.architectures.training.one_shot import ranked_cells

        return ranked_cells(trainer, seed, epochs, rate, rescues)

    def _score(self, name: ProxyName, point: Point, seed: int = 0) -> float:
        config, data = self.config, self._searching.data
        return proxies.score(
            name,
            config.space,
            point,
            task=data.task,
            batch=proxies.draw_batch(data, proxies.usual_batch_size(data.task), seed),
            size=config.preset.bare_size,
            primitives=config.primitives,
            seed=seed,
        )


def _require_torch() -> None:
    for module in ("torch", "safetensors"):
        require(module, "nas", "The objective train")


def _checked(space: Grammar, dataset: DatasetName | Path, preset: Preset, own: dict[str, Factory]) -> Task:
    """Refuse what cannot be built. The user's own data is not read yet, so the usual data set stands in."""
    if isinstance(dataset, Path) and dataset.exists():
        task = describe(networks.kind_of(space).dataset, preset.resolution)
        check_settings(space, task, preset.size, own)
    else:
        task = describe(dataset, preset.resolution)
        networks.check(space, task, preset.size, own)
    return task


@evaluation_time.register
def _time(objective: Train) -> EvaluationTime:
    return training_time(objective.config)

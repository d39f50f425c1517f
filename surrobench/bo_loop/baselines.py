"""Methods that propose points without a model."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from surrobench.bo_loop.history import History
from surrobench.core.lookup import Registry
from surrobench.core.space import Point

BASELINES = Registry(
    "baseline",
    base="surrobench.bo_loop.baselines:Baseline",
    built_in={"random": "surrobench.bo_loop.baselines:RandomSearch"},
)


class Baseline(ABC):
    revision: ClassVar[int] = 1

    @abstractmethod
    def propose(self, history: History, count: int, rng: np.random.Generator) -> None:
        """Add `count` points to the history as pending, or as many as the space has left."""


class RandomSearch(Baseline):
    """Independent uniform samples of the space."""

    def propose(self, history: History, count: int, rng: np.random.Generator) -> None:
        for _ in range(count):
            point: Point | None = history.random_allowed(rng)
            if point is None:
                return
            history.add(point)

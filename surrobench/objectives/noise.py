"""Seeded observation noise on any objective."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from surrobench.core.errors import SettingError
from surrobench.core.seeds import generator
from surrobench.core.space import Point
from surrobench.objectives.base import Objective, Result
from surrobench.objectives.wrappers import Wrapper


@dataclass(frozen=True, eq=False, kw_only=True)
class NoisyResult(Result):
    true_values: np.ndarray


class Noisy(Wrapper):
    """Adds N(0, noise_std²) to each output, and keeps the true values for the report.

    The noise depends on the seed alone, so every method meets the same noise at the same evaluation.
    """

    def __init__(self, objective: Objective, noise_std: float) -> None:
        if objective.transform == "log":
            raise SettingError(
                "Added noise can make a value negative, which the log transform cannot take. Drop either.",
                "noise_std",
            )
        super().__init__(objective)
        self.noisy = True
        self.noise_std = noise_std

    def evaluate(self, point: Point, seed: int = 0) -> Any:
        given = self.objective.evaluate(point, seed=seed)
        true = given if isinstance(given, Result) else Result(given)
        noise = self.noise_std * generator(seed, "noise").standard_normal(true.values.shape)
        return NoisyResult(true.values + noise, cost=true.cost, extras=true.extras, true_values=true.values)

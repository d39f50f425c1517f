"""Linear policies for Gymnasium's MuJoCo robots."""

import functools
from typing import Any, Literal

import numpy as np

from surrobench.core.extras import require
from surrobench.core.settings import Count
from surrobench.core.space import Point
from surrobench.objectives.base import Objective, Result
from surrobench.objectives.boxes import box, coordinates
from surrobench.objectives.instances import Seed
from surrobench.objectives.time_hints import EvaluationTime, evaluation_time

ROBOTS = {  # Each has its name in Gymnasium, its actions and its observations.
    "swimmer": ("Swimmer", 2, 8),
    "hopper": ("Hopper", 3, 11),
    "walker": ("Walker2d", 6, 17),
    "half_cheetah": ("HalfCheetah", 6, 17),
    "ant": ("Ant", 8, 105),
}


class MuJoCo(Objective):
    """Maximise a robot's return under the policy clip(W · observation, −1, 1). It needs the extra `suite`.

    The environments are Gymnasium's v5, whose Ant has fewer observations than that of most papers.

    Args:
        robot: They have 16, 33, 102, 102 and 840 weights.
        episodes: The number of fixed starts that the return is averaged over.
        instance: The seed of those starts.
    """

    directions = ("maximize",)
    output_names = ("return",)

    def __init__(
        self,
        robot: Literal["swimmer", "hopper", "walker", "half_cheetah", "ant"] = "hopper",
        episodes: Count = 1,
        instance: Seed = 0,
    ) -> None:
        self._version = require("mujoco", "suite", "The objective mujoco").__version__
        require("gymnasium", "suite", "The objective mujoco")
        self._name, self._actions, observations = ROBOTS[robot]
        self.space = box(-1, 1, self._actions * observations, name="w")
        self._starts = range(instance * episodes, (instance + 1) * episodes)

    def evaluate(self, point: Point, seed: int = 0) -> Result:
        weights, environment = coordinates(self.space, point).reshape(self._actions, -1), _made(self._name)
        total = 0.0
        for start in self._starts:
            observation, ended = environment.reset(seed=start)[0], False
            while not ended:
                observation, reward, fell, timed_out, _ = environment.step(
                    np.clip(weights @ observation, -1, 1)
                )
                total, ended = total + reward, fell or timed_out
        return Result(total / len(self._starts), extras={"mujoco": self._version})


@functools.cache
def _made(name: str) -> Any:
    """It is kept outside the objective, since a reset restores all of its state."""
    import gymnasium

    return gymnasium.make(f"{name}-v5")


@evaluation_time.register
def _time(objective: MuJoCo) -> EvaluationTime:
    return EvaluationTime(len(objective._starts) * (0.5 if objective._name == "Ant" else 0.05))

"""The 24 noiseless functions of the BBOB suite (Hansen et al. 2009), as IOHexperimenter computes them."""

import functools
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from surrobench.core.extras import require
from surrobench.core.space import Point
from surrobench.objectives.base import Objective
from surrobench.objectives.boxes import box, coordinates


class BBOB(Objective):
    """One of COCO's 24 BBOB functions, minimised on [−5, 5] in each input. It needs the extra `suite`.

    Args:
        function: Its number in the suite.
        dim: The number of inputs.
        instance: It picks the rotation, the best point and the best value.
    """

    directions = ("minimize",)
    cheap = True

    def __init__(
        self,
        function: Annotated[int, Field(ge=1, le=24)],
        dim: Annotated[int, Field(ge=2, le=200)] = 10,
        instance: Annotated[int, Field(ge=1, le=100_000)] = 1,
    ) -> None:
        self.space, self._which = box(-5, 5, dim), (function, instance, dim)
        self.optimum = float(_problem(*self._which).optimum.y)

    def evaluate(self, point: Point, seed: int = 0) -> np.ndarray:
        return np.array([_problem(*self._which)(coordinates(self.space, point))])


@functools.lru_cache(maxsize=64)
def _problem(function: int, instance: int, dim: int) -> Any:
    """It is kept outside the objective, since it cannot be pickled."""
    ioh = require("ioh", "suite", "The objective bbob")
    return ioh.get_problem(function, instance, dim, ioh.ProblemClass.BBOB)

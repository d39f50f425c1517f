"""What the objectives on a box of numbers share."""

from typing import Annotated

import numpy as np
from pydantic import Field

from surrobench.core.space import Point, SearchSpace
from surrobench.core.space.parameters import Categorical, Real
from surrobench.core.space.vector import MAX_PARAMETERS, Space

Dim = Annotated[int, Field(ge=1, le=MAX_PARAMETERS)]


def box(low: float, high: float, dim: int, name: str = "x") -> Space:
    """The parameters x1, x2, ... with equal bounds."""
    return Space({f"{name}{index + 1}": Real(low, high) for index in range(dim)})


def ranges(*bounds: tuple[float, float]) -> Space:
    return Space({f"x{number}": Real(*pair) for number, pair in enumerate(bounds, start=1)})


def bits(count: int) -> Space:
    return Space({f"x{index + 1}": Categorical([0, 1]) for index in range(count)})


def coordinates(space: SearchSpace, point: Point) -> np.ndarray:
    return np.array(list(space.point(point).values()))

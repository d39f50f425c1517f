"""The seeds that pick one problem from a family: `instance` draws it, and `shift` moves its best point."""

from typing import Annotated

import numpy as np
from pydantic import Field

from surrobench.core.seeds import generator

Seed = Annotated[int, Field(ge=0, lt=2**32)]


def instance_generator(instance: int) -> np.random.RandomState:
    """NumPy's legacy generator. Its stream is frozen, so an instance is the same in every release."""
    return np.random.RandomState(instance)


def translation(shift: int | None, dim: int, width: float) -> np.ndarray:
    """An offset that takes the centre of a box, `width` on a side, to anywhere in its middle half."""
    if shift is None:
        return np.zeros(dim)
    return width * generator(shift, "shift").uniform(-0.25, 0.25, dim)


def relabelling(shift: int | None, parameters: int, levels: int) -> np.ndarray:
    """For each categorical parameter, the level that each of its labels stands for."""
    unchanged = np.tile(np.arange(levels), (parameters, 1))
    return unchanged if shift is None else generator(shift, "shift").permuted(unchanged, axis=1)

"""Binary sequences with low autocorrelation."""

from typing import Annotated

import numpy as np
from pydantic import Field

from surrobench.core.space import Point
from surrobench.objectives.base import Objective
from surrobench.objectives.boxes import bits, coordinates

LEAST_ENERGIES = {50: 153}


class LABS(Objective):
    """Maximise a binary sequence's merit factor, n² / 2E, where E is the sum of its squared autocorrelations.

    Args:
        dim: The length n. The optimum is stated only for 50.
    """

    directions = ("maximize",)
    output_names = ("merit factor",)
    cheap = True

    def __init__(self, dim: Annotated[int, Field(ge=2, le=1000)] = 50) -> None:
        self.space = bits(dim)
        self.optimum = dim**2 / (2 * LEAST_ENERGIES[dim]) if dim in LEAST_ENERGIES else None

    def evaluate(self, point: Point, seed: int = 0) -> np.ndarray:
        signs = 2 * coordinates(self.space, point) - 1
        energy = np.square(np.correlate(signs, signs, "full")[len(signs) :]).sum()
        return np.array([len(signs) ** 2 / (2 * energy)])

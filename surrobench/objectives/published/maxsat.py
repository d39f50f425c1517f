"""A weighted MaxSAT instance of 60 variables, as Oh et al. (2019) pose it."""

import functools
import math
from pathlib import Path

import numpy as np

from surrobench.core.space import Point
from surrobench.objectives.boxes import bits, coordinates
from surrobench.objectives.instances import Seed, instance_generator
from surrobench.objectives.published.base import Published, on_github

VARIABLES = 60


class MaxSAT(Published):
    """Minimise minus the standardised weights of the satisfied clauses, of 698 in 60 bits.

    Args:
        folder: A folder that has the file, which is then not downloaded.
        shift: The seed of a mask that flips bits. Without one, the best point would be all zeros.
    """

    file = on_github(
        "maxsat",
        "QUVA-Lab/COMBO",
        "9529eabb86365ce3a2ca44fff08291a09a853ca2",
        "COMBO/experiments/MaxSAT/maxsat2018_data/frb-frb10-6-4.wcnf",
        "07c45406c22b997d264a58d76f2445318171e1c25427ed3407ad3c31c7ccc0ba",
        "maxsat60.wcnf",
    )
    credit = "the MaxSAT Evaluation 2018, as collected in COMBO (Oh et al. 2019), under BSD-2-Clause"
    space = bits(VARIABLES)
    directions = ("minimize",)
    # Standardising makes the 60 light clauses negative, so it is best to satisfy all others and none of them.
    optimum = -((60 * 638) ** 0.5)

    def __init__(self, folder: Path | None = None, shift: Seed = 0) -> None:
        super().__init__(folder)
        self._mask = instance_generator(shift).randint(2, size=VARIABLES)

    @functools.cached_property
    def _clauses(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights, and for each clause and variable the sign that satisfies it, or 0."""
        lines = self._path().read_text(encoding="ascii").splitlines()
        rows = [list(map(int, line.split())) for line in lines if line[:1].isdigit()]
        signs, weights = np.zeros((len(rows), VARIABLES)), np.array([row[0] for row in rows])
        for own, (_, *literals, _) in zip(signs, rows, strict=True):
            own[np.abs(literals) - 1] = np.sign(literals)
        return (weights - weights.mean()) / weights.std(), signs

    def prepare(self) -> None:
        self._clauses  # noqa: B018

    def evaluate(self, point: Point, seed: int = 0) -> np.ndarray:
        weights, signs = self._clauses
        met = (signs == 2 * (coordinates(self.space, point) ^ self._mask) - 1).any(axis=1)
        return np.array([-math.fsum(weights[met])])

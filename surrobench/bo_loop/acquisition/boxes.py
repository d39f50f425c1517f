"""Split the region that a front does not dominate into disjoint boxes. Larger is better.

The method is that of Lacour, Klamroth and Fonseca (2017), run on many fronts at once, one for each draw.
A front of n points needs n + 1 boxes for two objectives, and at most 2n + 1 for three.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Boxes:
    """Each box rises from a lowest corner of the region.

    `supports[k, j]` is the point that fixes coordinate j of box k's corner, and `front[k]` is the number
    of the front that the box belongs to.
    """

    supports: np.ndarray
    front: np.ndarray
    fronts: int

    @classmethod
    def above(cls, reference: np.ndarray, points: np.ndarray) -> "Boxes":
        """For a single front: all that lies above `reference` and that none of `points` dominates."""
        supports = np.where(np.eye(len(reference), dtype=bool), reference, np.inf)
        return cls(supports[None], np.zeros(1, dtype=int), 1).joined_by(points[None])

    def joined_by(self, points: np.ndarray) -> "Boxes":
        """Add points (fronts, points, objectives), each to its own front. A single front is first copied."""
        supports, front = self.supports, self.front
        if self.fronts < len(points):
            supports, front = (
                np.tile(supports, (len(points), 1, 1)),
                np.arange(len(points)).repeat(len(front)),
            )
        for added in points.swapaxes(0, 1):
            supports, front = _add(supports, front, added[front])
        return Boxes(supports, front, len(points))

    def bounds(self) -> np.ndarray:
        """Lower and upper bounds (2, boxes, objectives, fronts). Fronts with fewer boxes get empty ones."""
        objectives = self.supports.shape[1]
        lower = self.supports.diagonal(axis1=1, axis2=2)
        earlier = np.triu(np.ones((objectives, objectives), dtype=bool), 1)
        upper = np.where(earlier, self.supports, np.inf).min(axis=1)
        order = np.argsort(self.front, kind="stable")
        front = self.front[order]
        place = np.arange(len(front)) - np.searchsorted(front, front)
        bounds = np.zeros((2, place.max() + 1, objectives, self.fronts))
        bounds[0, place, :, front], bounds[1, place, :, front] = lower[order], upper[order]
        return bounds


def _add(supports: np.ndarray, front: np.ndarray, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A corner that its front's new point dominates gives way to copies raised in one coordinate each."""
    covered = (point > supports.diagonal(axis1=1, axis2=2)).all(axis=1)
    old, point = supports[covered], point[covered]
    # Raised past one of its other supports, a copy would not be a lowest corner.
    ceiling = np.where(np.eye(point.shape[1], dtype=bool), np.inf, old).min(axis=1)
    box, coordinate = np.nonzero(point <= ceiling)
    raised = old[box]
    raised[np.arange(len(box)), coordinate] = point[box]
    return np.concatenate([supports[~covered], raised]), np.concatenate(
        [front[~covered], front[covered][box]]
    )

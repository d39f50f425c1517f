"""The rover's trajectory of Wang et al. (2018)."""

from pathlib import Path

import numpy as np
from scipy import interpolate

from surrobench.core.errors import SettingError
from surrobench.core.settings import NonNegative
from surrobench.core.space import Point
from surrobench.objectives.base import Objective
from surrobench.objectives.boxes import box, coordinates
from surrobench.objectives.data.columns import read_columns
from surrobench.objectives.instances import Seed, instance_generator

WAYPOINTS, OBSTACLES, HALF_SIDE = 30, 113, 0.025
START, GOAL = 0.05, 0.95
_STAND_IN = (
    "This is a stand-in: its obstacles are drawn at random, so values cannot be compared with published ones."
)


class Rover(Objective):
    """Steer a spline through 30 waypoints from one corner of a field to the other, past square obstacles.

    The reward is 5, less the cost along the path and ten times the distance by which it misses each corner.

    Args:
        instance: The seed of the obstacles and of the jitter.
        obstacles: A CSV file with their centres in columns `x` and `y`, in place of random ones.
        jitter: The size of a fixed offset of each waypoint. Without it, two that coincide have no spline.
    """

    space = box(0, 1, 2 * WAYPOINTS)
    directions = ("maximize",)
    output_names = ("reward",)
    cheap = True

    def __init__(self, instance: Seed = 0, obstacles: Path | None = None, jitter: NonNegative = 1e-4) -> None:
        rng = instance_generator(instance)
        self._jitter = jitter * rng.standard_normal((WAYPOINTS, 2))
        if obstacles is None:
            drawn = rng.random_sample((2 * OBSTACLES, 2))
            clear = (
                np.minimum(*(np.abs(drawn - corner).max(axis=1) for corner in (START, GOAL))) > 2 * HALF_SIDE
            )
            self._centres, self.notes = drawn[clear][:OBSTACLES], (_STAND_IN,)
        else:
            self._centres = _read_centres(obstacles)

    def evaluate(self, point: Point, seed: int = 0) -> np.ndarray:
        waypoints = 1.2 * coordinates(self.space, point).reshape(-1, 2) - 0.1 + self._jitter
        spline, _ = interpolate.splprep(waypoints.T, k=3)
        path = np.transpose(interpolate.splev(np.linspace(0, 1, 1000), spline))
        low, high, places = self._centres - HALF_SIDE, self._centres + HALF_SIDE, path[:, None]
        blocked = ((low <= places) & (places < high)).all(axis=2).any(axis=1) | (
            (path < 0) | (path >= 1)
        ).any(axis=1)
        density, lengths = 0.05 + 20 * blocked, np.linalg.norm(np.diff(path, axis=0), axis=1)
        missed = np.abs(path[[0, -1]] - [[START], [GOAL]]).sum()
        return np.array([5 - lengths @ (density[1:] + density[:-1]) / 2 - 10 * missed])


def _read_centres(path: Path) -> np.ndarray:
    table = read_columns(path, {"x": ("x",), "y": ("y",)}, {})
    centres = np.zeros((len(table.lines), 2))
    for place, cells in enumerate(zip(table.cells["x"], table.cells["y"], strict=True)):
        try:
            centres[place] = [float(cell.replace(",", ".")) for cell in cells]
        except ValueError:
            raise table.error(place, "x and y are numbers. Correct the row, or delete it.") from None
    if not (np.abs(centres - 0.5) <= 1).all():
        raise SettingError(f"{path} has a centre far from the field, which is the unit square.", "obstacles")
    return centres

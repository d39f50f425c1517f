"""Response surfaces fitted to simulated car crashes, as Tanabe and Ishibuchi (2020) pose them.

Their published largest hypervolumes can be beaten, so no optimum is stated.
"""

import numpy as np

from surrobench.core.space import Point
from surrobench.objectives.base import Objective
from surrobench.objectives.boxes import box, coordinates, ranges


class VehicleSafety(Objective):
    """A car's mass, its deceleration in a crash and its toe board's intrusion, by five thicknesses."""

    space = box(1, 3, 5)
    directions = ("minimize",) * 3
    output_names = ("mass", "deceleration", "intrusion")
    reference_point = (1864.72022, 11.81993945, 0.2903999384)
    cheap = True

    def evaluate(self, point: Point, seed: int = 0) -> np.ndarray:
        a, b, c, d, e = x = coordinates(self.space, point)
        mass = 1640.2823 + x @ [2.3573285, 2.3220035, 4.5688768, 7.7213633, 4.4559504]
        deceleration = 6.5856 + a * (1.15 - 0.1106 * a - 0.3695 * d + 0.0861 * e) + b * (0.3628 * d - 1.0427)
        deceleration += c * (0.9738 - 0.3437 * c) + d * (0.8364 + 0.1764 * d)
        intrusion = -0.0551 + 0.0181 * a + b * (0.1024 - 0.0073 * a - 0.0241 * b + 0.024 * c - 0.0118 * d)
        intrusion += c * (0.0421 - 0.0204 * d - 0.008 * e) + 0.0109 * d**2
        return np.array([mass, deceleration, intrusion])


class CarSideImpact(Objective):
    """A car's weight, two measures of a side impact, and its breach of ten limits, by seven thicknesses."""

    space = ranges((0.5, 1.5), (0.45, 1.35), (0.5, 1.5), (0.5, 1.5), (0.875, 2.625), (0.4, 1.2), (0.4, 1.2))
    directions = ("minimize",) * 4
    output_names = ("weight", "pubic force", "pillar velocity", "violation")
    reference_point = (45.4872, 4.5114, 13.3394, 10.3942)
    cheap = True

    def evaluate(self, point: Point, seed: int = 0) -> np.ndarray:
        a, b, c, d, e, f, g = x = coordinates(self.space, point)
        force = 4.72 - 0.5 * d - 0.19 * b * c
        velocities = np.array([10.58 - b * (0.674 * a + 0.67275), 16.45 - 0.489 * c * g - 0.843 * e * f])
        excesses = [
            0.16 - 0.3717 * b * d - 0.0092928 * c,
            -0.059 - a * (0.06486 + 0.0159 * b) - 0.019 * b * g + 0.0144 * c * e + 0.0154464 * f,
            -0.106
            - 0.0587118 * a
            + b * (0.03099 * f - 0.018 * (b + g))
            + 0.030408 * c
            + e * (0.00817 - 0.00364 * f),
            0.42 - b * (0.61 - 0.227 * b) - 0.031296 * c - 0.031872 * g,
            -3.02 + 3.818 * c - 4.2 * a * b + 1.27296 * f - 2.68065 * g,
            3.31728 + 2.95 * c - b * (5.057 * a + 3.795) - 3.4431 * g,
            14.36 - 9.9 * b - 4.4505 * a,
            force - 4,
            *(velocities - [9.9, 15.7]),
        ]
        weight = 1.98 + x @ [4.9, 6.67, 6.98, 4.01, 1.78, 1e-5, 2.73]
        return np.array([weight, force, velocities.mean(), np.maximum(excesses, 0).sum()])

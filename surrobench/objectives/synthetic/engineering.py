"""Design problems with constraints that are known only by evaluating.

The first output is minimised. Each other is a slack, which a feasible design keeps at 0 or more.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from surrobench.core.space import Point
from surrobench.objectives.base import Objective
from surrobench.objectives.boxes import box, coordinates, ranges


class _Design(Objective):
    cheap = True
    output_names: tuple[str, ...]

    def __init__(self) -> None:
        slacks = len(self.output_names) - 1
        self.directions = ("minimize", *[None] * slacks)
        self.output_bounds = (None, *[(0.0, None)] * slacks)

    def evaluate(self, point: Point, seed: int = 0) -> np.ndarray:
        return np.array(self._outputs(coordinates(self.space, point).tolist()))

    @abstractmethod
    def _outputs(self, x: Sequence[float]) -> list[float]: ...


class Gramacy(_Design):
    """A sum of two inputs, inside a circle and above a wavy line (Gramacy et al. 2016)."""

    space = box(0, 1, 2)
    output_names = ("value", "wave slack", "circle slack")
    optimum = 0.599788052

    def _outputs(self, x: Sequence[float]) -> list[float]:
        a, b = x
        return [a + b, a + 2 * b + math.sin(2 * math.pi * (a**2 - 2 * b)) / 2 - 1.5, 1.5 - a**2 - b**2]


class PressureVessel(_Design):
    """The cost of a capped cylinder, from the thicknesses of its shell and head, its radius and its length.

    Plate comes in sixteenths of an inch, so both thicknesses are rounded, in the constraints as in the cost.
    """

    space = ranges((0, 10), (0, 10), (10, 50), (150, 200))
    output_names = ("cost", "shell slack", "head slack", "volume slack", "length slack")
    optimum = 6059.714335

    def _outputs(self, x: Sequence[float]) -> list[float]:
        shell, head, radius, length = round(16 * x[0]) / 16, round(16 * x[1]) / 16, *x[2:]
        material = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
        welding = shell**2 * (3.1661 * length + 19.84 * radius)
        volume = math.pi * radius**2 * (length + 4 * radius / 3)
        thicknesses = shell - 0.0193 * radius, head - 0.00954 * radius
        return [material + welding, *thicknesses, volume - 1_296_000, 240 - length]


class WeldedBeam(_Design):
    """The cost of a welded cantilever, from the weld's size and length, and the bar's height and width.

    The buckling load is the textbook's, which is a 36th of BoTorch's.
    """

    space = ranges((0.125, 10), (0.1, 10), (0.1, 10), (0.1, 10))
    output_names = (
        "cost",
        *(f"{name} slack" for name in ["shear", "bending", "width", "cost", "deflection", "buckling"]),
    )
    optimum = 1.724852308

    def _outputs(self, x: Sequence[float]) -> list[float]:
        weld, length, height, width = x
        load, span, young, rigidity = 6000, 14, 30e6, 12e6
        throat, offset = math.sqrt(2) * weld * length, (weld + height) / 2
        radius, polar_moment = math.hypot(length / 2, offset), 2 * throat * (length**2 / 12 + offset**2)
        direct, twist = load / throat, load * (span + length / 2) * radius / polar_moment
        shear = math.sqrt(direct**2 + direct * twist * length / radius + twist**2)
        lateral = 1 - height * math.sqrt(young / rigidity) / (4 * span)
        buckling = 4.013 * young * height * width**3 / (6 * span**2) * lateral
        bar = 0.04811 * height * width * (span + length)
        return [
            1.10471 * weld**2 * length + bar,
            13_600 - shear,
            30_000 - 6 * load * span / (width * height**2),
            width - weld,
            5 - 0.10471 * weld**2 - bar,
            0.25 - 4 * load * span**3 / (young * height**3 * width),
            buckling - load,
        ]


class SpeedReducer(_Design):
    """The weight of a gearbox: its face width, module and teeth, then two shafts' lengths and diameters."""

    space = ranges((2.6, 3.6), (0.7, 0.8), (17, 28), (7.3, 8.3), (7.8, 8.3), (2.9, 3.9), (5, 5.5))
    output_names = ("weight", *(f"slack {number}" for number in range(1, 12)))
    optimum = 2996.348164

    def _outputs(self, x: Sequence[float]) -> list[float]:
        face, module, teeth = x[:3]
        lengths, diameters, pitch = np.array(x[3:5]), np.array(x[5:]), module * teeth
        gears = 0.7854 * face * module**2 * (3.3333 * teeth**2 + 14.9334 * teeth - 43.0934)
        shafts = diameters**2 @ (7.4777 * diameters + 0.7854 * lengths - 1.508 * face)
        stresses = np.sqrt((745 * lengths / pitch) ** 2 + [16.9e6, 157.5e6]) / (0.1 * diameters**3)
        return [
            gears + shafts,
            1 - 27 / (face * module * pitch),
            1 - 397.5 / (face * pitch**2),
            *(1 - 1.93 * lengths**3 / (pitch * diameters**4)),
            *([1100, 850] - stresses),
            40 - pitch,
            face / module - 5,
            12 - face / module,
            *(1 - (diameters * [1.5, 1.1] + 1.9) / lengths),
        ]

"""A group-sequential boundary, over every look that a study can ever have.

Up to `FLAT` seeds it is Pocock's (1977): each look has the same nominal level. Then it rises, so that the
looks that few studies reach spend little of the error. Since it allows for them all, `max` only cuts the
sequence short, and raising it changes no earlier test.
"""

import math
from functools import cache
from statistics import NormalDist

import numpy as np

from surrobench.studies.rules import LOOKS

FLAT, RISE = 100, 0.15
_NODES = 64


def repeated(p_value: float, seeds: int) -> float:
    """The overall level at which a look with so many seeds would just find this p-value significant."""
    flat, overall = _table()
    return math.exp(np.interp(math.log(_scaled(p_value, 1 / _shape(seeds))), flat, overall))


def nominal(level: float, seeds: int) -> float:
    """The level for the look with so many seeds, at which all the looks together have this one."""
    flat, overall = _table()
    return _scaled(math.exp(np.interp(math.log(level), overall, flat)), _shape(seeds))


def crossing(heights: list[float], looks: tuple[int, ...] = LOOKS) -> float:
    """The chance that |Z| passes its height at some look, by Armitage, McPherson and Rowe's recursion."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    z, mass, before = np.zeros(1), np.ones(1), 0
    for height, seeds in zip(heights, looks, strict=True):
        kept, spread = math.sqrt(before / seeds), math.sqrt(1 - before / seeds)
        steps = (height * nodes[:, None] - kept * z) / spread
        mass = height * weights * (np.exp(-steps * steps / 2) @ mass) / (spread * math.sqrt(2 * math.pi))
        z, before = height * nodes, seeds
    return 1 - float(mass.sum())


def _shape(seeds: int) -> float:
    return float(max(seeds / FLAT, 1) ** RISE)


def _scaled(p_value: float, factor: float) -> float:
    """The two-sided p-value of a Z that is so many times as large."""
    z = -NormalDist().inv_cdf(max(p_value, 1e-300) / 2)
    return max(math.erfc(factor * z / math.sqrt(2)), 1e-300)


@cache
def _table() -> tuple[np.ndarray, np.ndarray]:
    """The logarithms of the flat part's level and the overall one. Far in the tail, it is Bonferroni's."""
    rows = [(p, len(LOOKS) * p) for p in (1e-300, 1e-8)]
    for height in np.arange(5.5, 0.4, -0.125):
        rows.append((math.erfc(height / math.sqrt(2)), crossing([height * _shape(look) for look in LOOKS])))
    return tuple(np.log([*rows, (1, 1)]).T)

"""Effect sizes and their bootstrap intervals, from resampling the seeds within each objective.

A statistic is written for a matrix of weights, whose first row is the sample itself and whose others are
resamples. Methods share the matrix, so their runs stay paired.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from surrobench.reporting.statistics.boundary import nominal
from surrobench.reporting.statistics.inference import LARGEST, LEVEL, ROUNDING, exceeds, mean_and_error

RESAMPLES = 2000
FEWEST_DEGREES = 4
"""With fewer degrees of freedom, as under five seeds of one objective, no resampling reaches 95%."""


@dataclass(frozen=True)
class Interval:
    value: float = math.nan
    low: float = math.nan
    """Both ends are NaN when there are too few seeds, or when resampling them changes nothing."""
    high: float = math.nan

    def within(self, least: float, most: float) -> "Interval":
        return Interval(*np.clip([self.value, self.low, self.high], least, most).tolist())

    def fields(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


@lru_cache(maxsize=32)
def weights(objective: str, seeds: int) -> np.ndarray:
    """Draw weights (1 + `RESAMPLES`, seeds) whose rows sum to 1, seeded by the objective's label."""
    rng = np.random.default_rng(zlib.crc32(objective.encode(errors="backslashreplace")))
    counts = rng.multinomial(seeds, np.full(seeds, 1 / seeds), size=RESAMPLES)
    return np.vstack([np.ones(seeds), counts]) / seeds


def interval(statistics: np.ndarray, seeds: Sequence[int], look: int | None = None) -> Interval:
    """The expanded percentile interval, from a statistic's value at each row of the weights.

    `seeds` has the count in each stratum. Plain percentiles are too narrow at the sizes that studies have,
    so the tails are cut at Φ(−√(n/(n−1)) t) and not at 2.5%, which makes a mean's interval about Student's.

    At a sequential study's `look`, it must hold at every other too. Its tails are then too thin for the
    resamples, so it is Student's, with their standard deviation.
    """
    degrees = sum(seeds) - len(seeds)
    if min(seeds) < 2 or degrees < FEWEST_DEGREES:
        return Interval(float(statistics[0]))
    reach = math.sqrt(sum(seeds) / degrees) * student_quantile(
        degrees, nominal(LEVEL, look) if look else LEVEL
    )
    ordered = np.sort(statistics[1:])
    cut = int(math.erfc(reach / math.sqrt(2)) / 2 * RESAMPLES)
    low, high = ordered[cut], ordered[-1 - cut]
    if look:
        half = reach * math.sqrt(RESAMPLES) * float(mean_and_error(ordered)[1])
        low, high = statistics[0] - half, statistics[0] + half
    if not exceeds(high, low):  # as when one method wins every seed, which is no proof that it always will
        return Interval(float(statistics[0]))
    return Interval(float(statistics[0]), float(low), float(high))


@cache
def student_quantile(degrees: int, level: float = LEVEL) -> float:
    """The t that |T| exceeds with this chance. With t = √ν tan θ, θ has the density cos^(ν−1) θ."""
    angles = np.linspace(0, min(math.pi / 2, 10 / math.sqrt(degrees)), 4001)
    mass = np.append(0, np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (degrees - 1)))
    return math.sqrt(degrees) * math.tan(np.interp(1 - level, mass / mass[-1], angles))


def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean for each row of weights. That of equal values is exactly their value."""
    values = np.clip(values, -LARGEST, LARGEST)
    return values[0] + weights @ (values - values[0])


def improvement(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """P(X > Y) + P(X = Y) / 2, for X from `first` and Y from `second`: Mann and Whitney's U over n²."""
    order, margin = np.argsort(second), ROUNDING * np.abs(first)
    below = np.searchsorted(second[order], first - margin, side="left")
    up_to = np.searchsorted(second[order], first + margin, side="right")
    mass = np.zeros((len(weights), len(order) + 1))
    np.cumsum(weights[:, order], axis=1, out=mass[:, 1:])
    return np.einsum("rs,rs->r", weights, mass[:, below] + mass[:, up_to]).round(12) / 2


def interquartile_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean of the middle half of the weight. A value that straddles a quartile counts in part."""
    order = np.argsort(values)
    inside = np.diff(np.clip(np.cumsum(weights[:, order], axis=1), 0.25, 0.75).round(12), prepend=0.25)
    return 2 * inside @ np.clip(values[order], -LARGEST, LARGEST)

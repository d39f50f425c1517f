"""How well a method's scored runs predicted.

Scores are averaged within a run, which keeps the log score and CRPS proper, and the runs are then the
sample: steps of one run are no independent evidence. Over runs, those two have heavy tails, so they get a
median and quartiles. Coverage and τ are bounded, so they get a mean and its standard error.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from surrobench.core.scoring_rules import LEVEL, SCORES, Forecast, kendall_tau, modelled
from surrobench.reporting.statistics import inference
from surrobench.reporting.statistics.bootstrap import student_quantile
from surrobench.reporting.statistics.diagnostics.windows import Windows
from surrobench.reporting.statistics.inference import LARGEST, estimate
from surrobench.studies.store.predictions import Predictions

HELD_OUT, NEW_POINTS = "held_out", "new_points"
HEAVY_TAILED = ("log_score", "crps")
MOST_WINDOWS = {HELD_OUT: 25, NEW_POINTS: 10}
FEWEST_POINTS = 5
"""A window holds at least this many of a run's new points, so that they have an order to find."""
TOLERANCE = 0.05
"""Coverage this close to its level is never remarked on."""


class Band(NamedTuple):
    """A median within its quartiles, or a mean within one standard error."""

    low: float
    middle: float
    high: float


def over_runs(score: str, values: np.ndarray) -> Band:
    """Summarise a score over the runs that have a value for it."""
    values = np.clip(values[~np.isnan(values)], -LARGEST, LARGEST)
    if not len(values):
        return Band(math.nan, math.nan, math.nan)
    if score in HEAVY_TAILED:
        return Band(*np.quantile(values, [0.25, 0.5, 0.75]).tolist())
    found = estimate(values)
    error = found.error if len(values) > 1 else 0.0
    return Band(found.mean - error, found.mean, found.mean + error)


@dataclass(frozen=True, eq=False)
class PredictiveScores:
    """One method's scores for one output, at one kind of point."""

    runs: dict[str, np.ndarray]
    """Each of `SCORES` for every seed, over all its steps. NaN for a run that is not scored."""
    x: np.ndarray
    windows: dict[str, np.ndarray]
    """The same for each `x`, of shape (seeds, x)."""
    points: int
    """How many values were predicted: the size of the held-out set, or all the runs' new points."""

    @property
    def seeds(self) -> int:
        return int((~np.isnan(self.runs["coverage"])).sum())

    def overall(self, score: str) -> Band:
        return over_runs(score, self.runs[score])

    def curve(self, score: str) -> np.ndarray:
        """Shape (3, x), as in `Band`."""
        return np.array([over_runs(score, column) for column in self.windows[score].T]).T

    @property
    def miscalibration(self) -> int:
        """−1 if clearly too few values are covered, 1 if clearly too many, and otherwise 0.

        The seeds' spread does not show the luck of a small or shared set of points, so that counts too.
        """
        if self.seeds < 2:
            return 0
        _, mean, high = self.overall("coverage")
        by_seeds = student_quantile(self.seeds - 1) * (high - mean)
        by_points = 1.96 * math.sqrt(LEVEL * (1 - LEVEL) / self.points)
        return int(np.sign(mean - LEVEL)) if abs(mean - LEVEL) > max(TOLERANCE, by_seeds, by_points) else 0


@dataclass(frozen=True, eq=False)
class Forecasts:
    """How one method predicted on one objective. The counts are over all its runs, scored or not."""

    quality: dict[tuple[str, int], PredictiveScores] = field(default_factory=dict)
    """The scores, by the kind of point and the position of an optimised output."""
    errors: Counter[str] = field(default_factory=Counter)
    noise_stated: bool = True
    held_out_failures: int = 0


def score_predictions(read: Predictions, transform: str | None) -> Predictions:
    """Put each new point's `value` in the units that were modelled, and add its own scores."""
    rows = read.new_points
    values = modelled(rows["value"].to_numpy(), transform)
    forecast = Forecast(rows["mean"].to_numpy(), rows["variance"].to_numpy())
    scores = {name: getattr(forecast, name)(values) for name in ("log_score", "crps", "coverage")}
    return replace(read, new_points=rows.assign(value=values, **scores))


def summarise_forecasts(
    read: Predictions, seeds: np.ndarray, scored: np.ndarray, outputs: Iterable[int]
) -> Forecasts:
    """Summarise `score_predictions`. `seeds` has the study's, in order, and `scored` says which count."""
    quality = {}
    for output in outputs:
        for kind, frame in ((HELD_OUT, read.held_out), (NEW_POINTS, read.new_points)):
            runs = np.searchsorted(seeds, frame["seed"].to_numpy())
            kept = (
                scored[runs] & (frame["output"].to_numpy() == output) & frame["coverage"].notna().to_numpy()
            )
            if kept.any():
                quality[kind, output] = _quality(kind, frame[kept], runs[kept], len(seeds))
    return Forecasts(quality, read.errors, read.noise_stated, read.held_out_failures)


def _quality(kind: str, rows: pd.DataFrame, runs: np.ndarray, seeds: int) -> PredictiveScores:
    told, most = rows["told"].to_numpy(), MOST_WINDOWS[kind]
    if kind == NEW_POINTS:
        most = min(most, int(np.bincount(runs).max()) // FEWEST_POINTS)
    whole, parts = (Windows.of(runs, seeds, told, count) for count in (1, most))
    return PredictiveScores(
        {score: _means(whole, rows, score)[:, 0] for score in SCORES},
        parts.x,
        {score: _means(parts, rows, score) for score in SCORES},
        len(rows) if kind == NEW_POINTS else int(rows["points"].max()),
    )


def _means(windows: Windows, rows: pd.DataFrame, score: str) -> np.ndarray:
    """A new point has no τ of its own, so that is taken over the window's points together."""
    if score in rows:
        return windows.means(rows[score].to_numpy())
    means, values = rows["mean"].to_numpy(), rows["value"].to_numpy()
    return np.reshape([kendall_tau(means[own], values[own]) for own in windows.rows()], windows.shape)


def clear_tau_gains(qualities: Mapping[str, PredictiveScores]) -> dict[tuple[str, str], float]:
    """The first method's mean gain in τ, where it passes a paired t-test with Bonferroni's correction."""
    found, level = {}, inference.LEVEL / max(1, math.comb(len(qualities), 2))
    for first, second in permutations(qualities, 2):
        own, other = (qualities[label].runs["kendall_tau"] for label in (first, second))
        gains = own[: len(other)] - other[: len(own)]
        gains = gains[~np.isnan(gains)]
        gain = estimate(gains)
        if len(gains) > 1 and gain.mean > student_quantile(len(gains) - 1, level) * gain.error:
            found[first, second] = gain.mean
    return found

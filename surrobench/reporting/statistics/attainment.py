"""The share of targets that runs have reached, as COCO counts it (Hansen et al. 2022)."""

import numpy as np

from surrobench.reporting.statistics.gaps import Gap, measure_gap
from surrobench.reporting.statistics.ranks import Ranking

TARGETS = np.logspace(-5, 0, 51)
"""Normalised regrets, ten to a decade."""
_POINTS = 200


def share_reached(gap: Gap, best: np.ndarray) -> np.ndarray:
    """The share of the targets that each value reaches. Larger values are better, and NaN reaches none."""
    return np.where(
        np.isnan(best), 0, 1 - np.searchsorted(TARGETS, gap.normalised_regret(best)) / len(TARGETS)
    )


def shares_reached(ranking: Ranking) -> tuple[np.ndarray, np.ndarray]:
    """Some numbers of evaluations, and each method's share (methods, evaluations) of runs and targets.

    Objectives have equal weight. A target once reached stays so, also past an objective's budget.
    """
    longest = max(stratum.budget for stratum in ranking.strata)
    spaced = np.geomspace(1, longest, _POINTS), np.linspace(1, longest, _POINTS)
    evaluations, shares = np.unique(np.round(spaced).astype(int)), []
    for stratum in ranking.strata:
        last = min(stratum.budget, max(method.best.shape[1] for method in stratum.methods))
        gap, sign, own = measure_gap(stratum.scores), stratum.scores.objective.sign, []
        for method in stratum.methods:
            best = np.fmax.accumulate(sign * method.best[stratum.seeds, :last], axis=1)
            best = best[:, np.minimum(evaluations, best.shape[1]) - 1]
            own.append(share_reached(gap, best).mean(axis=0))
        shares.append(own)
    return evaluations, np.mean(shares, axis=0)

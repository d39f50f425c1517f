"""Ranks and normalised regret over several objectives. They describe a study; its tests decide it.

A mean over objectives is fair only if every method in it met the same ones, with the same seeds and
budget. So it covers the largest block of methods and objectives in which that is so.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from surrobench.reporting.statistics import bootstrap
from surrobench.reporting.statistics.bootstrap import Interval
from surrobench.reporting.statistics.gaps import measure_gap
from surrobench.reporting.statistics.inference import LARGEST, exceeds, mean_and_error
from surrobench.reporting.statistics.scores import MethodScores, ObjectiveScores

RANK_CHECKPOINTS = 100
"""Ranks are followed at this many points of the budget, at most."""


@dataclass(frozen=True, eq=False)
class Stratum:
    """One objective, with the methods and seeds that are ranked on it."""

    scores: ObjectiveScores
    methods: list[MethodScores]
    seeds: np.ndarray
    """The positions of the seeds that all those methods have a score for, at their smallest budget."""
    budget: int

    def values(self, evaluations: np.ndarray) -> np.ndarray:
        """Shape (methods, seeds, evaluations). Larger is better, and no success yet is worst of all."""
        best = np.array([method.best_after(evaluations)[self.seeds] for method in self.methods])
        return np.nan_to_num(np.clip(self.scores.objective.sign * best, -LARGEST, LARGEST), nan=-2 * LARGEST)

    @property
    def finals(self) -> np.ndarray:
        """Shape (methods, seeds). Larger is better."""
        best = [self.scores.final_best(method, self.budget)[self.seeds] for method in self.methods]
        return self.scores.objective.sign * np.array(best)

    @property
    def mean_ranks(self) -> np.ndarray:
        return _ranks(self.values(np.array([self.budget]))).mean(axis=(1, 2))


@dataclass(frozen=True, eq=False)
class MethodRank:
    method: str
    rank: Interval
    """The mean rank at the end; 1 is best."""
    regret: Interval
    """The interquartile mean of normalised regret."""
    ranks: np.ndarray
    """The mean rank at each of the `shares`."""
    rank_errors: np.ndarray


@dataclass(frozen=True, eq=False)
class Ranking:
    strata: list[Stratum]
    shares: np.ndarray
    """The shares of each objective's budget at which ranks are followed."""
    methods: list[MethodRank]
    """Each method's rank, in the study's order."""

    @property
    def labels(self) -> list[str]:
        return [ranked.method for ranked in self.methods]

    @property
    def ranked(self) -> list[MethodRank]:
        return sorted(self.methods, key=lambda ranked: ranked.rank.value)

    @property
    def runs(self) -> int:
        """The number of runs of each method that the ranks rest on."""
        return sum(len(stratum.seeds) for stratum in self.strata)


def rank_methods(objectives: Sequence[ObjectiveScores], sequential: bool = False) -> Ranking | None:
    """Rank the methods, or return None until two share a scored seed on two objectives, or the only one."""
    strata = _largest_block(objectives)
    if not strata:
        return None
    checkpoints = min(RANK_CHECKPOINTS, max(stratum.budget for stratum in strata))
    steps = np.arange(1, checkpoints + 1)
    ranks = [_ranks(stratum.values(-(-steps * stratum.budget // checkpoints))) for stratum in strata]
    regrets = [measure_gap(s.scores).normalised_regret(s.finals) for s in strata]
    seeds = [len(stratum.seeds) for stratum in strata]
    weights = np.hstack(
        [bootstrap.weights(s.scores.objective.key, count) for s, count in zip(strata, seeds, strict=True)]
    ) / len(strata)

    look = max(seeds) if sequential else None

    def ranked(row: int, label: str) -> MethodRank:
        means, errors = np.array([mean_and_error(each[row]) for each in ranks]).swapaxes(0, 1)
        final = np.concatenate([each[row, :, -1] for each in ranks])
        regret = np.concatenate([each[row] for each in regrets])
        return MethodRank(
            label,
            rank=bootstrap.interval(bootstrap.mean(final, weights).round(12), seeds, look).within(
                1, len(ranks[0])
            ),
            regret=bootstrap.interval(bootstrap.interquartile_mean(regret, weights), seeds, look).within(
                0, np.inf
            ),
            ranks=means.mean(axis=0),
            rank_errors=np.linalg.norm(errors, axis=0) / len(strata),
        )

    return Ranking(strata, steps / checkpoints, [ranked(i, m.label) for i, m in enumerate(strata[0].methods)])


def _ranks(values: np.ndarray) -> np.ndarray:
    """Rank along the first axis, from 1 for the largest. Equal values share their mean rank."""
    leads = [exceeds(own, values).sum(axis=0) - exceeds(values, own).sum(axis=0) for own in values]
    return (len(values) + 1 - np.array(leads)) / 2


def _largest_block(objectives: Sequence[ObjectiveScores]) -> list[Stratum]:
    present = [tuple(m.label for m in scores.methods if m.ranked.any()) for scores in objectives]
    alone = len(objectives) == 1
    shared = (tuple(label for label in a if label in b) for a, b in combinations(present * (1 + alone), 2))
    blocks = (
        [stratum for scores in objectives if (stratum := _stratum(scores, labels))]
        for labels in dict.fromkeys(shared)
        if len(labels) > 1
    )
    usable = (block for block in blocks if len(block) > (not alone))
    return max(usable, key=lambda block: (len(block) * len(block[0].methods), len(block)), default=[])


def _stratum(scores: ObjectiveScores, labels: tuple[str, ...]) -> Stratum | None:
    methods = [method for method in scores.methods if method.label in labels]
    if len(methods) < len(labels):
        return None
    budget = min(method.group.budget for method in methods)
    valued = (np.flatnonzero(m.ranked & ~np.isnan(scores.final_best(m, budget))) for m in methods)
    seeds = functools.reduce(np.intersect1d, valued)
    usable = len(seeds) and any(method.scored.any() for method in methods)
    return Stratum(scores, methods, seeds, budget) if usable else None


def cliques(methods: Sequence[str], differ: Callable[[str, str], bool]) -> list[list[str]]:
    """Sets within which no two methods differ, such that every two that do not differ share a set.

    Pairwise tests need not agree with the order of the methods, so a set may skip some.
    """
    found: list[list[str]] = []
    for first, second in combinations(methods, 2):
        if differ(first, second) or any(first in clique and second in clique for clique in found):
            continue
        members = {first, second}
        for other in methods:
            if other not in members and not any(differ(other, member) for member in members):
                members.add(other)
        found.append([method for method in methods if method in members])
    return found

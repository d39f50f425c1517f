"""Paired tests between two methods on one objective."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from surrobench.reporting.statistics import bootstrap
from surrobench.reporting.statistics.bootstrap import Interval
from surrobench.reporting.statistics.boundary import repeated
from surrobench.reporting.statistics.inference import LARGEST, LEVEL, SignedRank, signed_rank
from surrobench.reporting.statistics.scores import MethodScores, ObjectiveScores


@dataclass(frozen=True, eq=False, kw_only=True)
class PairwiseTest:
    """A test of method `a` against method `b`. Positive ranks favour `a`."""

    a: str
    b: str
    ranks: SignedRank
    p_adjusted: float = np.nan
    """The p-value after Holm's correction for its family."""
    p_study: float = np.nan
    """The p-value after the correction for every test in the study."""
    look: int | None = None
    """In a sequential study, the seeds of the look at which it was made, or 0 before the first."""
    focused: bool = False
    """Whether `a` is the study's focus, so that no two other methods are tested."""
    seeds: int = 0
    """How many seeds it had to draw on, scored or not."""

    @cached_property
    def p_value(self) -> float:
        """In a sequential study, it allows for every look."""
        return repeated(self.ranks.p_value, self.look) if self.look and self.pairs else self.ranks.p_value

    @property
    def shares(self) -> np.ndarray:
        """For each seed, the share of its runs that `a` won, with a tie as half."""
        return (np.sign(self.ranks.ranks) + 1) / 2

    @property
    def pairs(self) -> int:
        return len(self.ranks.ranks)

    @property
    def wins(self) -> int:
        """The number of seeds on which `a` is the better."""
        return self.ranks.larger

    @property
    def losses(self) -> int:
        return self.ranks.smaller

    @property
    def ties(self) -> int:
        return self.pairs - self.wins - self.losses

    @property
    def better(self) -> str | None:
        return outcome[0] if (outcome := self.outcome()) else None

    def outcome(self, *, study_wide: bool = False) -> tuple[str, str] | None:
        """The better and the worse, if the test is significant."""
        if (self.p_study if study_wide else self.p_adjusted) <= LEVEL:
            return (self.a, self.b) if self.ranks.rank_sum > 0 else (self.b, self.a)
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class PairedTest(PairwiseTest):
    """A test on one objective, over the seeds that both methods have scored."""

    objective: str
    key: str
    evaluations: int
    """Both methods are measured after this many evaluations: the smaller of their budgets."""
    paired: np.ndarray
    """Whether each of its `seeds` is in the test."""
    values: np.ndarray
    """Shape (2, pairs): those of `a` and of `b`, such that larger is better."""
    sign: float
    """What turns a difference of `values` into one of the measure as the report states it."""

    @cached_property
    def mean_difference(self) -> Interval:
        """`a` less `b`, in the measure's natural units."""
        if not self.pairs:
            return Interval()
        differences = self.sign * (self.values[0] - self.values[1]) + 0.0
        return bootstrap.interval(bootstrap.mean(differences, self._weights), [self.pairs], self.look)

    @cached_property
    def improvements(self) -> np.ndarray:
        """The chance that a run of `a` is better than a run of `b`, in the sample and in each resample."""
        return bootstrap.improvement(self.values[0], self.values[1], self._weights)

    @cached_property
    def improvement(self) -> Interval:
        if not self.pairs:
            return Interval()
        return bootstrap.interval(self.improvements, [self.pairs], self.look).within(0, 1)

    @property
    def _weights(self) -> np.ndarray:
        return bootstrap.weights(self.key, self.pairs)


@dataclass(frozen=True)
class Comparison:
    """An objective's scores and its tests. Each list of tests is one family for Holm's correction."""

    scores: ObjectiveScores
    final: list[PairedTest]
    mean_regret: list[PairedTest]
    """The tests of mean regret. There are none unless runs can reach the optimum."""

    @property
    def families(self) -> dict[str, list[PairedTest]]:
        """The tests that apply, by what they measure."""
        named = {f"final {self.scores.measure}": self.final, "mean regret": self.mean_regret}
        return {measure: tests for measure, tests in named.items() if tests}


def paired_tests(
    scores: ObjectiveScores, a: MethodScores, b: MethodScores, look: int | None, focused: bool
) -> list[PairedTest]:
    """The test of the final score, and then that of mean regret if there is one. Neither is corrected."""
    if look:  # What a run without a value is charged must not depend on later seeds, or on other methods.
        a, b = a.first(look), b.first(look)
        scores = replace(scores, methods=(a, b))
    objective, evaluations = scores.objective, min(a.group.budget, b.group.budget)
    seeds = min(len(a.runs), len(b.runs)) if look is None else look

    def test(measure: Callable[[MethodScores, int], np.ndarray], sign: float) -> PairedTest:
        both = [measure(method, evaluations)[:seeds] for method in (a, b)]
        values = objective.sign * np.clip(both, -LARGEST, LARGEST)
        paired = a.ranked[:seeds] & b.ranked[:seeds] & scores.measurable & ~np.isnan(values).any(axis=0)
        return PairedTest(
            a=a.label,
            b=b.label,
            ranks=signed_rank(*values[:, paired]),
            look=look,
            focused=focused,
            seeds=seeds,
            objective=objective.label,
            key=objective.key,
            evaluations=evaluations,
            paired=paired,
            values=values[:, paired],
            sign=sign,
        )

    final = test(scores.final_best, objective.sign)
    # The optimum cancels in a difference of regrets, and ties are clearer without its rounding error.
    return [final, test(scores.mean_best, -1.0)] if scores.can_reach_optimum else [final]

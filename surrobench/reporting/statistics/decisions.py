"""What is known of each pair of methods: one is better, they are equal within the margin, or it is open."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from surrobench.reporting.statistics import boundary
from surrobench.reporting.statistics.bootstrap import Interval, student_quantile
from surrobench.reporting.statistics.comparisons import PairwiseTest
from surrobench.reporting.statistics.inference import LEVEL, smallest_p_value
from surrobench.reporting.statistics.verdict import POOLED_IN_ROUNDS, PooledTest, Verdict
from surrobench.studies.rules import LOOKS


@dataclass(frozen=True, eq=False)
class Decision:
    """A pair's outcome over all objectives. With one objective, it may rest on two measures."""

    tests: dict[str, PairwiseTest]
    """By what they measure, with the final score first."""
    margin: float
    level: float
    """Each interval's share of the 5%, so that all of the study's hold together."""

    @property
    def first(self) -> PairwiseTest:
        return next(iter(self.tests.values()))

    @property
    def pair(self) -> tuple[str, str]:
        return self.first.a, self.first.b

    @cached_property
    def measure(self) -> str:
        """The one that decides: where a method is better, or else the furthest from showing equality."""
        found = (measure for measure, test in self.tests.items() if test.outcome(study_wide=True))
        return next(found, None) or max(self.tests, key=lambda name: _reach(self._win_rate(self.tests[name])))

    @property
    def winner(self) -> str | None:
        return outcome[0] if (outcome := self.tests[self.measure].outcome(study_wide=True)) else None

    @cached_property
    def win_rate(self) -> Interval:
        return self._win_rate(self.tests[self.measure])

    @property
    def outcome(self) -> Literal["better", "equal", "open"]:
        return "better" if self.winner else "equal" if _reach(self.win_rate) < self.margin else "open"

    def _win_rate(self, test: PairwiseTest) -> Interval:
        return win_rate(test.shares, boundary.nominal(self.level, test.look) if test.look else self.level)

    def seeds_to_settle(self) -> int | None:
        """The first look that would decide the pair if further seeds were like those so far, if any would."""
        share = POOLED_IN_ROUNDS if isinstance(self.first, PooledTest) else 1
        tests, seeds = self.tests.values(), self.first.seeds
        for look in (look for look in LOOKS if look > seeds and self.first.pairs):
            equal, better = boundary.nominal(self.level, look), boundary.nominal(share * self.level, look)
            if any(_p_value_of_copies(test, look / seeds) <= better for test in tests) or all(
                _reach(win_rate(test.shares, equal, look / seeds)) < self.margin for test in tests
            ):
                return look
        return None


def decide(verdict: Verdict) -> list[Decision]:
    families: dict[str, Sequence[PairwiseTest]] = {"final score": verdict.pooled}
    if len(verdict.comparisons) == 1:
        families = {**verdict.comparisons[0].families}
    count = sum(map(len, families.values()))
    return [
        Decision(dict(zip(families, tests, strict=True)), verdict.rules.margin, LEVEL / count)
        for tests in zip(*families.values(), strict=True)
    ]


def all_equal(decisions: Sequence[Decision]) -> bool:
    return bool(decisions) and all(decision.outcome == "equal" for decision in decisions)


def win_rate(shares: np.ndarray, level: float, copies: float = 1.0) -> Interval:
    """The mean of each seed's share of wins, within Student's interval.

    As in Agresti and Coull's interval, one win and one loss are added. Otherwise a few seeds that all tie
    would prove two methods equal.
    """
    if len(shares) < 2:
        return Interval(*shares[:1].tolist())
    count, value = copies * len(shares) + 2, float(shares.mean())
    mean, square = ((copies * (shares**power).sum() + 1) / count for power in (1, 2))
    half = student_quantile(round(count) - 3, level) * math.sqrt((square - mean**2) / (count - 1))
    return Interval(value, float(np.clip(mean - half, 0, value)), float(np.clip(mean + half, value, 1)))


def _reach(rate: Interval) -> float:
    """How far from a half the true rate may be."""
    return 1.0 if math.isnan(rate.low) else max(0.5 - rate.low, rate.high - 0.5)


def _p_value_of_copies(test: PairwiseTest, copies: float) -> float:
    if not (untied := test.wins + test.losses):
        return 1.0
    z = abs(test.ranks.rank_sum) / float(np.linalg.norm(test.ranks.ranks)) * math.sqrt(copies)
    return max(math.erfc(z / math.sqrt(2)), smallest_p_value(int(untied * copies)))

"""Paired tests between every two methods on one objective."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from surrobench.studies.report.scores import MethodScores, ObjectiveScores
from surrobench.studies.report.statistics import LEVEL, estimate, holm, signed_rank


@dataclass(frozen=True)
class PairedTest:
    """Method `a` against method `b`, on the seeds that both have scored."""

    a: str
    b: str
    evaluations: int
    """Where both are measured: the smaller of their budgets."""
    pairs: int
    wins: int
    """Seeds on which `a` is the better."""
    losses: int
    mean_difference: float
    """`a` less `b`, in the measure's natural units."""
    favours: str
    """The side on which the ranks fall. It means nothing unless the test is significant."""
    p_value: float
    p_adjusted: float = np.nan

    @property
    def ties(self) -> int:
        return self.pairs - self.wins - self.losses

    @property
    def better(self) -> str | None:
        return self.favours if self.p_adjusted <= LEVEL else None

    @property
    def worse(self) -> str | None:
        return None if self.better is None else self.b if self.better == self.a else self.a


@dataclass(frozen=True)
class Comparison:
    """An objective's scores and its tests. Each list of tests is one family for Holm's correction."""

    scores: ObjectiveScores
    final: list[PairedTest]
    mean_regret: list[PairedTest]
    """Empty unless the objective is a race."""

    @property
    def families(self) -> dict[str, list[PairedTest]]:
        """The tests that apply, by what they measure."""
        named = {f"final {self.scores.measure}": self.final, "mean regret": self.mean_regret}
        return {measure: tests for measure, tests in named.items() if tests}


def compare(scores: ObjectiveScores) -> Comparison:
    sign = scores.objective.sign
    final = _test_pairs(scores, MethodScores.best_after)
    # The optimum cancels in a difference of regrets, and ties are clearer without its rounding error.
    on_average = _test_pairs(scores, scores.mean_best) if scores.is_race else []
    regret = [replace(test, mean_difference=0.0 - sign * test.mean_difference) for test in on_average]
    return Comparison(scores, final, regret)


def _test_pairs(
    scores: ObjectiveScores, measure: Callable[[MethodScores, int], np.ndarray]
) -> list[PairedTest]:
    """`measure` gives each seed's value after some evaluations, in the objective's units and direction."""
    sign, tests = scores.objective.sign, []
    values = {(m, n): measure(m, n) for m in scores.methods for n in scores.budgets if n <= m.cell.budget}
    for a, b in combinations(scores.methods, 2):
        evaluations = min(a.cell.budget, b.cell.budget)
        first, second = values[a, evaluations], values[b, evaluations]
        paired = a.scored & b.scored & ~np.isnan(first) & ~np.isnan(second)
        first, second = first[paired], second[paired]
        ranks = signed_rank(sign * first, sign * second)
        tests.append(
            PairedTest(
                a.label,
                b.label,
                evaluations,
                pairs=len(first),
                wins=ranks.larger,
                losses=ranks.smaller,
                mean_difference=estimate(first - second).mean,
                favours=a.label if ranks.lean > 0 else b.label,
                p_value=ranks.p_value,
            )
        )
    adjusted = holm(np.array([test.p_value for test in tests]))
    return [replace(test, p_adjusted=float(p)) for test, p in zip(tests, adjusted, strict=True)]

"""The second verdict, which takes the problems as a sample of problems like them (Demšar 2006).

Objectives that are one problem under other budgets, loops or noise count once.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from surrobench.reporting.statistics.comparisons import PairwiseTest
from surrobench.reporting.statistics.inference import exceeds, holm, signed_rank
from surrobench.reporting.statistics.ranks import Ranking
from surrobench.reporting.statistics.scores import ObjectiveScores
from surrobench.reporting.statistics.verdict import PooledTest, Verdict

FEWEST_PROBLEMS = 6
"""With fewer, no signed-rank test can reach 5%."""
FEWEST_WITH_TRAIT = 2
Problems = Mapping[str, str]
"""For each objective's label, a text that equal problems share."""


def tests_over_problems(verdict: Verdict, problems: Problems) -> list[PairwiseTest]:
    """Wilcoxon's test of each problem's win rate against a half, with Holm's correction for the pairs.

    Problems share their seeds, and so a method's luck. A pair therefore takes the larger of this p-value and
    that of its test over the seeds.
    """
    if len(set(problems.values())) < FEWEST_PROBLEMS:
        return []
    tests = [_over_problems(pooled, problems) for pooled in verdict.pooled]
    p_values = [
        np.maximum(test.p_value, pooled.p_value if test.ranks.rank_sum * pooled.ranks.rank_sum > 0 else 1)
        for test, pooled in zip(tests, verdict.pooled, strict=True)
    ]
    adjusted = holm(np.array(p_values)).tolist()
    return [replace(test, p_adjusted=p, p_study=p) for test, p in zip(tests, adjusted, strict=True)]


def _over_problems(pooled: PooledTest, problems: Problems) -> PairwiseTest:
    rates: dict[str, list[float]] = {}
    for part in pooled.parts:
        rates.setdefault(problems[part.objective], []).append(part.shares.mean())
    won = np.array([np.mean(own) for own in rates.values()])
    return PairwiseTest(
        a=pooled.a, b=pooled.b, ranks=signed_rank(won, 1 - won), look=pooled.look, focused=pooled.focused
    )


@dataclass(frozen=True)
class Trait:
    """The problems that share one value of a trait, and how the methods rank on them."""

    name: str
    value: str
    problems: int
    ranks: dict[str, float]
    """Each method's mean rank, from the best."""
    firsts: int
    """The problems on which the first of these has the best mean rank, or shares it."""

    @property
    def leader(self) -> str | None:
        (first, best), (_, second) = list(self.ranks.items())[:2]
        return first if exceeds(np.array(second), np.array(best)) else None


def _space(scores: ObjectiveScores) -> Mapping[str, str | int]:
    """Version 0.1.0 did not store it."""
    return scores.methods[0].group.details.get("space", {})


def _inputs(scores: ObjectiveScores) -> str | None:
    count = int(_space(scores).get("inputs", 0))
    return None if not count else "1 to 5" if count <= 5 else "6 to 20" if count <= 20 else "over 20"


def _noise(scores: ObjectiveScores) -> str:
    return "noisy" if scores.objective.noisy or any(m.added_noise for m in scores.methods) else "exact"


_TRAITS: dict[str, Callable[[ObjectiveScores], object]] = {
    "inputs": _inputs,
    "space": lambda scores: _space(scores).get("kind"),
    "noise": _noise,
    "outputs": lambda s: "several" if s.by_hypervolume else "constrained" if s.objective.bounds else "one",
}


def by_trait(ranking: Ranking, problems: Problems) -> Iterator[Trait]:
    """Rank the methods within each value of the traits in which the problems differ."""
    labels = ranking.labels
    for name, value_of in _TRAITS.items():
        groups: dict[str, dict[str, list[np.ndarray]]] = {}
        for stratum in ranking.strata:
            if value := value_of(stratum.scores):
                own = groups.setdefault(str(value), {})
                own.setdefault(problems[stratum.scores.objective.label], []).append(stratum.mean_ranks)
        for value in sorted(groups) if len(groups) > 1 else ():
            ranks = np.array([np.mean(own, axis=0) for own in groups[value].values()]).round(12)
            order = np.argsort(means := ranks.mean(axis=0), kind="stable")
            firsts = int((ranks[:, order[0]] == ranks.min(axis=1)).sum())
            yield Trait(name, value, len(ranks), {labels[at]: float(means[at]) for at in order}, firsts)

"""What the whole study supports: tests pooled over objectives, and one correction for every test.

The unit of replication is the seed. One seed's runs on different objectives share random numbers, and in a
sweep of the budget they are the very same runs, so they are never counted as independent evidence.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from surrobench.reporting.statistics import bootstrap
from surrobench.reporting.statistics.bootstrap import Interval
from surrobench.reporting.statistics.comparisons import Comparison, PairedTest, PairwiseTest, paired_tests
from surrobench.reporting.statistics.inference import holm, signed_rank
from surrobench.reporting.statistics.scores import MethodScores, ObjectiveScores
from surrobench.studies.rules import Rules

AnyTest = TypeVar("AnyTest", bound=PairwiseTest)
Pair: TypeAlias = tuple[str, str]
POOLED, POOLED_IN_ROUNDS = 0.5, 0.9
"""The pooled tests' share of the level. In a sequential study they alone decide when to stop."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PooledTest(PairwiseTest):
    """A test over all objectives on which both methods have a scored seed, corrected study-wide."""

    parts: list[PairedTest]

    @cached_property
    def improvement(self) -> Interval:
        """The chance that a run of `a` ends better than a run of `b`, on an objective taken at random."""
        if not self.parts:
            return Interval()
        mean = np.mean([part.improvements for part in self.parts], axis=0)
        return bootstrap.interval(mean, [part.pairs for part in self.parts], self.look).within(0, 1)

    @cached_property
    def shares(self) -> np.ndarray:
        won, met = np.zeros((2, self.seeds))
        for part in self.parts:
            won[: part.seeds][part.paired] += part.shares
            met[: part.seeds] += part.paired
        return won[met > 0] / met[met > 0]


@dataclass(frozen=True)
class Verdict:
    comparisons: list[Comparison]
    pooled: list[PooledTest]
    """The tests over all objectives. There are none with one objective."""
    rules: Rules = field(default_factory=Rules)

    @property
    def tests(self) -> list[PairwiseTest]:
        """Every test that could be made."""
        separate = (test for each in self.comparisons for test in (*each.final, *each.mean_regret))
        return [test for test in (*self.pooled, *separate) if test.pairs]

    @property
    def names_a_winner(self) -> bool:
        """Whether it finds any method better than any other, anywhere."""
        return any(test.outcome(study_wide=True) for test in self.tests)


class PairTests(NamedTuple):
    """All the tests of two methods, not yet corrected."""

    separate: dict[int, list[PairedTest]]
    """By the position of each objective that both met."""
    pooled: PooledTest


def judge(objectives: Sequence[ObjectiveScores], rules: Rules | None = None) -> Verdict:
    """Judge a study whose seeds are fixed."""
    rules = rules or Rules()
    tests = {pair: tests_of(objectives, pair, rules, None) for pair in pairs_of(objectives, rules.focus)}
    return assemble(objectives, tests, rules)


def pairs_of(objectives: Sequence[ObjectiveScores], focus: str | None) -> list[Pair]:
    """The pairs that are to be tested, of those that met on some objective. A focus comes first in each."""
    met = (pair for scores in objectives for pair in combinations([m.label for m in scores.methods], 2))
    pairs = list(dict.fromkeys(met))
    return [(a, b) if a == focus else (b, a) for a, b in pairs if focus in (a, b)] if focus else pairs


def tests_of(objectives: Sequence[ObjectiveScores], pair: Pair, rules: Rules, look: int | None) -> PairTests:
    a, b = pair
    separate = {
        position: paired_tests(scores, scores.by_label[a], scores.by_label[b], look, bool(rules.focus))
        for position, scores in enumerate(objectives)
        if a in scores.by_label and b in scores.by_label
    }
    return PairTests(separate, pool([tests[0] for tests in separate.values()]))


def pool(tests: list[PairedTest]) -> PooledTest:
    """Sum each seed's signed ranks over the objectives, and give the sums Wilcoxon's test.

    Exchanging the two methods on one seed changes the sign of its sum and nothing else, so the test is
    exact however the objectives depend on each other. It needs no common scale, and no third method.
    """
    first, parts = tests[0], [test for test in tests if test.pairs]
    seeds = max(test.seeds for test in tests)
    ranks, present = np.zeros((len(parts), seeds)), np.zeros(seeds, dtype=bool)
    for row, part in zip(ranks, parts, strict=True):
        row[: part.seeds][part.paired] = part.ranks.ranks / (part.pairs + 1)
        present[: part.seeds] |= part.paired
    gains, losses = (np.maximum(side[:, present], 0).sum(axis=0) for side in (ranks, -ranks))
    return PooledTest(
        a=first.a,
        b=first.b,
        ranks=signed_rank(gains, losses),
        look=first.look,
        focused=first.focused,
        seeds=seeds,
        parts=parts,
    )


def assemble(objectives: Sequence[ObjectiveScores], tests: Mapping[Pair, PairTests], rules: Rules) -> Verdict:
    """Correct each family of tests, and all together."""
    families: list[list[list[PairedTest]]] = [[[], []] for _ in objectives]
    for position, both in (item for own in tests.values() for item in own.separate.items()):
        for family, test in zip(families[position], both, strict=False):
            family.append(test)
    pooled = [own.pooled for own in tests.values()] if len(objectives) > 1 else []
    separate = (test for both in families for family in both for test in family)
    made = [test for test in (*pooled, *separate) if test.pairs]
    is_pooled = np.array([isinstance(test, PooledTest) for test in made], dtype=bool)
    share = POOLED_IN_ROUNDS if rules.sequential else POOLED
    weights = np.where(is_pooled, share, 1 - share) / np.where(is_pooled, is_pooled.sum(), (~is_pooled).sum())
    study_wide = dict(
        zip(
            made, holm(np.array([t.p_value for t in made]), weights if pooled else None).tolist(), strict=True
        )
    )

    corrected: dict[PairedTest, PairedTest] = {}
    for family in (family for both in families for family in both):
        for test, p in zip(family, holm(np.array([t.p_value for t in family])).tolist(), strict=True):
            corrected[test] = replace(test, p_adjusted=p, p_study=study_wide.get(test, np.nan))
    comparisons = [
        Comparison(scores, *([corrected[test] for test in family] for family in both))
        for scores, both in zip(objectives, families, strict=True)
    ]
    # Sharing the parts with the comparisons saves resampling them twice.
    overall = [
        replace(test, p_adjusted=p, p_study=p, parts=[corrected.get(part, part) for part in test.parts])
        for test in pooled
        for p in [study_wide.get(test, np.nan)]
    ]
    return Verdict(comparisons, overall, rules)


def worst_case_verdict(verdict: Verdict) -> Verdict | None:
    """The verdict if each run that ended without a score had the worst one. None if there is no such run.

    It makes the same tests and no others, or findings would fall to a larger correction alone.
    """
    objectives = [comparison.scores for comparison in verdict.comparisons]
    scoring = [scores for scores in objectives if not np.isnan(scores.worst)]
    if not any(method.ended_unscored.any() for scores in scoring for method in scores.methods):
        return None
    objectives = [
        replace(s, methods=tuple(_with_worst_score(m, s.charge) for m in s.methods)) if s in scoring else s
        for s in objectives
    ]
    real = {
        (position, test.a, test.b): [test, *each.mean_regret[place : place + 1]]
        for position, each in enumerate(verdict.comparisons)
        for place, test in enumerate(each.final)
    }
    tests = {}
    for test in verdict.pooled or verdict.comparisons[0].final:
        separate, pooled = tests_of(objectives, (test.a, test.b), verdict.rules, test.look)
        separate = {at: _only(own, real[at, test.a, test.b]) for at, own in separate.items()}
        tests[test.a, test.b] = PairTests(
            separate, pooled if test.pairs else pool([separate[min(separate)][0]])
        )
    return assemble(objectives, tests, verdict.rules)


def _only(worst_case: list[AnyTest], real: list[AnyTest]) -> list[AnyTest]:
    """Take each worst-case test, except where the real one had no pairs."""
    return [new if old.pairs else old for new, old in zip(worst_case, real, strict=True)]


def _with_worst_score(method: MethodScores, worst: float) -> MethodScores:
    runs = method.runs.assign(state=method.runs["state"].mask(method.ended_unscored, "done"))
    return replace(method, runs=runs, best=np.where(method.ended_unscored[:, None], worst, method.best))

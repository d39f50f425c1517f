"""What the tests support, in sentences. A method is named only where a corrected test is significant."""

import operator
from collections.abc import Iterator, Sequence

import numpy as np

from surrobench.core.terminal import counted
from surrobench.reporting.statistics.bootstrap import Interval
from surrobench.reporting.statistics.comparisons import Comparison, PairwiseTest
from surrobench.reporting.statistics.decisions import all_equal, decide
from surrobench.reporting.statistics.inference import LEVEL, pairs_needed
from surrobench.reporting.statistics.verdict import PooledTest, Verdict
from surrobench.reporting.wording.incidents import uneven_failures
from surrobench.reporting.wording.notes import incidents
from surrobench.reporting.wording.outcomes import finding, outright, untested, wins
from surrobench.reporting.wording.phrases import MOST_NAMED, by_name, listed, plus_minus, quoted
from surrobench.reporting.wording.single_objectives import further_findings, local_findings, outright_winners
from surrobench.reporting.wording.variations import on_coverage
from surrobench.studies.rules import LOOKS

_ALONE = "There is one method, so nothing to test."
_UNPAIRED = "Nothing can be tested: no two methods have a scored seed in common."
_TOO_SOON = f"Nothing is tested before the first look, at {LOOKS[0]} seeds."


def on_objective(comparison: Comparison) -> str:
    """One sentence, corrected for this objective's pairs of methods alone."""
    if obstacle := _why_untestable(comparison):
        return obstacle
    scored = np.concatenate([method.ranked for method in comparison.scores.methods])
    caveat = "" if scored.all() else f" (from the {scored.sum():,} of {len(scored):,} runs that are scored)"
    return " ".join([f"On {_by_measure(comparison, False)}{caveat}.", *_not_tested(comparison.final)])


def _not_tested(tests: Sequence[PairwiseTest]) -> Iterator[str]:
    if labels := untested(tests):
        yield f"{by_name(labels)} could not be tested, for want of scored seeds in common with the rest."


def _why_untestable(comparison: Comparison) -> str | None:
    if not comparison.scores.measurable:
        return "No run is scored, since hypervolume cannot be measured."
    if len(comparison.scores.methods) == 1:
        return _ALONE
    if not comparison.final:
        return "The focus did not run here, so nothing is tested."
    if _awaits_first_look(comparison.final):
        return _TOO_SOON
    return None if any(test.pairs for test in comparison.final) else _UNPAIRED


def _awaits_first_look(tests: Sequence[PairwiseTest]) -> bool:
    return bool(tests) and all(test.look == 0 for test in tests)


def _by_measure(comparison: Comparison, study_wide: bool) -> str:
    findings = {measure: finding(tests, study_wide) for measure, tests in comparison.families.items()}
    if len(set(findings.values())) == 1:
        findings = {" and on ".join(findings): next(iter(findings.values()))}
    return "; on ".join(f"{measure}, {found}" for measure, found in findings.items())


def correction(comparison: Comparison) -> str | None:
    """What the study-wide correction makes of an objective's own verdict, if that is anything else."""
    if _why_untestable(comparison) or (strict := _by_measure(comparison, True)) == _by_measure(
        comparison, False
    ):
        return None
    return f"That is for this objective taken alone. Corrected for every test in the study: on {strict}."


def headline(verdict: Verdict) -> str:
    """Write the study's first sentence. It names uneven failures too, since it is often quoted alone."""
    if verdict.names_a_winner and uneven_failures([each.scores for each in verdict.comparisons]):
        return f"{_findings(verdict).removesuffix('.')}, but failed evaluations fell unevenly on the methods."
    return _findings(verdict)


def _findings(verdict: Verdict) -> str:
    if has_too_few_seeds(verdict):
        return "There are too few seeds to name a winner."
    if _awaits_first_look(verdict.pooled or verdict.comparisons[0].final):
        return _TOO_SOON
    if says_equal(verdict):
        return _equal(verdict)
    if len(verdict.comparisons) == 1:
        (only,) = verdict.comparisons
        if only.mean_regret:
            return _why_untestable(only) or f"On {_by_measure(only, True)}."
        return (
            _why_untestable(only) or f"On {quoted(only.scores.objective.label)}, {finding(only.final, True)}."
        )
    if not verdict.pooled:
        labels = {method.label for each in verdict.comparisons for method in each.scores.methods}
        return _ALONE if len(labels) == 1 else "Nothing can be tested: no two methods met the same objective."
    if not verdict.tests:
        return _UNPAIRED
    return f"In final score {_overall(verdict)}."


def says_equal(verdict: Verdict) -> bool:
    return not (verdict.names_a_winner or has_too_few_seeds(verdict)) and all_equal(decide(verdict))


def _equal(verdict: Verdict) -> str:
    objectives, focus = [each.scores for each in verdict.comparisons], verdict.rules.focus
    if any(on_coverage(objectives)) or any(len(scores.budgets) > 1 for scores in objectives):
        return (
            "Each pair that was tested is equal within the margin, on the objectives that both met and at "
            "the smaller of their budgets."
        )
    found, place = decide(verdict), quoted(objectives[0].objective.label)
    who = f"{quoted(focus)} and each other method" if focus else "all the methods"
    where = f"In final score over the {len(objectives)} objectives" if objectives[1:] else f"On {place}"
    return f"{where}, {who if found[1:] else by_name(found[0].pair)} are equal within the margin."


def _overall(verdict: Verdict) -> str:
    """State each pooled finding over the objectives that its own test used."""
    total = len(verdict.comparisons)
    everywhere = f"over the {total} objectives"
    scopes: dict[tuple[str, ...], list[PooledTest]] = {}
    for test in sorted(verdict.pooled, key=lambda test: -len(test.parts)):
        if test.outcome(study_wide=True):
            scopes.setdefault(tuple(part.objective for part in test.parts), []).append(test)
    if all(len(scope) == total for scope in scopes):
        count = sum(any(test.pairs for test in comparison.final) for comparison in verdict.comparisons)
        where = everywhere if count == total else f"over {count} of the {total} objectives"
        return f"{where}, {finding(verdict.pooled, True, complete=not any(local_findings(verdict)))}"

    def place(scope: tuple[str, ...]) -> str:
        if len(scope) == total:
            return everywhere
        if len(scope) <= MOST_NAMED and any(on_coverage([each.scores for each in verdict.comparisons])):
            return f"on {by_name(scope)}{' together' * (len(scope) > 1)}"
        return f"on the {len(scope)} of {total} objectives where they have scores in common"

    return "; ".join(f"{place(scope)}, {wins(tests)}" for scope, tests in scopes.items())


def details(verdict: Verdict) -> list[str]:
    """The sentences that follow the headline: by how much, and where."""
    if not verdict.tests or has_too_few_seeds(verdict):
        return []
    if verdict.pooled:
        places = [outright_winners(verdict), *further_findings(verdict)]
        return [*_pooled_margin(verdict), *places, *_not_tested(verdict.pooled)]
    (only,) = verdict.comparisons
    return [*_margin(only), *_not_tested(only.final)]


def assurance(verdict: Verdict) -> str:
    count = len(verdict.tests)
    tests = f"All {count:,} paired tests behind this are corrected together" if count > 1 else ""
    if verdict.pooled:
        tests += ", across objectives as well as methods"
    sequential = ", and seeds were added in rounds, which each test allows for" * verdict.rules.sequential
    focus = f" Only pairs with {quoted(verdict.rules.focus)} were tested." if verdict.rules.focus else ""
    return (
        f"{tests or 'This rests on one paired test'}{sequential}.{focus} "
        f"If the methods were identical, a winner would be named at most {LEVEL:.0%} of the time."
    )


def coverage(verdict: Verdict) -> str:
    """Which runs the verdict rests on."""
    methods = [method for comparison in verdict.comparisons for method in comparison.scores.methods]
    scored = np.concatenate([method.scored for method in methods])
    share = f"{scored.sum():,} of {counted(len(scored), 'run')} {'is' if scored.sum() == 1 else 'are'} scored"
    counts = f"; the study had {listed(found)}" if (found := incidents(*methods)) else ""
    return f"{'Every run is scored' if scored.all() else share}{counts}."


def _seeds(verdict: Verdict) -> tuple[int, int]:
    """Return the most seeds that any test has, and the fewest with which any could be significant."""
    first = sum(test.pairs > 0 for test in verdict.pooled)
    return max(test.pairs for test in verdict.tests), pairs_needed(2 * first if first else len(verdict.tests))


def has_too_few_seeds(verdict: Verdict) -> bool:
    """Whether no result at all could pass the study-wide correction."""
    return bool(verdict.tests) and not verdict.rules.sequential and operator.lt(*_seeds(verdict))


def too_few_seeds(verdict: Verdict) -> Iterator[str]:
    """Warn where even results that all agree could not pass the study-wide correction."""
    if not verdict.tests or verdict.rules.sequential:
        return
    first = sum(test.pairs > 0 for test in verdict.pooled)
    seeds, needed = _seeds(verdict)
    if seeds < needed:
        yield (
            f"With {counted(seeds, 'scored seed')}, no result could pass the correction for this study's "
            f"tests. That takes at least {needed}, and more where results tie."
        )
    elif first and seeds < (needed := pairs_needed(len(verdict.tests) - first)):
        yield (
            f"With {seeds:,} scored seeds, only the objectives together can be decided. For a single one to "
            f"pass a correction for so many tests takes at least {needed}."
        )


def sensitivity(verdict: Verdict, worst_case: Verdict | None) -> Iterator[str]:
    """Warn if a finding depends on leaving out the runs that ended without a score."""
    if worst_case is None:
        return
    if lost := len(_outcomes(verdict) - _outcomes(worst_case)):
        then = _findings(worst_case)
        yield (
            "The verdict depends on leaving out runs that failed or ran out of time. If each had the worst "
            f"score seen on its objective, {lost:,} of its {counted(len(_outcomes(verdict)), 'finding')} "
            f"would fall, and it would read: “{then}”"
        )


def _outcomes(verdict: Verdict) -> set[tuple[int, tuple[str, str]]]:
    families: list[Sequence[PairwiseTest]] = [verdict.pooled]
    families += [tests for each in verdict.comparisons for tests in (each.final, each.mean_regret)]
    return {
        (index, outcome)
        for index, tests in enumerate(families)
        for test in tests
        if (outcome := test.outcome(study_wide=True))
    } | {(-1, each.pair) for each in decide(verdict) if each.outcome == "equal"}


def chances(verdict: Verdict, method: str) -> dict[str, Interval]:
    """Get the chance that a run of the method ends better than each rival's, from the closest rival on."""
    found = {}
    for test in verdict.pooled:
        if test.pairs and method == test.a:
            found[test.b] = test.improvement
        elif test.pairs and method == test.b:
            chance = test.improvement
            found[test.a] = Interval(1 - chance.value, 1 - chance.high, 1 - chance.low)
    return dict(sorted(found.items(), key=lambda item: item[1].value))


def _pooled_margin(verdict: Verdict) -> Iterator[str]:
    if (winner := outright(verdict.pooled)) is None:
        return
    (rival, chance), *others = chances(verdict, winner).items()
    bounds = "" if np.isnan(chance.low) else f" (95% interval {chance.low:.0%} to {chance.high:.0%})"
    yield (
        f"A run of {quoted(winner)} ends better than a run of {quoted(rival)}"
        f"{', its closest rival,' if others else ''} {chance.value:.0%} of the time{bounds}."
    )


def _margin(comparison: Comparison) -> Iterator[str]:
    """The outright winner's score beside the best of the rest, where they had equal budgets."""
    scores = comparison.scores
    if len(scores.budgets) > 1 or any(method.infeasible.any() for method in scores.methods):
        return
    if any(test.look for test in comparison.final):  # Means flatter the winner of an early stop.
        return
    if (winner := outright(comparison.final)) is not None:
        field, name = ("regret", "regret") if scores.has_regret else ("best", scores.measure)
        name = f"final {name}"
    elif (winner := outright(comparison.mean_regret)) is not None:
        field, name = "mean_regret", "mean regret"
    else:
        return
    absent = untested(comparison.final)
    estimates = {s.method.label: getattr(s, field) for s in scores.summaries if s.method.label not in absent}
    own, sign = estimates.pop(winner), scores.objective.sign if field == "best" else -1
    rival = max(estimates, key=lambda label: sign * estimates[label].mean)
    yield (
        f"The {name} of {quoted(winner)} is {plus_minus(own)}, against {plus_minus(estimates[rival])} for "
        f"{quoted(rival)}{', the best of the rest' if len(estimates) > 1 else ''}."
    )

"""What a study of several objectives has found on single ones."""

from collections import Counter
from collections.abc import Iterator

from surrobench.core.terminal import counted
from surrobench.reporting.statistics.comparisons import Comparison, PairwiseTest
from surrobench.reporting.statistics.verdict import Verdict
from surrobench.reporting.wording.outcomes import outright, untested, wins
from surrobench.reporting.wording.phrases import listed, quoted, some_of

MOST_PLACES = 3
"""More objectives than this are counted, and not named."""


def local_findings(verdict: Verdict) -> Iterator[tuple[Comparison, str, PairwiseTest]]:
    """Yield the tests that are significant on one objective and not over all, each with its measure."""
    known = {None, *(test.outcome(study_wide=True) for test in verdict.pooled)}
    for comparison in verdict.comparisons:
        seen = set(known)
        for measure, tests in comparison.families.items():
            yield from ((comparison, measure, t) for t in tests if t.outcome(study_wide=True) not in seen)
            seen |= {test.outcome(study_wide=True) for test in tests}


def _winner(comparison: Comparison) -> str | None:
    return outright(comparison.final) or outright(comparison.mean_regret)


def outright_winners(verdict: Verdict) -> str:
    won: dict[str, list[str]] = {}
    nowhere = untested(verdict.pooled)
    for comparison in verdict.comparisons:
        if (winner := _winner(comparison)) is not None:
            remarks = [] if outright(comparison.final) else ["by mean regret"]
            if absent := [label for label in untested(comparison.final) if label not in nowhere]:
                remarks.append(f"without {some_of(absent, 'method')}")
            aside = f" ({', '.join(remarks)})" if remarks else ""
            won.setdefault(winner, []).append(quoted(comparison.scores.objective.label) + aside)
    if not won and (focus := verdict.rules.focus):
        return f"On no single objective does {quoted(focus)} beat every other method."
    if not won:
        return "No single objective has an outright winner."
    counts = Counter({winner: len(labels) for winner, labels in won.items()})
    places = [
        f"{quoted(winner)} {'on' if index else 'wins outright on'} "
        + (listed(won[winner]) if count <= MOST_PLACES else counted(count, "objective"))
        for index, (winner, count) in enumerate(counts.most_common())
    ]
    rest = 0 if verdict.rules.focus else len(verdict.comparisons) - counts.total()
    undecided = {0: "", 1: " The other has no outright winner."}.get(rest)
    if undecided is None:
        undecided = f" The other {rest} have no outright winner."
    return f"Objective by objective, {'; '.join(places)}.{undecided}"


def further_findings(verdict: Verdict) -> Iterator[str]:
    """State the findings that neither the headline nor an outright win has covered."""
    places: dict[tuple[str, str], list[PairwiseTest]] = {}
    for comparison, measure, test in local_findings(verdict):
        if (outcome := test.outcome(study_wide=True)) and outcome[0] != _winner(comparison):
            places.setdefault((comparison.scores.objective.label, measure), []).append(test)
    if len(places) > MOST_PLACES:
        where = some_of(list(dict.fromkeys(label for label, _ in places)), "objective")
        yield f"{sum(map(len, places.values())):,} further differences are significant, on {where}."
    else:
        for (label, measure), tests in places.items():
            yield f"In {measure} on {quoted(label)}, {wins(tests)}."

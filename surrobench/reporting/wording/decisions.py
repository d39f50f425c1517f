"""Which comparisons are equal or open, and what would settle them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from surrobench.core.terminal import counted, roughly
from surrobench.reporting.data import ReportData
from surrobench.reporting.statistics.decisions import Decision
from surrobench.reporting.wording.phrases import MOST_NAMED, by_name, quoted
from surrobench.reporting.wording.verdicts import says_equal
from surrobench.studies.rules import LOOKS, Rules, covers_space


class Outlook(NamedTuple):
    """What would settle an open comparison, if further seeds were like those so far."""

    look: int
    seeds: int
    """Those beyond the ones that it was tested on."""
    seconds: float
    """Of one worker, for the runs that are not yet stored."""


def outlook(report_data: ReportData, decision: Decision) -> Outlook | None:
    if decision.outcome != "open" or not (look := decision.seeds_to_settle()):
        return None
    seconds = 0.0
    for method in (method for method in report_data.groups if method.label in decision.pair):
        spent = method.runs[["fit_seconds", "search_seconds", "evaluation_seconds"]].to_numpy().sum(axis=1)
        if method.complete.any():
            seconds += max(look - method.ended_seeds, 0) * float(np.mean(spent[method.complete]))
    return Outlook(look, look - decision.first.seeds, seconds)


def band(rules: Rules) -> str:
    return f"between {50 - 100 * rules.margin:g}% and {50 + 100 * rules.margin:g}%"


def on_equal(report_data: ReportData) -> Iterator[str]:
    if not (equal := [each for each in report_data.decisions if each.outcome == "equal"]):
        return
    meaning = f"each method wins {band(report_data.rules)} of the time against the other, a tie counting half"
    if says_equal(report_data.verdict):
        yield f"That is, {meaning}."
    elif len(equal) <= MOST_NAMED:
        first, *rest = (by_name(decision.pair) for decision in equal)
        yield f"{first} are equal within the margin{''.join(f', as are {pair}' for pair in rest)}: {meaning}."
    else:
        yield f"{len(equal):,} pairs are equal within the margin: {meaning}."


def on_open(report_data: ReportData) -> Iterator[str]:
    if not (unsettled := [d for d in report_data.decisions if d.outcome == "open" and d.first.pairs]):
        return
    outlooks = {each: found for each in unsettled if (found := outlook(report_data, each))}
    nearest = min(outlooks, key=lambda each: outlooks[each].look, default=unsettled[0])
    pair = " against ".join(map(quoted, nearest.pair))
    subject = f"The comparison of {pair} is" if len(unsettled) == 1 else f"{len(unsettled):,} comparisons are"
    yield f"{subject} open, which is no evidence that the methods are equal."
    which = "it" if len(unsettled) == 1 else f"the nearest, {pair}"
    if not outlooks:
        yield (
            f"Even {LOOKS[-1]:,} seeds are unlikely to settle {'any' if unsettled[1:] else 'it'} at this "
            "margin."
        )
        return
    look, seeds, seconds = outlooks[nearest]
    most, work = report_data.rules.most_seeds, f" ({roughly(seconds)} of work)" if seconds >= 1 else ""
    if most is None:
        step = f"For that, use seeds: {{until: decided, max: {look}}}. A second try adds to the error rate."
    else:
        step = f"Raise max to {look:,} or more." if look > most else "Run the study to go on."
    scores = report_data.objectives[0]
    if len(nearest.tests) > 1 and covers_space(
        scores.budgets[0], scores.objective.size, scores.objective.noisy
    ):
        which += ", by mean regret"
    guess = ", though so few seeds allow only a guess" * (nearest.first.pairs < LOOKS[0])
    yield f"About {counted(seeds, 'more seed')}{work} may settle {which}{guess}. {step}"


def warnings(report_data: ReportData) -> Iterator[str]:
    rules, earlier = report_data.rules, report_data.earlier_rules
    if rules.compare and not any(method.origin for method in report_data.groups):
        yield "compare is set aside, since the objectives differ in outputs, bounds or reference points."
    if any(own.sequential == rules.sequential for own in earlier):
        yield (
            "Results in this folder were looked at before under another margin or focus, or other rivals. "
            "The error rates hold only if what was seen then did not decide the change."
        )
    if any(own.sequential > rules.sequential for own in earlier):
        yield (
            "This folder has had seeds added until decided. These tests take the seeds as fixed, so they are "
            "too bold if their number was chosen from those results."
        )
    if any(own.sequential < rules.sequential for own in earlier):
        yield (
            "This folder was first tested with fixed seeds. If it went on only because that found nothing, "
            "the two verdicts together can name a false winner up to 10% of the time."
        )

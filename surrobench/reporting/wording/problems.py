"""The second verdict, on problems like the study's."""

from collections.abc import Iterator

from surrobench.reporting.data import ReportData
from surrobench.reporting.statistics.boundary import FLAT, nominal
from surrobench.reporting.statistics.inference import LEVEL, smallest_p_value
from surrobench.reporting.statistics.problems import FEWEST_WITH_TRAIT, Trait, by_trait
from surrobench.reporting.wording.outcomes import finding
from surrobench.reporting.wording.phrases import listed, quoted

TRAITS = {
    "inputs": ("the number of inputs", "with {} inputs"),
    "space": ("the kind of space", "on {} spaces"),
    "noise": ("noise", "on {} problems"),
    "outputs": ("the outputs", "with {} outputs"),
}


def second_verdict(report_data: ReportData) -> Iterator[str]:
    if not (tests := [test for test in report_data.tests_over_problems if test.pairs]):
        return
    level, count = LEVEL / len(tests), max(test.pairs for test in tests)
    lead = f"On problems like these, taking the {count:,} as the sample,"
    if smallest_p_value(count) > (nominal(level, FLAT) if report_data.rules.sequential else level):
        yield f"{lead} nothing can be shown: they are too few for so many tests."
    else:
        yield f"{lead} {finding(report_data.tests_over_problems, True)}."
    yield from _on_traits(traits(report_data))


def traits(report_data: ReportData) -> list[Trait]:
    ranking = report_data.ranking
    return (
        list(by_trait(ranking, report_data.problems)) if ranking and report_data.tests_over_problems else []
    )


def _on_traits(found: list[Trait]) -> Iterator[str]:
    changes, compared = [], []
    for name, (title, form) in TRAITS.items():
        places: dict[str, list[str]] = {}
        shared = [trait for trait in found if trait.name == name and trait.problems >= FEWEST_WITH_TRAIT]
        for trait in shared:
            if trait.leader:
                places.setdefault(trait.leader, []).append(trait.value)
        compared += [title] * (len(shared) > 1 and all(trait.leader for trait in shared))
        if len(places) > 1:
            parts = (f"{quoted(leader)} {form.format(' or '.join(own))}" for leader, own in places.items())
            changes.append(f"{title} ({'; '.join(parts).replace('one outputs', 'one output')})")
    if changes:
        yield f"The best mean rank changes with {listed(changes)}, which no test has confirmed."
    elif compared:
        yield f"Among traits that problems share, the best mean rank does not change with {listed(compared)}."

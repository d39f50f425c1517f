"""The page's sections. To add one, write a function from `Findings` to sections, and list it here."""

from collections.abc import Callable, Iterable

from surrobench.studies.report.document import Section
from surrobench.studies.report.findings import Findings
from surrobench.studies.report.sections import across, objective, opening, paper, sweeps

_SECTIONS: tuple[Callable[[Findings], Iterable[Section]], ...] = (
    opening.sections,
    across.sections,
    sweeps.sections,
    objective.sections,
    paper.sections,
)


def compose(findings: Findings) -> list[Section]:
    """The first is the opening, under the study's name."""
    return [section for sections in _SECTIONS for section in sections(findings)]

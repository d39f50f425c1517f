"""The page's sections. To add one, write a function from `ReportData` to sections, and list it here."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from surrobench.reporting.data import ReportData
from surrobench.reporting.document import Section
from surrobench.reporting.sections import across, decisions, objective, opening, paper, sweeps

_SECTIONS: tuple[Callable[[ReportData], Iterable[Section]], ...] = (
    opening.sections,
    decisions.sections,
    across.sections,
    sweeps.sections,
    objective.sections,
    paper.sections,
)


def compose(report_data: ReportData) -> list[Section]:
    """Make the page's sections. The first is the opening, under the study's name."""
    first, *rest = (section for sections in _SECTIONS for section in sections(report_data))
    return [first, *(replace(section, folded=report_data.is_large) for section in rest)]

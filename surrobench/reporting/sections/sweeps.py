"""Final scores against each swept setting."""

from collections.abc import Iterable, Iterator
from functools import partial

from surrobench.reporting.data import ReportData
from surrobench.reporting.document import Gallery, Plot, Section
from surrobench.reporting.drawing.sweeps import draw_sweep
from surrobench.reporting.formats.files import file_stem
from surrobench.reporting.statistics.sweeps import Sweep, find_sweeps
from surrobench.reporting.wording import notes
from surrobench.reporting.wording.phrases import listed
from surrobench.studies.rules import Display


def sections(report_data: ReportData) -> Iterator[Section]:
    """Show the sweeps of an objective's or the study's settings. A method's go with each objective."""
    if plots := sweep_plots((s for s in find_sweeps(report_data.objectives) if not s.of_method), report_data):
        yield Section("Sweeps", [Gallery(plots)])


def sweep_plots(sweeps: Iterable[Sweep], report_data: ReportData) -> list[Plot]:
    return [
        Plot(_name(own), _caption(own, report_data.display), partial(draw_sweep, own, report_data.styles))
        for own in sweeps
    ]


def _name(sweep: Sweep) -> str:
    return file_stem(
        file_stem("sweep" if sweep.of_method else "objective_sweep", sweep.setting), sweep.objective
    )


def _caption(sweep: Sweep, display: Display) -> str:
    groups = [summary.method for summary in (*(point.summary for point in sweep.points), *sweep.others)]
    where = display.name(sweep.objective)
    caption = f"{where}, by {sweep.setting}: mean over seeds, within one standard error."
    if sweep.others:
        caption += " Level lines are methods without that setting."
    if incidents := notes.incidents(*groups):
        caption += f" These runs had {listed(incidents)}."
    return caption

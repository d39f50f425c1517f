"""A results folder as one HTML page, with its figures and tables beside it.

The modules are stages: `scores` decides which runs count, `comparisons` tests them, `tables`, `figures`,
`fronts` and `prose` present them, `page` and `terminal` lay them out, and `files` writes the folder.
"""

from dataclasses import dataclass, field
from pathlib import Path

from rich.console import RenderableType

from surrobench.studies.report import files, tables, terminal
from surrobench.studies.report.comparisons import Comparison, compare
from surrobench.studies.report.figures import draw_curves
from surrobench.studies.report.fronts import draw_fronts
from surrobench.studies.report.page import render_page
from surrobench.studies.report.scores import read_scores
from surrobench.studies.report.styles import assign_styles

__all__ = ["Report", "write_report"]


@dataclass(frozen=True)
class Report:
    path: Path
    """The page."""
    _comparisons: list[Comparison] = field(repr=False)

    def summary(self) -> RenderableType:
        """Each objective's final table and verdict, for `rich` to print."""
        return terminal.summary(self._comparisons)


def write_report(folder: str | Path) -> Report:
    """Write `report/` in a results folder, from what is stored so far."""
    name, objectives = read_scores(folder)
    comparisons = [compare(scores) for scores in objectives]
    styles = assign_styles(method.cell for scores in objectives for method in scores.methods)
    figures = {
        files.figure_name(kind, scores.objective.label): svg
        for scores in objectives
        for kind, draw in (("curves", draw_curves), ("fronts", draw_fronts))
        if (svg := draw(scores, styles))
    }
    fronts = tables.fronts_csv(objectives)
    contents = {
        **figures,
        **({"fronts.csv": fronts} if fronts else {}),
        "summary.csv": tables.summary_csv(comparisons),
        "pairwise.csv": tables.pairwise_csv(comparisons),
        "index.html": render_page(name, comparisons, styles, figures),
    }
    target = Path(folder) / "report"
    files.replace_files(target, contents)
    return Report(target / "index.html", comparisons)

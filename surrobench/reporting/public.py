"""Write a results folder's report, or hand its figures and tables to Python."""

import html
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from rich.console import RenderableType

from surrobench.reporting import terminal
from surrobench.reporting.data import ReportData, read_report_data
from surrobench.reporting.display import Names, Order
from surrobench.reporting.document import Plot, Table, named
from surrobench.reporting.drawing.canvas import as_bytes
from surrobench.reporting.formats import exports, files
from surrobench.reporting.formats.page import image_address
from surrobench.reporting.sections import compose
from surrobench.reporting.statistics.gaps import Targets

MOST_SHOWN = 12
"""A notebook shows so many of the figures at once, since each takes a moment to draw."""


@dataclass(frozen=True)
class Report:
    path: Path
    """The path of the page."""
    _data: ReportData = field(repr=False)

    def summary(self) -> RenderableType:
        """Each objective's final table, and the verdict, for `rich` to print."""
        return terminal.summary(self._data)


def write_report(
    folder: str | Path, *, targets: Targets = None, names: Names = None, order: Order = None
) -> Report:
    """Write `report/` in a results folder, from what is stored so far."""
    report_data = read_report_data(folder, targets, names, order)
    target = Path(folder) / "report"
    files.replace_files(target, exports.page_files(compose(report_data), report_data.styles))
    return Report(target / "index.html", report_data)


def figures(folder: str | Path, *, names: Names = None, order: Order = None) -> Mapping[str, Figure]:
    """Get the report's figures, to restyle or to save, without writing any file.

    Args:
        folder: A results folder.
        names: Display names by label, as `{"gp": "Matérn GP"}` or `["gp=Matérn GP"]`, beside the study's own.
        order: The labels of the methods and objectives that come first.

    Returns:
        Matplotlib figures, by the names of their files less the extension. Each is drawn when it is first
        asked for.

    Raises:
        InputError: If the folder holds no results, or they are damaged.

    Example:
        >>> import surrobench as sb
        >>> study = {"objectives": ["branin"], "surrogates": [], "seeds": 2, "budget": 5, "initial": 3}
        >>> runs = sb.run(study, "results", workers=1, quiet=True)
        >>> figure = sb.figures("results")["regret-branin"]
        >>> figure.axes[0].get_xlabel()
        'Evaluations'
        >>> figure.savefig("regret.png")
    """
    return _Figures(named(Plot, compose(read_report_data(folder, None, names, order))))


def tables(
    folder: str | Path, *, targets: Targets = None, names: Names = None, order: Order = None
) -> dict[str, pd.DataFrame]:
    """Get the report's tables as data frames, without writing any file.

    Args:
        folder: A results folder.
        targets: The values for which to count the evaluations needed, in place of the default ones. They are
            given by the objective's label, as `{"branin": [1.0, 0.5]}` or `["branin=0.5"]`.
        names: Display names by label, as `{"gp": "Matérn GP"}` or `["gp=Matérn GP"]`, beside the study's own.
        order: The labels of the methods and objectives that come first.

    Returns:
        The tables, by the names of their files less the extension. Each has the columns of its CSV file, and
        every digit.

    Raises:
        InputError: If the folder holds no results, or a target is wrong.

    Example:
        >>> import surrobench as sb
        >>> study = {"objectives": ["branin"], "surrogates": [], "seeds": 2, "budget": 5, "initial": 3}
        >>> runs = sb.run(study, "results", workers=1, quiet=True)
        >>> sb.tables("results")["summary"][["objective", "method", "scored_runs"]]
          objective  method  scored_runs
        0    branin  random            2
    """
    sections = compose(read_report_data(folder, targets, names, order))
    return _Tables({name: table.frame() for name, table in named(Table, sections).items()})


def _unknown(kind: str, name: str, known: Iterable[str]) -> KeyError:
    return KeyError(f"There is no {kind} {name!r}. There are: {', '.join(known) or 'none yet'}.")


class _Tables(dict[str, pd.DataFrame]):
    def __missing__(self, name: str) -> pd.DataFrame:
        raise _unknown("table", name, self)

    def _repr_html_(self) -> str:
        return "".join(
            f"<details{' open' * (name == 'summary')}><summary><code>{html.escape(name)}</code></summary>"
            f"{frame.to_html(max_rows=30, notebook=True)}</details>"
            for name, frame in self.items()
        )


class _Figures(Mapping[str, Figure]):
    def __init__(self, plots: dict[str, Plot]) -> None:
        self._plots = plots
        self._drawn: dict[str, Figure] = {}

    def __getitem__(self, name: str) -> Figure:
        if name not in self._plots:
            raise _unknown("figure", name, self)
        if name not in self._drawn:
            self._drawn[name] = self._plots[name].draw()
        return self._drawn[name]

    def __contains__(self, name: object) -> bool:
        return name in self._plots

    def __iter__(self) -> Iterator[str]:
        return iter(self._plots)

    def __len__(self) -> int:
        return len(self._plots)

    def __repr__(self) -> str:
        return f"<figures: {', '.join(self)}>"

    def _repr_html_(self) -> str:
        shown = "".join(
            f'<figure style="margin: 0"><figcaption><code>{html.escape(name)}</code></figcaption>'
            f'<img src="{image_address(as_bytes(self[name], "svg"))}" alt="{html.escape(plot.caption)}">'
            "</figure>"
            for name, plot in islice(self._plots.items(), MOST_SHOWN)
        )
        rest = html.escape(", ".join(islice(self, MOST_SHOWN, None)))
        gallery = f'<div style="display: flex; flex-wrap: wrap; gap: 1em">{shown}</div>'
        return gallery + (f"<p>Ask for the others by name: {rest}.</p>" if rest else "")

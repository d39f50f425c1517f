"""What the report's figures share: their look, their legend, and their way to SVG."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from surrobench.studies.report.styles import Style
from surrobench.studies.report.wording import printable

LARGEST = 1e300
"""Matplotlib's own arithmetic overflows near the largest float."""
GREY = "#777777"

# In inches. A layout engine would find these by drawing everything a second time.
WIDTH, LEFT, RIGHT, ABOVE, BELOW = 9.6, 0.85, 0.2, 0.2, 0.62
_LEGEND_LINE = 0.215
_LEGEND_CHARACTERS = 112
_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, in any script
    "svg.hashsalt": "surrobench",  # equal results give equal files
    "text.parse_math": False,
    "font.size": 9.5,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e8e8e8",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": "#333333",
    "ytick.labelcolor": "#333333",
    "lines.linewidth": 1.6,
}


@contextmanager
def own_settings() -> Iterator[None]:
    """Matplotlib takes these only from its settings. The user's neither reach the figure nor change."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer supplies the font
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        yield


def with_legend(plot_height: float, entries: Mapping[str, dict[str, Any]]) -> tuple[Figure, float]:
    """A figure with room for panels above its legend, and the height at which they start, in inches.

    `entries` has the keywords of a line for each label.
    """
    labels = [textwrap.fill(printable(label), 90) for label in entries]
    longest = max(len(label) for label in labels)
    rows = math.ceil(len(labels) / min(6, max(1, _LEGEND_CHARACTERS // (longest + 9))))
    legend_height = _LEGEND_LINE * (rows + sum(label.count("\n") for label in labels)) + 0.1
    height = ABOVE + plot_height + BELOW + legend_height
    figure = Figure(figsize=(WIDTH, height))
    legend = figure.legend(
        [Line2D([], [], **keywords) for keywords in entries.values()],
        ["."] * len(labels),  # some releases leave out a label that begins with an underscore
        loc="upper center",
        bbox_to_anchor=(0.5, (legend_height + 0.05) / height),
        ncols=math.ceil(len(labels) / rows),
        handlelength=3.2,
        frameon=False,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    return figure, legend_height + BELOW


def add_panel(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """All in inches."""
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def line(style: Style) -> dict[str, Any]:
    return {"color": style.colour, "linestyle": (0, style.dashes) if style.dashes else "-"}


def as_svg(figure: Figure) -> str:
    stream = io.StringIO()
    figure.savefig(stream, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return stream.getvalue()

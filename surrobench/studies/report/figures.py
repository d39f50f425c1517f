"""Best-so-far and regret curves, as SVG."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from surrobench.studies.report.scores import MethodScores, ObjectiveScores
from surrobench.studies.report.statistics import mean_and_error
from surrobench.studies.report.styles import Style
from surrobench.studies.report.wording import number, printable

MAX_POINTS = 600
"""A longer curve is drawn through this many of its points."""
LARGEST = 1e300
"""Matplotlib's own arithmetic overflows near the largest float."""

# In inches. A layout engine would find these by drawing everything a second time.
_WIDTH, _PANEL_HEIGHT, _LEGEND_LINE = 9.6, 3.1, 0.215
_LEFT, _RIGHT, _ABOVE, _BELOW = 0.85, 0.2, 0.15, 0.62
_LEGEND_CHARACTERS = 112
_GREY = "#777777"
_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, in any script
    "svg.hashsalt": "surrobench",  # equal results give equal files
    "text.parse_math": False,
    "font.size": 9.5,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e8e8e8",
    "xtick.color": _GREY,
    "ytick.color": _GREY,
    "xtick.labelcolor": "#333333",
    "ytick.labelcolor": "#333333",
    "lines.linewidth": 1.6,
}


@dataclass(frozen=True)
class Curve:
    """A mean, within a band of one standard error."""

    style: Style
    evaluations: np.ndarray
    heights: np.ndarray
    """Shape (3, evaluations): the band's lower edge, the mean, and the upper edge."""


def draw_curves(scores: ObjectiveScores, styles: Mapping[str, Style]) -> str | None:
    """An objective's figure, or None while there is nothing to draw."""
    methods = [method for method in scores.methods if method.drawn[1]]
    if not methods:
        return None
    objective = scores.objective
    assert objective.target is not None
    labels = {_legend_label(method): styles[method.label] for method in methods}
    with _own_settings():
        figure, panels = _figure(2 if scores.has_regret else 1, list(labels), list(labels.values()))
        for axes in panels:
            _evaluation_axis(axes, scores)
        _plot(panels[0], [_curve(scores, method, styles, regret=False) for method in methods])
        output = textwrap.shorten(printable(objective.output_names[objective.target]), 40, placeholder="…")
        panels[0].set_ylabel(f"Best {output} so far")
        if objective.optimum is not None:
            panels[0].axhline(objective.optimum, color="black", linewidth=0.6, zorder=1.8)
            curves = [_curve(scores, method, styles, regret=True) for method in methods]
            _plot(panels[1], curves if scores.beats_optimum else _on_log_axis(panels[1], curves))
            panels[1].set_ylabel("Regret" if scores.beats_optimum else "Regret (log scale)")
        stream = io.StringIO()
        figure.savefig(stream, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return stream.getvalue()


@contextmanager
def _own_settings() -> Iterator[None]:
    """Matplotlib takes these only from its settings. The user's neither reach the figure nor change."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer supplies the font
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        yield


def _legend_label(method: MethodScores) -> str:
    return textwrap.fill(printable(method.label) + ("" if method.scored.any() else " (provisional)"), 90)


def _figure(panels: int, labels: list[str], styles: list[Style]) -> tuple[Figure, list[Axes]]:
    """Panels side by side, above one legend."""
    longest = max(len(label) for label in labels)
    rows = math.ceil(len(labels) / min(6, max(1, _LEGEND_CHARACTERS // (longest + 9))))
    legend_height = _LEGEND_LINE * (rows + sum(label.count("\n") for label in labels)) + 0.1
    height = _ABOVE + _PANEL_HEIGHT + _BELOW + legend_height
    figure = Figure(figsize=(_WIDTH, height))
    legend = figure.legend(
        [Line2D([], [], **_line(style)) for style in styles],
        ["."] * len(labels),  # some releases leave out a label that begins with an underscore
        loc="upper center",
        bbox_to_anchor=(0.5, (legend_height + 0.05) / height),
        ncols=math.ceil(len(labels) / rows),
        handlelength=3.2,
        frameon=False,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    pitch, bottom = (_WIDTH - _RIGHT) / panels, (legend_height + _BELOW) / height
    return figure, [
        figure.add_axes(
            ((i * pitch + _LEFT) / _WIDTH, bottom, (pitch - _LEFT) / _WIDTH, _PANEL_HEIGHT / height)
        )
        for i in range(panels)
    ]


def _evaluation_axis(axes: Axes, scores: ObjectiveScores) -> None:
    axes.set_xlabel("Evaluations")
    axes.set_xlim(0, scores.budgets[-1] * 1.015)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    initial = min(method.cell.details["initial"] for method in scores.methods)
    axes.axvspan(0, initial, color="#f3f3f3", linewidth=0, zorder=0)


def _curve(scores: ObjectiveScores, method: MethodScores, styles: Mapping[str, Style], regret: bool) -> Curve:
    runs, span = method.drawn
    # Past the longest run nothing changes, so one last point is enough there.
    changing = np.linspace(span.start, min(span[-1], method.best.shape[1]), MAX_POINTS).round().astype(int)
    evaluations = np.unique([*changing, span[-1]])
    best = np.clip(method.best_after(evaluations)[runs], -LARGEST, LARGEST)
    mean, error = mean_and_error(scores.regret(best) if regret else best)
    error = np.nan_to_num(error)
    return Curve(styles[method.label], evaluations, np.stack([mean - error, mean, mean + error]))


def _on_log_axis(axes: Axes, curves: list[Curve]) -> list[Curve]:
    """Label the axis in decades, and move the curves to it. Exact zeros get a strip of their own below."""
    means = np.concatenate([curve.heights[1] for curve in curves])
    tops = np.concatenate([curve.heights[2] for curve in curves])
    positive = means[means > 0]
    low, high = np.log10([positive.min(), tops.max()]) if len(positive) else (-1.0, 0.0)
    extent = max(high - low, 0.6)
    low, high = low - 0.1 * extent, low + 1.05 * extent
    ticks = _log_ticks(low, high) if len(positive) else {}
    zero = bottom = low
    if len(positive) < len(means):
        zero, bottom = low - 0.08 * extent, low - 0.14 * extent
        ticks[zero] = "0"
        axes.axhline(low, color=_GREY, linewidth=0.8, dashes=(2, 3), zorder=1.8)
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.set_ylim(bottom, high)

    def moved(heights: np.ndarray) -> np.ndarray:
        logarithms = np.log10(heights, where=heights > 0, out=np.full_like(heights, low))
        return np.where(heights[1] > 0, np.maximum(logarithms, low), zero)

    return [replace(curve, heights=moved(curve.heights)) for curve in curves]


def _log_ticks(low: float, high: float) -> dict[float, str]:
    """Labels by height, for heights between two powers of ten."""
    multiples = (1, 2, 5) if high - low < 2.5 else (1,)
    stride = math.ceil((high - low) / 7)
    decades = (power for power in range(math.floor(low), math.ceil(high) + 1) if power % stride == 0)
    ticks = {power + math.log10(m): number(float(f"{m}e{power}")) for power in decades for m in multiples}
    return {height: label for height, label in ticks.items() if low <= height <= high}


def _plot(axes: Axes, curves: list[Curve]) -> None:
    opacity = 0.16 if len(curves) <= 5 else 0.08
    for curve in curves:
        x, (low, mean, high) = curve.evaluations, curve.heights
        axes.fill_between(x, low, high, color=curve.style.colour, alpha=opacity, linewidth=0)
        axes.plot(x, mean, marker="o" if len(x) == 1 else "", **_line(curve.style))


def _line(style: Style) -> dict[str, Any]:
    return {"color": style.colour, "linestyle": (0, style.dashes) if style.dashes else "-"}

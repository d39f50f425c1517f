"""Figures with a row for each method: the critical-difference diagram, intervals, and time by phase."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from surrobench.reporting.drawing import canvas
from surrobench.reporting.drawing.canvas import COLUMN, LINE, RIGHT
from surrobench.reporting.drawing.styles import Style
from surrobench.reporting.statistics.bootstrap import Interval
from surrobench.reporting.wording.phrases import number

_WIDEST_LABEL = 1.35
_WIDEST_BARS = 0.8
# Greys, since colours stand for methods.
_SHADES = ("#dddddd", "#222222", "#6e6e6e", "#aaaaaa")


@canvas.own_settings()
def draw_critical_difference(
    ranks: Mapping[str, Interval], cliques: list[list[str]], styles: Mapping[str, Style]
) -> Figure:
    """Draw methods by mean rank, best first. A bar joins each clique, with a dot on each member's row."""
    labels = list(ranks)
    members = [[labels.index(label) for label in clique] for clique in cliques]
    lanes = _lanes(members)
    pitch = min(0.09, _WIDEST_BARS / (max(lanes, default=0) + 1))
    room = pitch * (max(lanes) + 1) + 0.03 if lanes else 0.0
    figure, axes = labelled_rows(labels, right=RIGHT + room)
    _intervals(axes, ranks, styles)
    margin = 0.05 * (len(labels) - 1)
    axes.set(xlabel="Mean rank (1 is best)", xlim=(1 - margin, len(labels) + margin))
    width = axes.get_position().width * COLUMN
    axes.set_xticks(range(1, len(labels) + 1, int(0.19 * len(labels) / width) + 1))
    for rows, lane in zip(members, lanes, strict=True):
        x = [1 + (0.11 + lane * pitch) / width] * len(rows)
        bar: dict[str, Any] = {"color": "#222222", "marker": "o", "markersize": 2.6, "linewidth": 1.2}
        axes.plot(x, rows, transform=axes.get_yaxis_transform(), clip_on=False, **bar)
    return figure


def _lanes(cliques: list[list[int]]) -> list[int]:
    """For each bar, the first lane in which it overlaps no earlier one."""
    lanes: list[int] = []
    for rows in cliques:
        earlier = zip(cliques, lanes, strict=False)
        taken = {lane for other, lane in earlier if other[0] <= rows[-1] and rows[0] <= other[-1]}
        lanes.append(min(set(range(len(cliques))) - taken))
    return lanes


@canvas.own_settings()
def draw_intervals(
    intervals: Mapping[str, Interval],
    styles: Mapping[str, Style],
    x_label: str,
    *,
    chance: bool = False,
    from_zero: bool = True,
) -> Figure:
    """A `chance` is drawn against the even one."""
    figure, axes = labelled_rows(list(intervals))
    _intervals(axes, intervals, styles)
    axes.set_xlabel(x_label)
    if chance:
        axes.axvline(0.5, color=canvas.GREY, linewidth=0.6, zorder=1.8)
        axes.set_xlim(min(axes.get_xlim()[0], 0.45), 1.02)
    elif from_zero:
        largest = max(axes.get_xlim()[1], 1e-12)
        axes.set_xlim(-0.03 * largest, largest)
    return figure


@canvas.own_settings()
def draw_phases(seconds: Mapping[str, Mapping[str, float]], x_label: str) -> Figure:
    """Stacked bars of each method's seconds by phase, with their totals."""
    shades = dict(zip(next(iter(seconds.values())), _SHADES, strict=True))
    swatch = {"marker": "s", "markersize": 5, "linestyle": ""}
    figure, axes = labelled_rows(
        list(seconds), {phase: {"color": shade} | swatch for phase, shade in shades.items()}
    )
    axes.grid(False)
    for row, phases in enumerate(seconds.values()):
        widths = np.array(list(phases.values()))
        spans = list(zip(np.cumsum(widths) - widths, widths, strict=True))
        axes.broken_barh(spans, (row - 0.3, 0.6), facecolors=_SHADES, linewidth=0)
        axes.text(
            widths.sum(), row, f"\N{EN SPACE}{number(widths.sum())}", va="center_baseline", color="#333333"
        )
    longest = max(sum(phases.values()) for phases in seconds.values()) or 1.0
    axes.set(xlabel=x_label, xlim=(0, 1.25 * longest))
    return figure


def labelled_rows(
    labels: Sequence[str], legend: Mapping[str, dict[str, Any]] | None = None, right: float = RIGHT
) -> tuple[Figure, Axes]:
    texts = [canvas.wrapped(label, _WIDEST_LABEL) for label in labels]
    pitch = LINE * max(text.count("\n") + 1 for text in texts) + (0.04 if len(labels) > 5 else 0.1)
    left = max(map(canvas.text_width, texts)) + 0.12
    figure, bottom = canvas.with_legend(pitch * len(labels), legend or {})
    axes = canvas.add_panel(figure, left, bottom, COLUMN - left - right, pitch * len(labels))
    axes.set_yticks(range(len(labels)), texts)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0, pad=4, labelcolor="black")
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    return figure, axes


def _intervals(axes: Axes, intervals: Mapping[str, Interval], styles: Mapping[str, Style]) -> None:
    for row, (label, interval) in enumerate(intervals.items()):
        style = styles[label]
        axes.plot([interval.low, interval.high], [row, row], color=style.colour, solid_capstyle="butt")
        axes.plot(interval.value, row, **canvas.point(style))

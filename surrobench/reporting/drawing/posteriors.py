"""A grid of posteriors along one input, beside the truth and the observations."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from surrobench.core.diagnostics import SliceNotes
from surrobench.core.scoring_rules import LEVEL
from surrobench.reporting.drawing import canvas
from surrobench.reporting.wording.phrases import abridged, shortened

BLUE, ORANGE = "#0072B2", "#D55E00"
GRID_HEIGHT, GRID_GAP, TITLE, GRID_COLUMNS = 1.0, 0.1, 0.24, 4
_GRID: dict[str, dict[str, Any]] = {
    "Mean": {"color": BLUE},
    "90% interval": {"color": BLUE, "alpha": 0.16, "linewidth": 6, "solid_capstyle": "butt"},
    "Draws": {"color": ORANGE, "linewidth": 0.5, "alpha": 0.7},
    "Objective": {"color": "#333333", "linewidth": 0.7, "linestyle": (0, (3, 2))},
    "Observations": {"color": "black", "marker": "o", "linestyle": "", "markersize": 2.5},
}


@dataclass
class Panel:
    setting: str
    value: str
    x: np.ndarray | None = None
    y: np.ndarray | None = None
    """The observations, if any."""
    curves: dict[str, np.ndarray] = field(default_factory=dict)
    """`mean`, `lower`, `upper` and then the draws. Empty if the fit failed."""
    diagnostics: dict[str, Any] = field(default_factory=dict)
    cause: str | None = None
    truth: np.ndarray | None = None


@canvas.own_settings()
def draw_grid(
    panels: list[Panel], x: np.ndarray, x_label: str, y_label: str | None = None, log: bool = False
) -> Figure:
    """The panels of one setting share their vertical scale, and go on in a further row if they are many.

    With no `y_label`, each setting is an output, and each value a method.
    """
    settings = [list(group) for _, group in itertools.groupby(panels, lambda panel: panel.setting)]
    rows = [group[at : at + GRID_COLUMNS] for group in settings for at in range(0, len(group), GRID_COLUMNS)]
    absent = {
        "Draws": all(len(p.curves) <= 3 for p in panels),
        "Objective": all(p.truth is None for p in panels),
    }
    absent["Observations"] = panels[0].x is None
    legend = {name: look for name, look in _GRID.items() if not absent.get(name)}
    figure, bottom = canvas.with_legend(len(rows) * (GRID_HEIGHT + TITLE) - 0.08, legend, canvas.TWO_COLUMNS)
    left, columns = canvas.LEFT + 0.1, max(map(len, rows))
    pitch = (canvas.TWO_COLUMNS - left - canvas.RIGHT + GRID_GAP) / columns
    first: dict[str, Axes] = {}
    for number, row in enumerate(rows):
        up = bottom + (len(rows) - 1 - number) * (GRID_HEIGHT + TITLE)
        for column, panel in enumerate(row):
            axes = canvas.add_panel(figure, left + column * pitch, up, pitch - GRID_GAP, GRID_HEIGHT)
            if first.setdefault(panel.setting, axes) is not axes:
                axes.sharey(first[panel.setting])
            title = (
                f"{panel.setting} = {shortened(panel.value, 14)}" if y_label else abridged(panel.value, 26)
            )
            axes.set_title(title, fontsize=canvas.FONT_SIZE, pad=2)
            _draw_panel(axes, panel, x, log)
            lowest = all(len(later) <= column for later in rows[number + 1 :])
            axes.tick_params(labelleft=not column, labelbottom=lowest)
            axes.set_xlabel(shortened(x_label, 24) * lowest)
            axes.set_ylabel(shortened(y_label or panel.setting, 18) * (not column))
    return figure


def _draw_panel(axes: Axes, panel: Panel, x: np.ndarray, log: bool) -> None:
    axes.grid(False)
    axes.set_xlim(x[0], x[-1])
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    if log and x[-1] >= 10 * x[0]:
        canvas.log_axis(axes.xaxis, np.log10(x[0]), np.log10(x[-1]), 4)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], prune="upper"))
    if panel.curves:
        mean, lower, upper, *draws = panel.curves.values()
        axes.fill_between(x, lower, upper, color=BLUE, alpha=_GRID["90% interval"]["alpha"], linewidth=0)
        for draw in draws:
            axes.plot(x, draw, **_GRID["Draws"])
        axes.plot(x, mean, **_GRID["Mean"])
    else:
        axes.text(0.03, 0.88, "The fit failed", transform=axes.transAxes, color=ORANGE)
    if panel.truth is not None:
        axes.plot(x, panel.truth, **_GRID["Objective"])
    if panel.x is not None and panel.y is not None:
        axes.plot(panel.x, panel.y, **_GRID["Observations"])


def band(mean: np.ndarray, variance: np.ndarray) -> dict[str, np.ndarray]:
    reach = NormalDist().inv_cdf((1 + LEVEL) / 2) * np.sqrt(variance)
    return {"mean": mean, "lower": mean - reach, "upper": mean + reach}


def draw_slices(slices: Mapping[str, SliceNotes], outputs: Sequence[str], transform: str | None) -> Figure:
    """A row for each output, and a column for each method."""
    panels, first = [], next(iter(slices.values()))
    for at, output in enumerate(outputs):
        for label, own in slices.items():
            mean, variance, observed, truth = (
                np.array([row[at] for row in rows or ()], dtype=float)
                for rows in (own["mean"], own["variance"], own["observed"], own["truth"])
            )
            name = f"log {output}" if transform == "log" else output
            curves = {} if np.isnan(mean).all() else band(mean, variance)
            panels.append(Panel(name, label, np.array(own["observed_x"]), observed, curves))
            panels[-1].truth = truth if len(truth) else None
    return draw_grid(panels, np.array(first["x"], dtype=float), first["input"], log=first.get("log", False))

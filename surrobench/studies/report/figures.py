"""Best-so-far and regret curves, as SVG."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from surrobench.studies.report import canvas
from surrobench.studies.report.canvas import GREY, LARGEST, LEFT, RIGHT, WIDTH, line
from surrobench.studies.report.scores import MethodScores, ObjectiveScores
from surrobench.studies.report.statistics import mean_and_error
from surrobench.studies.report.styles import Style
from surrobench.studies.report.wording import shortened

MAX_POINTS = 600
"""A longer curve is drawn through this many of its points."""
_PANEL_HEIGHT = 3.1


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
    if objective.target is None:
        best, regret = "Hypervolume so far", "Hypervolume regret"
    else:
        best, regret = f"Best {shortened(objective.output_names[objective.target], 40)} so far", "Regret"
    entries = {_legend_label(method): line(styles[method.label]) for method in methods}
    count = 2 if scores.has_regret else 1
    pitch = (WIDTH - RIGHT) / count
    with canvas.own_settings():
        figure, bottom = canvas.with_legend(_PANEL_HEIGHT, entries)
        panels = [
            canvas.add_panel(figure, i * pitch + LEFT, bottom, pitch - LEFT, _PANEL_HEIGHT)
            for i in range(count)
        ]
        for axes in panels:
            _evaluation_axis(axes, scores)
        _plot(panels[0], [_curve(scores, method, styles, regret=False) for method in methods])
        panels[0].set_ylabel(best)
        if objective.optimum is not None:
            panels[0].axhline(objective.optimum, color="black", linewidth=0.6, zorder=1.8)
            curves = [_curve(scores, method, styles, regret=True) for method in methods]
            _plot(panels[1], curves if scores.beats_optimum else _on_log_axis(panels[1], curves))
            panels[1].set_ylabel(regret if scores.beats_optimum else f"{regret} (log scale)")
        return canvas.as_svg(figure)


def _legend_label(method: MethodScores) -> str:
    return method.label + ("" if method.scored.any() else " (provisional)")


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
        axes.axhline(low, color=GREY, linewidth=0.8, dashes=(2, 3), zorder=1.8)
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
    ticks = {
        power + math.log10(m): format(float(f"{m}e{power}"), "g") for power in decades for m in multiples
    }
    return {height: label for height, label in ticks.items() if low <= height <= high}


def _plot(axes: Axes, curves: list[Curve]) -> None:
    opacity = 0.16 if len(curves) <= 5 else 0.08
    for curve in curves:
        x, (low, mean, high) = curve.evaluations, curve.heights
        axes.fill_between(x, low, high, color=curve.style.colour, alpha=opacity, linewidth=0)
        axes.plot(x, mean, marker="o" if len(x) == 1 else "", **line(curve.style))

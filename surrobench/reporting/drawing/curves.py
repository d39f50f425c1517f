"""Best so far, regret and rank, against evaluations or time. Each is a mean within one standard error."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from surrobench.reporting.drawing import canvas
from surrobench.reporting.drawing.logarithmic import scale_y
from surrobench.reporting.drawing.styles import Style
from surrobench.reporting.statistics.inference import LARGEST, mean_and_error
from surrobench.reporting.statistics.ranks import Ranking
from surrobench.reporting.statistics.scores import MethodScores, ObjectiveScores
from surrobench.reporting.wording.phrases import shortened

MAX_POINTS = 200
"""A longer curve is drawn through this many of its points."""


@dataclass(frozen=True)
class Curve:
    label: str
    style: Style
    x: np.ndarray
    heights: np.ndarray
    """Shape (3, x): the band's lower edge, the mean, and the upper edge."""


def _band(mean: np.ndarray, error: np.ndarray) -> np.ndarray:
    return mean + np.outer([-1, 0, 1], np.nan_to_num(error))


def _heights(scores: ObjectiveScores, best: np.ndarray, regret: bool) -> np.ndarray:
    best = np.clip(best, -LARGEST, LARGEST)
    return _band(*mean_and_error(scores.regret(best) if regret else best))


def progress_curves(scores: ObjectiveScores, styles: Mapping[str, Style], regret: bool) -> list[Curve]:
    curves = []
    for method in scores.methods:
        runs, span = method.drawn
        if span:
            # Past the longest run nothing changes, so one last point is enough there.
            changing = np.linspace(span.start, min(span[-1], method.best.shape[1]), MAX_POINTS)
            x = np.unique([*changing.round().astype(int), span[-1]])
            label = method.label + ("" if method.scored.any() else " (provisional)")
            heights = _heights(scores, method.best_after(x)[runs], regret)
            curves.append(Curve(label, styles[method.label], x, heights))
    return curves


@canvas.own_settings()
def draw_curves(scores: ObjectiveScores, styles: Mapping[str, Style], *, regret: bool) -> Figure:
    """Draw regret or the best so far against evaluations. Some method must have a value."""
    figure, axes = _draw_scores(scores, progress_curves(scores, styles, regret), regret, scores.initial)
    evaluation_axis(axes, scores)
    axes.set_xlabel("Evaluations")
    return figure


def evaluation_axis(axes: Axes, scores: ObjectiveScores, ticks: int = 6) -> None:
    _count_axis(axes, scores.budgets[-1], ticks)
    axes.axvspan(0, scores.initial, color="#f3f3f3", linewidth=0, zorder=0)


def timed_methods(scores: ObjectiveScores, kind: str) -> list[MethodScores]:
    """List the methods that have a scored run, and this kind of timeline."""
    return [method for method in scores.methods if kind in method.timelines and method.scored.any()]


@canvas.own_settings()
def draw_timed(scores: ObjectiveScores, styles: Mapping[str, Style], kind: str, x_label: str) -> Figure:
    """Regret, or else the best so far, against a logarithmic time: methods can differ by many decades."""
    curves = []
    for method in timed_methods(scores, kind):
        runs = [run for run, scored in zip(method.timelines[kind], method.scored, strict=True) if scored]
        times = np.concatenate([run.times for run in runs])
        earliest = times[times > 0].min() if times.any() else 1.0  # the axis has no place for 0
        start, end = (max(earliest, *(run.times[index] for run in runs)) for index in (0, -1))
        x = np.unique(np.clip(np.geomspace(start, end, MAX_POINTS), start, end))
        heights = _heights(scores, np.array([run.at(x) for run in runs]), scores.has_regret)
        curves.append(Curve(method.label, styles[method.label], x, heights))
    figure, axes = _draw_scores(scores, curves, scores.has_regret)
    low, high = np.log10([min(curve.x[0] for curve in curves), max(curve.x[-1] for curve in curves)])
    margin = max(0.03 * (high - low), (0.8 - (high - low)) / 2)
    canvas.log_axis(axes.xaxis, low - margin, high + margin)
    axes.set_xlabel(x_label)
    return figure


@canvas.own_settings()
def draw_ranks(ranking: Ranking, styles: Mapping[str, Style]) -> Figure:
    budgets = {stratum.budget for stratum in ranking.strata}
    x = np.ceil((ranking.shares * max(budgets)).round(9)) if len(budgets) == 1 else ranking.shares
    curves = [Curve(s.method, styles[s.method], x, _band(s.ranks, s.rank_errors)) for s in ranking.methods]
    figure, axes = _panel(curves)
    plot_curves(axes, curves)
    if len(budgets) == 1:
        _count_axis(axes, max(budgets))
        axes.set_xlabel("Evaluations")
    else:
        axes.set(xlabel="Share of each objective's budget", xlim=(0, 1.015))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    margin = 0.04 * (len(curves) - 1)
    axes.set_ylim(len(curves) + margin, 1 - margin)
    axes.set_yticks(range(1, len(curves) + 1, -(-len(curves) // 12)))
    canvas.label_y(axes, "Mean rank (1 is best)")
    return figure


@canvas.own_settings()
def draw_shares(
    evaluations: np.ndarray, shares: Mapping[str, np.ndarray], styles: Mapping[str, Style]
) -> Figure:
    curves = [Curve(label, styles[label], evaluations, np.array([own] * 3)) for label, own in shares.items()]
    figure, axes = _panel(curves)
    plot_curves(axes, curves)
    for line in axes.lines:
        line.set_drawstyle("steps-post")
    canvas.log_axis(axes.xaxis, 0, max(np.log10(evaluations[-1]), 0.3) * 1.015, 7)
    axes.set(xlabel="Evaluations (log scale)", ylim=(0, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    canvas.label_y(axes, "Share of targets reached")
    return figure


def measure_label(scores: ObjectiveScores, regret: bool) -> str:
    if (target := scores.objective.target) is None:
        return "Hypervolume regret" if regret else "Hypervolume"
    return "Regret" if regret else f"Best {shortened(scores.objective.output_names[target], 24)}"


def _draw_scores(
    scores: ObjectiveScores, curves: list[Curve], regret: bool, initial: int = 0
) -> tuple[Figure, Axes]:
    figure, axes = _panel(curves)
    plot_scores(axes, scores, curves, regret, initial)
    suffix = "" if regret and scores.beats_optimum else " (log scale)" if regret else " so far"
    canvas.label_y(axes, measure_label(scores, regret) + suffix)
    return figure, axes


def plot_scores(
    axes: Axes, scores: ObjectiveScores, curves: list[Curve], regret: bool, initial: int, ticks: int = 6
) -> None:
    """The vertical axis fits what follows the `initial` evaluations."""
    if regret and not scores.beats_optimum:
        plot_curves(axes, on_log_axis(axes, curves, initial, ticks + 1))
        return
    plot_curves(axes, curves)
    axes.yaxis.set_major_locator(MaxNLocator(ticks - 1, steps=[1, 2, 5, 10]))
    if not regret and scores.has_regret:
        axes.axhline(scores.objective.optimum or 0.0, color="black", linewidth=0.5, zorder=1.8)
    if initial:
        _crop_initial_design(axes, curves, initial, -1 if regret else scores.objective.sign)


def _crop_initial_design(axes: Axes, curves: list[Curve], initial: int, sign: float) -> None:
    """Cut off the poor start of the initial design, which all methods share and which would flatten them."""
    later = sign * np.concatenate([curve.heights[:, curve.x >= initial].ravel() for curve in curves])
    if not len(later) or not np.ptp(later):
        return
    worst, best = sorted(sign * np.array(axes.dataLim.intervaly))
    span = best - later.min()
    if worst < later.min() - 0.5 * span:
        axes.set_ylim(*sorted([sign * (later.min() - 0.5 * span), sign * (best + 0.07 * span)]))


def _panel(curves: list[Curve]) -> tuple[Figure, Axes]:
    return canvas.one_panel({curve.label: canvas.marked_line(curve.style) for curve in curves})


def _count_axis(axes: Axes, budget: int, ticks: int = 6) -> None:
    axes.set_xlim(0, budget * 1.015)
    axes.xaxis.set_major_locator(MaxNLocator(ticks, integer=True, steps=[1, 2, 2.5, 5, 10]))


def on_log_axis(axes: Axes, curves: list[Curve], start: float = 0, ticks: int = 7) -> list[Curve]:
    """Fit a logarithmic axis to the curves from `start` on, and cut their bands off at its floor."""
    _, means, tops = np.hstack([c.heights[:, c.x >= min(start or -np.inf, c.x.max())] for c in curves])
    if not (means > 0).any():  # all of them reached the optimum within the initial design
        _, means, tops = np.hstack([curve.heights for curve in curves])
    positive = means[means > 0]
    low, high = (positive.min(), tops.max()) if len(positive) else (0.1, 1.0)
    floor = scale_y(axes, low, high, len(positive) < len(means), ticks)
    return [replace(c, heights=np.where(c.heights[1] > 0, np.maximum(c.heights, floor), 0)) for c in curves]


def plot_curves(axes: Axes, curves: list[Curve]) -> None:
    """Three markers a curve, the last at its end, tell methods apart where colour cannot."""
    opacity = 0.16 if len(curves) <= 5 else 0.08
    for index, curve in enumerate(curves):
        (low, mean, high), last = curve.heights, len(curve.x) - 1
        marks = [round(last * (0.25 + (third + index / len(curves)) / 3)) for third in (0, 1)]
        axes.fill_between(curve.x, low, high, color=curve.style.colour, alpha=opacity, linewidth=0)
        axes.plot(curve.x, mean, markevery=[*marks, last], **canvas.marked_line(curve.style))

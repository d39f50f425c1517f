"""Architectures' errors and sizes, hWL's level weights, and a term's graph."""

from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from surrobench.nas_spaces.space import Grammar
from surrobench.reporting.drawing import canvas
from surrobench.reporting.drawing.styles import Style, assign_styles
from surrobench.reporting.statistics.diagnostics.architectures import SHARES, Levels, Proposals
from surrobench.reporting.statistics.inference import LARGEST
from surrobench.reporting.wording.phrases import shortened

_LOG_RATIO = 5
"""Positive numbers whose largest is this many times their smallest go on a logarithmic axis."""
_SIZES = {"parameters": "Parameters", "operations": "Operations"}
_LEVELS_HEIGHT = 1.2


@canvas.own_settings()
def draw_errors(proposals: Mapping[str, Proposals], name: str, styles: Mapping[str, Style]) -> Figure:
    """Draw the errors' cumulative distributions, which need no bandwidth and keep many methods apart."""
    figure, axes = canvas.one_panel({label: canvas.marked_line(styles[label]) for label in proposals})
    errors = np.clip([own.quantiles for own in proposals.values()], -LARGEST, LARGEST)
    for index, (label, x) in enumerate(zip(proposals, errors, strict=True)):
        marks = [round(len(SHARES) * (0.15 + 0.35 * (half + index / len(errors)))) for half in (0, 1)]
        axes.plot(x, SHARES, markevery=marks, **canvas.marked_line(styles[label]))
    axes.set(xlabel=_error_axis(axes.xaxis, errors, name), yticks=np.linspace(0, 1, 5), ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    canvas.label_y(axes, "Proposals at or below")
    return figure


@canvas.own_settings()
def draw_sizes(proposals: Mapping[str, Proposals], name: str, styles: Mapping[str, Style]) -> Figure:
    """A panel for each measure of size that was stated."""
    sizes = [size for size in _SIZES if any(size in own.dots for own in proposals.values())]
    width = canvas.TWO_COLUMNS if len(sizes) > 1 else canvas.COLUMN
    legend = {label: canvas.point(styles[label]) for label in proposals}
    figure, bottom = canvas.with_legend(canvas.HEIGHT + canvas.LINE, legend, width)
    pitch = width / len(sizes)
    for place, size in enumerate(sizes):
        left, across = place * pitch + canvas.LEFT, pitch - canvas.LEFT - canvas.RIGHT
        axes = canvas.add_panel(figure, left, bottom, across, canvas.HEIGHT)
        dots = {
            k: np.clip(own.dots[size], -LARGEST, LARGEST) for k, own in proposals.items() if size in own.dots
        }
        for label, (x, y) in reversed(dots.items()):  # baselines come last, and lie beneath
            axes.plot(x, y, alpha=0.6, markeredgewidth=0.4, **canvas.point(styles[label], 2))
        x, y = np.hstack(list(dots.values()))
        axes.set_xlabel(_SIZES[size] + _scaled(axes.xaxis, x, ratio=30))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        canvas.label_y(axes, _error_axis(axes.yaxis, y, name))
    return figure


def _error_axis(axis: Axis, errors: np.ndarray, name: str) -> str:
    text = shortened(name, 24)
    return text[:1].upper() + text[1:] + _scaled(axis, errors, _LOG_RATIO)


def _scaled(axis: Axis, values: np.ndarray, ratio: float) -> str:
    """Make the axis logarithmic if the values call for it, and return what its label should add."""
    if not 0 < values.min() <= values.max() / ratio:
        return ""
    low, high = np.log10([values.min(), values.max()])
    canvas.log_axis(axis, low - 0.04 * (high - low), high + 0.04 * (high - low))
    return ", log scale"


@canvas.own_settings()
def draw_levels(methods: Mapping[str, Levels]) -> Figure:
    """A panel for each method, in which the levels' weights are stacked, with the first at the bottom."""
    names = list(dict.fromkeys(name for levels in methods.values() for name in levels.names))
    colours = dict(zip(names, matplotlib.colormaps["cividis"](np.linspace(0, 1, len(names))), strict=True))
    swatch = {"marker": "s", "markersize": 5, "linestyle": ""}
    height = canvas.HEIGHT - 0.1 if len(methods) == 1 else _LEVELS_HEIGHT
    pitch = height + 0.4
    figure, bottom = canvas.with_legend(
        len(methods) * pitch - 0.2, {name: {"color": colour} | swatch for name, colour in colours.items()}
    )
    for row, (label, levels) in enumerate(reversed(list(methods.items()))):
        across = canvas.COLUMN - canvas.LEFT - canvas.RIGHT
        axes = canvas.add_panel(figure, canvas.LEFT, bottom + row * pitch, across, height)
        x, weights = levels.x, levels.curves
        if len(x) == 1:  # an area needs some width
            x, weights = x + np.array([-0.5, 0.5]), weights.repeat(2, axis=1)
        axes.stackplot(
            x, weights, colors=[colours[n] for n in levels.names], edgecolor="white", linewidth=0.4
        )
        axes.set(xlim=(x[0], x[-1]), ylim=(0, 1), xlabel="" if row else "Evaluations seen")
        axes.set_title(shortened(label, 40), fontsize=canvas.FONT_SIZE, pad=4)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        canvas.label_y(axes, "Weight")
    return figure


@canvas.own_settings()
def draw_architecture(grammar: Grammar, term: str) -> Figure:
    figure = grammar.draw(term)
    figure.__class__ = canvas.PaperFigure  # which has no state, and embeds its fonts wherever it is saved
    return figure


@canvas.own_settings()
def draw_activation(x: np.ndarray, found: np.ndarray) -> Figure:
    curves = {"Best found": found, "ReLU": np.maximum(x, 0), "Swish": x / (1 + np.exp(-x))}
    styles = assign_styles(dict.fromkeys(curves, "surrogate"))
    lines: dict[str, dict[str, Any]] = {
        name: dict(canvas.marked_line(style), marker="") for name, style in styles.items()
    }
    figure, axes = canvas.one_panel(lines)
    for name, y in reversed(curves.items()):
        axes.plot(x, np.where(np.isfinite(y), y, np.nan), **lines[name])
    # A function that explodes must not flatten the other two.
    low, high = np.clip(axes.get_ylim(), -2 * x[-1], 2 * x[-1])
    axes.set(xlabel="Input", xlim=(x[0], x[-1]), ylim=(low, high))
    canvas.label_y(axes, "Output")
    return figure

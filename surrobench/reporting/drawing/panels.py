"""A panel of curves for each objective, on the text block of an ICLR or NeurIPS page."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from surrobench.reporting.drawing import canvas, curves
from surrobench.reporting.drawing.canvas import FONT_SIZE, LINE
from surrobench.reporting.drawing.styles import Style
from surrobench.reporting.statistics.scores import ObjectiveScores
from surrobench.reporting.wording.phrases import abridged

PAGE_WIDTH, MOST_HEIGHT = 5.5, 7.9
"""The text block is 5.5 by 9 inches, and a caption needs the rest."""
MOST_PANELS = 40
_AXIS_LABEL, _BELOW_TICKS, _RIGHT = 0.17, 0.2, 0.08


@canvas.own_settings()
def draw_panels(objectives: Sequence[ObjectiveScores], styles: Mapping[str, Style]) -> Figure:
    count = len(objectives)
    columns = count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4 if count <= 20 else 5
    rows, pitch = math.ceil(count / columns), (PAGE_WIDTH - _AXIS_LABEL) / columns
    size = FONT_SIZE - (columns > 3)
    titles = [_title(scores, (pitch - 0.12) * FONT_SIZE / size) for scores in objectives]
    between = _BELOW_TICKS + 0.04 + LINE * size / FONT_SIZE * max(text.count("\n") + 1 for text in titles)
    entries = {label: canvas.marked_line(style) for label, style in styles.items()}
    taken = canvas.with_legend(0, entries, PAGE_WIDTH)[0].get_figheight() - _BELOW_TICKS
    height = max(min(0.72 * pitch, 2.0, (MOST_HEIGHT - taken) / rows - between), 0.4)
    figure, bottom = canvas.with_legend(rows * (height + between) - _BELOW_TICKS, entries, PAGE_WIDTH)

    panels = []
    for position, scores in enumerate(objectives):
        up = bottom + (rows - 1 - position // columns) * (height + between)
        panels.append(axes := canvas.add_panel(figure, 0, up, pitch, height))
        _draw(axes, scores, styles, crowded=columns > 3 or len(styles) > 7, small=columns > 2)
        axes.tick_params(labelsize=size, pad=1.5)
    for column in range(columns):
        rooms = [0.07 + canvas.tick_width(axes) * size / FONT_SIZE for axes in panels[column::columns]]
        for axes, title, own in zip(panels[column::columns], titles[column::columns], rooms, strict=True):
            # A column's panels line up, but one with very wide numbers does not narrow the others.
            room = min(max(own, min(max(rooms), pitch / 3)), pitch * 0.6)
            box, width = axes.get_position(), pitch - room - _RIGHT
            left = _AXIS_LABEL + column * pitch + room
            axes.set_position((left / PAGE_WIDTH, box.y0, width / PAGE_WIDTH, box.height))
            # A title that is wider than its panel reaches over the ticks, and not into the next.
            spare = (width - canvas.text_width(title) * size / FONT_SIZE) / width
            axes.set_title(title, fontsize=size, pad=3, x=0.5 + min(spare / 2, 0), linespacing=1.1)
    whole, regrets = figure.get_figheight(), {scores.has_regret for scores in objectives}
    label = (
        "Regret, or best so far (↑, ↓)" if len(regrets) > 1 else "Regret" if all(regrets) else "Best so far"
    )
    figure.text(0.53, (bottom - 0.3) / whole, "Evaluations", ha="center")
    middle = (bottom + (rows * (height + between) - between) / 2) / whole
    figure.text(0.09 / PAGE_WIDTH, middle, label, rotation=90, ha="center", va="center")
    return figure


def _title(scores: ObjectiveScores, width: float) -> str:
    """On two lines at most."""
    marks = "*" * scores.has_unscored + scores.arrow.replace(" ", "\xa0")
    for length in range(80, 4, -2):
        title = canvas.wrapped(abridged(scores.objective.label, length) + marks, width)
        if title.count("\n") < 2:
            break
    return title


def _draw(
    axes: Axes, scores: ObjectiveScores, styles: Mapping[str, Style], crowded: bool, small: bool
) -> None:
    found = curves.progress_curves(scores, styles, scores.has_regret)
    curves.evaluation_axis(axes, scores, ticks=3 if small else 6)
    if not found:
        axes.text(0.5, 0.5, "No values", transform=axes.transAxes, ha="center", color=canvas.GREY)
        axes.set_yticks([])
        return
    curves.plot_scores(axes, scores, found, scores.has_regret, scores.initial, ticks=4 if small else 6)
    for line in axes.lines if crowded else ():
        line.set(linewidth=0.7, markersize=2.2, markeredgewidth=0.5)

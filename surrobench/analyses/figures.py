"""The figures of the analyses, in the report's look."""

from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from surrobench.reporting.drawing import canvas
from surrobench.reporting.drawing.posteriors import BLUE, ORANGE
from surrobench.reporting.drawing.rows import labelled_rows
from surrobench.reporting.drawing.styles import Style


def _side_by_side(legend: Mapping[str, dict[str, Any]], count: int) -> tuple[Figure, list[Axes]]:
    figure, bottom = canvas.with_legend(canvas.HEIGHT + canvas.LINE, legend, canvas.TWO_COLUMNS)
    pitch = canvas.TWO_COLUMNS / count
    width = pitch - canvas.LEFT - canvas.RIGHT
    lefts = (canvas.LEFT + place * pitch for place in range(count))
    return figure, [canvas.add_panel(figure, left, bottom, width, canvas.HEIGHT) for left in lefts]


@canvas.own_settings()
def draw_diversity(lines: pd.DataFrame, pairs: pd.DataFrame) -> Figure:
    """The mean loss over the lines, within their range. Then every pair of members, and their mean."""
    sizes = list(pairs["size"].unique())
    colours = dict(zip(sizes, matplotlib.colormaps["viridis"](np.linspace(0.75, 0, len(sizes))), strict=True))
    figure, (losses, *others) = _side_by_side({f"{s:,} points": {"color": colours[s]} for s in sizes}, 3)
    for size, line in lines.groupby("size"):
        loss = line.groupby("position")["loss"].agg(["min", "mean", "max"])
        losses.fill_between(
            loss.index, loss["min"], loss["max"], color=colours[size], alpha=0.14, linewidth=0
        )
        losses.plot(loss.index, loss["mean"], color=colours[size])
    losses.set(xlabel="Position between two members", xticks=[0, 0.5, 1], ylim=(0, None))
    canvas.label_y(losses, "Training loss")
    titles = {"cosine": "Cosine between weights", "distance": "Distance between functions"}
    for axes, (column, title) in zip(others, titles.items(), strict=True):
        for place, size in enumerate(sizes):
            values = pairs[column][pairs["size"] == size]
            spread = place + np.linspace(-0.22, 0.22, len(values) + 2)[1:-1]
            axes.plot(spread, values, "o", color=colours[size], markersize=2, markeredgewidth=0, alpha=0.7)
            axes.plot([place - 0.3, place + 0.3], [values.mean()] * 2, color="black", linewidth=0.9)
        axes.set_xticks(range(len(sizes)), [f"{size:,}" for size in sizes])
        axes.set(xlabel="Training points", xlim=(-0.5, len(sizes) - 0.5))
        axes.set_ylim(bottom=0 if column == "distance" else None)
        canvas.label_y(axes, title)
    return figure


@canvas.own_settings()
def draw_tuning(
    trials: pd.DataFrame, finals: pd.DataFrame, sign: float, styles: Mapping[str, Style]
) -> Figure:
    """The search, and the untuned and tuned results of each fresh seed. `styles` has those two, in order."""
    (untuned, plain), (tuned, better) = styles.items()
    searched = trials[trials["trial"] > 0]
    dots: dict[str, Any] = {"color": canvas.GREY, "marker": ".", "linestyle": "", "markersize": 4}
    failed = searched["outcome"].isna().sum()
    legend = {untuned: canvas.marked_line(plain), tuned: canvas.marked_line(better)}
    legend[f"Trials ({failed} more failed)" if failed else "Trials"] = dots
    figure, (search, judged) = _side_by_side(legend, 2)
    best = sign * (sign * searched["outcome"]).cummax().ffill()
    search.plot(searched["trial"], best, drawstyle="steps-post", **canvas.line(better))
    search.plot(searched["trial"], searched["outcome"], **dots)
    search.axhline(trials["outcome"].iloc[0], **canvas.line(plain))
    search.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    search.set_xlabel("Trial")
    direction = "larger" if sign > 0 else "smaller"
    canvas.label_y(search, f"Mean result ({direction} is better)")

    by_seed = finals.pivot(index="seed", columns="method", values="best")[[untuned, tuned]].to_numpy()
    judged.plot([0, 1], by_seed.T, color=canvas.GREY, linewidth=0.5)
    for place, style in enumerate(styles.values()):
        judged.plot(np.full(len(by_seed), place), by_seed[:, place], **canvas.point(style))
    judged.set_xticks([0, 1], ["Untuned", "Tuned"])
    judged.set(xlim=(-0.4, 1.4), xlabel="Each line is a seed that the search never used")
    canvas.label_y(judged, "Final result")
    return figure


@canvas.own_settings()
def draw_correlations(table: pd.DataFrame) -> Figure:
    """A row for each proxy, with both correlations and their intervals."""
    looks = {"kendall_tau": Style(BLUE, (), "o"), "spearman_rho": Style(ORANGE, (), "s")}
    legend = dict(zip(("Kendall's τ", "Spearman's ρ"), map(canvas.point, looks.values()), strict=True))
    figure, axes = labelled_rows(list(table["proxy"]), legend)
    for shift, (name, style) in zip((-0.17, 0.17), looks.items(), strict=True):
        rows = np.arange(len(table)) + shift
        axes.hlines(rows, table[f"{name}_low"], table[f"{name}_high"], color=style.colour, linewidth=0.8)
        axes.plot(table[name], rows, **canvas.point(style, 2.8))
    axes.axvline(0, color=canvas.GREY, linewidth=0.6, zorder=1.8)
    axes.set_xlim(min(axes.get_xlim()[0], -0.05), 1.02)
    axes.set_xlabel("Rank correlation (1 is a perfect order)")
    return figure

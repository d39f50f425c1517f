"""What the report's figures share: their size, their look, their legend, and their way to a file.

Every length is in inches, and is worked out here: a layout engine would draw everything a second time.
"""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from surrobench.reporting.drawing.styles import Style
from surrobench.reporting.wording.phrases import printable

COLUMN, TWO_COLUMNS = 3.25, 6.75
"""The widths of a two-column paper."""
HEIGHT = 1.85
LEFT, RIGHT, ABOVE, BELOW = 0.5, 0.12, 0.08, 0.38
LINE = 0.128
"""The pitch of lines of text."""
GREY, PALE = "#777777", "#e8e8e8"
FONT, FONT_SIZE = "DejaVu Sans", 7
"""The font comes with matplotlib, so figures are the same on every machine."""

_HANDLE, _GAP = 0.26, 0.1
_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, in any script
    "svg.hashsalt": "surrobench",  # equal results give equal files
    "pdf.fonttype": 42,  # TrueType: publishers refuse Type 3
    "text.parse_math": False,
    "font.size": FONT_SIZE,
    "font.sans-serif": [FONT, "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": PALE,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.2,
    "lines.markeredgewidth": 0.8,
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {
            "color": GREY,
            "labelcolor": "#333333",
            "major.size": 2.5,
            "major.width": 0.6,
            "major.pad": 2,
        }.items()
    },
}
_NO_STAMP: dict[str, Any] = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": dict.fromkeys(("CreationDate", "Creator", "Producer")),
}


@contextmanager
def own_settings() -> Iterator[None]:
    """Draw under the report's matplotlib settings. The user's neither reach the figure nor change."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page says so, by `lacks_glyphs`
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        yield


class PaperFigure(Figure):
    """A figure that keeps its look and its embedded fonts wherever it is saved, and shows in a notebook."""

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        with own_settings():
            super().savefig(*arguments, **keywords)

    def _repr_svg_(self) -> str:
        return as_bytes(self, "svg").decode()


def as_bytes(figure: Figure, extension: str) -> bytes:
    figure.savefig(stream := io.BytesIO(), format=extension, metadata=_NO_STAMP[extension])
    return stream.getvalue()


def with_legend(
    plot_height: float, entries: Mapping[str, dict[str, Any]], width: float = COLUMN
) -> tuple[Figure, float]:
    """A figure with room for panels above its legend, and the height at which they start.

    `entries` has the keywords of a line for each label.
    """
    handle = _HANDLE if any(keywords.get("linestyle") != "" for keywords in entries.values()) else _GAP
    labels = [wrapped(label, width - _HANDLE - 2 * _GAP) for label in entries]
    columns = _legend_columns(labels, width, handle)
    lines = max(sum(label.count("\n") + 1 for label in column) for column in columns) if labels else 0
    legend_height = LINE * lines + 0.05 * bool(labels)
    height = ABOVE + plot_height + BELOW + legend_height
    figure = PaperFigure(figsize=(width, height))
    if labels:
        legend = figure.legend(
            [Line2D([], [], **keywords) for keywords in entries.values()],
            ["."] * len(labels),  # some releases leave out a label that begins with an underscore
            loc="upper center",
            bbox_to_anchor=(0.5, legend_height / height),
            ncols=len(columns),
            handlelength=handle * 72 / FONT_SIZE,
            handletextpad=0.5,
            columnspacing=1.0,
            labelspacing=0.3,
            borderpad=0,
            borderaxespad=0,
            frameon=False,
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
    return figure, legend_height + BELOW


def _legend_columns(labels: list[str], width: float, handle: float) -> list[list[str]]:
    """Split the labels into as many columns as fit, as matplotlib would fill them."""
    for count in range(min(len(labels), 6), 1, -1):
        rows, longer = divmod(len(labels), count)
        starts = [index * rows + min(index, longer) for index in range(count + 1)]
        columns = [labels[starts[index] : starts[index + 1]] for index in range(count)]
        if sum(max(map(text_width, column)) + handle + 1.5 * _GAP for column in columns) <= width:
            return columns
    return [labels]


def add_panel(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    across, up = figure.get_size_inches()
    axes = figure.add_axes((left / across, bottom / up, width / across, height / up))
    axes.xaxis.set_label_coords(0.5, -0.21 / height)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return axes


def one_panel(entries: Mapping[str, dict[str, Any]]) -> tuple[Figure, Axes]:
    figure, bottom = with_legend(HEIGHT + LINE, entries)  # a power of ten may stand above the axis
    return figure, add_panel(figure, LEFT, bottom, COLUMN - LEFT - RIGHT, HEIGHT + LINE / 2)


def tick_width(axes: Axes) -> float:
    """The width of the widest label on the y axis."""
    low, high = sorted(axes.get_ylim())
    places = axes.yaxis.get_majorticklocs()
    ticks = axes.yaxis.get_major_formatter().format_ticks(list(places))
    widths = [text_width(tick) for tick, place in zip(ticks, places, strict=True) if low <= place <= high]
    return max(widths, default=0)


def label_y(axes: Axes, label: str) -> None:
    """Label the y axis, once all is plotted. The panel narrows for tick labels that are wide."""
    room = max(LEFT, tick_width(axes) + 0.26)
    across = axes.bbox.width / axes.get_position().width / axes.figure.dpi
    box, more = axes.get_position(), (room - LEFT) / across
    axes.set_position((box.x0 + more, box.y0, box.width - more, box.height))
    axes.set_ylabel(label)
    axes.yaxis.set_label_coords(-(room - 0.15) / ((box.width - more) * across), 0.5)


def line(style: Style) -> dict[str, Any]:
    return {"color": style.colour, "linestyle": (0, style.dashes) if style.dashes else "-"}


def marked_line(style: Style) -> dict[str, Any]:
    return line(style) | _marker(style)


def point(style: Style, size: float = 4) -> dict[str, Any]:
    return {"color": style.colour, "linestyle": "", "markersize": size} | _marker(style)


def _marker(style: Style) -> dict[str, Any]:
    return {"marker": style.marker} | ({"markerfacecolor": "white"} if style.hollow else {})


def log_ticks(low: float, high: float, most: int = 7) -> dict[float, str]:
    """Choose tick labels between two base-10 logarithms, keyed by their own logarithms."""
    multiples = (1, 2, 5) if 3 * (high - low) <= most else (1, 3) if high - low < 2 else (1,)
    stride = math.ceil((high - low) / most)
    decades = (power for power in range(math.floor(low), math.ceil(high) + 1) if power % stride == 0)
    ticks = {
        power + math.log10(m): format(float(f"{m}e{power}"), "g") for power in decades for m in multiples
    }
    return {place: label for place, label in ticks.items() if low <= place <= high}


def log_axis(axis: Axis, low: float, high: float, most: int = 6) -> None:
    """Make an axis logarithmic between two base-10 logarithms, with plain numbers for labels."""
    ticks, name = log_ticks(low, high, most), "x" if axis is axis.axes.xaxis else "y"
    axis.axes.set(**{f"{name}lim": (10**low, 10**high), f"{name}scale": "log"})
    axis.set_ticks([10**place for place in ticks], list(ticks.values()))
    axis.set_minor_locator(NullLocator())


def wrapped(label: str, width: float) -> str:
    """A user's label, whole, on as many lines as it takes."""
    text = label = printable(label)
    for characters in range(len(label) - 1, 0, -1):
        if text_width(text) <= width:
            break
        pieces = textwrap.wrap(label.replace(",", ",\v"), characters, replace_whitespace=False)
        text = "\n".join(pieces).replace("\v", "")
    return text


def text_width(text: str) -> float:
    return max(sum(map(_advance, part)) for part in text.split("\n")) * FONT_SIZE / 72


def lacks_glyphs(text: str) -> bool:
    """Whether a PDF would show boxes for some of it."""
    return not text.isascii() and not all(_font().get_char_index(ord(c)) for c in printable(text))


@lru_cache(maxsize=4096)
def _advance(character: str) -> float:
    """Measure a character's width in ems. One that the font lacks is most often drawn a whole em wide."""
    if lacks_glyphs(character):
        return 1.0
    font = _font()
    font.set_size(10, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 10


def _font() -> Any:
    return get_font(findfont(FontProperties(family=[FONT], style="normal", weight="normal")))

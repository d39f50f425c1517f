"""What a report is made of, whatever its format. All text here is plain; each format escapes it.

A `Plot`, `Table` or `Passage` that is put in a section appears on the page, is written to files under its
name, and is offered from Python.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from surrobench.reporting.frames import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Mark: TypeAlias = Literal["best", "level", "first"]
"""The best score is bold and underlined, one that is level with it underlined, and the first rank bold."""


@dataclass(frozen=True)
class Text:
    text: str
    role: Literal["verdict", "lead", "facts", "warning", "caption", "heading", "plain", "code"] = "plain"


@dataclass(frozen=True)
class Notes:
    items: list[str]


@dataclass(frozen=True)
class Passage:
    """A paragraph for a paper."""

    name: str
    text: str


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    draw: Callable[[], "Figure"]
    wide: bool = False
    """Whether it spans two columns."""
    natural: bool = False
    """Whether its content sets its width, so that the page must not fit it to a column."""


@dataclass(frozen=True)
class Gallery:
    """Plots side by side."""

    blocks: list[Plot]


@dataclass(frozen=True)
class Table:
    """A table twice over: `data` has every digit, for CSV and Python, and `shown` has rounded text."""

    name: str
    caption: str
    data: pd.DataFrame
    shown: Sequence[Mapping[str, str]] = ()
    """Rows, by column title. A table without any is for CSV and Python alone."""
    labels: int = 1
    """How many columns, from the left, hold names and not numbers."""
    remarks: bool = False
    """Whether the last column is running text."""
    marks: Mapping[tuple[int, int], Mark] = field(default_factory=dict)
    """By row and column."""
    fitted: bool = False
    """Whether its LaTeX must fit the width of a page."""
    footer: bool = False
    """Whether the last row sums up the others."""

    @property
    def header(self) -> list[str]:
        return list(self.shown[0])

    @property
    def rows(self) -> list[list[str]]:
        return [list(row.values()) for row in self.shown]

    def frame(self) -> pd.DataFrame:
        return self.data.infer_objects()

    def csv(self) -> str:
        write_csv(self.data, stream := io.StringIO())
        return stream.getvalue()


def records(rows: Sequence[Mapping[str, Any]], columns: Sequence[str] = ()) -> pd.DataFrame:
    """A table's data, with NaN for what is absent. As objects, counts with gaps among them stay whole."""
    columns = columns or list(rows[0])
    cells = [[np.nan if (cell := row.get(name)) is None else cell for name in columns] for row in rows]
    return pd.DataFrame(cells, columns=list(columns), dtype=object)


@dataclass(frozen=True)
class Matrix:
    """A table of tests at a glance, for the page alone."""

    methods: list[str]
    cells: Mapping[tuple[str, str], tuple[str, Literal["wins", "loses", "level"]]]
    """For a row's and a column's method: the adjusted p-value, and whether the row's wins."""


@dataclass(frozen=True)
class Downloads:
    """Tables that the page only links to."""

    blocks: list[Table]


@dataclass(frozen=True)
class Collapsible:
    """Detail that the page shows on request."""

    title: str
    blocks: list["Block"]
    open: bool = False


Block: TypeAlias = Text | Notes | Passage | Plot | Gallery | Table | Matrix | Downloads | Collapsible
Kind = TypeVar("Kind", Passage, Plot, Table)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]
    folded: bool = False

    @property
    def warnings(self) -> int:
        return sum(isinstance(block, Text) and block.role == "warning" for block in self.blocks)


def named(kind: type[Kind], parts: Iterable[Section | Block]) -> dict[str, Kind]:
    """All the blocks of a kind, however deep, in the page's order."""

    def walk(parts: Iterable[Section | Block]) -> Iterator[Section | Block]:
        for part in parts:
            yield part
            yield from walk(getattr(part, "blocks", ()))

    return {part.name: part for part in walk(parts) if isinstance(part, kind)}

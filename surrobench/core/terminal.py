"""Print users' text as text: no markup is read in it, and no control code reaches the terminal."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
UNITS = ((365 * 86400, "years"), (86400, "days"), (3600, "h"), (60, "min"), (1, "s"))


def plain(value: Any) -> Text:
    return Text(_CONTROL.sub("\N{REPLACEMENT CHARACTER}", str(value)))


def say(console: Console, text: str) -> None:
    console.print(plain(text), soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Table:
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        made.add_column(name, overflow="fold")
    for row in rows:
        made.add_row(*map(plain, row))
    return made


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def roughly(seconds: float) -> str:
    """A time to two digits, in the largest unit of which there are at least two."""
    if seconds < 1:
        return "<1 s"
    unit, name = next((unit, name) for unit, name in UNITS if seconds >= 2 * unit or unit == 1)
    return f"{float(f'{seconds / unit:.2g}'):,.10g} {name}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def ranges(numbers: Iterable[int], separator: str = ", ") -> str:
    """Write whole numbers as ranges: 0, 1, 2, 3, 4 and 7 become "0-4, 7"."""
    groups = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in group] for _, group in groups)
    return separator.join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)

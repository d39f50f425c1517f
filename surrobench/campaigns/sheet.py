"""A campaign's table: its rows, some with blank results, and the way in which it is written."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from surrobench.campaigns.file import Campaign, blamed
from surrobench.core.constraints import measured_names
from surrobench.core.errors import InputError
from surrobench.objectives.table.cells import HEADER_ROWS, Cell, Column, Row, Source, quote
from surrobench.objectives.table.experiments import Values, read_experiments
from surrobench.objectives.table.files import read_rows
from surrobench.objectives.table.layout import read_columns
from surrobench.objectives.table.names import DIRECTIONS, MEASURED, Name, Request, spellings
from surrobench.objectives.table.numerals import decimal_mark, is_numeral, non_numerals, read_number
from surrobench.objectives.table.reading import written_out
from surrobench.objectives.table.shorthand import write_numbers
from surrobench.reporting.frames import escape_formula

FAR_OUT, FEWEST_TO_JUDGE = 3, 5
"""A result gets a note if it lies so many ranges of the others from them, given at least so many."""
PREDICTIONS = ("predicted {}", "{} low", "{} high")
"""The columns that `suggest` adds for each output. Pasted into the table, they are passed over."""


@dataclass(frozen=True)
class Layout:
    titles: list[str]
    delimiter: str
    decimal: str
    percent: frozenset[str] = frozenset()
    """The columns whose numbers have a percent sign."""

    def csv(self, rows: Sequence[Mapping[str, Any]], added: Sequence[str]) -> str:
        """Under all of the table's columns, so that the lines can be pasted below its own."""
        titles = [*self.titles, *(title for title in added if title not in self.titles)]
        quoting: Any = csv.QUOTE_ALL if self.delimiter == " " else csv.QUOTE_MINIMAL
        writer = csv.writer(
            stream := io.StringIO(), delimiter=self.delimiter, quoting=quoting, lineterminator="\n"
        )
        writer.writerow(map(escape_formula, titles))
        writer.writerows(
            [escape_formula(self.cell(title, row.get(title))) for title in titles] for row in rows
        )
        return stream.getvalue()

    def cell(self, title: str, value: Any) -> Any:
        """Text as it is, and a number as the table would write it."""
        if value is None or isinstance(value, str):
            return value or ""
        text = "" if np.isnan(value) else f"{value:.15g}".replace(".", self.decimal)
        return _Numeral(text + "%" * (title in self.percent))


@dataclass(frozen=True)
class _Numeral:
    """It is no text, so its minus sign starts no formula."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Sheet:
    name: str
    layout: Layout
    request: Request
    roles: dict[str, str]
    inputs: dict[str, Values]
    """A value for each row."""
    columns: dict[str, Column]
    """The cells of the inputs, for messages."""
    outputs: list[str]
    values: np.ndarray
    """Of shape (rows, outputs), with NaN for a blank. A row of nothing else is pending."""

    @property
    def directions(self) -> list[Any]:
        return [self.roles[name] if self.roles[name] in DIRECTIONS else None for name in self.outputs]


def read_sheet(campaign: Campaign, notes: list[str]) -> Sheet:
    settings = campaign.table
    with blamed(campaign.nodes["table"]):
        request = _request(campaign)
    source, rows = read_rows(settings["path"], request, settings["sheet"], notes)
    rows = _without_predictions(source, rows, request, notes)
    header = request.header(rows[:HEADER_ROWS])
    if not rows or header is rows[-1]:
        named = [*campaign.inputs, *(name for _, name in request.named)]
        titles = list(map(str, header.cells if header else dict.fromkeys(named)))
        return _empty(source, titles, request, settings["decimal"])
    titles = list(map(str, header.cells)) if header else []
    titles = titles[source.delimiter == " " and titles[:1] == ["#"] :]  # NumPy's comment sign is no column.
    request = Request((*request.named, *(("ignore", title) for title in _predictions(titles, request))))
    whole, roles = read_columns(source, rows, request, True, notes)
    results = [
        _result(column, settings["missing"], notes) for column in whole if roles.get(column.name) in MEASURED
    ]
    inputs = [_unescaped(column) for column in whole if roles.get(column.name) not in MEASURED]
    if not inputs and not any(any(column.cells) for column in results):
        return _empty(source, titles, request, settings["decimal"])
    if not inputs:
        raise InputError(f"{source.name} has no input column. Add the columns that describe an experiment.")

    unused = _unused_lines(inputs, results)
    if len(unused) == len(inputs[0].lines):
        return _empty(source, titles, request, settings["decimal"])
    inputs = written_out(
        [column.without(unused) for column in inputs], inputs, roles, settings["blank"], notes
    )
    results = [
        column.without(
            {line for line, cell in zip(column.lines, column.cells, strict=True) if not is_numeral(cell)}
        )
        for column in results
    ]
    filled = [column for column in results if column.cells]
    read, measured = read_experiments([*inputs, *filled], roles, None, settings["decimal"], notes)
    values = np.full((len(inputs[0].lines), len(results)), np.nan)
    for output, column in enumerate(results):
        values[np.searchsorted(inputs[0].lines, column.lines), output] = measured.get(column.name, [])
    notes += [note for column in filled for note in _far_out(column, measured[column.name])]
    numeric = [column for column in (*inputs, *filled) if not non_numerals(column)]
    titles += [""] * (max(row.span for row in rows if row is not header) - len(titles))
    layout = Layout(
        [
            title or f"column {place}" * (f"column {place}" in {*read, *roles})
            for place, title in enumerate(titles, 1)
        ],
        source.delimiter or ",",
        settings["decimal"] or decimal_mark(numeric, source.delimiter),
        frozenset(
            c.name for c in inputs if c in numeric and any(str(cell).endswith("%") for cell in c.counts)
        ),
    )
    columns, outputs = {column.name: column for column in inputs}, [column.name for column in results]
    return Sheet(source.name, layout, request, roles, read, columns, outputs, values)


def _request(campaign: Campaign) -> Request:
    bounded: list[Name] = [*measured_names(campaign.constraints, list(map(str, campaign.inputs)))]
    lists = {name: (node.get("ordered") or node).listed() for name, node in campaign.inputs.items()}
    # A list with a word in it makes its column one of categories, though some of them be numbers.
    worded = [
        ("categorical", name) for name in lists if len({isinstance(e.value, str) for e in lists[name]}) > 1
    ]
    request = Request.of(**{key: campaign.table[key] for key in _NAMING}, constraints=bounded)
    return Request((*request.named, *(each for each in worded if each not in request.named)))


_NAMING = (*DIRECTIONS, "ignore", "categorical", "smiles")


def _outputs(titles: Sequence[str], request: Request) -> list[str]:
    named = {
        title for setting, name in request.named if setting in MEASURED for title in spellings(name, titles)
    }
    return [title for title in titles if title in named]


def _predictions(titles: Sequence[str], request: Request) -> list[str]:
    return [
        title
        for name in _outputs(titles, request)
        for form in PREDICTIONS
        if (title := form.format(name)) in titles
    ]


def _without_predictions(source: Source, rows: list[Row], request: Request, notes: list[str]) -> list[Row]:
    """Cut off the columns that were pasted with a batch. Its header is then a mere copy of the table's."""
    if not (header := request.header(rows[:HEADER_ROWS])):
        return rows
    titles = list(map(str, header.cells))
    added = [form.format(name) for name in _outputs(titles, request) for form in PREDICTIONS]
    width = len(titles) - len(added) * (titles[-len(added) :] == added)

    def is_pasted(row: Row) -> bool:
        extra = row.cells[width:]
        if width < len(titles) or extra == added:
            return len(extra) <= len(added)
        numbers = [read_number(cell, ",") or read_number(cell, ".") or 0 for cell in extra]
        return len(extra) == len(added) and numbers[1] < numbers[0] < numbers[2]

    if width == len(titles) and (lines := [row.line for row in rows if is_pasted(row)]):
        notes.append(
            f"The last {len(added)} cells of {source.listing(lines)} are passed over as predictions."
        )
    return [row._replace(cells=row.cells[:width]) if is_pasted(row) else row for row in rows]


def _empty(source: Source, titles: list[str], request: Request, decimal: str | None) -> Sheet:
    roles = request.roles(titles, source.name) | dict.fromkeys(_predictions(titles, request), "ignore")
    inputs = [title for title in titles if title and roles.get(title) in (None, "categorical")]
    outputs = [title for title in titles if roles.get(title) in MEASURED]
    layout = Layout(titles, source.delimiter or ",", decimal or decimal_mark([], source.delimiter))
    columns = {name: Column(source, name, [], []) for name in inputs}
    values = np.zeros((0, len(outputs)))
    return Sheet(source.name, layout, request, roles, dict.fromkeys(inputs, ()), columns, outputs, values)


def _result(column: Column, missing: str, notes: list[str]) -> Column:
    column = write_numbers(column, False, notes)
    if words := [cell for cell in non_numerals(column) if cell]:
        if missing != "skip":
            raise column.error(
                words[0],
                "is not a number. Give the result, or for a failed experiment the worst plausible one. Leave "
                'it empty while it is pending, or set missing to "skip" to pass over such cells.',
            )
        lines = [line for line, cell in zip(column.lines, column.cells, strict=True) if cell in words]
        notes.append(
            f"In column {quote(column.name)}, cells such as {quote(words[0])} are passed over: "
            f"{column.source.listing(lines)}."
        )
    return column


def _far_out(column: Column, values: Sequence[float]) -> Iterator[str]:
    """A penalty or a slip hides what the other rows show. But it could be real, so the user must say."""
    distinct = np.unique(values)
    for end, rest in ((distinct[0], distinct[1:]), (distinct[-1], distinct[:-1])):
        if len(rest) >= FEWEST_TO_JUDGE and np.abs(rest - end).min() > FAR_OUT * np.ptp(rest):
            yield (
                f"In column {quote(column.name)}, {column.cite(column.cells[values.index(end)])} lies far "
                "from all other results, and may hide what they show. If it is a slip, correct it. If it "
                "marks a failure, put the worst plausible result in its place."
            )


def _unused_lines(inputs: Sequence[Column], results: Sequence[Column]) -> set[int]:
    """Those with only words for results, and those with nothing but in ignored columns."""
    rows = zip(inputs[0].lines, _rows(inputs), _rows(results), strict=True)
    return {
        line
        for line, chosen, found in rows
        if not any(map(is_numeral, found)) and (any(found) or not any(chosen))
    }


def _rows(columns: Sequence[Column]) -> list[tuple[Cell, ...]]:
    return list(zip(*(column.cells for column in columns), strict=True))


def _unescaped(column: Column) -> Column:
    """Without the apostrophe that kept a suggested category from being a formula."""
    plain: dict[Cell, Cell] = {
        cell: cell[1:] for cell in column.counts if isinstance(cell, str) and escape_formula(cell[1:]) == cell
    }
    return replace(column, cells=[plain.get(cell, cell) for cell in column.cells]) if plain else column

"""Tables and paragraphs in GitHub's Markdown."""

import re

from surrobench.reporting.document import Table
from surrobench.reporting.wording.phrases import printable

# An underscore inside a word, and a bracket that no address follows, mean nothing.
_SPECIAL = re.compile(r"[\\`*<>|&#~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])")
_MARKS = {"best": "**<ins>{}</ins>**", "level": "<ins>{}</ins>", "first": "**{}**"}


def escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", printable(text))


def paragraph(text: str) -> str:
    return escape(text) + "\n"


def table(table: Table) -> str:
    numbers = len(table.header) - table.labels - table.remarks
    rule = [":--"] * table.labels + ["--:"] * numbers + [":--"] * table.remarks
    header, *rows = ([escape(cell) for cell in row] for row in (table.header, *table.rows))
    for (row, column), mark in table.marks.items():
        rows[row][column] = _MARKS[mark].format(rows[row][column])
    return (
        "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows)) + f"\n{paragraph(table.caption)}"
    )

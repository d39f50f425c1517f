"""Refuse rows of totals and averages, which would otherwise pass for experiments."""

import math
import re
from collections.abc import Sequence

from surrobench.objectives.table.cells import Column, quote
from surrobench.objectives.table.numerals import is_numeral

FOOTER_ROWS = 6
_LABEL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|totale|sum|mean|average|avg|median|std|st\.? ?dev|sd|min(imum)?"
    r"|max(imum)?|count|summe|gesamt|mittelwert|somme|moyenne|suma|promedio|合计|平均)\.? ?:?( \(.*\))?",
    re.IGNORECASE,
)


def check_labels(columns: Sequence[Column], roles: dict[str, str], notes: list[str]) -> None:
    """Look for a word such as "Total" in the inputs, and in the first column even if it is ignored."""
    first = next(column for column in columns if any(column.cells))
    for column in columns:
        role = roles.get(column.name)
        if (role not in (None, "categorical") and column is not first) or not (label := _label(column)):
            continue
        if role != "categorical":
            fix = "reword the cell" if role else "add the column to categorical"
            raise column.error(
                label,
                f"looks like a summary of other rows. Delete the row or, if it is an experiment, {fix}.",
            )
        notes.append(
            f"In column {quote(column.name)}, {column.cite(label)} counts as a category. "
            "If that row sums up the others, delete it."
        )


def _label(column: Column) -> str | None:
    """A word such as "max" is a fair category, but suspect among numbers, or once only near the end."""
    if column.plain:
        return None
    labels = [cell for cell in column.counts if isinstance(cell, str) and _LABEL.fullmatch(cell)]
    if labels and sum(map(is_numeral, column.cells)) > len(column.cells) / 2:
        return labels[0]
    footer = column.cells[-FOOTER_ROWS:]
    return next((label for label in labels if column.counts[label] == 1 and label in footer), None)


def check_sums(columns: Sequence[Column], values: Sequence[Sequence[float]]) -> None:
    """Look for a last row with no label in which each column of numbers has its sum."""
    if len(columns) > 1 and len(values[0]) > 4 and all(map(_ends_in_sum, values)):
        raise columns[0].source.error(
            columns[0].lines[-1],
            "each number is the sum of those above it, so this looks like a row of totals. Delete it or, if "
            "it is an experiment, move it up.",
        )


def _ends_in_sum(values: Sequence[float]) -> bool:
    return values[-1] != 0 and math.isclose(values[-1], math.fsum(values[:-1]), rel_tol=1e-3)

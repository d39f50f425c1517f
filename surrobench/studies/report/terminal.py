"""The final tables for a terminal. Every string goes in as `Text`, so that none is read as markup."""

from collections.abc import Iterator

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from surrobench.studies.report import prose, reference
from surrobench.studies.report.comparisons import Comparison
from surrobench.studies.report.tables import final_table
from surrobench.studies.report.wording import printable


def summary(comparisons: list[Comparison]) -> RenderableType:
    return Group(*(part for comparison in comparisons for part in _section(comparison)))


def _section(comparison: Comparison) -> Iterator[RenderableType]:
    scores = comparison.scores
    yield Text.assemble(_text(scores.objective.label, "bold"), "  ", _text(prose.description(scores), "dim"))
    if statement := reference.statement(scores):
        yield _text(statement, "dim")
    yield _table(comparison)
    for method in scores.methods:
        if incidents := prose.incidents(method):
            yield _text(f"{method.label}: {', '.join(incidents)}", "yellow")
    yield _text(prose.verdict(comparison))
    yield from (_text(warning, "yellow") for warning in prose.warnings(comparison))
    yield Text()


def _table(comparison: Comparison) -> Table:
    final = final_table(comparison.scores, narrow=True)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, title in enumerate(final.header):
        fits = len(title) <= max(len(row[position]) for row in final.rows)
        # Folding, unlike rich's default, never cuts the end off a label or a number.
        table.add_column(
            title if fits else title.replace(" ", "\n"),
            justify="right" if position else "left",
            overflow="fold",
        )
    for row in final.rows:
        table.add_row(*map(_text, row))
    return table


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)

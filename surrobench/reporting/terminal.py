"""The final tables for a terminal. Every string goes in as `Text`, so that none is read as markup."""

from collections.abc import Iterator, Mapping, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from surrobench.reporting.data import ReportData
from surrobench.reporting.sections import final, objective, opening
from surrobench.reporting.statistics.comparisons import Comparison
from surrobench.reporting.wording import notes, reference, verdicts
from surrobench.reporting.wording.phrases import printable


def summary(report_data: ReportData) -> RenderableType:
    """The study's verdict comes last, where it stays on the screen."""
    verdict, alone = report_data.verdict, len(report_data.objectives) == 1
    own = objective.own_warnings(report_data)
    return Group(
        *(
            part
            for comparison in verdict.comparisons
            for part in _section(
                comparison, alone, report_data.targets, own[comparison.scores.objective.label]
            )
        ),
        _text(" ".join([opening.headline(report_data), *opening.details(report_data)]), "bold"),
        *map(_text, opening.caveats(report_data)),
        *(_text(warning, "yellow") for warning in opening.warnings(report_data)),
        Text(),
    )


def _section(
    comparison: Comparison, alone: bool, targets: Mapping[str, Sequence[float]], warnings: list[str]
) -> Iterator[RenderableType]:
    scores = comparison.scores
    yield Text.assemble(_text(scores.objective.label, "bold"), "  ", _text(notes.description(scores), "dim"))
    if statement := reference.statement(scores):
        yield _text(statement, "dim")
    yield table([final.final_row(scores, summary, narrow=True) for summary in scores.summaries])
    if (chosen := targets.get(scores.objective.label)) and (times := final.targets_table(scores, chosen)):
        yield from (Text(), _text(times.caption, "dim"), table(times.shown))
    for method in scores.methods:
        if incidents := notes.incidents(method):
            yield _text(f"{method.label}: {', '.join(incidents)}", "yellow")
    if not alone:
        yield _text(verdicts.on_objective(comparison))
        yield from [_text(correction, "dim")] if (correction := verdicts.correction(comparison)) else []
        yield from (_text(w, "yellow") for w in warnings)
    yield Text()


def table(rows: Sequence[Mapping[str, str]]) -> Table:
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, title in enumerate(rows[0]):
        fits = len(title) <= max(len(row[title]) for row in rows)
        # Folding, unlike rich's default, never cuts the end off a label or a number.
        made.add_column(
            title if fits else title.replace(" ", "\n"),
            justify="right" if position else "left",
            overflow="fold",
        )
    for row in rows:
        made.add_row(*map(_text, row.values()))
    return made


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)

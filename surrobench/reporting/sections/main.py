"""The figure and the table that open a paper's results."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from surrobench.core.terminal import counted
from surrobench.reporting.data import ReportData
from surrobench.reporting.document import Block, Mark, Plot, Table, records
from surrobench.reporting.drawing.panels import MOST_PANELS, draw_panels
from surrobench.reporting.statistics.comparisons import Comparison, PairwiseTest
from surrobench.reporting.statistics.inference import Estimate, exceeds
from surrobench.reporting.statistics.scores import ObjectiveScores
from surrobench.reporting.wording import notes, variations
from surrobench.reporting.wording.phrases import MISSING, compact, plus_minus, quoted

ROOMY = 4
"""With no more columns of scores than this, each has room for its standard error."""


class _Cell(NamedTuple):
    score: Estimate | None
    mark: Mark | None
    runs: tuple[int, int]
    """Those that are scored, and all."""


def blocks(report_data: ReportData) -> list[Block]:
    return [figure(report_data), table(report_data)]


def figure(report_data: ReportData) -> Plot:
    objectives = report_data.objectives
    caption = "Regret" if all(scores.has_regret for scores in objectives) else "Progress"
    caption += " against evaluations: the mean over seeds, within one standard error."
    caption += " The initial design is shaded." + _on_measures(objectives)
    caption += variations.legend(report_data.styles.values())
    if any(scores.has_unscored for scores in objectives):
        caption += " * Some runs have no score, as when none of their points was feasible, and are left out."
    if len(objectives) > MOST_PANELS:
        caption += f" A page holds only the first {MOST_PANELS} of the {len(objectives):,} objectives."
    draw = partial(draw_panels, objectives[:MOST_PANELS], report_data.styles)
    return Plot("main_figure", caption, draw, wide=True)


def _on_measures(objectives: list[ObjectiveScores]) -> str:
    if all(scores.has_regret for scores in objectives):
        return ""
    regret = " The others show regret." * any(scores.has_regret for scores in objectives)
    return (
        " An arrow marks a problem whose optimum is not known: it shows the best value or the hypervolume, "
        f"and points the way that is better.{regret}"
    )


def table(report_data: ReportData) -> Table:
    """The longer of the two lists runs down the page."""
    methods = list(report_data.styles)
    cells = {each.scores: _cells(each) for each in report_data.verdict.comparisons}
    ranking = report_data.ranking if len(cells) > 1 else None
    ranks = {ranked.method: ranked.rank.value for ranked in ranking.methods} if ranking else {}
    down: Literal["methods", "objectives"] = (
        "methods" if len(cells) <= max(ROOMY, len(methods) // 2) else "objectives"
    )
    roomy = len(cells if down == "methods" else methods) <= ROOMY

    titles = [scores.objective.label + scores.arrow for scores in cells]
    texts = [_texts(own, methods, roomy) for own in cells.values()]
    marks = [[own[label].mark if label in own else None for label in methods] for own in cells.values()]
    if ranks:
        titles.append("Mean rank")
        texts.append([f"{ranks[label]:.{1 + roomy}f}" if label in ranks else MISSING for label in methods])
        least, beaten = min(ranks.values()), _beaten(report_data.verdict.pooled)
        marks.append(["first" if ranks.get(own) == least and own not in beaten else None for own in methods])
    if down == "methods":
        header, rows, texts, marks = ["Method", *titles], methods, _flipped(texts), _flipped(marks)
    else:
        header, rows = ["Problem", *methods], titles
    for position, title in enumerate(header):  # A label may be that of another column.
        header[position] += "\N{NO-BREAK SPACE}" * sum(own.rstrip() == title for own in header[:position])
    data = [
        {"objective": scores.objective.label, "method": label}
        | {"measure": "regret" if scores.has_regret else scores.measure}
        | {"mean": cell.score and cell.score.mean, "standard_error": cell.score and cell.score.error}
        | {"best": cell.mark in ("best", "first"), "not_shown_worse": cell.mark in ("best", "level")}
        | {"scored_runs": cell.runs[0], "runs": cell.runs[1], "mean_rank": ranks.get(label)}
        for scores, own in cells.items()
        for label, cell in own.items()
    ]
    return Table(
        "main_table",
        " ".join(_caption(report_data, roomy, list(cells.values()))),
        records(data),
        [dict(zip(header, (name, *own), strict=True)) for name, own in zip(rows, texts, strict=True)],
        marks={(i, j + 1): mark for i, own in enumerate(marks) for j, mark in enumerate(own) if mark},
        fitted=True,
        footer=bool(ranks) and down == "objectives",
    )


def _flipped(rows: list[list[Any]]) -> list[list[Any]]:
    return [list(column) for column in zip(*rows, strict=True)]


def _beaten(tests: Sequence[PairwiseTest]) -> set[str]:
    return {outcome[1] for test in tests if (outcome := test.outcome())}


def _cells(comparison: Comparison) -> dict[str, _Cell]:
    scores = comparison.scores
    finals = {s.method.label: s.regret if scores.has_regret else s.best for s in scores.summaries}
    sign = -1 if scores.has_regret else scores.objective.sign
    beaten = _beaten(comparison.final)
    # A mean leaves out the runs that found nothing feasible, so one that lost its test cannot be the best.
    means = {label: sign * own.mean for label, own in finals.items() if own and label not in beaten}
    top = np.array(max(means.values(), default=math.inf))
    best = {label for label, mean in means.items() if not exceeds(top, np.array(mean))}
    pairs = [{test.a, test.b} for test in comparison.final if test.pairs]

    def mark(label: str) -> Mark | None:
        if label in means and any(label in pair and pair & best for pair in pairs):
            return "best" if label in best else "level"
        return "first" if label in best and sum(map(bool, finals.values())) > 1 else None

    return {
        m.label: _Cell(finals[m.label], mark(m.label), (int(m.scored.sum()), len(m.runs)))
        for m in scores.methods
    }


def _is_partial(cell: _Cell) -> bool:
    return 0 < cell.runs[0] < cell.runs[1]


def _texts(cells: dict[str, _Cell], methods: list[str], roomy: bool) -> list[str]:
    """Without its error a mean has two digits, or as many more as it takes to see that the means differ."""
    means = [cell.score.mean for cell in cells.values() if cell.score]
    size, spread = np.abs(means).max(initial=0), np.ptp(np.divide(means or [0], 2)) * 2
    digits = (
        int(np.clip(2 + math.log10(size) - math.log10(spread) + 0.5, 2, 5)) if 0 < spread < math.inf else 3
    )

    def text(cell: _Cell | None) -> str:
        if cell is None or cell.score is None:
            return MISSING
        return (plus_minus(cell.score) if roomy else compact(cell.score.mean, digits)) + "*" * _is_partial(
            cell
        )

    return [text(cells.get(label)) for label in methods]


def _caption(report_data: ReportData, roomy: bool, cells: list[dict[str, _Cell]]) -> Iterator[str]:
    objectives, rules, methods = report_data.objectives, report_data.rules, len(report_data.styles)
    measure = "regret" if all(scores.has_regret for scores in objectives) else "score"
    yield f"Final {measure}: the mean{' ± standard error' * roomy} over seeds.{_on_measures(objectives)}"
    yield (
        "Bold: the best of those that lose no test. Underlined: not shown worse than it or any other, by "
        "Wilcoxon tests with Holm's correction for that problem."
    )
    if rules.focus:
        yield f"Only pairs with {quoted(rules.focus)} were tested, and no mark is given without a test."
    if not rules.sequential and any(any(notes.too_few_seeds(own)) for own in report_data.verdict.comparisons):
        yield "The seeds are too few for some tests to show anything."
    if any(_is_partial(cell) for own in cells for cell in own.values()):
        yield "* Some runs have no score, and are left out."
    if any(sum(bool(cell.score) for cell in own.values()) < methods for own in cells):
        yield f"{MISSING} No scored run."
    if any(len(scores.budgets) > 1 for scores in objectives):
        yield "Each mean is at its method's own budget, and each test at the smaller of two."
    if rules.sequential:
        yield "Seeds were added until decided, which can widen the gaps between means."
    if (ranking := report_data.ranking) and objectives[1:]:
        ranked = [m for scores in objectives for m in scores.methods if m.label in ranking.labels]
        if ranking.runs * len(ranking.methods) < sum(len(method.runs) for method in ranked):
            where = counted(len(ranking.strata), "problem")
            yield f"Mean ranks use only the {ranking.runs:,} runs on {where} that all ranked methods share."

"""Two summaries that other benchmarks have made usual: the share of targets reached, and a rating."""

from functools import partial

from surrobench.reporting.data import ReportData
from surrobench.reporting.document import Block, Downloads, Gallery, Plot, Table, records
from surrobench.reporting.drawing.curves import draw_shares
from surrobench.reporting.drawing.rows import draw_intervals
from surrobench.reporting.statistics.attainment import TARGETS, shares_reached
from surrobench.reporting.statistics.rating import ANCHOR, rate
from surrobench.reporting.wording import variations
from surrobench.reporting.wording.phrases import bracketed, by_name, quoted


def blocks(report_data: ReportData) -> list[Block]:
    plots, tables, styles = [], [], report_data.styles
    if ranking := report_data.ranking:
        evaluations, rows = shares_reached(ranking)
        shares = {ranked.method: own for ranked, own in zip(ranking.methods, rows, strict=True)}
        caption = (
            f"The share of runs and targets reached. There are {len(TARGETS)} targets on each objective, "
            f"evenly spaced in the logarithm of normalised regret from 1 to {TARGETS[0]:.5f}."
        )
        caption += variations.legend(styles[label] for label in shares)
        plots.append(Plot("targets_reached", caption, partial(draw_shares, evaluations, shares, styles)))
        data = [
            {"method": label, "evaluations": count, "share": share}
            for label, own in shares.items()
            for count, share in zip(evaluations.tolist(), own.tolist(), strict=True)
        ]
        tables.append(Table("targets_reached", "The share of targets reached.", records(data)))
    if ratings := rate(report_data.objectives, report_data.rules.sequential):
        caption = (
            f"Ratings, with {quoted(ratings.anchor)} at {ANCHOR:,} and 95% intervals. A lead of 400 is ten "
            "wins to each loss. They depend on who else is entered, and only the tests name a winner."
        )
        if absent := [label for label in styles if label not in ratings.methods]:
            caption += f" No scored runs join {by_name(absent)} to the rest."
        draw = partial(draw_intervals, ratings.methods, styles, "Rating", from_zero=False)
        plots.append(Plot("rating", caption, draw))
        rated = ratings.methods.items()
        data = [{"method": label, "rating": r.value, "low": r.low, "high": r.high} for label, r in rated]
        shown = [{"Method": label, "Rating": bracketed(rating, 0)} for label, rating in rated]
        tables.append(Table("rating", "The ratings, with 95% intervals.", records(data), shown))
    return [Gallery(plots), Downloads(tables)] if plots else []

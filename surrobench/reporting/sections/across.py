"""All the objectives together: ranks, normalised regret, chances of improvement, and time."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from surrobench.core.terminal import counted
from surrobench.reporting.data import ReportData
from surrobench.reporting.document import Block, Collapsible, Gallery, Notes, Plot, Section, Table, records
from surrobench.reporting.drawing.curves import draw_ranks
from surrobench.reporting.drawing.rows import draw_critical_difference, draw_intervals
from surrobench.reporting.sections import cost, pairs, standing
from surrobench.reporting.sections.final import with_incidents, with_kinds
from surrobench.reporting.statistics.gaps import measure_gap
from surrobench.reporting.statistics.ranks import Ranking, cliques
from surrobench.reporting.statistics.scores import SECONDS
from surrobench.reporting.wording import variations, verdicts
from surrobench.reporting.wording.phrases import bracketed, by_name, quoted, shortened, some_of
from surrobench.studies.store.durations import Timing


def sections(report_data: ReportData) -> Iterator[Section]:
    blocks: list[Block] = []
    several = len(report_data.objectives) > 1
    if (ranking := report_data.ranking) and several:
        blocks += [
            _ranking_table(report_data, ranking),
            Notes(list(_notes(report_data, ranking))),
            Gallery([critical_difference(report_data, ranking), *_plots(report_data, ranking)]),
        ]
    blocks += [] if report_data.is_large else standing.blocks(report_data)
    if tests := [test for test in report_data.verdict.pooled if test.pairs]:
        shown = pairs.matrix_or_table(
            list(report_data.styles), tests, pairs.pooled_table(report_data.verdict.pooled)
        )
        blocks.append(Collapsible("Paired tests over all objectives", shown, open=not ranking))
    if blocks:
        yield Section("Across objectives" if several else "Targets and rating", blocks)


def critical_difference(report_data: ReportData, ranking: Ranking) -> Plot:
    ranks = {ranked.method: ranked.rank for ranked in ranking.ranked}
    decided = {frozenset((test.a, test.b)) for test in report_data.verdict.pooled if test.better is not None}
    focus = report_data.rules.focus
    joined = cliques(list(ranks), lambda a, b: frozenset((a, b)) in decided or focus not in (None, a, b))
    bars = (
        "Methods with a dot on the same black bar are not significantly different; any other two are."
        if joined
        else "Every two methods differ significantly, so no bar joins any."
    )
    if focus:
        bars = (
            f"A black bar joins {quoted(focus)} to each method from which it does not differ significantly."
        )
    caption = f"Mean final rank over {counted(len(ranking.strata), 'objective')}, with 95% intervals. {bars}"
    caption += variations.legend(report_data.styles[label] for label in ranks)
    return Plot(
        "critical_difference",
        " ".join([caption, *_left_out(report_data, ranking)]),
        partial(draw_critical_difference, ranks, joined, report_data.styles),
    )


def _plots(report_data: ReportData, ranking: Ranking) -> Iterator[Plot]:
    styles, first = report_data.styles, report_data.rules.focus or ranking.ranked[0].method
    yield Plot(
        "ranks",
        "Rank among the runs of a seed, averaged over seeds and objectives, within one standard error."
        + variations.legend(styles[ranked.method] for ranked in ranking.methods),
        partial(draw_ranks, ranking, styles),
    )
    regrets = {s.method: s.regret for s in sorted(ranking.methods, key=lambda s: s.regret.value)}
    yield Plot(
        "normalised_regret",
        "Interquartile mean of normalised final regret, with 95% stratified bootstrap intervals. "
        "0 is the best known value, and 1 is no better than the initial design.",
        partial(draw_intervals, regrets, styles, "Normalised regret (IQM)"),
    )
    if chances := verdicts.chances(report_data.verdict, first):
        who = quoted(first) + ", which ranks first," * (not report_data.rules.focus)
        caption = (
            f"The probability that a run of {who} ends better than a run of each other method, with 95% "
            "stratified bootstrap intervals."
        )
        caption += " Each is over the objectives that both methods met." * any(
            variations.on_coverage(report_data.objectives)
        )
        title = f"P({shortened(first, 14)} is better)"
        yield Plot("improvement", caption, partial(draw_intervals, chances, styles, title, chance=True))
    seconds = {
        ranked.method: {
            phase: np.mean(
                [s.methods[row].runs[phase].to_numpy()[s.seeds].mean() for s in ranking.strata]
            ).item()
            for phase in SECONDS
        }
        for row, ranked in enumerate(ranking.methods)
    }
    timing = Timing.common(stratum.scores.timing for stratum in ranking.strata)
    caption = "Mean time of a run by phase, with equal weight for each objective."
    yield cost.phases_plot(seconds, timing, " ".join([caption, *cost.waiting(seconds, timing)]))


def _ranking_table(report_data: ReportData, ranking: Ranking) -> Table:
    data, shown, groups = [], [], []
    for ranked in ranking.ranked:
        own = [group for group in report_data.groups if group.label == ranked.method]
        runs = sum(len(group.runs) for group in own)
        data.append(
            {"method": ranked.method}
            | ranked.rank.fields("rank")
            | ranked.regret.fields("normalised_regret")
            | {"objectives": len(ranking.strata), "runs": runs, "used_runs": ranking.runs}
            | {name: sum(group.counts[name] for group in own) for name in own[0].counts}
        )
        shown.append(
            {
                "Method": ranked.method,
                "Mean rank": bracketed(ranked.rank, 2),
                "Normalised regret": bracketed(ranked.regret),
                "Runs used": f"{runs:,}" if runs == ranking.runs else f"{ranking.runs:,}/{runs:,}",
            }
        )
        groups.append(own)
    caption = "Mean final rank, and the interquartile mean of normalised regret, with 95% intervals."
    table = Table("standings", caption, records(data), shown)
    return with_incidents(with_kinds(table, [own[0] for own in groups]), groups)


def _left_out(report_data: ReportData, ranking: Ranking) -> Iterator[str]:
    if methods := [label for label in report_data.styles if label not in ranking.labels]:
        yield f"Left out of these ranks, for want of scored runs on the same objectives: {by_name(methods)}."
    used = [stratum.scores for stratum in ranking.strata]
    if absent := [scores.objective.label for scores in report_data.objectives if scores not in used]:
        yield f"Left out, since no seed there is scored for all of these methods: {by_name(absent)}."


def _notes(report_data: ReportData, ranking: Ranking) -> Iterator[str]:
    strata = ranking.strata
    yield from _left_out(report_data, ranking)
    if any(len(stratum.seeds) < len(method.runs) for stratum in strata for method in stratum.methods):
        yield "A seed counts on an objective only where all of these methods have scored it."
    if cut := [s.scores.objective.label for s in strata if any(m.group.budget > s.budget for m in s.methods)]:
        yield f"Budgets differ on {some_of(cut, 'objective')}, where all methods are scored at the smallest."
    if found := [s.scores.objective.label for s in strata if not measure_gap(s.scores).stated]:
        yield (
            f"On {some_of(found, 'objective')}, regret is from the best value that any scored run found, for "
            "want of a known optimum. A further method can move it."
        )
    if any(np.isnan([ranked.rank.low, ranked.regret.low]).any() for ranked in ranking.methods):
        yield "A number has no interval where the seeds are too few, or all give the same result."

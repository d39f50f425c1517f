"""The verdict, in a few sentences, and the main figure and table."""

from collections.abc import Iterator

from surrobench.core.terminal import counted
from surrobench.reporting.data import ReportData
from surrobench.reporting.document import Block, Section, Text
from surrobench.reporting.sections import main, objective, standing
from surrobench.reporting.statistics.verdict import worst_case_verdict
from surrobench.reporting.wording import decisions, incidents, problems, tables, variations, verdicts
from surrobench.reporting.wording.phrases import by_name


def sections(report_data: ReportData) -> Iterator[Section]:
    yield Section(report_data.name, list(_blocks(report_data)))


def _blocks(report_data: ReportData) -> Iterator[Block]:
    verdict, groups, alone = report_data.verdict, report_data.groups, len(report_data.objectives) == 1
    counts = {
        "objective": len(report_data.objectives),
        "method": len(report_data.styles),
        "seed": max(len(group.runs) for group in groups),
        "evaluation": sum(int(group.runs["evaluations"].sum()) for group in groups),
    }
    facts = {noun: counted(count, noun) for noun, count in counts.items()}
    if len({len(group.runs) for group in groups}) > 1:
        facts["seed"] = f"{min(len(group.runs) for group in groups):,} to {facts['seed']}"
    if alone:
        facts["objective"] = report_data.objectives[0].objective.label
    yield Text(" · ".join(facts.values()), "facts")
    yield Text(headline(report_data), "verdict")
    yield from (Text(paragraph, "lead") for paragraph in details(report_data))
    yield from map(Text, caveats(report_data))
    assurance = [verdicts.assurance(verdict)] if verdict.tests else []
    yield Text(" ".join([*assurance, verdicts.coverage(verdict)]), "caption")
    yield from (Text(warning, "warning") for warning in warnings(report_data))
    if alone:
        yield from objective.curve_plots(report_data.objectives[0], report_data.styles)[:1]
    else:
        yield from main.blocks(report_data)
        yield from standing.blocks(report_data) if report_data.is_large else ()


def headline(report_data: ReportData) -> str:
    scope = tables.scope(report_data) if report_data.verdict.tests else ()
    return " ".join([verdicts.headline(report_data.verdict), *scope])


def details(report_data: ReportData) -> list[str]:
    """The paragraphs under the headline: the wins, what is equal or open, and the second verdict."""
    paragraphs = (
        verdicts.details(report_data.verdict),
        [*decisions.on_equal(report_data), *decisions.on_open(report_data)],
        list(problems.second_verdict(report_data)),
    )
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def caveats(report_data: ReportData) -> Iterator[str]:
    """Where the study, by its design, says less than a reader may think."""
    yield from variations.on_optimisers(report_data.objectives)
    yield from variations.on_coverage(report_data.objectives)
    yield from tables.advice(report_data)


def warnings(report_data: ReportData) -> Iterator[str]:
    """What limits the verdict. That includes what objectives share, and all about an only one."""
    verdict, groups = report_data.verdict, report_data.groups
    if unfinished := sum(group.counts["unfinished_runs"] for group in groups):
        runs = sum(len(group.runs) for group in groups)
        risk = ", and stopping when one looks good makes a false finding likelier"
        yield (
            f"This study is unfinished: {counted(unfinished, 'run')} of {runs:,} still to complete. "
            f"Its scores and verdicts may change{risk * (not verdict.rules.sequential)}."
        )
    yield from decisions.warnings(report_data)
    yield from incidents.warnings(report_data.objectives, report_data.incidents)
    yield from verdicts.too_few_seeds(verdict)
    yield from tables.warnings(report_data)
    if verdict.names_a_winner or any(each.outcome == "equal" for each in report_data.decisions):
        yield from verdicts.sensitivity(verdict, worst_case_verdict(verdict))
    alone = len(report_data.objectives) == 1
    for warning, labels in objective.warned(report_data).items():
        if alone or len(labels) > 1:
            everywhere = len(labels) == len(report_data.objectives)
            where = "every objective" if everywhere else by_name(labels)
            yield warning if alone else f"On {where}: {warning}"

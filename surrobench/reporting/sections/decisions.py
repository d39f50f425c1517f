"""Tables of each pair's outcome, and of the second verdict."""

from collections.abc import Iterator

from surrobench.core.terminal import roughly
from surrobench.reporting.data import ReportData
from surrobench.reporting.document import Block, Collapsible, Section, Table, records
from surrobench.reporting.statistics.decisions import Decision
from surrobench.reporting.wording import decisions, problems
from surrobench.reporting.wording.phrases import MISSING, bracketed, p_value
from surrobench.studies.rules import LOOKS

MOST_SHOWN = 15


def sections(report_data: ReportData) -> Iterator[Section]:
    if report_data.verdict.tests:
        yield Section("Better, equal or open", [_shortened(_outcomes(report_data))])
    if any(test.pairs for test in report_data.tests_over_problems):
        tables = [*_traits(report_data), _shortened(_over_problems(report_data))]
        yield Section("Problems like these", tables)


def _shortened(table: Table) -> Block:
    return table if len(table.shown) <= MOST_SHOWN else Collapsible(f"All {len(table.shown)} pairs", [table])


def _outcomes(report_data: ReportData) -> Table:
    data, shown = [], []
    for decision in report_data.decisions:
        (a, b), ahead = decision.pair, decisions.outlook(report_data, decision)
        data.append(
            {"method_a": a, "method_b": b, "outcome": decision.outcome, "better": decision.winner}
            | {"measure": decision.measure, "seeds": decision.first.seeds}
            | decision.win_rate.fields("win_rate")
            | {"further_seeds": ahead and ahead.seeds, "further_seconds": ahead and ahead.seconds}
        )
        row = {"A": a, "B": b, "Outcome": _word(decision)}
        row |= {"Measure": decision.measure} if len(decision.tests) > 1 else {}
        row |= {"Win rate of A": bracketed(decision.win_rate, 2), "Seeds": f"{decision.first.seeds:,}"}
        if any(each.outcome == "open" for each in report_data.decisions):
            hopeless = decision.outcome == "open" and decision.first.pairs
            beyond = f"> {max(LOOKS[-1] - decision.first.seeds, 0):,}" if hopeless else MISSING
            row["Further seeds"] = f"{ahead.seeds:,}" if ahead else beyond
            row["Further work"] = roughly(ahead.seconds) if ahead else MISSING
        shown.append(row)
    caption = (
        "The win rate is how often a run of A ends better than that of B with the same objective and seed, "
        "a tie counting half. Its intervals hold all together with 95% "
        f"confidence{', wherever the study stopped' * report_data.rules.sequential}. A pair is equal when "
        f"its interval lies {decisions.band(report_data.rules)}. “Better” comes from the signed-rank test, "
        "which also weighs by how much, so a better method's interval can hold a half."
    )
    if "Further seeds" in shown[0]:
        caption += " Further seeds and one worker's time are rough: they assume results like those so far."
    return Table("decisions", caption, records(data), shown, labels=3 + ("Measure" in shown[0]))


def _word(decision: Decision) -> str:
    if decision.winner:
        return f"{'A' if decision.winner == decision.pair[0] else 'B'} is better"
    return decision.outcome if decision.first.pairs else "not tested"


def _over_problems(report_data: ReportData) -> Table:
    tests = report_data.tests_over_problems
    data = [
        {"method_a": t.a, "method_b": t.b, "problems": t.pairs, "wins": t.wins, "ties": t.ties}
        | {"losses": t.losses, "p_value": t.p_value, "p_adjusted": t.p_adjusted, "better": t.better}
        for t in tests
    ]
    shown = [
        {"A": t.a, "B": t.b, "Problems won–tied–lost": f"{t.wins}–{t.ties}–{t.losses}"}
        | {"Adjusted p": p_value(t.p_adjusted), "Better": {None: MISSING, t.a: "A", t.b: "B"}[t.better]}
        for t in tests
    ]
    caption = (
        "Wilcoxon tests of each problem's win rate, with Holm's correction. A pair must also differ over the "
        "seeds. This has a 5% of its own, and speaks of other problems only as far as these are a fair "
        "sample."
    )
    return Table("over_problems", caption, records(data), shown, labels=2)


def _traits(report_data: ReportData) -> Iterator[Table]:
    if not (found := problems.traits(report_data)):
        return
    data = [
        {"trait": trait.name, "value": trait.value, "problems": trait.problems, "method": label, "rank": rank}
        for trait in found
        for label, rank in trait.ranks.items()
    ]
    shown = [
        {"Trait": trait.name.capitalize(), "Value": trait.value, "First": first, "Second": second}
        | {"Mean ranks": f"{best:.2f}, {next_best:.2f}", "First on": f"{trait.firsts} of {trait.problems}"}
        for trait in found
        for (first, best), (second, next_best) in [list(trait.ranks.items())[:2]]
    ]
    caption = (
        "The two best mean ranks among the problems that share a trait, and on how many of them the first "
        "ranks best. Nothing here is tested, and traits often go together."
    )
    yield Table("traits", caption, records(data), shown, labels=4)

"""The blocks of the manual and the README that come from the suite's results."""

from collections.abc import Mapping

from suite import NETWORKS, QUESTIONS, Question, all_results
from tables import markdown

from surrobench.reporting.formats.markdown import table as as_markdown
from surrobench.reporting.statistics.decisions import Decision
from surrobench.reporting.wording.phrases import MISSING, bracketed, number, p_value
from surrobench.suites import definition, tables
from surrobench.suites.leaderboard import Leaderboard, decisions
from surrobench.suites.page import outcome, rivals
from surrobench.suites.results import Results, references

LEADERS = 5
"""The README's table has so many methods, and then random."""


def board() -> Leaderboard:
    return Leaderboard(definition.problems(), references(definition.problems()))


def blocks(board: Leaderboard) -> dict[str, str]:
    overall, results = tables.overall(board), all_results()
    short = [row for at, row in enumerate(overall.shown) if at < LEADERS or row["Method"] == "random"]
    legend = f"\n\n\\{tables.OTHER_PROCESSOR}" * any("*" in row["Step (s)"] for row in short)
    return {
        "leaderboard": as_markdown(overall).strip(),
        "leaders": markdown(tables.BRIEF, [[row[name] for name in tables.BRIEF] for row in short]) + legend,
        "families": as_markdown(tables.by_family(board)).strip(),
        "steps": _steps(board),
        "suite-verdicts": markdown(["Statement", "Verdict"], [_verdict(own, results) for own in QUESTIONS]),
        "suite-tests": markdown(
            ["A", "B", "Outcome for A", "A's win rate", "Adjusted p", "Seeds"],
            [_test(each) for own in QUESTIONS for each in own.answer(results)[1]],
        ),
        "suite-families": _against_gp(board),
    }


def _steps(board: Leaderboard) -> str:
    """The baselines are left out, since their steps cost next to nothing."""
    methods = {own.label: own for own in board.references if own.kind != "baseline"}
    usual = methods["gp"].processors(board.problems)

    def cell(family: Leaderboard, own: Results) -> str:
        if not (met := family.met_by(own)):
            return MISSING
        return number(family.step_seconds(own), 2) + "\\*" * (own.processors(met) != usual)

    rows = [
        [label, *(cell(family, methods[label]) for family in board.families.values())]
        for label in board.general.ratings
        if label in methods
    ]
    return markdown(["Method", *map(str.capitalize, board.families)], rows)


def _verdict(question: Question, results: Mapping[str, Results]) -> list[str]:
    verdict, found = question.answer(results)
    return [question.text, f"**{verdict}**" + " (its methods have not all run)" * (not found)]


def _test(decision: Decision) -> list[str]:
    test, labels = decision.first, (f"`{label}`" for label in decision.pair)
    return [
        *labels,
        outcome(decision),
        bracketed(decision.win_rate, 2),
        p_value(test.p_study),
        str(test.seeds),
    ]


def _against_gp(board: Leaderboard) -> str:
    kept = [own for own in board.references if own.label in ("gp", *NETWORKS)]
    families, rows = Leaderboard(board.problems, kept).families, []
    for name, found in zip(families, decisions(list(families.values()), "gp"), strict=True):
        sides = (", ".join(f"`{own}`" for own in rivals(found, word)) for word in ("loses to", "beats"))
        rows.append([name.capitalize(), *(own or MISSING for own in sides)])
    return markdown(["Family", "Networks that beat `gp`", "Networks that `gp` beats"], rows)

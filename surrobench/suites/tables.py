"""A leaderboard's tables and its figure, for the page of `rank` and for the manual."""

from collections.abc import Mapping
from functools import partial

from surrobench.reporting.document import Mark, Plot, Table, records
from surrobench.reporting.drawing.rows import draw_intervals
from surrobench.reporting.drawing.styles import Style, assign_styles
from surrobench.reporting.statistics.attainment import TARGETS
from surrobench.reporting.statistics.rating import ANCHOR
from surrobench.reporting.wording.phrases import MISSING, bracketed, listed, number
from surrobench.suites.leaderboard import Leaderboard

OTHER_PROCESSOR = "* Timed on another processor."
BRIEF = ("Method", "Rating", "Score", "Problems", "Step (s)")
"""The columns for where there is little room."""
_INCIDENTS = {"failed_runs": "Failed runs", "failed_evaluations": "Failed evaluations", "rescues": "Rescues"}


def styles(board: Leaderboard) -> dict[str, Style]:
    return assign_styles({method.label: method.kind for method in board.methods})


def figure(board: Leaderboard, looks: Mapping[str, Style]) -> Plot:
    caption = (
        f"Ratings with 95% intervals, and random at {ANCHOR:,}. A lead of 400 is ten wins to each loss. Open "
        "markers are whole optimisers, in which more than the surrogate differs."
    )
    draw = partial(draw_intervals, board.general.ratings, looks, "Rating", from_zero=False)
    return Plot("leaderboard", caption, draw)


def overall(board: Leaderboard) -> Table:
    board, shown = board.general, []
    rows = board.rows()
    processors = {own.label: own.processors(board.met_by(own)) for own in board.references}
    usual = max(found := list(processors.values()), key=found.count, default=set())
    for row in rows:
        label, seconds = row["method"], row["reference_step_seconds"]
        time = MISSING if seconds is None else number(seconds, 2) + "*" * (processors[label] != usual)
        shown.append(
            {"Method": label, "Kind": "whole optimiser" if row["kind"] == "optimiser" else row["kind"]}
            | {"Rating": bracketed(board.ratings[label], 0)}
            | {"Score": MISSING if row["score"] is None else f"{row['score']:.1%}"}
            | {"Problems": f"{row['problems']}", "Step (s)": time}
            | {
                title: f"{row[name]:,}"
                for name, title in _INCIDENTS.items()
                if any(own[name] for own in rows)
            }
        )
    caption = (
        f"Ratings with 95% intervals. The score is the share of {len(TARGETS)} frozen targets on each "
        "problem that runs reach, if the method runs on all. A step is the CPU time to propose a batch, as "
        f"a median over the method's problems, on {listed(sorted(usual))}."
    )
    caption += f" {OTHER_PROCESSOR}" * any(own != usual for own in processors.values())
    marks: dict[tuple[int, int], Mark] = {
        (at, 2): "first"
        for at, row in enumerate(rows)
        if board.entrant and row["method"] == board.entrant.label
    }
    return Table("leaderboard", caption, records(rows), shown, labels=2, marks=marks)


def by_family(board: Leaderboard) -> Table:
    families = {name: own for name, own in board.families.items() if own.ratings}
    data = [{"family": name} | row for name, own in families.items() for row in own.rows()]
    labels = list(dict.fromkeys([*board.general.ratings, *(row["method"] for row in data)]))

    def met_all(family: Leaderboard, label: str) -> bool:
        return len(family.shares[label]) == len(family.problems)

    def cell(family: Leaderboard, label: str) -> str:
        if label not in family.ratings:
            return MISSING
        return f"{family.ratings[label].value:.0f}" + "*" * (not met_all(family, label))

    shown = [
        {"Method": label} | {name.capitalize(): cell(own, label) for name, own in families.items()}
        for label in labels
    ]
    marks: dict[tuple[int, int], Mark] = {
        (labels.index(next(label for label in own.ratings if met_all(own, label))), column): "first"
        for column, own in enumerate(families.values(), start=1)
    }
    caption = (
        "Ratings within each family. Bold is the highest on all of its problems. * On only some of them."
    )
    return Table("families", caption, records(data), shown, marks=marks, fitted=True)


def by_problem(board: Leaderboard) -> Table:
    data = [
        {"problem": problem.label, "family": problem.family, "method": method.label}
        | {"score": board.shares[method.label][problem.label]}
        | {
            "own_step_seconds" if method is board.entrant else "reference_step_seconds": method.step_seconds(
                problem
            )
        }
        | method.incidents([problem])
        for method in board.methods
        for problem in board.met_by(method)
    ]
    columns = list(dict.fromkeys(name for row in data for name in row))
    return Table("problems", "Each method's score and cost on each problem.", records(data, columns))

"""Tables of paired tests and their effect sizes."""

from collections.abc import Sequence
from typing import Any

from surrobench.reporting.document import Block, Collapsible, Matrix, Table, records
from surrobench.reporting.formats.files import file_stem
from surrobench.reporting.statistics.comparisons import Comparison, PairedTest, PairwiseTest
from surrobench.reporting.statistics.verdict import PooledTest, Verdict
from surrobench.reporting.wording.phrases import MISSING, bracketed, p_value

MAX_LISTED = 4
"""With more methods, the page shows a matrix and folds the list of pairs away."""

_TEST_COLUMNS = (
    *("p_value", "p_adjusted", "p_study", "pairs", "mean_difference", "mean_difference_low"),
    *("mean_difference_high", "improvement", "improvement_low", "improvement_high"),
    *("wins", "ties", "losses", "better"),
)
_EFFECTS = (
    "P(A better) is the chance that a run of A is better than a run of B, a tie counting half. "
    "Brackets hold 95% bootstrap intervals, which are not corrected for the number of pairs."
)


def matrix_or_table(methods: list[str], tests: Sequence[PairwiseTest], table: Table) -> list[Block]:
    if len(methods) <= MAX_LISTED:
        return [table]
    cells: dict[tuple[str, str], Any] = {}
    for test in tests:
        for row, column in ((test.a, test.b), (test.b, test.a)):
            outcome = "level" if test.better is None else "wins" if test.better == row else "loses"
            cells[row, column] = p_value(test.p_adjusted), outcome
    return [Matrix(methods, cells), Collapsible(f"All {len(table.shown)} pairs, with effect sizes", [table])]


def tests_table(comparison: Comparison, measure: str) -> Table:
    tests, label = comparison.families[measure], comparison.scores.objective.key
    uneven = len(comparison.scores.budgets) > 1
    return Table(
        file_stem("tests" if tests is comparison.final else "mean_regret_tests", label),
        f"Wilcoxon signed-rank tests of {measure}, with Holm's correction for these pairs. {_effects(tests)}",
        records([_names(test) | _numbers(test) | {"evaluations": test.evaluations} for test in tests]),
        [_row(test, uneven) for test in tests],
        labels=2,
    )


def pairwise_table(verdict: Verdict) -> Table:
    data = []
    for comparison in verdict.comparisons:
        for position, test in enumerate(comparison.final):
            record = {"objective": test.objective} | _names(test) | _numbers(test)
            record |= {"evaluations": test.evaluations, "measure": comparison.scores.measure}
            if comparison.mean_regret:
                other = _numbers(comparison.mean_regret[position])
                record |= {f"mean_regret_{name}": value for name, value in other.items()}
            data.append(record)
    columns = ["objective", "method_a", "method_b", *_TEST_COLUMNS, "evaluations", "measure"]
    columns += [f"mean_regret_{name}" for name in _TEST_COLUMNS if name != "pairs"]
    uneven = any(len(comparison.scores.budgets) > 1 for comparison in verdict.comparisons)
    tests = (test for comparison in verdict.comparisons for test in comparison.final)
    return Table(
        "pairwise",
        "Every test of final scores, with Holm's correction within each objective.",
        records(data, columns),
        [{"Objective": test.objective} | _row(test, uneven) for test in tests],
        labels=3,
    )


def pooled_table(tests: list[PooledTest]) -> Table:
    data = [
        _names(test)
        | {"p_value": test.p_value, "p_study": test.p_study, "objectives": len(test.parts)}
        | {"pairs": test.pairs, **test.improvement.fields("improvement")}
        | {"wins": test.wins, "ties": test.ties, "losses": test.losses, "better": test.better}
        for test in tests
    ]
    shown = [
        {"A": test.a, "B": test.b, "Objectives": f"{len(test.parts)}"}
        | {"P(A better)": bracketed(test.improvement, 2)}
        | _outcome(test)
        for test in tests
    ]
    caption = (
        "Wilcoxon tests of each seed's signed ranks, summed over the objectives that both methods have "
        f"scored, with the correction for the whole study. {_effects(tests)}"
    )
    return Table("overall", caption, records(data), shown, labels=2)


def _effects(tests: Sequence[PairwiseTest]) -> str:
    looks = " Each pair is as it was at its last look, and its p-values and intervals allow for every look."
    return _EFFECTS + looks * any(test.look for test in tests)


def _names(test: PairwiseTest) -> dict[str, Any]:
    return {"method_a": test.a, "method_b": test.b}


def _numbers(test: PairedTest) -> dict[str, Any]:
    effects = test.mean_difference.fields("mean_difference") | test.improvement.fields("improvement")
    return {name: effects[name] if name in effects else getattr(test, name) for name in _TEST_COLUMNS}


def _row(test: PairedTest, uneven: bool) -> dict[str, str]:
    return {
        "A": test.a,
        "B": test.b,
        **({"Evaluations": f"{test.evaluations:,}"} if uneven else {}),
        "Mean A − B": bracketed(test.mean_difference),
        "P(A better)": bracketed(test.improvement, 2),
        **_outcome(test),
    }


def _outcome(test: PairwiseTest) -> dict[str, str]:
    return {
        "Won–tied–lost": f"{test.wins}–{test.ties}–{test.losses}",
        "p": p_value(test.p_value),
        "Adjusted p": p_value(test.p_adjusted),
        "Better": MISSING if test.better is None else "A" if test.better == test.a else "B",
    }

"""The report's tables: rounded text for readers, and every digit in CSV."""

import io
import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from surrobench.studies.report import wording
from surrobench.studies.report.comparisons import Comparison, PairedTest
from surrobench.studies.report.scores import SECONDS, ObjectiveScores, Summary
from surrobench.studies.store.reader import values_in, write_csv
from surrobench.studies.store.reference import Reference

_TEST_COLUMNS = ("p_value", "p_adjusted", "mean_difference", "wins", "ties", "losses", "better")
_PAIR_COLUMNS = (
    *("objective", "method_a", "method_b", "p_value", "p_adjusted", "pairs", "mean_difference"),
    *("wins", "ties", "losses", "better", "evaluations", "measure"),
    *(f"mean_regret_{name}" for name in _TEST_COLUMNS),
)


@dataclass(frozen=True)
class Table:
    """Plain text, for any format to escape and lay out."""

    header: list[str]
    rows: list[list[str]]

    @classmethod
    def of(cls, records: list[dict[str, str]]) -> "Table":
        return cls(list(records[0]), [list(record.values()) for record in records])


def final_table(scores: ObjectiveScores, *, narrow: bool = False) -> Table:
    """One row per method. `narrow` leaves out the standard error of regret, which is that of the best."""
    return Table.of([_final_row(scores, summary, narrow) for summary in scores.summaries])


def _final_row(scores: ObjectiveScores, summary: Summary, narrow: bool) -> dict[str, str]:
    method, optimum = summary.method, summary.optimum
    scored, seeds = int(method.scored.sum()), len(method.scored)
    row = {"Method": method.label}
    if len(scores.budgets) > 1:
        row["Budget"] = f"{method.cell.budget:,}"
    row[f"Final {scores.measure}"] = wording.plus_minus(summary.best)
    if scores.has_regret:
        regret = summary.regret
        row["Regret"] = wording.number(regret.mean) if regret and narrow else wording.plus_minus(regret)
    if scores.is_race:
        row["Mean regret"] = wording.plus_minus(summary.mean_regret)
        found = "Found front" if scores.by_hypervolume else "Found optimum"
        row[found] = f"{optimum.count}/{scored}" if optimum else wording.MISSING
        row["Median evals" if narrow else "Median evaluations"] = (
            f"{'> ' * optimum.censored}{wording.number(optimum.median, 8)}" if optimum else wording.MISSING
        )
    row["Seeds"] = f"{seeds}" if scored == seeds else f"{scored}/{seeds}"
    return row


def seconds_table(scores: ObjectiveScores) -> Table:
    def row(seconds: dict[str, float] | None) -> list[str]:
        if seconds is None:
            return [wording.MISSING] * (len(SECONDS) + 1)
        return [f"{value:,.3f}" for value in (*seconds.values(), sum(seconds.values()))]

    header = ["Method", *(phase.removesuffix("_seconds").capitalize() for phase in SECONDS), "Total"]
    return Table(header, [[summary.method.label, *row(summary.seconds)] for summary in scores.summaries])


def tests_table(tests: list[PairedTest]) -> Table:
    uneven = len({test.evaluations for test in tests}) > 1
    return Table.of(
        [
            {
                "A": test.a,
                "B": test.b,
                **({"Evaluations": f"{test.evaluations:,}"} if uneven else {}),
                "Mean A − B": wording.number(test.mean_difference),
                "A wins–ties–loses": f"{test.wins}–{test.ties}–{test.losses}",
                "p": wording.p_value(test.p_value),
                "Adjusted p": wording.p_value(test.p_adjusted),
                "Better": test.better or wording.MISSING,
            }
            for test in tests
        ]
    )


def summary_csv(comparisons: list[Comparison]) -> str:
    records = [
        {"objective": comparison.scores.objective.label, **_summary_record(comparison.scores, summary)}
        for comparison in comparisons
        for summary in comparison.scores.summaries
    ]
    return _csv(records, list(records[0]))


def _summary_record(scores: ObjectiveScores, summary: Summary) -> dict[str, Any]:
    method, optimum, reference = summary.method, summary.optimum, scores.objective.reference
    record: dict[str, Any] = {
        "method": method.label,
        "budget": method.cell.budget,
        "runs": len(method.scored),
        "scored_runs": int(method.scored.sum()),
        "measure": scores.measure,
        "reference_point": json.dumps(reference.point) if isinstance(reference, Reference) else None,
    }
    estimates = {"best": summary.best, "regret": summary.regret, "mean_regret": summary.mean_regret}
    for name, estimate in estimates.items():
        record[name] = estimate and estimate.mean
        record[f"{name}_standard_error"] = estimate and estimate.error
    record["runs_at_optimum"] = optimum and optimum.count
    record["median_evaluations_to_optimum"] = optimum.median if optimum and not optimum.censored else None
    return record | method.counts | (summary.seconds or dict.fromkeys(SECONDS))


def pairwise_csv(comparisons: list[Comparison]) -> str:
    records = []
    for comparison in comparisons:
        for position, test in enumerate(comparison.final):
            record = {"objective": comparison.scores.objective.label, "method_a": test.a, "method_b": test.b}
            record |= {name: getattr(test, name) for name in (*_TEST_COLUMNS, "pairs", "evaluations")}
            record["measure"] = comparison.scores.measure
            if comparison.mean_regret:
                other = comparison.mean_regret[position]
                record |= {f"mean_regret_{name}": getattr(other, name) for name in _TEST_COLUMNS}
            records.append(record)
    return _csv(records, list(_PAIR_COLUMNS))


def fronts_csv(objectives: list[ObjectiveScores]) -> str | None:
    """Every run's final Pareto front, or None if no objective has several optimised outputs."""
    frames = [
        method.fronts.merge(method.runs[["seed", "state"]], on="seed").assign(
            objective=scores.objective.label, method=method.label
        )
        for scores in objectives
        for method in scores.methods
        if method.fronts is not None
    ]
    if not frames:
        return None
    frame, stream = pd.concat(frames), io.StringIO()
    values = values_in(frame, (scores.objective for scores in objectives))
    write_csv(frame[["objective", "method", "seed", "state", "evaluation", "point", *values]], stream)
    return stream.getvalue()


def _csv(records: list[dict[str, Any]], columns: list[str]) -> str:
    stream = io.StringIO()
    # As objects, a column of counts with gaps in it stays whole numbers.
    rows = [[record.get(name) for name in columns] for record in records]
    write_csv(pd.DataFrame(rows, columns=columns, dtype=object), stream)
    return stream.getvalue()

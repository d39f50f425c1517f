"""Tables of final scores and of the evaluations needed to reach a target."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from surrobench.reporting.document import Table, records
from surrobench.reporting.formats.files import file_stem
from surrobench.reporting.frames import values_in
from surrobench.reporting.statistics.gaps import Target, targets, time_to
from surrobench.reporting.statistics.reference import Reference
from surrobench.reporting.statistics.scores import SECONDS, MethodScores, ObjectiveScores, Summary
from surrobench.reporting.wording import notes, variations
from surrobench.reporting.wording.phrases import MISSING, median_time, number, plus_minus

_PLUS_MINUS = "Mean ± standard error over scored seeds."


def with_incidents(table: Table, groups: Sequence[Sequence[MethodScores]]) -> Table:
    """The table with a last column for what went wrong in each row's runs, if anything did in any."""
    texts = [", ".join(notes.incidents(*methods)) for methods in groups]
    if not any(texts):
        return table
    rows = zip(table.shown, texts, strict=True)
    return replace(table, shown=[{**row, "Failures and rescues": text} for row, text in rows], remarks=True)


def with_kinds(table: Table, methods: Sequence[MethodScores]) -> Table:
    """The table with a column for the kind of each row's method, if any is a whole optimiser."""
    if not any(method.group.is_whole_optimiser for method in methods):
        return table
    kinds = [variations.kind_of(method) for method in methods]
    shown = [
        {title: row[title] for title in table.header[: table.labels]} | {"Kind": kind} | dict(row)
        for row, kind in zip(table.shown, kinds, strict=True)
    ]
    return replace(table, data=table.data.assign(kind=kinds), shown=shown, labels=table.labels + 1)


def seeds_of(method: MethodScores) -> str:
    scored, seeds = int(method.scored.sum()), len(method.scored)
    return f"{seeds}" if scored == seeds else f"{scored}/{seeds}"


def scores_table(scores: ObjectiveScores) -> Table:
    caption, goal = _PLUS_MINUS, "whole Pareto front" if scores.by_hypervolume else "optimum"
    if scores.can_reach_optimum:
        caption += (
            " Mean regret averages regret over the whole run, so it is smaller for a method that finds good "
            f"points sooner. Median evaluations are those needed to find the {goal}; “>” gives a lower "
            "bound, where half or more of the runs never did."
        )
    if any(summary.test_error for summary in scores.summaries):
        caption += " Test error is that of each run's best point by validation. No search or test sees it."
    table = Table(
        file_stem("scores", scores.objective.key),
        caption,
        records([_record(scores, summary) for summary in scores.summaries]),
        [final_row(scores, summary) for summary in scores.summaries],
    )
    return with_incidents(with_kinds(table, scores.methods), [[method] for method in scores.methods])


def final_row(scores: ObjectiveScores, summary: Summary, *, narrow: bool = False) -> dict[str, str]:
    """`narrow` leaves out the standard error of regret, which is that of the best."""
    method, optimum = summary.method, summary.optimum
    row = {"Method": method.label}
    if len(scores.budgets) > 1:
        row["Budget"] = f"{method.group.budget:,}"
    row[f"Final {scores.measure}"] = plus_minus(summary.best)
    if scores.has_regret:
        row["Regret"] = (
            number(summary.regret.mean) if summary.regret and narrow else plus_minus(summary.regret)
        )
    if scores.can_reach_optimum:
        row["Mean regret"] = plus_minus(summary.mean_regret)
        found = "Found front" if scores.by_hypervolume else "Found optimum"
        row[found] = f"{optimum.count}/{method.ranked.sum()}" if optimum else MISSING
        row["Median evals" if narrow else "Median evaluations"] = median_time(optimum)
    if not narrow and any(other.test_error for other in scores.summaries):
        row["Test error (decides nothing)"] = plus_minus(summary.test_error)
    if method.feasible is not None:
        row["Found feasible"] = f"{method.succeeded.sum()}/{len(method.runs)}"
    return row | {"Seeds": seeds_of(method)}


def summary_table(objectives: list[ObjectiveScores]) -> Table:
    groups = [(scores, summary) for scores in objectives for summary in scores.summaries]
    shown = [
        {
            "Objective": scores.objective.label,
            "Method": summary.method.label,
            "Budget": f"{summary.method.group.budget:,}",
            "Final score": plus_minus(summary.best),
            "Regret": plus_minus(summary.regret),
            "Seeds": seeds_of(summary.method),
        }
        for scores, summary in groups
    ]
    data = records([_record(*group) for group in groups])
    table = Table("summary", f"Every final score. {_PLUS_MINUS}", data, shown, labels=2)
    methods = [summary.method for _, summary in groups]
    return with_incidents(with_kinds(table, methods), [[method] for method in methods])


def _record(scores: ObjectiveScores, summary: Summary) -> dict[str, Any]:
    method, optimum, reference = summary.method, summary.optimum, scores.reference
    record: dict[str, Any] = {
        "objective": scores.objective.label,
        "method": method.label,
        "budget": method.group.budget,
        "runs": len(method.scored),
        "scored_runs": int(method.scored.sum()),
        "measure": scores.measure,
        "reference_point": json.dumps(reference.point) if isinstance(reference, Reference) else None,
    }
    for name in ("best", "regret", "mean_regret", "test_error"):
        estimate = getattr(summary, name)
        record[name] = estimate and estimate.mean
        record[f"{name}_standard_error"] = estimate and estimate.error
    record["runs_at_optimum"] = optimum and optimum.count
    record["median_evaluations_to_optimum"] = optimum.median if optimum and not optimum.censored else None
    return record | method.counts | (summary.seconds or dict.fromkeys(SECONDS))


def targets_table(scores: ObjectiveScores, chosen: Sequence[float] = ()) -> Table | None:
    """Tabulate the evaluations needed to reach the user's `chosen` values, or else the default targets."""
    if not any(method.scored.any() for method in scores.methods):
        return None
    relation = "≥" if scores.objective.sign > 0 else "≤"
    goals = [Target(f"{relation} {value:.15g}", value) for value in chosen] or targets(scores)
    if not goals:
        return None
    data, shown = [], []
    for method in scores.methods:
        row, scored = {"Method": method.label}, int(method.scored.sum())
        for goal in goals:
            time = time_to(goal, scores, method)
            row[goal.name] = f"{median_time(time)} ({time.count}/{method.ranked.sum()})" if time else MISSING
            data.append(
                {"method": method.label, "target": goal.name, "value": goal.value, "scored_runs": scored}
                | {"runs_at_target": time and time.count}
                | {"median_evaluations": time.median if time and not time.censored else None}
            )
        shown.append(row | {"Seeds": seeds_of(method)})
    caption = (
        "Median evaluations to reach each target, and in brackets the runs that did. “>” gives a lower bound."
    )
    if any(method.added_noise for method in scores.methods):
        caption += (
            " This counts the first time a run gets there: under added noise, it can lose a target again."
        )
    if not chosen:
        caption += (
            " The gap is from the initial design's median best to the best known value. "
            f"The targets are {', '.join(number(goal.value, 5) for goal in goals)}."
        )
    return Table(file_stem("targets", scores.objective.key), caption, records(data), shown)


def fronts_table(objectives: list[ObjectiveScores]) -> Table | None:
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
    frame = pd.concat(frames, ignore_index=True)
    values = values_in(frame, (scores.objective for scores in objectives))
    columns = ["objective", "method", "seed", "state", "evaluation", "point", *values]
    return Table("fronts", "Every run's final Pareto front.", frame[columns])

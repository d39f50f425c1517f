"""An objective's scores from the store. Groups are read one by one, and only small arrays are kept."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from surrobench.reporting.statistics.best import has_added_noise, scored_evaluations, signed_values
from surrobench.reporting.statistics.diagnostics.architectures import (
    Proposals,
    summarise_levels,
    summarise_proposals,
)
from surrobench.reporting.statistics.diagnostics.mixing import summarise_mixing
from surrobench.reporting.statistics.diagnostics.predictive_scores import (
    score_predictions,
    summarise_forecasts,
)
from surrobench.reporting.statistics.hypervolume import on_front
from surrobench.reporting.statistics.reference import NoReference, Reference, find_reference
from surrobench.reporting.statistics.scores import SECONDS, MethodScores, ObjectiveScores
from surrobench.reporting.statistics.timelines import timelines
from surrobench.studies.store.database import Connection
from surrobench.studies.store.details import (
    read_architecture,
    read_architectures,
    read_costs,
    read_extra,
    read_level_fits,
    read_sampler_fits,
    read_slices,
)
from surrobench.studies.store.durations import Timing, read_timing
from surrobench.studies.store.frames import (
    read_diagnostic_totals,
    read_point,
    read_runs,
)
from surrobench.studies.store.outline import StoredGroup, StoredObjective
from surrobench.studies.store.predictions import read_predictions


def read_scores(
    connection: Connection, objective: StoredObjective, explained: bool = True
) -> ObjectiveScores:
    """`explained` adds the diagnostics, which no test needs."""
    reference, timing = find_reference(connection, objective), read_timing(connection, objective.groups)
    methods = [_read(connection, objective, group, reference, timing) for group in objective.groups]
    if any(np.isinf(method.best).any() for method in methods):  # values are finite, but a volume may not be
        reference = NoReference("overflow")
        methods = [_read(connection, objective, group, reference, timing) for group in objective.groups]
    if explained:
        methods = [_with_diagnostics(connection, objective, method) for method in methods]
    return ObjectiveScores(objective, tuple(methods), reference, timing)


def _with_diagnostics(
    connection: Connection, objective: StoredObjective, method: MethodScores
) -> MethodScores:
    """Add what helps to explain a score. It is read once the evaluations are freed, to save memory."""
    group, seeds = method.group, method.runs["seed"].to_numpy()
    if objective.grammar:
        method = replace(method, proposals=_proposals(connection, objective, group))
    if group.is_baseline:
        return method
    if objective.grammar and (fits := read_level_fits(connection, group, objective.targets[0])):
        method = replace(method, levels=summarise_levels(fits))
    predictions = score_predictions(read_predictions(connection, group), objective.transform)
    return replace(
        method,
        forecasts=summarise_forecasts(predictions, seeds, method.scored, objective.targets),
        mixing=summarise_mixing(read_sampler_fits(connection, group)),
        slices=read_slices(connection, group) if group.details.get("space", {}).get("inputs") == 1 else {},
    )


def _read(
    connection: Connection,
    objective: StoredObjective,
    group: StoredGroup,
    reference: Reference | NoReference | None,
    timing: Timing,
) -> MethodScores:
    totals = read_diagnostic_totals(connection, group)
    runs = read_runs(connection, group, totals)
    evaluations = scored_evaluations(connection, objective, group, reference)
    rows = np.searchsorted(runs["seed"].to_numpy(), evaluations["seed"].to_numpy())
    spans = [slice(*ends) for ends in pairwise(np.searchsorted(rows, np.arange(len(runs) + 1)))]
    numbers = evaluations["evaluation"].to_numpy()
    best = np.full((len(runs), numbers.max(initial=1)), np.nan)
    best[rows, numbers - 1] = evaluations["best"].to_numpy()
    seconds = {phase: np.bincount(rows, evaluations[phase].to_numpy(), len(runs)) for phase in SECONDS}
    feasible = np.bincount(rows, evaluations["feasible"], len(runs)) if objective.bounds else None
    return MethodScores(
        group,
        runs.assign(**seconds),
        pd.DataFrame(best).ffill(axis=1).to_numpy(),
        totals,
        feasible=feasible,
        added_noise=has_added_noise(evaluations),
        fronts=_fronts(connection, objective, group, evaluations) if objective.target is None else None,
        timelines=timelines(objective, reference, evaluations, read_costs(connection, group), spans, timing),
        test_errors=_test_errors(connection, objective, group, evaluations, spans),
    )


def _fronts(
    connection: Connection, objective: StoredObjective, group: StoredGroup, evaluations: pd.DataFrame
) -> pd.DataFrame:
    """Select the evaluations that are on their run's Pareto front as observed, and add their points."""
    observed, _ = signed_values(objective, evaluations)
    kept = np.zeros(len(evaluations), dtype=bool)
    for run in evaluations.groupby("seed").indices.values():
        kept[run] = on_front(observed[run])
    fronts = evaluations[kept].filter(regex="^(seed|evaluation|(true_)?value_.*)$")
    keys = fronts[["seed", "evaluation"]].to_numpy().tolist()
    fronts.insert(2, "point", [read_point(connection, group, *key) for key in keys])
    return fronts


def _proposals(connection: Connection, objective: StoredObjective, group: StoredGroup) -> Proposals | None:
    """Summarise a group's architectures. The best is the first that had the best observed value."""
    found = read_architectures(connection, objective, group)
    if found.empty:
        return None
    best = found.iloc[np.argmax(objective.signs[0] * found["value"].to_numpy())]
    return summarise_proposals(
        found, read_architecture(connection, objective, group, int(best["seed"]), int(best["evaluation"]))
    )


def _test_errors(
    connection: Connection,
    objective: StoredObjective,
    group: StoredGroup,
    evaluations: pd.DataFrame,
    spans: list[slice],
) -> np.ndarray | None:
    """Read the test error of the point that each run would choose: the first with its best value."""
    if objective.target is None:
        return None
    scores = signed_values(objective, evaluations)[0][:, 0]
    keys = evaluations[["seed", "evaluation"]].to_numpy()
    errors = np.full(len(spans), np.nan)
    for row, span in enumerate(spans):
        if not np.isnan(scores[span]).all():
            seed, number = keys[span][np.nanargmax(scores[span])].tolist()
            errors[row] = read_extra(connection, group, seed, number, "test_error")
    return None if np.isnan(errors).all() else errors

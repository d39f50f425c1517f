"""Which runs count, and what each scores.

A run is *scored* when it has reached its budget or exhausted its space, and has had a successful
evaluation. Every mean and test is over scored runs alone; the others are counted beside it.
With several optimised outputs, a run's *best* is its hypervolume.
"""

import sqlite3
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from surrobench.studies.report.statistics import ROUNDING, Arrival, Estimate, arrival, estimate
from surrobench.studies.store import database
from surrobench.studies.store.frames import (
    PHASES,
    Tally,
    read_evaluations,
    read_fronts,
    read_runs,
    read_tally,
)
from surrobench.studies.store.outline import StoredCell, StoredObjective, read_outline
from surrobench.studies.store.reference import NoReference

SECONDS = (*PHASES, "evaluation_seconds")


@dataclass(frozen=True, eq=False)
class MethodScores:
    """One method's runs on one objective. Each table has a row for every seed, in order."""

    cell: StoredCell
    runs: pd.DataFrame
    """The columns of `status`, and the run's `SECONDS`."""
    best: np.ndarray
    """Shape (seeds, the longest run): NaN before a run's first success, and carried on after its end."""
    tally: Tally
    added_noise: bool
    fronts: pd.DataFrame | None
    """With several optimised outputs, the evaluations on each run's final Pareto front."""

    @property
    def label(self) -> str:
        return self.cell.method

    @cached_property
    def complete(self) -> np.ndarray:
        return self.runs["state"].isin(("done", "exhausted")).to_numpy()

    @cached_property
    def succeeded(self) -> np.ndarray:
        """Whether each run has had a successful evaluation."""
        return (self.runs["evaluations"] > self.runs["failed_evaluations"]).to_numpy()

    @cached_property
    def scored(self) -> np.ndarray:
        return self.complete & ~np.isnan(self.best[:, -1])

    @cached_property
    def counts(self) -> dict[str, int]:
        """All that a reader should know beside a score."""
        states = self.runs["state"].to_numpy()
        return {
            **{f"{s}_runs": int((states == s).sum()) for s in ("failed", "unfinished", "out_of_time")},
            "valueless_runs": int((self.complete & ~self.succeeded).sum()),
            "exhausted_runs": int((states == "exhausted").sum()),
            "failed_evaluations": int(self.runs["failed_evaluations"].sum()),
            "rescues": int(self.runs["rescues"].sum()),
        }

    def best_after(self, evaluations: int | np.ndarray) -> np.ndarray:
        return self.best[:, np.minimum(evaluations, self.best.shape[1]) - 1]

    @cached_property
    def drawn(self) -> tuple[np.ndarray, range]:
        """The runs behind the mean curve, and the evaluations at which all of them have a value.

        No run joins or leaves along a curve. Until one is scored, those that have a value stand in.
        """
        valued = ~np.isnan(self.best)
        if self.scored.any():
            runs, last = self.scored, self.cell.budget
        elif (runs := valued[:, -1]).any():
            last = int(self.runs["evaluations"][runs].min())
        else:
            return runs, range(0)
        return runs, range(int(valued[runs].argmax(axis=1).max()) + 1, last + 1)


@dataclass(frozen=True)
class Summary:
    """A method's line in the final table. What does not apply, or has no scored run, is None."""

    method: MethodScores
    best: Estimate | None = None
    regret: Estimate | None = None
    mean_regret: Estimate | None = None
    optimum: Arrival | None = None
    seconds: dict[str, float] | None = None
    """Per run, by phase."""


@dataclass(frozen=True, eq=False)
class ObjectiveScores:
    objective: StoredObjective
    methods: tuple[MethodScores, ...]

    @property
    def by_hypervolume(self) -> bool:
        return self.objective.target is None

    @property
    def measure(self) -> str:
        """What the report calls a run's score."""
        return "hypervolume" if self.by_hypervolume else "best"

    @property
    def measurable(self) -> bool:
        return not isinstance(self.objective.reference, NoReference)

    @property
    def has_regret(self) -> bool:
        return self.measurable and self.objective.optimum is not None

    @property
    def is_race(self) -> bool:
        """Whether runs can reach the optimum itself, so that how soon says more than where they end."""
        return self.has_regret and self.objective.size is not None

    @property
    def budgets(self) -> list[int]:
        return sorted({method.cell.budget for method in self.methods})

    @cached_property
    def beats_optimum(self) -> bool:
        return self.has_regret and any((self.regret(method.best) < 0).any() for method in self.methods)

    def regret(self, best: np.ndarray) -> np.ndarray:
        """How far values fall short of the optimum. A mere rounding error is exactly 0."""
        optimum = self.objective.optimum
        assert optimum is not None
        shortfall = self.objective.sign * (optimum - best)
        return np.where(np.abs(shortfall) <= ROUNDING * abs(optimum), 0.0, shortfall)

    def mean_best(self, method: MethodScores, evaluations: int) -> np.ndarray:
        """Each run's best so far, averaged over its first evaluations.

        Until its first success a run is charged the worst best-so-far of any run, so failing gains nothing.
        """
        best = np.nan_to_num(method.best[:, :evaluations], nan=self._worst)
        carried = evaluations - best.shape[1]
        return (best / evaluations).sum(axis=1) + best[:, -1] * (carried / evaluations)

    @cached_property
    def _worst(self) -> float:
        sign = self.objective.sign
        return sign * np.fmin.reduce(
            [np.fmin.reduce(sign * method.best, axis=None) for method in self.methods]
        )

    @cached_property
    def summaries(self) -> list[Summary]:
        return [self._summary(m) if m.scored.any() else Summary(m) for m in self.methods]

    def _summary(self, method: MethodScores) -> Summary:
        scored, budget = method.scored, method.cell.budget
        final = method.best_after(budget)[scored]
        mean_regret = optimum = None
        if self.is_race:
            mean_regret = estimate(self.regret(self.mean_best(method, budget)[scored]))
            there = self.regret(method.best[scored]) <= 0
            optimum = arrival(np.where(there.any(axis=1), there.argmax(axis=1) + 1, np.inf), budget)
        return Summary(
            method,
            best=estimate(final),
            regret=estimate(self.regret(final)) if self.has_regret else None,
            mean_regret=mean_regret,
            optimum=optimum,
            seconds={phase: float(method.runs[phase].to_numpy()[scored].mean()) for phase in SECONDS},
        )


def read_scores(folder: str | Path) -> tuple[str, list[ObjectiveScores]]:
    """The study's name and its objectives, from one snapshot."""
    with database.reading(folder) as connection:
        outline = read_outline(connection)
        return outline.name, [_read_objective(connection, objective) for objective in outline.objectives]


def _read_objective(connection: sqlite3.Connection, objective: StoredObjective) -> ObjectiveScores:
    methods = tuple(_read(connection, objective, cell) for cell in objective.cells)
    if any(np.isinf(method.best).any() for method in methods):  # values are finite, but a volume may not be
        return _read_objective(connection, replace(objective, reference=NoReference("overflow")))
    return ObjectiveScores(objective, methods)


def _read(connection: sqlite3.Connection, objective: StoredObjective, cell: StoredCell) -> MethodScores:
    tally = read_tally(connection, cell)
    runs = read_runs(connection, cell, tally)
    evaluations = read_evaluations(connection, objective, cell, details=False)
    rows = np.searchsorted(runs["seed"].to_numpy(), evaluations["seed"].to_numpy())
    numbers = evaluations["evaluation"].to_numpy()
    best = np.full((len(runs), numbers.max(initial=1)), np.nan)
    best[rows, numbers - 1] = evaluations["best"].to_numpy()
    seconds = {phase: np.bincount(rows, evaluations[phase].to_numpy(), len(runs)) for phase in SECONDS}
    return MethodScores(
        cell,
        runs.assign(**seconds),
        pd.DataFrame(best).ffill(axis=1).to_numpy(),
        tally,
        added_noise=any(name.startswith("true_value") for name in evaluations.columns),
        fronts=read_fronts(connection, objective, cell, evaluations) if objective.target is None else None,
    )

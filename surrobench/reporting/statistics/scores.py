"""Which runs count, and what each scores.

A run is *scored* when it has reached its budget or exhausted its space, and has had a successful,
feasible evaluation. Every mean is over scored runs alone; the others are counted beside it. Tests and ranks
also take the runs that found nothing feasible, as worse than any that did.
With several optimised outputs, a run's *best* is its hypervolume.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from surrobench.core.diagnostics import SliceNotes
from surrobench.reporting.statistics.diagnostics.architectures import Levels, Proposals
from surrobench.reporting.statistics.diagnostics.mixing import Mixing
from surrobench.reporting.statistics.diagnostics.predictive_scores import Forecasts, PredictiveScores
from surrobench.reporting.statistics.inference import (
    ROUNDING,
    Estimate,
    TimeToTarget,
    estimate,
    time_to_target,
)
from surrobench.reporting.statistics.reference import NoReference, Reference
from surrobench.reporting.statistics.timelines import Timeline
from surrobench.studies.store.durations import UNMEASURED, Timing
from surrobench.studies.store.frames import CPU_SECONDS, PHASES, DiagnosticTotals
from surrobench.studies.store.outline import StoredGroup, StoredObjective

if TYPE_CHECKING:
    from surrobench.reporting.statistics.gaps import Gap

SECONDS = (*PHASES, "evaluation_seconds", *CPU_SECONDS)


def complete_states(group: StoredGroup) -> list[str]:
    """List the states in which a run may be scored. On the real clock, running out of time is one."""
    return ["done", "exhausted", *["out_of_time"] * (group.clock == "real")]


@dataclass(frozen=True, eq=False)
class MethodScores:
    """One method's runs on one objective. Each table has a row for each of its seeds, in order.

    In a sequential study some methods have only the first seeds, so equal rows are still equal seeds.
    """

    group: StoredGroup
    runs: pd.DataFrame
    """The columns of `status`, and the run's `SECONDS`."""
    best: np.ndarray
    """Shape (seeds, the longest run): NaN before a run's first success, and carried on after its end."""
    totals: DiagnosticTotals = field(default_factory=DiagnosticTotals)
    feasible: np.ndarray | None = None
    """The feasible evaluations of each run, if the objective has bounds."""
    added_noise: bool = False
    fronts: pd.DataFrame | None = None
    """With several optimised outputs, the evaluations on each run's final Pareto front."""
    timelines: dict[str, list[Timeline]] = field(default_factory=dict)
    """Each seed's timeline, under each kind of time that applies: `seconds`, `cost` and `clock`."""
    test_errors: np.ndarray | None = None
    """The test error of each run's best observed point, if the objective states it."""
    mixing: Mixing | None = None
    forecasts: Forecasts = field(default_factory=Forecasts)
    proposals: Proposals | None = None
    levels: Levels | None = None
    """Like `proposals`, it is None except on a grammar."""
    slices: dict[int, SliceNotes] = field(default_factory=dict)
    """On an objective of one input, each run's last posterior by its seed."""
    origin: StoredObjective | None = None
    """The objective that it ran on, if the study compares objectives."""

    @property
    def label(self) -> str:
        return self.group.method

    @cached_property
    def ended_seeds(self) -> int:
        """How many of the first runs have all come to an end."""
        return int((self.runs["state"] != "unfinished").to_numpy().cumprod().sum())

    def first(self, count: int) -> "MethodScores":
        """What a test needs of the first runs."""
        if count not in self._firsts:
            feasible = None if self.feasible is None else self.feasible[:count]
            self._firsts[count] = MethodScores(
                self.group, self.runs.iloc[:count], self.best[:count], feasible=feasible
            )
        return self._firsts[count]

    @cached_property
    def _firsts(self) -> dict[int, "MethodScores"]:
        return {}

    @cached_property
    def complete(self) -> np.ndarray:
        return self.runs["state"].isin(complete_states(self.group)).to_numpy()

    @cached_property
    def succeeded(self) -> np.ndarray:
        """Whether each run has had a successful evaluation that was feasible."""
        return self._valued if self.feasible is None else self.feasible > 0

    @cached_property
    def _valued(self) -> np.ndarray:
        return (self.runs["evaluations"] > self.runs["failed_evaluations"]).to_numpy()

    @cached_property
    def infeasible(self) -> np.ndarray:
        """Whether each run came to its end with values, but none that was feasible."""
        return self.complete & self._valued & ~self.succeeded

    @cached_property
    def ranked(self) -> np.ndarray:
        """Whether each run takes part in tests and ranks."""
        return self.scored | self.infeasible

    @cached_property
    def scored(self) -> np.ndarray:
        return self.complete & ~np.isnan(self.best[:, -1])

    @cached_property
    def ended_unscored(self) -> np.ndarray:
        """Whether each run has ended without a score, which waiting will not mend."""
        return (self.runs["state"] != "unfinished").to_numpy() & ~self.ranked

    @cached_property
    def counts(self) -> dict[str, int]:
        """The counts of failures and rescues that are shown beside a score."""
        states = self.runs["state"].to_numpy()
        return {
            **{f"{s}_runs": int((states == s).sum()) for s in ("failed", "unfinished", "out_of_time")},
            "valueless_runs": int((self.complete & ~self._valued).sum()),
            "infeasible_runs": int(self.infeasible.sum()),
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
            runs, last = self.scored, self.group.budget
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
    optimum: TimeToTarget | None = None
    seconds: dict[str, float] | None = None
    """The mean time of a scored run, for each of `SECONDS`. It is NaN unless all of it was measured."""
    test_error: Estimate | None = None
    """It is None unless every scored run has a test error."""


@dataclass(frozen=True, eq=False)
class ObjectiveScores:
    objective: StoredObjective
    methods: tuple[MethodScores, ...]
    reference: Reference | NoReference | None = None
    """Where hypervolume is measured from. None with one optimised output."""
    timing: Timing = UNMEASURED
    gap: "Gap | None" = None
    """A suite's, which no method moves. Without one, the gap is measured from the runs."""

    @cached_property
    def by_label(self) -> dict[str, MethodScores]:
        return {method.label: method for method in self.methods}

    @property
    def by_hypervolume(self) -> bool:
        return self.objective.target is None

    @property
    def measure(self) -> str:
        """What the report calls a run's score."""
        return "hypervolume" if self.by_hypervolume else "best"

    @property
    def measurable(self) -> bool:
        return not isinstance(self.reference, NoReference)

    @property
    def has_regret(self) -> bool:
        return self.measurable and self.objective.optimum is not None

    @property
    def can_reach_optimum(self) -> bool:
        """Whether runs can reach the optimum itself, so that how soon says more than where they end."""
        return self.has_regret and self.objective.size is not None

    @property
    def arrow(self) -> str:
        """What follows its label where scores stand among regrets: the way in which they are better."""
        return "" if self.has_regret else " ↑" if self.objective.sign > 0 else " ↓"

    @property
    def has_unscored(self) -> bool:
        return not all(method.scored.all() for method in self.methods)

    @property
    def initial(self) -> int:
        """The evaluations that are the initial design for all methods."""
        return min(method.group.details["initial"] for method in self.methods)

    @property
    def budgets(self) -> list[int]:
        return sorted({method.group.budget for method in self.methods})

    @cached_property
    def beats_optimum(self) -> bool:
        return self.has_regret and any((self.regret(method.best) < 0).any() for method in self.methods)

    def quality(self, kind: str, output: int) -> dict[str, PredictiveScores]:
        """Get the predictive scores of this output at this kind of point, by the label of the method."""
        found = {method.label: method.forecasts.quality.get((kind, output)) for method in self.methods}
        return {label: quality for label, quality in found.items() if quality}

    def regret(self, best: np.ndarray) -> np.ndarray:
        """How far values fall short of the optimum. A mere rounding error is exactly 0."""
        optimum = self.objective.optimum
        assert optimum is not None
        shortfall = self.objective.sign * (optimum - best)
        return np.where(np.abs(shortfall) <= ROUNDING * abs(optimum), 0.0, shortfall)

    def final_best(self, method: MethodScores, evaluations: int) -> np.ndarray:
        """Each run's best after so many evaluations, or under bounds `charge` if it has none yet."""
        best = method.best_after(evaluations)
        return np.nan_to_num(best, nan=self.charge) if self.objective.bounds and self.measurable else best

    @cached_property
    def charge(self) -> float:
        """What a run counts as until its first success: the worst best-so-far of any run.

        Under bounds it is worse again by the range of those, so that any feasible point beats none.
        """
        if not self.objective.bounds:
            return self.worst
        sign = self.objective.sign
        if np.isnan(self.worst):
            return 0.0
        top = max(np.fmax.reduce(sign * method.best, axis=None, initial=-np.inf) for method in self.methods)
        return self.worst - sign * (top - sign * self.worst or abs(self.worst) or 1.0)

    def mean_best(self, method: MethodScores, evaluations: int) -> np.ndarray:
        """Each run's best so far, averaged over its first evaluations.

        Until its first success a run counts as `charge`, so failing gains nothing.
        """
        best = np.nan_to_num(method.best[:, :evaluations], nan=self.charge)
        carried = evaluations - best.shape[1]
        return (best / evaluations).sum(axis=1) + best[:, -1] * (carried / evaluations)

    @cached_property
    def worst(self) -> float:
        """The worst best-so-far of any run."""
        sign = self.objective.sign
        return sign * np.fmin.reduce(
            [np.fmin.reduce(sign * method.best, axis=None) for method in self.methods]
        )

    @cached_property
    def summaries(self) -> list[Summary]:
        return [self._summary(m) if m.scored.any() else Summary(m) for m in self.methods]

    def _summary(self, method: MethodScores) -> Summary:
        scored, budget = method.scored, method.group.budget
        final = method.best_after(budget)[scored]
        mean_regret = optimum = None
        if self.can_reach_optimum:
            mean_regret = estimate(self.regret(self.mean_best(method, budget)[method.ranked]))
            there = self.regret(method.best[method.ranked]) <= 0
            optimum = time_to_target(np.where(there.any(axis=1), there.argmax(axis=1) + 1, np.inf), budget)
        tested = method.test_errors[scored] if method.test_errors is not None else np.array([np.nan])
        return Summary(
            method,
            best=estimate(final),
            regret=estimate(self.regret(final)) if self.has_regret else None,
            mean_regret=mean_regret,
            optimum=optimum,
            seconds={phase: float(method.runs[phase].to_numpy()[scored].mean()) for phase in SECONDS},
            test_error=None if np.isnan(tested).any() else estimate(tested),
        )

"""What a step's posterior predicts before it sees the answers. See `docs/reference/outputs.md`."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, cast

import numpy as np

from surrobench.bo_loop.history import History
from surrobench.bo_loop.loop import Step
from surrobench.core.diagnostics import ForecastNotes, HeldOutScores, SliceNotes, StepDiagnostics
from surrobench.core.scoring_rules import Forecast, modelled
from surrobench.core.space.vector import Space
from surrobench.objectives.base import Objective
from surrobench.studies.running.worker.causes import cause_of
from surrobench.studies.running.worker.samples import Sample, random_sample
from surrobench.studies.running.worker.slices import line_through, numeric_inputs, slice_notes, truth_along
from surrobench.surrogates.base import Posterior
from surrobench.surrogates.predictive import forecast, forecasts_at

AUTOMATIC = 128
"""The size of a cheap objective's held-out set."""


class Forecaster:
    """One for each run. `held_out` is the size of the held-out set; None leaves it to `objective.cheap`.

    Runs in one process share that set if they share the objective, or give an equal `identity` for it.
    """

    _latest: ClassVar[tuple[Any, Sample] | None] = None

    def __init__(self, objective: Objective, held_out: int | None, identity: Any = None) -> None:
        self._objective, self._identity = objective, identity
        self._count = AUTOMATIC * bool(getattr(objective, "cheap", False)) if held_out is None else held_out
        self._held_out: _HeldOut | None = None

    def notes(self, step: Step, history: History, last: bool = False) -> StepDiagnostics:
        """To merge into the step's diagnostics. A failure is noted there, never raised.

        `history` has been told no value since the step. Held-out points that it has been told are left out.
        """
        if step.posterior is None:
            return {}
        notes: ForecastNotes = {}
        if step.posterior.noise_variance is None:
            notes["noise_stated"] = False
        try:
            if step.points:
                mean, variance = forecast(step.posterior, step.points)
                notes |= {"mean": mean.tolist(), "variance": [_short(row) for row in variance]}
            if self._count:
                self._held_out = self._held_out or _HeldOut(self._sample())
                notes["held_out"] = self._held_out.scores(step.posterior, history)
            if last and (drawn := self._slice(step.posterior, history)):
                notes["slice"] = drawn
        except (Exception, SystemExit) as error:
            notes["error"] = cause_of(error)
        return {"forecast": notes}

    def _slice(self, posterior: Posterior, history: History) -> SliceNotes | None:
        objective, space = self._objective, self._objective.space
        if not isinstance(space, Space) or len(space.parameters) > 1 or not numeric_inputs(space):
            return None
        (along,), told = space.parameters, history.arrivals
        line = line_through(space, history.points[-1], along)
        # An objective that is spared a held-out set is spared these evaluations too.
        truth = truth_along(objective, line) if self._count and objective.cheap else None
        values = modelled(np.array([history.values[entry] for entry in told]), objective.transform)
        observed = [history.points[entry] for entry in told], values
        return slice_notes(space, line, along, posterior.predict(line), truth, observed)

    def _sample(self) -> Sample:
        key = self._count, self._identity or (id(self._objective), self._objective)
        if Forecaster._latest is None or Forecaster._latest[0] != key:
            Forecaster._latest = key, random_sample(self._objective, self._count, 0, "held out")
        return Forecaster._latest[1]


class _HeldOut:
    """The held-out set as one run meets it."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._forecast_of: Callable[[Posterior], Forecast] | None = None
        self._unseen: dict[str, int] | None = None
        self._told = 0

    def scores(self, posterior: Posterior, history: History) -> HeldOutScores:
        sample, rows = self._sample, self._unseen_rows(history)
        notes: HeldOutScores = {"points": len(rows)}
        if sample.causes:
            notes["failed"] = len(sample.causes)
        if rows:
            self._forecast_of = self._forecast_of or forecasts_at(posterior, sample.points)
            mean, variance = self._forecast_of(posterior)
            scores = Forecast(mean[rows], variance[rows]).scores(sample.values[rows])
            notes |= cast(HeldOutScores, {name: _short(score) for name, score in scores.items()})
        return notes

    def _unseen_rows(self, history: History) -> list[int]:
        key = history.space.key
        if self._unseen is None:
            self._unseen = {key(point): row for row, point in enumerate(self._sample.points)}
        for index in history.arrivals[self._told :]:
            self._unseen.pop(key(history.points[index]), None)
        self._told = len(history.arrivals)
        return list(self._unseen.values())


def _short(numbers: np.ndarray) -> list[float | None]:
    return [float(f"{number:.6g}") if math.isfinite(number) else None for number in numbers]

"""What a step's posterior predicts before it sees the answers. `docs/predictions.md` has the stored form."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from surrobench.bo_loop.history import History
from surrobench.bo_loop.loop import Step
from surrobench.objectives.base import Objective
from surrobench.studies.prediction.posteriors import forecast, forecasts_at
from surrobench.studies.prediction.rules import Forecast
from surrobench.studies.prediction.samples import Sample, held_out_sample
from surrobench.studies.running.causes import cause_of
from surrobench.surrogates.base import Posterior

AUTOMATIC = 128
"""The size of a cheap objective's held-out set."""


class Forecaster:
    """One for each run. `held_out` is the size of the held-out set; None leaves it to `objective.cheap`."""

    _latest: ClassVar[tuple[Objective, int, Sample] | None] = None
    """A worker keeps its objective from run to run, and so its held-out set."""

    def __init__(self, objective: Objective, held_out: int | None) -> None:
        self._objective = objective
        self._count = AUTOMATIC * bool(getattr(objective, "cheap", False)) if held_out is None else held_out
        self._held_out: _HeldOut | None = None

    def notes(self, step: Step, history: History | None = None) -> dict[str, Any]:
        """To merge into the step's diagnostics. A failure is noted there, never raised.

        Pass the run's `history`, with no value told since the step: held-out points that the model has
        seen are then left out. It may reseed the global generators, as a run does before all it starts.
        """
        if step.posterior is None:
            return {}
        notes: dict[str, Any] = {}
        if self._objective.transform:
            notes["transform"] = self._objective.transform
        if step.posterior.noise_variance is None:
            notes["noise_stated"] = False
        try:
            if step.points:
                mean, variance = forecast(step.posterior, step.points)
                notes |= {"mean": mean.tolist(), "variance": [_short(row) for row in variance]}
            if self._count:
                self._held_out = self._held_out or _HeldOut(self._sample())
                notes["held_out"] = self._held_out.scores(step.posterior, history)
        except (Exception, SystemExit) as error:
            notes["error"] = cause_of(error)
        return {"forecast": notes}

    def _sample(self) -> Sample:
        kept = Forecaster._latest
        if kept is None or kept[0] is not self._objective or kept[1] != self._count:
            kept = self._objective, self._count, held_out_sample(self._objective, self._count)
            Forecaster._latest = kept
        return kept[2]


class _HeldOut:
    """The held-out set as one run meets it."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._forecast_of: Callable[[Posterior], Forecast] | None = None
        self._unseen: dict[str, int] | None = None
        self._told = 0

    def scores(self, posterior: Posterior, history: History | None) -> dict[str, Any]:
        sample = self._sample
        rows = list(range(len(sample.points))) if history is None else self._unseen_rows(history)
        notes: dict[str, Any] = {"points": len(rows)}
        if sample.causes:
            notes["failed"] = len(sample.causes)
        if rows:
            self._forecast_of = self._forecast_of or forecasts_at(posterior, sample.points)
            mean, variance = self._forecast_of(posterior)
            scores = Forecast(mean[rows], variance[rows]).scores(sample.values[rows])
            notes |= {name: _short(score) for name, score in scores.items()}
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

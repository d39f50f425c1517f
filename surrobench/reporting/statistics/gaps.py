"""Regret on a scale that objectives share, and the evaluations needed to reach a target."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from surrobench.core.errors import InputError, brief, suggest
from surrobench.reporting.statistics.inference import LARGEST, TimeToTarget, exceeds, time_to_target
from surrobench.reporting.statistics.scores import MethodScores, ObjectiveScores

SHARES = (0.5, 0.9, 0.99)
"""The shares of the gap whose closing is a target."""
Targets: TypeAlias = Mapping[str, float | Sequence[float]] | Sequence[str] | None
"""Values by the objective's label, or texts `LABEL=VALUE`. With one objective, `VALUE` is enough."""


@dataclass(frozen=True)
class Gap:
    """The distance from the initial design's typical best to the best known value. Larger is better."""

    top: float
    size: float
    stated: bool
    """Whether `top` is the objective's optimum, and not just the best that any scored run has found."""

    def normalised_regret(self, values: np.ndarray) -> np.ndarray:
        """1 for no progress beyond the initial design, and 0 at the best known value."""
        top, values = np.array(self.top), np.clip(values, -LARGEST, LARGEST)
        with np.errstate(over="ignore"):
            return np.where(exceeds(top, values), (top - values) / (self.size or 1.0), 0.0)


def measure_gap(scores: ObjectiveScores) -> Gap:
    """Measure the gap of an objective with a scored run, as the median over the seeds that leave any."""
    if scores.gap:
        return scores.gap
    sign, optimum = scores.objective.sign, scores.objective.optimum
    methods = [method for method in scores.methods if method.scored.any()]
    found = min(max(np.nanmax(sign * method.best[method.scored]) for method in methods), LARGEST)
    stated = optimum is not None and not scores.beats_optimum
    top = float(sign * optimum if optimum is not None and stated else found)
    designed = max(1, min(min(method.group.details["initial"], method.group.budget) for method in methods))
    starts = np.full(max(len(method.runs) for method in methods), np.nan)
    for method in methods:
        own = starts[: len(method.runs)]
        np.fmin(own, np.where(method.scored, sign * _start(method, designed), np.nan), out=own)
    starts = np.clip(starts[~np.isnan(starts)], -LARGEST, LARGEST)
    short = exceeds(np.array(top), starts)
    if short.any():
        return Gap(top, float(np.median(top - starts[short])), stated)
    # Every design has the best value. Under added noise, a run can still lose it.
    return Gap(top, max(0.0, top - max(sign * scores.worst, -LARGEST)), stated)


def _start(method: MethodScores, designed: int) -> np.ndarray:
    """Each run's best of its initial design, or if all of that failed, its first success."""
    first = method.best[np.arange(len(method.best)), np.isnan(method.best).argmin(axis=1)]
    return np.where(np.isnan(best := method.best_after(designed)), first, best)


@dataclass(frozen=True)
class Target:
    name: str
    value: float
    """The value to reach, in the objective's natural units."""


def targets(scores: ObjectiveScores) -> Sequence[Target]:
    """List the default targets: the first simple baseline's median final score, and shares of the gap."""
    sign, gap = scores.objective.sign, measure_gap(scores)
    baselines = [m for m in scores.methods if m.group.kind == "baseline" and m.scored.any()]
    baselines = [m for m in baselines if not m.infeasible.any()]  # The median of the rest would flatter.
    medians = [Target(f"Median of {m.label}", float(np.median(m.best[m.scored, -1]))) for m in baselines[:1]]
    if scores.by_hypervolume:  # any success at all has a hypervolume of 0
        medians = [target for target in medians if target.value > 0]
    shares = [Target(f"{s:.0%} of the gap", sign * (gap.top - (1 - s) * gap.size)) for s in SHARES]
    return medians + (shares if gap.size else [])


def read_targets(given: Targets, labels: Sequence[str]) -> dict[str, list[float]]:
    if given is None:
        return {}
    if isinstance(given, Mapping):
        pairs = [(label, value) for label, values in given.items() for value in _several(values)]
    else:  # a swept label has an equals sign of its own
        texts = (str(text).rpartition("=") for text in _several(given))
        pairs = [(label.strip(), value) for label, _, value in texts]
    found: dict[str, dict[float, None]] = {}
    for label, value in pairs:
        if not label and len(labels) > 1:
            raise InputError(f"Say which objective the target {brief(value)} is for, as in {labels[0]}=0.5.")
        if label and label not in labels:
            raise InputError(
                f"There is no objective {brief(label)} to set a target for. {suggest(label, labels)}"
            )
        found.setdefault(label or labels[0], {})[_finite(value)] = None
    return {label: list(values) for label, values in found.items()}


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0 else [given]


def _finite(given: Any) -> float:
    try:
        value = math.nan if isinstance(given, bool) else float(given)
    except (TypeError, ValueError, OverflowError):
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"A target is a finite number, in the objective's own units; got {brief(given)}.")
    return value


def time_to(target: Target, scores: ObjectiveScores, method: MethodScores) -> TimeToTarget | None:
    """The evaluations that ranked runs took to be at least as good as the target, if there are any."""
    if not method.ranked.any():
        return None
    sign, best = scores.objective.sign, method.best[method.ranked]
    there = ~np.isnan(best) & ~exceeds(np.array(sign * target.value), sign * best)
    return time_to_target(np.where(there.any(axis=1), there.argmax(axis=1) + 1, np.inf), method.group.budget)

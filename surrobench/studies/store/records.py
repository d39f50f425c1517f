"""What a run produces, as it travels from a worker to the store and back on resuming."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class StepRecord:
    step: int
    told: int
    first: int
    """The number of the first evaluation that it proposes."""
    points: list[str]
    """JSON keys."""
    seconds: dict[str, float]
    """By phase: compile, fit and search."""
    diagnostics: dict[str, Any]
    environment: str


@dataclass(frozen=True)
class EvaluationRecord:
    evaluation: int
    seconds: float
    observed: list[float] | None = None
    noiseless: list[float] | None = None
    cost: float | None = None
    cause: str | None = None
    """Why it failed, or None."""
    extras: str | None = None
    """JSON."""
    finished: float | None = None
    """Seconds on the run's clock. None under the clock of rounds."""


@dataclass
class Log:
    """What a run has done so far."""

    steps: list[list[str]] = field(default_factory=list)
    """Each step's points, as JSON keys."""
    values: list[list[float] | None] = field(default_factory=list)
    """Each evaluation's observed values, or None if it failed."""


@dataclass(frozen=True)
class Standing:
    """How far a run has got."""

    evaluations: int = 0
    seconds: float = 0.0
    ending: str | None = None

"""What the coordinator and a worker say to each other, besides the store's records."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from surrobench.studies.plan import Setup
from surrobench.studies.store.records import EvaluationRecord, Log, StepRecord


@dataclass(frozen=True)
class Job:
    """A run to carry on with."""

    setup: Setup
    identity: dict[str, Any]
    seed: int
    budget: int
    time_limit: float | None
    spent: float
    """Seconds of the time limit that are used up."""
    log: Log


@dataclass(frozen=True)
class Evaluating:
    """Sent before each evaluation, so that a hang or a crash can be laid at its door."""

    seconds_allowed: float
    cause_if_late: str


@dataclass(frozen=True)
class Ended:
    ending: str | None = None
    """None if the run reached its budget."""
    cause: str | None = None


Message: TypeAlias = StepRecord | Evaluating | EvaluationRecord | Ended

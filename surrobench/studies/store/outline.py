"""The latest study's objectives and groups as stored. Reading them loads no plug-in or table."""

import json
import sqlite3
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from surrobench.core.output_bounds import OutputBounds
from surrobench.core.outputs import SIGNS
from surrobench.studies.rules import Display, Rules


@dataclass(frozen=True)
class StoredGroup:
    """One method on one objective."""

    number: int
    """Its position in the study, which the store's tables call `cell`."""
    method: str
    budget: int
    details: dict[str, Any]
    shown_for: str | None = None
    """Its label in the study, if `method` is a display name."""

    @property
    def is_baseline(self) -> bool:
        return self.details["kind"] == "baseline"

    @property
    def is_whole_optimiser(self) -> bool:
        """Whether it is a baseline with a search of its own, built in or a user's, and no sampling rule."""
        return self.details.get("whole_optimiser", False)

    @property
    def kind(self) -> str:
        """`surrogate`, `optimiser` for a whole one, or `baseline` for a simple one, which is a floor."""
        return "optimiser" if self.is_whole_optimiser else self.details["kind"]

    @property
    def clock(self) -> str:
        """`rounds`, `simulated` or `real`. Under the last two, evaluations have a time `finished`."""
        return self.details["clock"]

    @property
    def concurrency(self) -> int:
        return self.details["concurrency"]


@dataclass(frozen=True)
class StoredObjective:
    label: str
    directions: tuple[str | None, ...]
    output_names: tuple[str, ...]
    optimum: float | None
    noisy: bool
    size: int | None
    notes: tuple[str, ...]
    groups: tuple[StoredGroup, ...]
    reference_point: list[float] | None = None
    """As the study or the objective stated it, if either did."""
    transform: str | None = None
    grammar: str | None = None
    """The full text of its space's grammar, if it has one."""
    bounds: OutputBounds | None = field(default=None, compare=False)
    constraints: tuple[str, ...] = ()
    """Those on its inputs."""
    shown_for: str | None = None
    """Its label in the study, if `label` is a display name."""

    @property
    def key(self) -> str:
        """What names its files and seeds its resamples, so that a display name changes neither."""
        return self.shown_for or self.label

    def within_bounds(self, values: ArrayLike) -> np.ndarray:
        """For values (..., outputs), with None or NaN for those that are missing."""
        rows = np.asarray(values, dtype=float)
        return self.bounds.met(rows) if self.bounds else np.ones(rows.shape[:-1], dtype=bool)

    @property
    def kinds(self) -> dict[str, str]:
        """Each method's kind, by its label."""
        return {group.method: group.kind for group in self.groups}

    @property
    def targets(self) -> list[int]:
        """The positions of the optimised outputs."""
        return [position for position, direction in enumerate(self.directions) if direction]

    @property
    def signs(self) -> np.ndarray:
        """What to multiply the optimised outputs by, so that larger is better."""
        return np.array([SIGNS[direction] for direction in self.directions if direction])

    @property
    def target(self) -> int | None:
        """The position of the optimised output, or None if there are several."""
        return self.targets[0] if len(self.targets) == 1 else None

    @property
    def sign(self) -> float:
        """What to multiply `best` by, so that larger is better."""
        return 1.0 if self.target is None else SIGNS[self.directions[self.target]]


@dataclass(frozen=True)
class Outline:
    name: str
    objectives: tuple[StoredObjective, ...]
    rules: Rules
    display: Display


def read_outline(connection: sqlite3.Connection) -> Outline:
    groups: dict[str, list[StoredGroup]] = {}
    for objective, group, method, budget, details in connection.execute(
        "SELECT objective, cell, method, budget, details FROM cells ORDER BY cell"
    ):
        groups.setdefault(objective, []).append(StoredGroup(group, method, budget, json.loads(details)))
    facts = dict(connection.execute("SELECT label, facts FROM objectives"))
    (name,) = connection.execute("SELECT name FROM study").fetchone()
    objectives = (stored_objective(label, json.loads(facts[label]), groups[label]) for label in groups)
    return Outline(name, tuple(objectives), *read_rules(connection))


def read_rules(connection: sqlite3.Connection) -> tuple[Rules, Display]:
    details = json.loads(connection.execute("SELECT details FROM study").fetchone()[0] or "{}")
    return Rules(**details.get("rules", {})), Display(**details.get("display", {}))


def read_seeds(connection: sqlite3.Connection) -> tuple[int, ...]:
    """The study's seeds, in order. Every group has all of them, or in a sequential study the first few."""
    return tuple(seed for (seed,) in connection.execute("SELECT DISTINCT seed FROM members ORDER BY seed"))


def stored_objective(label: str, facts: dict[str, Any], groups: list[StoredGroup]) -> StoredObjective:
    return StoredObjective(
        label=label,
        directions=tuple(facts["directions"]),
        output_names=tuple(facts["output_names"]),
        optimum=facts["optimum"],
        noisy=facts["noisy"],
        size=facts["size"],
        notes=tuple(facts.get("notes", ())),
        groups=tuple(groups),
        reference_point=facts["reference_point"],
        transform=facts["transform"],
        grammar=facts["grammar"],
        bounds=OutputBounds.read(facts.get("output_bounds"), len(facts["directions"])),
        constraints=tuple(facts.get("constraints", ())),
    )

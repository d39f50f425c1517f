"""What is read besides the scores: costs, extras, architectures, diagnostics, settings, versions."""

import json
import sqlite3
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from surrobench.core.diagnostics import MIXING, SliceNotes, StepDiagnostics
from surrobench.core.space.parameters import Categorical
from surrobench.nas_spaces.space import Grammar
from surrobench.nas_spaces.term import Term
from surrobench.studies.store.outline import StoredGroup, StoredObjective
from surrobench.studies.store.records import read_values

SIZES = ("parameters", "operations")
"""The extras that measure a network."""

_COSTS = """
    SELECT e.cost FROM members m JOIN evaluations e USING (run)
    WHERE m.cell = ? AND e.evaluation <= ? ORDER BY m.seed, e.evaluation
"""
_EXTRAS = """
    SELECT extras FROM members JOIN evaluations USING (run) WHERE cell = ? AND seed = ? AND evaluation = ?
"""
_SUCCESSES = """
    SELECT m.seed, e.evaluation, p.step, e.observed, {column}
    FROM members m JOIN evaluations e USING (run) JOIN proposals p USING (run, evaluation)
    WHERE m.cell = ? AND e.evaluation <= ? AND e.status = 'ok' ORDER BY m.seed, e.evaluation
"""
_ARCHITECTURE = """
    SELECT step, point, observed, extras
    FROM members JOIN evaluations USING (run) JOIN proposals USING (run, evaluation)
    WHERE cell = ? AND seed = ? AND evaluation = ?
"""
_STEPS_WITH = """
    SELECT m.seed, s.told, s.diagnostics FROM members m JOIN steps s USING (run)
    WHERE m.cell = :cell AND (instr(s.diagnostics, :key) OR instr(s.diagnostics, :other))
    AND s.step <= (
        SELECT step FROM proposals p WHERE p.run = m.run AND p.evaluation <= :budget
        ORDER BY p.evaluation DESC LIMIT 1
    )
"""
_IDENTITIES = "SELECT cell, identity FROM members JOIN runs USING (run) GROUP BY cell"
_HELPERS = "SELECT helpers FROM members JOIN runs USING (run) WHERE cell = ? LIMIT 1"
_IDENTITY = "SELECT identity FROM members JOIN runs USING (run) WHERE cell = ? LIMIT 1"
_ENVIRONMENTS = """
    SELECT description FROM environments WHERE environment IN (
        SELECT DISTINCT environment FROM steps WHERE run IN (SELECT run FROM members)
        UNION SELECT DISTINCT environment FROM evaluations WHERE run IN (SELECT run FROM members)
    )
    ORDER BY description
"""


def read_costs(connection: sqlite3.Connection, group: StoredGroup) -> np.ndarray:
    """The cost stated with each row of `read_evaluations`, or NaN."""
    return np.array(
        [cost for (cost,) in connection.execute(_COSTS, (group.number, group.budget))], dtype=float
    )


def read_extra(
    connection: sqlite3.Connection, group: StoredGroup, seed: int, evaluation: int, name: str
) -> float:
    """A number among an evaluation's extras, or NaN."""
    (text,) = connection.execute(_EXTRAS, (group.number, seed, evaluation)).fetchone()
    return _number(json.loads(text or "{}").get(name))


def read_sampler_fits(connection: sqlite3.Connection, group: StoredGroup) -> pd.DataFrame:
    """Read the `MIXING` of each fit by a sampler. An absent number is NaN, an undefined R-hat infinite."""

    def row(found: Mapping[str, object]) -> tuple[float, ...]:
        # What is not finite is stored as null, and chains that never moved give that.
        undefined = {key: np.inf for key in ("r_hat", "r_hat_max") if found.get(key, 0) is None}
        return tuple(undefined.get(key, _number(found.get(key))) for key in MIXING)

    steps = _steps_with(connection, group, "r_hat", "divergences")
    rows = np.fromiter((row(found) for _, _, found in steps), dtype=(float, len(MIXING)))
    return pd.DataFrame(rows[~np.isnan(rows).all(axis=1)], columns=MIXING)


@dataclass(frozen=True, eq=False)
class LevelFits:
    """The fits of a WL kernel, a row for each. `weights` and `rounds` have a column for each level."""

    names: list[str]
    seeds: np.ndarray
    told: np.ndarray
    weights: np.ndarray
    rounds: np.ndarray


def read_level_fits(connection: sqlite3.Connection, group: StoredGroup, output: int) -> LevelFits | None:
    """Read the fits of a group's WL kernel, or return None unless it has several levels."""
    names: list[str] = []
    numbers = array("d")
    for seed, told, found in _steps_with(connection, group, "level_weights"):
        if not {"levels", "level_weights", "rounds"} <= found.keys() or len(found["levels"]) < 2:
            return None
        names = found["levels"]
        numbers.extend([seed, told, *found["level_weights"][output], *found["rounds"][output]])
    if not names:
        return None
    rows = np.reshape(numbers, (-1, 2 + 2 * len(names)))
    weights, rounds = np.hsplit(rows[:, 2:], 2)
    return LevelFits(names, rows[:, 0], rows[:, 1], weights, rounds.astype(int))


def read_slices(connection: sqlite3.Connection, group: StoredGroup) -> dict[int, SliceNotes]:
    """Read the latest slice that each run stored within the group's budget, by its seed."""
    steps = sorted(_steps_with(connection, group, "observed_x"), key=lambda step: step[:2])
    return {
        seed: notes["slice"] for seed, _, found in steps if "slice" in (notes := found.get("forecast", {}))
    }


def _steps_with(
    connection: sqlite3.Connection, group: StoredGroup, *keys: str
) -> Iterator[tuple[int, int, StepDiagnostics]]:
    """The seed, `told` and diagnostics of the steps that mention either of up to two keys."""
    names = {"cell": group.number, "budget": group.budget, "key": f'"{keys[0]}"', "other": f'"{keys[-1]}"'}
    return ((seed, told, json.loads(text)) for seed, told, text in connection.execute(_STEPS_WITH, names))


@dataclass(frozen=True)
class Architecture:
    """One evaluation on a grammar."""

    term: str
    value: float
    seed: int
    evaluation: int
    step: int
    extras: dict[str, float]
    """The extras that are numbers."""


def read_architectures(
    connection: sqlite3.Connection, objective: StoredObjective, group: StoredGroup
) -> pd.DataFrame:
    """Read a group's successful and feasible evaluations on a grammar.

    The columns are `seed`, `evaluation`, `step`, `value` and `SIZES`. A value is the first optimised
    output, as observed.
    """

    def rows() -> Iterator[tuple[float, ...]]:
        successes = connection.execute(_SUCCESSES.format(column="e.extras"), (group.number, group.budget))
        for *place, observed, text in successes:
            value, extras = json.loads(observed)[objective.targets[0]], json.loads(text) if text else {}
            if not objective.bounds or objective.within_bounds(json.loads(observed)):
                yield *place, value, *(_number(extras.get(name)) for name in SIZES)

    columns = ["seed", "evaluation", "step", "value", *SIZES]
    return pd.DataFrame(np.fromiter(rows(), dtype=(float, len(columns))), columns=columns)


def read_architecture(
    connection: sqlite3.Connection, objective: StoredObjective, group: StoredGroup, seed: int, evaluation: int
) -> Architecture:
    """Read one row of `read_architectures` in full."""
    found = connection.execute(_ARCHITECTURE, (group.number, seed, evaluation))
    step, point, observed, text = found.fetchone()
    value = float(json.loads(observed)[objective.targets[0]])
    extras = {name: float(x) for name, x in json.loads(text or "{}").items() if not np.isnan(_number(x))}
    return Architecture(json.loads(point), value, seed, evaluation, step, extras)


def read_terms(connection: sqlite3.Connection, objective: StoredObjective) -> dict[str, float]:
    """Read each distinct term that any run evaluated, with the first value that it had."""
    values: dict[str, float] = {}
    for group in objective.groups:
        for _, point, observed in read_successes(connection, group):
            values.setdefault(json.loads(point), observed[objective.targets[0]])
    return values


def read_successes(
    connection: sqlite3.Connection, group: StoredGroup
) -> Iterator[tuple[int, str, list[float]]]:
    """Yield each successful evaluation's seed, point as JSON and observed values, by seed and evaluation."""
    rows = connection.execute(_SUCCESSES.format(column="p.point"), (group.number, group.budget))
    return ((seed, point, read_values(observed)) for seed, _, _, observed, point in rows)


def grammar_of(objective: StoredObjective, *terms: str) -> Grammar:
    """Rebuild the objective's grammar so that it can parse these terms.

    Hyperparameters that were added in Python are not stored, so each takes the values that the terms have.
    """
    values: dict[str, dict[Any, None]] = {}
    for term in terms:
        for name, value in Term(term).hyperparameters.items():
            values.setdefault(name, {})[value] = None
    parameters = {name: Categorical(list(own)) for name, own in values.items()}
    grammar = Grammar(objective.label, objective.grammar or "", parameters)
    for term in terms:
        grammar.point(term)
    return grammar


@dataclass(frozen=True)
class Provenance:
    identities: dict[int, dict[str, Any]]
    """Each group's resolved settings, by its number."""
    environments: list[dict[str, Any]]
    """The versions, platforms and devices under which the study's runs were made."""


def read_identity(connection: sqlite3.Connection, group: StoredGroup) -> dict[str, Any]:
    return json.loads(connection.execute(_IDENTITY, (group.number,)).fetchone()[0])


def read_helpers(connection: sqlite3.Connection, group: StoredGroup) -> dict[str, str]:
    """Read the digest of each module that the group's plug-ins imported from beside them, by its name."""
    return json.loads(connection.execute(_HELPERS, (group.number,)).fetchone()[0] or "{}")


def read_provenance(connection: sqlite3.Connection) -> Provenance:
    return Provenance(
        {group: json.loads(identity) for group, identity in connection.execute(_IDENTITIES)},
        [json.loads(description) for (description,) in connection.execute(_ENVIRONMENTS)],
    )


def _number(value: Any) -> float:
    return float(value) if type(value) in (int, float) else np.nan

"""The evaluations that a results folder holds of an objective, pooled over its methods and seeds."""

import json
import sqlite3
from typing import Any

import numpy as np

from surrobench.core.errors import InputError
from surrobench.studies.prediction.rules import modelled
from surrobench.studies.replay.fit import Rows
from surrobench.studies.store.outline import StoredCell, StoredObjective, read_outline

_EVALUATIONS = """
    SELECT p.point, e.observed FROM members m JOIN evaluations e USING (run)
    JOIN proposals p USING (run, evaluation)
    WHERE m.cell = ? AND e.evaluation <= ? AND e.status = 'ok' ORDER BY m.seed, e.evaluation
"""


def stored_identity(connection: sqlite3.Connection, cell: StoredCell) -> dict[str, Any]:
    query = "SELECT identity FROM members JOIN runs USING (run) WHERE cell = ? LIMIT 1"
    return json.loads(connection.execute(query, (cell.cell,)).fetchone()[0])


def read_rows(connection: sqlite3.Connection, label: str, identity: dict[str, Any]) -> Rows:
    """Of the stored objective with this identity, whatever its label there."""
    objectives = read_outline(connection).objectives
    for objective in sorted(objectives, key=lambda objective: objective.label != label):
        if stored_identity(connection, objective.cells[0])["objective"] == identity:
            return _pooled(connection, objective)
    if any(objective.label == label for objective in objectives):
        raise InputError(
            f"The stored {label} has other settings or files than the study's. Describe it as it was run."
        )
    raise InputError(
        f"The results hold no runs on {label}, only on {', '.join(o.label for o in objectives)}. "
        "Remove it from the study, or name another folder."
    )


def _pooled(connection: sqlite3.Connection, objective: StoredObjective) -> Rows:
    """Runs share their initial designs and find the same optima, so each point keeps only its first value."""
    first: dict[str, str] = {}
    for cell in objective.cells:
        for key, observed in connection.execute(_EVALUATIONS, (cell.cell, cell.budget)):
            first.setdefault(key, observed)
    keys = sorted(first)
    values = np.reshape([json.loads(first[key]) for key in keys], (len(keys), len(objective.directions)))
    return Rows(keys, modelled(values, objective.transform))

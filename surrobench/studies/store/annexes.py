"""What a report reads besides the scores: costs, test errors, samplers' diagnostics, settings, versions."""

import json
import sqlite3
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from surrobench.studies.store.outline import StoredCell

SAMPLER_KEYS = ("r_hat", "r_hat_max", "ess", "ess_min", "divergences")

_COSTS = """
    SELECT e.cost FROM members m JOIN evaluations e USING (run)
    WHERE m.cell = ? AND e.evaluation <= ? ORDER BY m.seed, e.evaluation
"""
_EXTRAS = """
    SELECT extras FROM members JOIN evaluations USING (run) WHERE cell = ? AND seed = ? AND evaluation = ?
"""
_SAMPLER_STEPS = """
    SELECT s.diagnostics FROM members m JOIN steps s USING (run)
    WHERE m.cell = :cell AND (instr(s.diagnostics, '"r_hat"') OR instr(s.diagnostics, '"divergences"'))
    AND s.step <= (
        SELECT step FROM proposals p WHERE p.run = m.run AND p.evaluation <= :budget
        ORDER BY p.evaluation DESC LIMIT 1
    )
"""
_IDENTITIES = "SELECT cell, identity FROM members JOIN runs USING (run) GROUP BY cell"
_ENVIRONMENTS = """
    SELECT description FROM environments WHERE environment IN (
        SELECT DISTINCT environment FROM steps WHERE run IN (SELECT run FROM members)
        UNION SELECT DISTINCT environment FROM evaluations WHERE run IN (SELECT run FROM members)
    )
    ORDER BY description
"""


def read_costs(connection: sqlite3.Connection, cell: StoredCell) -> np.ndarray:
    """The cost stated with each row of `read_evaluations`, or NaN."""
    return np.array([cost for (cost,) in connection.execute(_COSTS, (cell.cell, cell.budget))], dtype=float)


def read_extra(
    connection: sqlite3.Connection, cell: StoredCell, seed: int, evaluation: int, name: str
) -> float:
    """A number among an evaluation's extras, or NaN."""
    (text,) = connection.execute(_EXTRAS, (cell.cell, seed, evaluation)).fetchone()
    return _number(json.loads(text or "{}").get(name))


def read_sampler_fits(connection: sqlite3.Connection, cell: StoredCell) -> pd.DataFrame:
    """`SAMPLER_KEYS` for each fit by a sampler: NaN where it has none, and an undefined R-hat as infinity."""

    def row(text: str) -> tuple[float, ...]:
        found = json.loads(text)
        # What is not finite is stored as null, and chains that never moved give that.
        found |= {key: np.inf for key in ("r_hat", "r_hat_max") if found.get(key, 0) is None}
        return tuple(_number(found.get(key)) for key in SAMPLER_KEYS)

    texts = connection.execute(_SAMPLER_STEPS, {"cell": cell.cell, "budget": cell.budget})
    rows = np.fromiter((row(text) for (text,) in texts), dtype=(float, len(SAMPLER_KEYS)))
    return pd.DataFrame(rows[~np.isnan(rows).all(axis=1)], columns=SAMPLER_KEYS)


@dataclass(frozen=True)
class Provenance:
    identities: dict[int, dict[str, Any]]
    """Each cell's resolved settings, by its number."""
    environments: list[dict[str, Any]]
    """The versions, platforms and devices under which the study's runs were made."""


def read_provenance(connection: sqlite3.Connection) -> Provenance:
    return Provenance(
        {cell: json.loads(identity) for cell, identity in connection.execute(_IDENTITIES)},
        [json.loads(description) for (description,) in connection.execute(_ENVIRONMENTS)],
    )


def _number(value: Any) -> float:
    return float(value) if type(value) in (int, float) else np.nan

"""The point from which an objective's hypervolume is measured: as stated, or else as inferred.

An inferred point rests on the initial designs alone, which no method chooses. Where the methods do not
share those, it would move with the choice of methods, so there is none.
"""

import json
import sqlite3
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import numpy as np

from surrobench.core.reference import MAX_OBJECTIVES, infer_reference

AGREEMENT = 1e-6
"""Two machines' values of one point may differ by this share of the output's size."""

_IDENTITY = """
    SELECT identity FROM cells JOIN members USING (cell) JOIN runs USING (run) WHERE objective = ? LIMIT 1
"""
_SIZES = "SELECT details, budget FROM cells WHERE objective = ?"
_SEEDS = "SELECT DISTINCT seed FROM cells JOIN members USING (cell) WHERE objective = ?"
_DESIGNS = """
    SELECT m.seed, p.evaluation, p.point, e.status, coalesce(e.noiseless, e.observed)
    FROM cells c JOIN members m USING (cell) JOIN proposals p USING (run)
    LEFT JOIN evaluations e USING (run, evaluation)
    WHERE c.objective = ? AND p.step = 0 AND p.evaluation <= c.budget ORDER BY m.seed, p.evaluation
"""


@dataclass(frozen=True)
class Reference:
    point: tuple[float, ...]
    """One number for each optimised output, in natural units."""
    origin: Literal["study", "objective", "table", "designs"]
    successes: int = 0
    """The initial points that it was inferred from."""
    seeds_awaited: int = 0
    """Seeds whose initial design no method has finished. Until one has, an inferred point can move."""


@dataclass(frozen=True)
class NoReference:
    """Why hypervolume is not measured."""

    reason: Literal[
        "designs_differ", "values_differ", "no_success", "not_started", "too_many_outputs", "overflow"
    ]


def read_reference(
    connection: sqlite3.Connection, label: str, stated: list[float] | None, signs: dict[int, float]
) -> Reference | NoReference:
    """`signs` is by position, for the optimised outputs alone."""
    if len(signs) > MAX_OBJECTIVES:
        return NoReference("too_many_outputs")
    if stated is None:
        return _infer(connection, label, signs)
    (identity,) = connection.execute(_IDENTITY, (label,)).fetchone()
    objective = json.loads(identity)["objective"]
    if objective["settings"].get("reference_point") is not None:
        return Reference(tuple(stated), "study")
    return Reference(tuple(stated), "table" if objective["type"] == "table" else "objective")


def _infer(connection: sqlite3.Connection, label: str, signs: dict[int, float]) -> Reference | NoReference:
    sizes = {
        min(json.loads(text)["initial"], budget) for text, budget in connection.execute(_SIZES, (label,))
    }
    if len(sizes) > 1:
        return NoReference("designs_differ")
    outputs, sign = list(signs), np.array(list(signs.values()))
    proposed, unevaluated, lows, highs = set(), set(), [], []
    for (seed, _), rows in groupby(connection.execute(_DESIGNS, (label,)), key=lambda row: row[:2]):
        *_, points, statuses, texts = zip(*rows, strict=True)  # one point, as each method met it
        if len(set(points)) > 1:
            return NoReference("designs_differ")
        proposed.add(seed)
        if not any(statuses):
            unevaluated.add(seed)
        if values := [json.loads(text) for text in set(texts) if text]:
            scores = sign * np.array(values)[:, outputs]
            lows.append(scores.min(axis=0))
            highs.append(scores.max(axis=0))
    seeds = {seed for (seed,) in connection.execute(_SEEDS, (label,))}
    awaited = len(seeds - proposed | unevaluated) if any(sizes) else 0
    if not lows:
        return NoReference("not_started" if awaited else "no_success")
    low, high = np.array(lows), np.array(highs)
    with np.errstate(over="ignore"):
        if (high - low > AGREEMENT * np.abs(low).max(axis=0)).any():
            return NoReference("values_differ")
        point = sign * infer_reference(low)
    if not np.isfinite(point).all():
        return NoReference("overflow")
    return Reference(tuple(point.tolist()), "designs", len(low), awaited)

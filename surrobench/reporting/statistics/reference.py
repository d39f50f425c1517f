"""The point from which an objective's hypervolume is measured: as stated, or else as inferred.

An inferred point rests on the initial designs alone, which no method chooses. Where the methods do not
share those, it would move with the choice of methods, so there is none.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from surrobench.core.reference import MAX_OBJECTIVES, infer_reference
from surrobench.studies.rules import LOOKS
from surrobench.studies.store.database import Connection
from surrobench.studies.store.designs import read_initial_points
from surrobench.studies.store.details import read_identity
from surrobench.studies.store.outline import StoredObjective, read_rules, read_seeds

AGREEMENT = 1e-6
"""Two machines' values of one point may differ by this share of the output's size."""


@dataclass(frozen=True)
class Reference:
    point: tuple[float, ...]
    """One number for each optimised output, in natural units."""
    origin: Literal["study", "objective", "table", "designs"]
    successes: int = 0
    """The number of initial points that it was inferred from."""
    seeds_awaited: int = 0
    """The number of seeds whose initial design no method has finished. They can still move the point."""


@dataclass(frozen=True)
class NoReference:
    """Why hypervolume is not measured."""

    reason: Literal[
        "designs_differ", "values_differ", "no_success", "not_started", "too_many_outputs", "overflow"
    ]


def find_reference(connection: Connection, objective: StoredObjective) -> Reference | NoReference | None:
    """Return the objective's reference point, or why there is none. With one optimised output, None."""
    if objective.target is not None:
        return None
    if len(objective.targets) > MAX_OBJECTIVES:
        return NoReference("too_many_outputs")
    if objective.reference_point is None:
        return _infer(connection, objective)
    point, identity = tuple(objective.reference_point), read_identity(connection, objective.groups[0])
    if identity["objective"]["settings"].get("reference_point") is not None:
        return Reference(point, "study")
    return Reference(point, "table" if identity["objective"]["type"] == "table" else "objective")


def _infer(connection: Connection, objective: StoredObjective) -> Reference | NoReference:
    sizes = {min(group.details["initial"], group.budget) for group in objective.groups}
    if len(sizes) > 1:
        return NoReference("designs_differ")
    proposed, unevaluated, lows, highs = set(), set(), [], []
    # Later rounds must not move the point, or they would change what the earlier looks found.
    seeds = set(read_seeds(connection)[: LOOKS[0] if read_rules(connection)[0].sequential else None])
    for seed, points, evaluated, values in read_initial_points(connection, objective.key):
        if seed not in seeds:
            break
        if len(points) > 1:
            return NoReference("designs_differ")
        proposed.add(seed)
        if not evaluated:
            unevaluated.add(seed)
        if values:
            scores = objective.signs * np.array(values)[:, objective.targets]
            lows.append(scores.min(axis=0))
            highs.append(scores.max(axis=0))
    awaited = len(seeds - proposed | unevaluated) if any(sizes) else 0
    if not lows:
        return NoReference("not_started" if awaited else "no_success")
    low, high = np.array(lows), np.array(highs)
    with np.errstate(over="ignore"):
        if (high - low > AGREEMENT * np.abs(low).max(axis=0)).any():
            return NoReference("values_differ")
        point = objective.signs * infer_reference(low)
    if not np.isfinite(point).all():
        return NoReference("overflow")
    return Reference(tuple(point.tolist()), "designs", len(low), awaited)

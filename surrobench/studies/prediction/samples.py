"""Distinct points of an objective with their values, to train on or to hold out."""

import random
import sys
from dataclasses import dataclass

import numpy as np

from surrobench.bo_loop.observations import LOG_OFFSET
from surrobench.core.seeds import draw_seed, generator
from surrobench.core.space import Point, SearchSpace
from surrobench.objectives.base import Objective
from surrobench.studies.running.evaluation import evaluate

ROUNDS = 20


@dataclass(frozen=True)
class Sample:
    points: list[Point]
    values: np.ndarray
    """As modelled, of shape (points, outputs)."""
    causes: list[str]
    """Why each evaluation that is left out failed."""


def modelled(values: np.ndarray, transform: str | None) -> np.ndarray:
    """The values that a surrogate is asked to predict."""
    return np.log(np.maximum(values, 0) + LOG_OFFSET) if transform == "log" else values


def distinct_points(space: SearchSpace, count: int, rng: np.random.Generator) -> list[Point]:
    """Random points, none twice. There are fewer than `count` only if the space runs out."""
    if space.size is not None and space.size <= 4 * count:
        return space.to_points(rng.permutation(space.all_codes())[:count])
    found: dict[str, Point] = {}
    for _ in range(ROUNDS):
        if len(found) < count:
            found |= {space.key(point): point for point in space.to_points(space.random_codes(count, rng))}
    return list(found.values())[:count]


def evaluated(objective: Objective, points: list[Point], rng: np.random.Generator) -> Sample:
    """One evaluation of each point. Like a run, it seeds the global generators, which plug-ins may use."""
    outputs, records = len(objective.directions), []
    for number, point in enumerate(points, start=1):
        seed_globals(seed := draw_seed(rng))
        records.append(evaluate(objective, point, number, seed, outputs))
    values = np.reshape([record.observed for record in records if record.observed], (-1, outputs))
    return Sample(
        [point for point, record in zip(points, records, strict=True) if record.observed],
        modelled(values, objective.transform),
        [record.cause for record in records if record.cause],
    )


def held_out_sample(objective: Objective, count: int) -> Sample:
    """The same for every method and seed, and drawn from streams that no run uses."""
    points = distinct_points(objective.space, count, generator(0, "held-out points"))
    return evaluated(objective, points, generator(0, "held-out values"))


def seed_globals(seed: int) -> None:
    """Plug-ins that draw from a global generator, not the one they are handed, still repeat and resume."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)

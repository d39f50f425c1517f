"""Distinct random points of an objective with their values, to train on or to hold out."""

import contextlib
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from surrobench.core.scoring_rules import modelled
from surrobench.core.seeds import draw_seed, generator, seed_globals
from surrobench.core.space import Point, SearchSpace
from surrobench.objectives.base import Objective
from surrobench.studies.running.worker.evaluation import evaluate

CHUNK = 128
BARREN_CHUNKS = 8
"""After so many draws in a row with nothing new, a space counts as drawn out."""
SMALL_SPACE = 100_000
TRIES = 4
"""Evaluations allowed for each value that is wanted."""


@dataclass(frozen=True)
class Sample:
    points: list[Point]
    values: np.ndarray
    """As modelled, of shape (points, outputs)."""
    causes: list[str]
    """Why each evaluation that is left out failed."""


def random_sample(objective: Objective, count: int, seed: int, purpose: str) -> Sample:
    """`count` successful evaluations, or fewer if the space or the tries run out.

    A larger sample begins with the smaller. It draws from streams that no run uses, and evaluates a copy
    of the objective, whose own state may be a generator.
    """
    candidates = distinct_points(objective.space, generator(seed, purpose, "points"))
    objective = spare_copy(objective)
    outputs, seeds = len(objective.directions), generator(seed, purpose, "values")
    points, values, causes = [], [], []
    for point in islice(candidates, TRIES * count):
        seed_globals(own_seed := draw_seed(seeds))
        record = evaluate(objective, point, 1, own_seed, outputs)
        if record.cause is not None:
            causes.append(record.cause)
            continue
        points.append(point)
        values.append(record.observed)
        if len(points) == count:
            break
    return Sample(points, modelled(np.array(values).reshape(-1, outputs), objective.transform), causes)


def spare_copy(objective: Objective) -> Objective:
    with contextlib.suppress(Exception):  # one that holds a lock or a connection has to be shared
        return copy.deepcopy(objective)
    return objective


def distinct_points(space: SearchSpace, rng: np.random.Generator) -> Iterator[Point]:
    """Random points, none twice, until the space has no more."""
    seen: set[str] = set()

    def unseen(codes: np.ndarray) -> Iterator[Point]:
        for point in space.to_points(codes):
            if (key := space.key(point)) not in seen:
                seen.add(key)
                yield point

    barren = 0
    while barren < BARREN_CHUNKS and len(seen) != space.size:
        known = len(seen)
        yield from unseen(space.random_codes(CHUNK, rng))
        barren = barren + 1 if len(seen) == known else 0
    if space.size is not None and len(seen) < space.size <= SMALL_SPACE:
        yield from unseen(rng.permutation(space.all_codes()))

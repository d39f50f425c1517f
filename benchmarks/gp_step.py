"""A warm step, fit and search, of `gp` beside BoTorch. Name some objectives to time only those."""

import sys
import time
from collections.abc import Callable

import harness
import numpy as np
import peer
import torch

import surrobench as sb

CASES = [  # objective, observations, batch, repeats, target ratio
    ("hartmann6", 20, 1, 7, 20),
    ("hartmann6", 100, 1, 7, 20),
    ("hartmann6", 100, 10, 7, 20),
    ("hartmann6", 300, 1, 7, 20),
    ("branin_currin", 50, 1, 7, 5),
    ("branin_currin", 50, 5, 7, 5),
    ("dtlz5", 50, 1, 3, None),
    ("nn_draw", 300, 1, 3, 3),
]


def both_steps(
    problem: sb.Objective,
    count: int,
    batch: int,
    seed: int,
    surrogate: str = "gp",
    clock: Callable[[], float] = time.perf_counter,
) -> tuple[float, float]:
    points = problem.space.sample(count, seed)
    values = np.array([problem.evaluate(point) for point in points])
    given = {"directions": problem.directions, "reference_point": problem.reference_point}
    optimizer = sb.Optimizer(problem.space, surrogate, seed=seed, **given)
    optimizer.tell(points, values)
    torch.manual_seed(seed)

    start = clock()
    optimizer.ask(batch)
    middle = clock()
    assert surrogate == "gp" or optimizer.diagnostics["search"] == "gradient"
    peer.step_on(problem, points, values, batch)
    return middle - start, clock() - middle


def main() -> None:
    for name, count, batch, repeats, target in CASES:
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        problem = sb.objective(name)
        both_steps(problem, count, batch, seed=repeats)  # warms both
        ours, theirs = np.median([both_steps(problem, count, batch, seed) for seed in range(repeats)], axis=0)
        what = f"A warm `gp` step on `{name}`, n = {count}, q = {batch}"
        harness.compare(what, ours, "BoTorch", theirs, target)


if __name__ == "__main__":
    main()

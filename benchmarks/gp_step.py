"""A warm step, fit and search, of `gp` beside BoTorch on Hartmann-6."""

import time

import harness
import numpy as np
import peer
import torch

import surrobench as sb

CASES = [(20, 1, 10), (100, 1, 10), (100, 10, 10), (300, 1, 5)]  # observations, batch, target ratio
REPEATS = 7


def both_steps(count: int, batch: int, seed: int) -> tuple[float, float]:
    problem = sb.objective("hartmann6")
    points = problem.space.sample(count, seed)
    values = np.array([problem.evaluate(point) for point in points])
    optimizer = sb.Optimizer(problem.space, "gp", directions=problem.directions, seed=seed)
    optimizer.tell(points, values)
    x = problem.space.encode(points)
    torch.manual_seed(seed)

    start = time.perf_counter()
    optimizer.ask(batch)
    middle = time.perf_counter()
    peer.step(x, -values, batch)
    return middle - start, time.perf_counter() - middle


def main() -> None:
    rows = []
    for count, batch, target in CASES:
        both_steps(count, batch, seed=REPEATS)  # warms both
        ours, theirs = np.median([both_steps(count, batch, seed) for seed in range(REPEATS)], axis=0)
        rows.append([count, batch, f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.1f}×", f"{target}×"])
    harness.print_table(["n", "q", "surrobench (s)", "BoTorch (s)", "Ratio", "Target"], rows)


if __name__ == "__main__":
    main()

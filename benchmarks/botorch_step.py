"""A step with the surrogate `botorch`, beside the same model in BoTorch's own loop, in CPU seconds."""

import functools
import time

import gp_step
import harness
import numpy as np

import surrobench as sb

CASES = [("hartmann6", 20, 1), ("hartmann6", 100, 1), ("hartmann6", 100, 5), ("branin_currin", 50, 1)]
REPEATS = 5
both_steps = functools.partial(gp_step.both_steps, surrogate="botorch", clock=time.process_time)


def main() -> None:
    for name, count, batch in CASES:
        problem = sb.objective(name)
        both_steps(problem, count, batch, seed=REPEATS)  # This warms both.
        ours, theirs = np.median([both_steps(problem, count, batch, seed) for seed in range(REPEATS)], axis=0)
        harness.compare(
            f"A warm `botorch` step on `{name}`, n = {count}, q = {batch}", ours, "BoTorch", theirs, 1
        )


if __name__ == "__main__":
    main()

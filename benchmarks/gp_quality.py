"""The final result of `gp` beside BoTorch's, from the same initial designs, on all or the named objectives.

BoTorch's runs take most of an hour in all, and are kept in `results/`.
"""

import functools
import sys

import harness
import moocore
import numpy as np
import peer

import surrobench as sb

CASES = {  # seeds, initial points, budget
    "branin": (20, 10, 60),
    "hartmann6": (20, 10, 60),
    "ackley": (20, 10, 60),
    "branin_currin": (10, 10, 40),
    "dtlz5": (10, 10, 30),
    "nn_draw": (10, 100, 120),
}


def peer_values(name: str) -> np.ndarray:
    seeds, initial, budget = CASES[name]
    run = functools.partial(peer.run, sb.objective(name), budget=budget, initial=initial)
    runs = [
        harness.remembered(f"botorch/{name}-{seed}", functools.partial(run, seed)) for seed in range(seeds)
    ]
    return np.reshape(runs, (seeds, budget, -1))


def our_values(name: str) -> np.ndarray:
    seeds, initial, budget = CASES[name]
    study = {"seeds": seeds, "initial": initial, "budget": budget, "objectives": [name]}
    folder = harness.RESULTS / "gp_quality" / name
    sb.run(study | {"surrogates": ["gp"], "baselines": []}, folder, quiet=True)
    return sb.load(folder).filter(regex="^value").to_numpy().reshape(seeds, budget, -1)


def final(problem: sb.Objective, values: np.ndarray) -> tuple[str, np.ndarray]:
    """What is measured, and its value for each run."""
    maximised = [direction == "maximize" for direction in problem.directions]
    if len(maximised) > 1:
        volumes = [
            moocore.hypervolume(run, ref=problem.reference_point, maximise=maximised) for run in values
        ]
        return "hypervolume ↑", np.array(volumes)
    if maximised[0]:
        return "best value ↑", values.max(axis=(1, 2))
    return "regret ↓", values.min(axis=(1, 2)) - problem.optimum


def main() -> None:
    rows = []
    for name in sys.argv[1:] or CASES:
        (seeds, initial, budget), both = CASES[name], (our_values(name), peer_values(name))
        np.testing.assert_allclose(both[0][:, :initial], both[1][:, :initial])
        (measure, ours), (_, theirs) = (final(sb.objective(name), values) for values in both)
        means = [f"{ours.mean():.4g}", f"{theirs.mean():.4g}"]
        rows.append(
            [name, seeds, f"{initial} + {budget - initial}", measure, *means, *harness.paired(ours, theirs)]
        )
    header = ["Problem", "Seeds", "Evaluations", "Measure", "surrobench", "BoTorch", *harness.PAIRED]
    harness.print_table(header, rows)


if __name__ == "__main__":
    main()

"""The final result of `gp` beside BoTorch's, from the same initial designs.

Name objectives or a protocol to run only their cases. BoTorch's runs take most of an hour in all, and are
kept in `results/`.
"""

import functools
import sys
from typing import NamedTuple

import harness
import moocore
import numpy as np
import peer

import surrobench as sb


class Case(NamedTuple):
    objective: str
    seeds: int
    initial: int
    budget: int
    batch: int = 1
    protocol: str = "modern"

    @property
    def name(self) -> str:
        batch = f"-batch{self.batch}" if self.batch > 1 else ""
        return self.objective + batch + ("-paper" if self.protocol == "paper" else "")


CASES = [
    Case("branin", 20, 10, 60),
    Case("hartmann6", 20, 10, 60),
    Case("ackley", 20, 10, 60),
    Case("hartmann6", 10, 10, 60, batch=10),
    Case("branin_currin", 10, 10, 40),
    Case("branin_currin", 10, 10, 40, batch=5),
    Case("dtlz5", 10, 10, 30),
    Case("nn_draw", 10, 100, 120),
    Case("hartmann6", 12, 10, 200, batch=10, protocol="paper"),
    Case("ackley", 12, 10, 200, batch=10, protocol="paper"),
]


def peer_values(case: Case) -> np.ndarray:
    def values(seed: int) -> list:
        run = functools.partial(
            peer.run, sb.objective(case.objective), seed, case.budget, case.initial, case.batch, case.protocol
        )
        return harness.remembered(f"botorch/{case.name}-{seed}", run)

    return np.reshape([values(seed) for seed in range(case.seeds)], (case.seeds, case.budget, -1))


def our_values(case: Case) -> np.ndarray:
    study = case._asdict() | {"surrogates": ["gp"], "baselines": []}
    study["objectives"] = [study.pop("objective")]
    folder = harness.RESULTS / "gp_quality" / case.name
    sb.run(study, folder, quiet=True)
    return sb.load(folder).filter(regex="^value").to_numpy().reshape(case.seeds, case.budget, -1)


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
    for case in CASES:
        if sys.argv[1:] and {case.objective, case.protocol}.isdisjoint(sys.argv[1:]):
            continue
        both = our_values(case), peer_values(case)
        np.testing.assert_allclose(*(values[:, : case.initial] for values in both))
        (measure, ours), (_, theirs) = (final(sb.objective(case.objective), values) for values in both)
        problem = case.objective + (", `paper` protocol" if case.protocol == "paper" else "")
        design = [problem, case.seeds, f"{case.initial} + {case.budget - case.initial}", case.batch]
        rows.append(
            [*design, measure, f"{ours.mean():.4g}", f"{theirs.mean():.4g}", *harness.paired(ours, theirs)]
        )
    header = ["Problem", "Seeds", "Evaluations", "q", "Measure", "surrobench", "BoTorch", *harness.PAIRED]
    harness.print_table(header, rows)


if __name__ == "__main__":
    main()

"""Final regret of `gp` beside BoTorch: seeds 0 to 19, 60 evaluations, the same 10 initial points."""

import functools

import harness
import numpy as np
import peer
from scipy import stats

import surrobench as sb

PROBLEMS = ["branin", "hartmann6", "ackley"]
SEEDS, BUDGET, INITIAL = 20, 60, 10


def main() -> None:
    study = {"seeds": SEEDS, "budget": BUDGET, "objectives": PROBLEMS, "surrogates": ["gp"], "baselines": []}
    sb.run(study, harness.RESULTS / "gp_regret", quiet=True)
    frame = sb.load(harness.RESULTS / "gp_regret")
    rows = []
    for name in PROBLEMS:
        our_values = frame[frame.objective == name].value.to_numpy().reshape(SEEDS, BUDGET)
        their_values = np.array(
            [
                harness.remembered(
                    f"botorch/rbf-{name}-{seed}", functools.partial(peer.run, name, seed, BUDGET)
                )
                for seed in range(SEEDS)
            ]
        )
        np.testing.assert_allclose(our_values[:, :INITIAL], their_values[:, :INITIAL])
        ours, theirs = (
            values.min(axis=1) - sb.objective(name).optimum for values in (our_values, their_values)
        )
        low, high = stats.ttest_rel(ours, theirs).confidence_interval()
        difference = f"{np.mean(ours - theirs):+.2g} [{low:+.2g}, {high:+.2g}]"
        p_value = stats.wilcoxon(ours, theirs).pvalue
        rows.append([name, f"{ours.mean():.3g}", f"{theirs.mean():.3g}", difference, f"{p_value:.2g}"])
    harness.print_table(
        ["Problem", "surrobench", "BoTorch", "Difference [95% t interval]", "Wilcoxon p"], rows
    )


if __name__ == "__main__":
    main()

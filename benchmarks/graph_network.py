"""`gnn` beside `hwl` and the networks on hashed counts: how they rank architectures, and how they search.

Its defaults were chosen on NAS-Bench-201's CIFAR-10, which is not used here. It takes about 20 minutes.
"""

import contextlib
import itertools
import time

import harness
import numpy as np
from scipy import stats

import surrobench as sb

PROBLEMS = {"NB201": {"type": "nb201", "dataset": "cifar100"}, "The table": {"type": "trained_hierarchical"}}
METHODS = ("gnn", "hwl", "ensemble", "lla")
SIZES, HELD_OUT, SEEDS = (25, 100), 250, 12


def rankings(entry: dict) -> list[list[str]]:
    problem, samples = sb.objective(entry["type"], **{k: v for k, v in entry.items() if k != "type"}), []
    for seed in range(SEEDS):
        pairs = []
        for term in problem.space.to_points(problem.space.distinct_codes(400, np.random.default_rng(seed))):
            with contextlib.suppress(sb.SurrobenchError):  # A few of the table's trainings diverged.
                pairs.append((term, np.log(np.asarray(problem.evaluate(term))[0] + 1e-8)))
        samples.append(([term for term, _ in pairs], np.array([y for _, y in pairs])))
    rows = []
    for name in METHODS:
        surrogate, taus, covered = sb.surrogate(name, protocol="fast"), np.zeros((len(SIZES), SEEDS)), []
        for (at, size), (seed, (terms, y)) in itertools.product(enumerate(SIZES), enumerate(samples)):
            posterior = surrogate.fit(problem.space, terms[:size], y[:size], seed)
            mean, variance = (own[:, 0] for own in posterior.predict(terms[-HELD_OUT:]))
            taus[at, seed] = stats.kendalltau(mean, y[-HELD_OUT:]).statistic
            reach = 1.645 * np.sqrt(variance + posterior.noise_variance)
            covered.append(np.mean(abs(mean - y[-HELD_OUT:]) < reach))
        rows.append(
            [name, *(f"{own.mean():.3f} ± {stats.sem(own):.3f}" for own in taus), f"{np.mean(covered):.0%}"]
        )
    return rows


def step_seconds(space: sb.SearchSpace, name: str) -> float:
    """The median of three steps from 100 observations, after one that compiles."""
    optimizer, seconds = sb.Optimizer(space, sb.surrogate(name, protocol="fast"), directions="minimize"), []
    terms = list(dict.fromkeys(space.sample(300)))[:100]
    optimizer.tell(terms, [np.log(len(term)) + np.sin(at) / 10 for at, term in enumerate(terms)])
    for _ in range(4):
        began = time.process_time()
        optimizer.tell(optimizer.ask(), [5.0])
        seconds.append(time.process_time() - began)
    return float(np.median(seconds[1:]))


def main() -> None:
    header = ["Problem", "Method", *(f"τ from {size}" for size in SIZES), "Coverage of 90% intervals"]
    harness.print_table(header, [[label, *row] for label, own in PROBLEMS.items() for row in rankings(own)])

    spaces = {"NB201": sb.grammar("nb201"), "The table": sb.objective("trained_hierarchical").space}
    spaces["hierarchical_nb201"] = sb.grammar("hierarchical_nb201")
    rows = [
        [label, *(f"{step_seconds(own, name):.2f}" for name in METHODS[:2])] for label, own in spaces.items()
    ]
    harness.print_table(["Seconds a step", *METHODS[:2]], rows)

    study = {"protocol": "fast", "seeds": SEEDS, "budget": 50, "initial": 10, "batch": 4, "focus": "gnn"}
    study |= {
        "objectives": [own | {"label": label} for label, own in PROBLEMS.items()],
        "surrogates": list(METHODS),
    }
    folder = harness.RESULTS / "graph_network"
    sb.run(study | {"loop": {"held_out": 0, "clock": "rounds"}}, folder, workers=1, quiet=True)
    tables = sb.tables(folder)
    print(tables["summary"].filter(regex="^(objective|method|(mean_)?regret.*)$").to_string(index=False))
    print(tables["pairwise"].to_string(index=False))


if __name__ == "__main__":
    main()

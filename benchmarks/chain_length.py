"""Whether the samplers would predict better with chains long enough to mix.

On NB201's encoded cells the defaults' R-hat is at its worst. The long chains take four times the steps
between samples.
"""

import json

import harness

import surrobench as sb

SEEDS, CELLS, HELD_OUT = 10, 100, 500
LONGER = {"hmc": "leapfrog_steps", "sghmc": "thinning"}
SCORES = {
    "r_hat": "R-hat",
    "kendall_tau": "Kendall's τ",
    "log_score": "Log score",
    "coverage": "90% coverage",
}


def main() -> None:
    longer = [
        {"type": name, "label": f"long {name}", setting: 4 * getattr(sb.surrogate(name), setting)}
        for name, setting in LONGER.items()
    ]
    objective = {"type": "nb201", "dataset": "imagenet16"}
    study = {"seeds": SEEDS, "objectives": [objective], "surrogates": [*LONGER, *longer]}
    fits = sb.replay(study, harness.RESULTS / "chain_length", sizes=[CELLS], held_out=HELD_OUT, quiet=True)
    fits["r_hat"] = [json.loads(text)["r_hat"] for text in fits["diagnostics"]]
    rows = []
    for name in LONGER:
        for column, title in SCORES.items():
            scores = fits.pivot(index="seed", columns="method", values=column)
            default, long = scores[name], scores[f"long {name}"]
            means = f"{default.mean():.3f}", f"{long.mean():.3f}"
            rows.append([f"`{name}`", title, *means, *harness.paired(long, default)])
    harness.print_table(["Sampler", "Measure", "Default", "Long", *harness.PAIRED], rows)


if __name__ == "__main__":
    main()

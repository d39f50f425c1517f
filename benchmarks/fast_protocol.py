"""The protocol `fast` beside `modern` and `random`, on the judging problems of `problems.py`.

It takes about two core-hours, and resumes where it was stopped. Name a protocol to make only its runs.
"""

import sys

import harness
import pandas as pd
import problems
import scores

import surrobench as sb

GROUPS = {  # With their seeds under `modern`, where the samplers are dear, and under `fast`.
    ("hmc",): (12, 12),
    ("sghmc",): (4, 8),
    ("ensemble", "lla", "vbll", "dkl", "ibnn", "gp"): (8, 8),
    ("saas",): (4, 8),
}
SURROGATES, SEEDS = [name for names in GROUPS for name in names], 8
COST_TARGETS = {"hmc": 5, "sghmc": 3, "ensemble": 3}
COVERAGE_TARGET = 0.80, 0.97


def runs(protocol: str) -> pd.DataFrame:
    found = pd.concat(
        scores.searches(
            "_".join([protocol, *names]), problems.JUDGING, protocol, names, seeds[protocol == "fast"]
        )
        for names, seeds in GROUPS.items()
    )
    return found[~found.index.duplicated()]


def strength(name: str, fast: pd.DataFrame, modern: pd.DataFrame) -> list[str]:
    own, random = fast.loc[name], fast.loc["random"]
    overall = scores.regret_ratio(own, random)
    smooth = {label: scores.regret_ratio(own.loc[[label]], random) for label in problems.SMOOTH}
    worst = max(smooth, key=smooth.__getitem__)
    held = scores.coverage(sb.surrogate(name, protocol="fast"), problems.JUDGING, SEEDS)
    low, high = COVERAGE_TARGET
    strong = overall[2] < 1 and all(ratio[1] < 1 for ratio in smooth.values()) and low <= held.mean() <= high
    print(name, harness.judged("strong", strong), "Rescues and failures:", *own[["rescues", "failed"]].sum())
    return [
        f"`{name}`",
        scores.shown(scores.regret_ratio(modern.loc[name], random)),
        scores.shown(overall),
        f"{worst}: {scores.shown(smooth[worst])}",
        f"{held.mean():.0%} ({held.min():.0%} to {held.max():.0%})",
    ]


def cost(name: str, fast: pd.DataFrame, modern: pd.DataFrame) -> list[str]:
    own, before = fast.loc[name], modern.loc[name]
    ratio, saving = scores.regret_ratio(own, before), before.seconds.mean() / own.seconds.mean()
    print(name, harness.judged("no worse", ratio[2] < problems.MARGIN))
    if name in COST_TARGETS:
        print(name, harness.judged(f"{COST_TARGETS[name]}× cheaper", saving >= COST_TARGETS[name]))
    seconds = f"{before.seconds.mean():.3g} → {own.seconds.mean():.2g}"
    faces = f"{before.faces.mean():.0%} → {own.faces.mean():.0%}"
    return [f"`{name}`", scores.shown(ratio), seconds, f"{saving:.1f}×", faces]


def main() -> None:
    fast, modern = runs("fast"), runs("modern")
    header = ["Surrogate", "`modern`", "`fast`", "`fast` on its worst smooth problem", "Coverage of `fast`"]
    harness.print_table(header, [strength(name, fast, modern) for name in SURROGATES])
    header = ["Surrogate", "Regret, `fast` over `modern`", "Seconds a run", "Saving", "On a face"]
    harness.print_table(header, [cost(name, fast, modern) for name in SURROGATES])


if __name__ == "__main__":
    runs(sys.argv[1]) if sys.argv[1:] else main()

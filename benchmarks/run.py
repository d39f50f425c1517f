"""Run the benchmarks, each in a process of its own, and print the table that docs/benchmarks.md holds.

`speed` names those that fill the table, in about 25 minutes of a quiet machine. The others print tables of
their own, take some hours in all, and resume where they were stopped. Only the terminal shows whether
each target was met.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import harness

SPEED = (
    *(
        "fastest_peer",
        "gp_step",
        "cold_study",
        "network_gradient",
        "stock_numpyro",
        "graph_kernels",
        "brusselator",
    ),
    *("training_speed", "two_workers", "throughput", "planning", "start_up"),
)
HELPERS = (
    "harness",
    "peer",
    "fresh_step",
    "run",
    "gpu_check",
    "gpu_parts",
    "problems",
    "optimisers",
    "references",
    "scores",
    "laboratory",
)
FILES = {
    "agnp": "AgNP_dataset.csv",
    "experiments": "the folder of the four laboratory tables",
    "molecules": "the folder of photoswitch.csv, esol.csv and buchwald_hartwig.csv",
    "nb201": "a CSV of NAS-Bench-201 with test accuracies",
    "mnist": "the folder that holds MNIST",
    "cifar10": "CIFAR-10 images, as an .npz file or a folder",
    "scores": "the folder of NAS-Bench-Suite-Zero's scores",
}
NEEDS = {"defaults": ["agnp"], "proxy_correlations": ["scores", "cifar10"], "molecules": ["molecules"]}
NEEDS |= {"campaign_skill": ["experiments"], "campaign_play": ["experiments"]}
TAKES = NEEDS | {"nb201_search": ["nb201"], "high_dimensions": ["mnist"], "small_nb201": ["cifar10"]}
HEADER = ["What", "surrobench", "Peer", "The peer's time", "Ratio", "Note"]
PAGE = harness.HERE.parent / "docs" / "benchmarks.md"
MARKED = re.compile(r"(?<=<!-- speed -->\n).*(?=\n<!-- /speed -->)", re.DOTALL)


def read_arguments() -> tuple[argparse.Namespace, list[str]]:
    scripts = {path.stem for path in harness.HERE.glob("*.py")}
    known = [*SPEED, *sorted(scripts - {*SPEED, *HELPERS})]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"speed, or any of: {', '.join(known)}")
    parser.add_argument("--write", action="store_true", help="put the table into docs/benchmarks.md")
    for name, meaning in FILES.items():
        parser.add_argument(f"--{name}", metavar="PATH", help=meaning)
    given = parser.parse_args()
    names = [each for name in given.names or known for each in (SPEED if name == "speed" else [name])]
    if unknown := set(names) - set(known):
        parser.error(f"There is no benchmark {min(unknown)}. --help lists them.")
    if given.write and not set(SPEED) <= set(names):
        parser.error("--write replaces the whole table, so it needs all of speed.")
    return given, names


def main() -> int:
    given, names = read_arguments()
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        (collected := Path(folder, "rows")).touch()
        for name in names:
            if lacking := [f"--{file}" for file in NEEDS.get(name, []) if not getattr(given, file)]:
                print(f"\n## {name}: not run, since it needs {' and '.join(lacking)}")
                continue
            print(f"\n## {name}", flush=True)
            files = filter(None, (getattr(given, file) for file in TAKES.get(name, [])))
            command = [sys.executable, str(harness.HERE / f"{name}.py"), *files]
            if subprocess.run(command, env=os.environ | {harness.ROWS: str(collected)}).returncode:
                failed.append(name)
        rows = list(map(json.loads, collected.read_text(encoding="utf-8").splitlines()))
    if rows:
        versions = ", ".join(f"{package} {version(package)}" for package in ("jax", "torch", "botorch"))
        machine = f"{harness.hardware()}, {versions}."
        print(f"\n## Speed\n\n{harness.table([*HEADER, 'Target'], rows)}\n\n{machine}")
        if given.write and set(failed).isdisjoint(SPEED):
            table = f"{harness.table(HEADER, [row[: len(HEADER)] for row in rows])}\n\n{machine}"
            PAGE.write_text(MARKED.sub(lambda _: table, PAGE.read_text(encoding="utf-8")), encoding="utf-8")
    if failed:
        print(f"\nThese failed: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())

"""A whole study from a cold process and an empty compile cache, beside a BoTorch script.

Both are held to one core, so that the coordinator and its worker cannot overlap. Linux only.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness

STUDY = "{seeds: 5, budget: 60, objectives: [hartmann6], surrogates: [gp], baselines: []}"


def seconds(*arguments: object, **environment: str) -> float:
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - start


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "study.yaml").write_text(STUDY)
        run = ("-m", "surrobench", "run", folder / "study.yaml", "--out", folder / "out", "--workers", 1)
        ours = seconds(*run, JAX_COMPILATION_CACHE_DIR=str(folder / "cache"))
    theirs = seconds(harness.HERE / "peer.py", "hartmann6", 5, 60)
    row = [f"{ours:.1f}", f"{theirs:.0f}", f"{theirs / ours:.1f}×", "5×"]
    harness.print_table(["surrobench, report included (s)", "BoTorch (s)", "Ratio", "Target"], [row])


if __name__ == "__main__":
    main()

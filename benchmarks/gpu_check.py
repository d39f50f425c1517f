"""Check a GPU from a checkout, with no install and no network, and write one file of results.

Each part has a process of its own, so a failure or a hang costs that part alone. Those that only have to be
right run side by side. Then those that are timed on the GPU run one at a time.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path

import harness

ROOT = harness.HERE.resolve().parent
TESTS = "tests/objectives/architectures/training/test_gpu.py"
SPACES = ("hierarchical_nb201", "darts", "sentiment_head", "nanogpt", "activation", "nb201")
SPACES += ("nb101", "hierarchical_cell", "mobilenet")
SURROGATES = ("hmc", "sghmc", "ensemble", "dkl", "lla", "vbll", "ibnn")
SHARED, ALONE = 0.55, 0.25
"""The most of the whole time that one part may take, beside others and on its own."""
OUTPUT_LINES = 150


@dataclass(frozen=True)
class Part:
    name: str
    arguments: list[str]
    """Python's."""
    environment: dict[str, str] = field(default_factory=dict)
    alone: bool = False


@dataclass(frozen=True)
class Outcome:
    status: str
    seconds: float = 0.0
    output: str = ""


def parts_for(device: str) -> list[Part]:
    def own(*arguments: str) -> list[str]:
        return [str(ROOT / "benchmarks" / "gpu_parts.py"), *arguments]

    pytest = ["-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", TESTS]
    parts = [Part("environment", own("environment", device))]
    parts += [Part("tests", pytest, {"SURROBENCH_TEST_DEVICE": device})]
    parts += [Part(f"search {space}", own("search", space, device)) for space in SPACES]
    speed = [str(ROOT / "benchmarks" / "training_speed.py"), "--device", device]
    parts += [Part("training speed", speed + ["--steps", "1"] * (device == "cpu"), alone=device != "cpu")]
    for name in SURROGATES:
        parts += [Part(f"step {name} on cpu", own("step", name, "cpu"), {"JAX_PLATFORMS": "cpu"})]
        if device == "cuda":  # JAX has no backend for mps
            step, on_gpu = own("step", name, "gpu"), {"JAX_PLATFORMS": "cuda,cpu"}
            # The first fills the cache of compiled code, so that the second keeps the GPU only briefly.
            parts += [Part(f"step {name} on cuda, compiling", [*step, "--untimed"], on_gpu)]
            parts += [Part(f"step {name} on cuda", step, on_gpu, alone=True)]
    return parts


def carry_out(part: Part, scratch: Path, seconds: float) -> Outcome:
    if seconds <= 0:
        return Outcome("not run: no time was left")
    environment = {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
        "PYTHONUNBUFFERED": "1",
        "HF_HUB_OFFLINE": "1",
        "SURROBENCH_CACHE": str(scratch),  # so that no earlier training stands in for this one
        "JAX_PLATFORMS": "cpu",
        "JAX_COMPILATION_CACHE_DIR": str(scratch / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    start = time.monotonic()
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:  # a study's workers end with the process that is killed here
            code = subprocess.run(
                [sys.executable, *part.arguments],
                cwd=ROOT,
                env=os.environ | environment | part.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=seconds,
            ).returncode
            status = f"failed with status {code}" if code else "passed"
        except subprocess.TimeoutExpired:
            status = "ran out of time"
        log.seek(0)
        return Outcome(status, time.monotonic() - start, "".join(log.readlines()[-OUTPUT_LINES:]))


def page(device: str, outcomes: dict[str, Outcome], seconds: float) -> str:
    used = os.times()
    passed = sum(outcome.status == "passed" for outcome in outcomes.values())
    rows = [[name, outcome.status, f"{outcome.seconds:.0f}"] for name, outcome in outcomes.items()]
    sections = [
        f"# GPU check on {device}",
        f"{passed} of {len(outcomes)} parts passed in {seconds:.0f} s, with "
        f"{used.children_user + used.children_system:.0f} s of CPU time. {harness.hardware()}.",
        harness.table(["Part", "Outcome", "Seconds"], rows),
        *(f"## {name}\n\n```text\n{each.output}```" for name, each in outcomes.items() if each.output),
    ]
    return "\n\n".join(sections) + "\n"


def read_arguments() -> tuple[argparse.Namespace, list[Part]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "mps", "cpu"], default="cuda", help="cpu rehearses")
    parser.add_argument("--out", type=Path, default=harness.RESULTS / "gpu_check.md")
    parser.add_argument("--minutes", type=float, default=7.5, help="after which every part is stopped")
    parser.add_argument("--only", nargs="+", metavar="WORD", help="the parts whose names hold one of these")
    parser.add_argument("--parallel", type=int, default=os.cpu_count(), help="the most parts at once")
    given = parser.parse_args()
    if given.parallel < 1 or not given.minutes > 0:
        parser.error("--parallel and --minutes must be above 0.")
    known = parts_for(given.device)
    if not (parts := [part for part in known if any(word in part.name for word in given.only or [""])]):
        parser.error(f"--only matches none of these: {'; '.join(part.name for part in known)}.")
    return given, parts


def main() -> int:
    given, parts = read_arguments()
    start, limit = time.monotonic(), 60 * given.minutes
    outcomes = dict.fromkeys((part.name for part in parts), Outcome("not finished"))
    given.out.parent.mkdir(parents=True, exist_ok=True)

    def timed(part: Part) -> Outcome:
        left = start + limit - time.monotonic()
        return carry_out(part, Path(scratch), min(left, limit * (ALONE if part.alone else SHARED)))

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for alone in (False, True):
            pool = ThreadPoolExecutor(1 if alone else given.parallel)
            try:
                names = {pool.submit(timed, part): part.name for part in parts if part.alone == alone}
                for future in as_completed(names):
                    outcomes[names[future]] = outcome = future.result()
                    print(f"{names[future]}: {outcome.status}, {outcome.seconds:.0f} s", flush=True)
                    text = page(given.device, outcomes, time.monotonic() - start)
                    given.out.write_text(text, encoding="utf-8")
            finally:
                pool.shutdown(cancel_futures=True)
    failed = [name for name, outcome in outcomes.items() if outcome.status != "passed"]
    print(f"{'Failed: ' + '; '.join(failed) if failed else 'All passed'}. The results are in {given.out}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())

"""What the benchmarks share. Import it first: it limits this process to one compute thread."""

import json
import os
import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.update(PJRT_NPROC="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

HERE = Path(__file__).parent
RESULTS = HERE / "results"
PAIRED = ["Difference [95% t interval]", "Wilcoxon p"]


def remembered(name: str, compute: Callable[[], Any]) -> Any:
    """A peer's slow result, kept in `results/` so that a benchmark can be stopped and resumed."""
    path = RESULTS / f"{name}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps(compute()))
        partial.replace(path)
    return json.loads(path.read_text())


def paired(first: Any, second: Any) -> list[str]:
    """The columns `PAIRED`, for two results per seed."""
    from scipy import stats

    low, high = stats.ttest_rel(first, second).confidence_interval()
    difference = f"{(first - second).mean():+.2g} [{low:+.2g}, {high:+.2g}]"
    return [difference, f"{stats.wilcoxon(first, second).pvalue:.2g}"]


def print_table(header: list[str], rows: list[list[Any]]) -> None:
    """A Markdown table, and the hardware under it."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    print(f"\n{names[0] if names else platform.processor()}, one thread, Python {platform.python_version()}")

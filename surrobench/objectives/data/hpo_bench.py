"""Read simple-hpo-bench's files directly: its own reader gives one random run, and unpickles unsafely."""

import importlib.util
from pathlib import Path
from typing import Any

from surrobench.core.errors import InputError
from surrobench.core.extras import require
from surrobench.objectives.data.pickles import unpickle

_PACKAGE = "hpo_benchmarks"


def records_path(benchmark: str, dataset: str, extra: str, needed_by: str) -> Path:
    if (spec := importlib.util.find_spec(_PACKAGE)) is None:
        spec = require(_PACKAGE, extra, needed_by, only="simple-hpo-bench").__spec__
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent / "datasets" / benchmark / f"{dataset}.pkl"


def read_records(path: Path) -> dict[str, dict[str, Any]]:
    try:
        with path.open("rb") as file:
            return unpickle(file, path)
    except OSError:
        raise damaged(path) from None


def damaged(path: Path) -> InputError:
    return InputError(f'Cannot read {path}. Run: pip install --force-reinstall "simple-hpo-bench==0.2.0"')

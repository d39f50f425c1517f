"""Convert the official NATS-Bench folder, which has a pickle for each cell, to one CSV file in the cache."""

import bz2
import csv
from pathlib import Path
from statistics import fmean
from typing import Any

from rich.console import Console
from rich.progress import track

from surrobench.core.cache import cache_folder
from surrobench.core.errors import InputError, describe
from surrobench.objectives.data.cached import make_once
from surrobench.objectives.data.parsed import stamp_of
from surrobench.objectives.data.pickles import unpickle

EPOCHS = 200
FOLDER = "NATS-tss-v1_0-3ffb9-simple"

_TRAININGS = {
    # The training that is validated, the one that is tested, and the latter's split.
    "cifar10": ("cifar10-valid", "cifar10", "ori-test"),
    "cifar100": ("cifar100", "cifar100", "x-test"),
    "imagenet16": ("ImageNet16-120", "ImageNet16-120", "x-test"),
}


def converted(folder: Path) -> Path:
    """The conversion takes minutes, and is repeated only when a record is touched."""
    files = sorted(folder.glob("[0-9]*.pickle.pbz2"), key=lambda file: file.name)
    if not files:
        raise InputError(f"{folder} has no file such as 000000.pickle.pbz2. Name the folder {FOLDER} itself.")
    path = cache_folder() / "nb201" / f"{stamp_of(files)[:16]}.csv"
    make_once(path, Path.is_file, lambda target: _convert(files, target, path))
    return path


def _convert(files: list[Path], target: Path, destination: Path) -> None:
    console = Console(stderr=True)
    console.print(f"Converting NATS-Bench, once, to {destination}", markup=False, soft_wrap=True)
    rows: dict[str, dict[str, Any]] = {}
    for file in track(files, "Cells", console=console, transient=True):
        row = _read_record(file)
        if rows.setdefault(row["arch"], row) is not row:
            raise InputError(f"{file} is of the same cell as an earlier file. Remove one.")
    with target.open("w", newline="") as table:
        writer = csv.DictWriter(table, list(row))
        writer.writeheader()
        writer.writerows(rows.values())


def _read_record(file: Path) -> dict[str, Any]:
    try:
        with bz2.open(file) as content:
            record = unpickle(content, file)[str(EPOCHS)]
        row = {"arch": record["arch_str"]}
        for dataset, (validated, tested, split) in _TRAININGS.items():
            runs, test_runs = (
                [run for (name, _), run in record["all_results"].items() if name == wanted]
                for wanted in (validated, tested)
            )
            figures = {
                "val": [run["eval_acc1es"][f"x-valid@{EPOCHS - 1}"] for run in runs],
                "test": [run["eval_acc1es"][f"{split}@{EPOCHS - 1}"] for run in test_runs],
                "train_s": [sum(run["train_times"].values()) for run in runs if run["train_times"]],
                "latency_s": [seconds for run in runs for seconds in run["latency"] or () if seconds > 0],
            }
            row |= {f"{dataset}_{name}": fmean(found) if found else "" for name, found in figures.items()}
    except InputError:
        raise
    except (OSError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"Cannot read {file} as a record of {FOLDER} ({describe(error)}). Unpack it again."
        ) from None
    return row

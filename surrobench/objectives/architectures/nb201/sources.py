"""Read the benchmark's results on one data set, from any of its three sources."""

import math
from pathlib import Path

import numpy as np

from surrobench.core.errors import InputError, brief
from surrobench.nas_spaces.nb201 import from_official
from surrobench.objectives.architectures.nb201 import cells, nats
from surrobench.objectives.architectures.nb201.cells import Dataset
from surrobench.objectives.data.columns import Columns, read_columns
from surrobench.objectives.data.hpo_bench import damaged, read_records, records_path

DECIMALS = 4
"""The decimals kept of an error. Further ones are rounding, which would break ties and differ by source."""

_LARGEST = {"val": 100, "test": 100, "train_s": math.inf, "latency_s": math.inf}


def read_source(dataset: Dataset, path: Path | None) -> dict[str, np.ndarray]:
    """One value for each cell, and NaN where the source has none."""
    if path is None:
        rows, found = _read_package(dataset)
    elif path.suffix in (".tar", ".pth", ".pbz2"):
        raise InputError(
            f"{path} is no CSV file. Name the folder that unpacking NATS-tss-v1_0-3ffb9-simple.tar makes."
        )
    else:
        rows, found = _read_table(nats.converted(path) if path.is_dir() else path, dataset)
    columns = {name: np.full(cells.COUNT, np.nan) for name in _LARGEST}
    for name, values in found.items():
        columns[name][rows] = values
    return {
        "validation_error": (100 - columns["val"]).round(DECIMALS),
        "test_error": (100 - columns["test"]).round(DECIMALS),
        "seconds": columns["train_s"],
        "latency": columns["latency_s"],
    }


def _read_package(dataset: Dataset) -> tuple[list[int], dict[str, list[float]]]:
    path = records_path("nasbench201", dataset.removesuffix("16"), "nas", "Without a path, nb201")
    records = read_records(path)
    try:
        keys = {"val": "val_acc", "train_s": "train_time", "latency_s": "latency"}
        return [int(digits, len(cells.ORDER)) for digits in records], {
            name: [sum(record[key]) / len(record[key]) for record in records.values()]
            for name, key in keys.items()
        }
    except (ValueError, LookupError, TypeError):
        raise damaged(path) from None


def _read_table(path: Path, dataset: Dataset) -> tuple[list[int], dict[str, list[float]]]:
    headers = {name: (f"{dataset}_{name}",) for name in _LARGEST}
    table = read_columns(path, {"arch": ("arch",), "val": headers["val"]}, headers)
    places: dict[int, int] = {}
    for place, text in enumerate(table.cells["arch"]):
        try:
            row = cells.ROWS[from_official(text)]
        except InputError as error:
            raise table.error(place, str(error)) from None
        if places.setdefault(row, place) != place:
            raise table.error(place, f"this cell is on line {table.lines[places[row]]} too. Remove one.")
    names = [name for name in _LARGEST if name in table.cells]
    decimal = "." if any("." in text for name in names for text in table.cells[name]) else ","
    found = {name: _numbers(table, name, headers[name][0], decimal) for name in names}
    for name in ("val", "test"):
        if max(filter(math.isfinite, found.get(name, ())), default=100) < 1:
            raise InputError(f"{path}: {headers[name][0]} is all below 1. Give accuracies in percent.")
    return list(places), found


def _numbers(table: Columns, name: str, header: str, decimal: str) -> list[float]:
    numbers = []
    for place, text in enumerate(table.cells[name]):
        try:
            number = float(text.replace(decimal, ".") or "nan")
            if number < 0 or number > _LARGEST[name] or math.isinf(number):
                raise ValueError
        except ValueError:
            wanted = "an accuracy in percent" if name in ("val", "test") else "a number of seconds"
            raise table.error(place, f"{header} is {brief(text)}. Write {wanted}, or nothing.") from None
        numbers.append(number)
    return numbers

"""Text as a stream of characters to predict, or as reviews to classify."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain
from pathlib import Path

import numpy as np

from surrobench.core.errors import InputError, brief
from surrobench.objectives.architectures.datasets.labels import number_classes
from surrobench.objectives.architectures.datasets.splits import Examples, Source, split_named
from surrobench.objectives.architectures.task import Task
from surrobench.objectives.data.columns import read_columns

FEWEST_CHARACTERS = 100

_COLUMNS = {
    "text": ("text", "review", "sentence", "comment", "content", "message"),
    "label": ("label", "sentiment", "class", "target", "category"),
}


def characters(text: str, name: object) -> tuple[Task, Source]:
    """Each character's code is its place in the sorted alphabet of the whole text."""
    alphabet = np.array(sorted(map(ord, set(text))), np.uint32)
    if len(text) < FEWEST_CHARACTERS or len(alphabet) < 2:
        raise InputError(
            f"{name} has {len(text):,} character(s) of {len(alphabet)} kind(s). "
            f"It needs at least {FEWEST_CHARACTERS}, of two kinds or more."
        )
    points = np.frombuffer(text.encode("utf-32-le"), "<u4")
    stream = Examples(lambda rows: alphabet.searchsorted(points[rows]), np.arange(len(text)), None)
    names = tuple(map(chr, alphabet.tolist()))
    return Task("characters", (), len(names)), Source(stream, None, None, 0.1, 0.1, class_names=names)


def packed_reviews(text: np.ndarray, bounds: np.ndarray, labels: np.ndarray) -> Examples:
    """Reviews that lie end to end, as UTF-8."""

    def read(rows: np.ndarray) -> np.ndarray:
        reviews = (text[bounds[row] : bounds[row + 1]].tobytes() for row in rows)
        return np.array([review.decode(errors="replace") for review in reviews], object)

    return Examples(read, np.arange(len(labels)), np.array(labels))


def read_reviews(files: Mapping[str, Path], owner: Path) -> tuple[Task, Source]:
    """`files` maps splits to CSV files. A column called `split` gives each row's own."""
    texts, labels = defaultdict(list), defaultdict(list)
    for default, path in files.items():
        columns = read_columns(path, _COLUMNS, {"split": ("split",)})
        words = columns.cells.get("split", [default] * len(columns.lines))
        rows = zip(columns.cells["text"], columns.cells["label"], words, strict=True)
        for row, (text, label, word) in enumerate(rows):
            if not text or label.casefold() in ("", "nan", "na", "n/a", "#n/a", "null"):
                raise columns.error(
                    row, f"the {'label' if text else 'text'} is missing. Add it, or remove the row."
                )
            if (split := split_named(word)) is None:
                raise columns.error(row, f"{brief(word)} is no split. Write train, validation or test.")
            texts[split].append(text)
            labels[split].append(label.casefold())
    if "train" not in texts:
        raise InputError(f"{owner} has no rows in the split train. Add some.")
    typed = _typed(labels, owner)
    _, first, counts = np.unique(np.concatenate([*typed.values()]), return_index=True, return_counts=True)
    if counts.min() == 1:  # most likely a slip, or a row of totals
        lone = [*chain(*labels.values())][first[counts.argmin()]]
        raise InputError(f"{owner}: only one row has the label {brief(lone)}. Correct or remove it.")
    classes = number_classes(typed, owner)
    arrays = {f"{split}_inputs": np.array(found, object) for split, found in texts.items()}
    return Task("reviews", (), len(classes["class_names"])), Source.of(arrays | classes)


def _typed(labels: Mapping[str, list[str]], owner: Path) -> dict[str, np.ndarray]:
    """Numbers if all are, so that 1.0 is 1, and 10 comes after 2."""
    numbers = {label: _number(label) for found in labels.values() for label in found}
    words = [label for label, number in numbers.items() if number is None]
    if not words:
        return {split: np.array([numbers[label] for label in found]) for split, found in labels.items()}
    if len(words) < len(numbers):
        raise InputError(
            f"{owner}: some labels are whole numbers, but {brief(words[0])} is not. "
            "Use whole numbers for all the classes, or names for all."
        )
    return {split: np.array(found, object) for split, found in labels.items()}


def _number(label: str) -> float | None:
    try:
        number = float(label.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if number.is_integer() else None

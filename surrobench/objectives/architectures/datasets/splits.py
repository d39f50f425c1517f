"""Divide a data set into training, validation and test splits: fixed, disjoint and stratified."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from surrobench.core.errors import InputError, SettingError
from surrobench.objectives.architectures.task import Task

FEWEST_HELD_OUT = {"images": 500, "reviews": 500, "characters": 10_000}
"""A subset keeps this many held-out examples, or all if there are fewer."""

SPLIT_WORD = re.compile("train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?")
_SPLITS = {"tr": "train", "va": "validation", "te": "test"}


@dataclass(frozen=True, eq=False)
class Examples:
    """Some rows of a collection. Inputs are read last of all, so that a subset costs only its own memory."""

    read: Callable[[np.ndarray], np.ndarray]
    rows: np.ndarray
    labels: np.ndarray | None
    """None for a stream of characters, whose order is kept."""

    @classmethod
    def of(cls, inputs: np.ndarray, labels: np.ndarray | None) -> "Examples":
        return cls(
            inputs.__getitem__, np.arange(len(inputs)), None if labels is None else labels.astype("i8")
        )

    def __len__(self) -> int:
        return len(self.rows)

    def cut(self, count: int) -> tuple["Examples", "Examples"]:
        """`count` examples, and the others. A smaller count gives a part of what a larger one gives."""
        if self.labels is None:
            return replace(self, rows=self.rows[:count]), replace(self, rows=self.rows[count:])
        random = np.random.RandomState(0)  # the one generator whose stream NumPy promises never to change
        order = _stratified_order(self.labels, random)
        first, second = (random.permutation(part) for part in (order[:count], order[count:]))
        return (
            Examples(self.read, self.rows[first], self.labels[first]),
            Examples(self.read, self.rows[second], self.labels[second]),
        )

    def hold_out(self, share: float) -> tuple["Examples", "Examples"]:
        """The examples that are left, and `share` of them."""
        needed = 2 if self.labels is None else 1
        held_out = max(needed, round(share * len(self)))
        if len(self) - held_out < needed:
            raise InputError(f"{len(self)} example(s) are too few to hold out {share:.4g} of them. Add more.")
        return self.cut(len(self) - held_out)


@dataclass(frozen=True, eq=False)
class Source:
    """A data set with the splits that it comes in, and the shares by which the missing ones are made."""

    train: Examples
    validation: Examples | None = None
    test: Examples | None = None
    validation_share: float = 0.2
    test_share: float = 0.2
    class_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> "Source":
        """From arrays named `train_inputs`, `train_labels`, and likewise for any other split."""
        train, validation, test = (
            Examples.of(arrays[f"{split}_inputs"], arrays[f"{split}_labels"])
            if f"{split}_inputs" in arrays
            else None
            for split in _SPLITS.values()
        )
        assert train is not None
        return cls(train, validation, test, class_names=tuple(map(str, arrays.get("class_names", ()))))


def split_named(word: str) -> str | None:
    """Which of "train", "validation" and "test" a user's word means, if any."""
    return _SPLITS[word[:2].lower()] if SPLIT_WORD.fullmatch(word.lower()) else None


def divide(source: Source, final: bool, validation_share: float | None) -> tuple[Examples, Examples]:
    """What a search, or a final training, trains and is scored on. The test split depends on neither."""
    train, validation, test = source.train, source.validation, source.test
    if test is None and validation is not None:
        validation, test = validation.hold_out(0.5)
    elif test is None:
        train, test = train.hold_out(source.test_share)
    if final:
        return _shuffled(train), test
    if validation is None or validation_share is not None:
        return train.hold_out(validation_share or source.validation_share)
    return _shuffled(train), validation


def limit(train: Examples, held_out: Examples, subset: int, task: Task) -> tuple[Examples, Examples]:
    """At most `subset` training examples, and the held-out ones in proportion."""
    fewest = 2 if task.kind == "characters" else task.classes
    if subset < fewest:
        raise SettingError(
            f"A subset of {subset} is too small for this data. Take {fewest} or more.", "subset"
        )
    if subset >= len(train):
        return train, held_out
    kept = max(round(len(held_out) * subset / len(train)), FEWEST_HELD_OUT[task.kind], task.classes)
    return train.cut(subset)[0], held_out.cut(kept)[0]


def _shuffled(examples: Examples) -> Examples:
    """Files are often sorted by class, and some protocols never reshuffle."""
    return examples.cut(len(examples))[0]


def _stratified_order(labels: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """An order that starts with one of each class, and of which any head has the classes in proportion."""
    shuffled = random.permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    counts = np.bincount(labels)
    rank = np.arange(len(labels)) - np.repeat(counts.cumsum() - counts, counts)
    progress = np.where(rank == 0, 0, (rank + 0.5) / np.repeat(counts, counts))
    return by_class[np.argsort(progress, kind="stable")]

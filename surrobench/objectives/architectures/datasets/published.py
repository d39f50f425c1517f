"""The data sets that have a name, with the splits of their protocols."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from surrobench.core.errors import SettingError
from surrobench.core.extras import require
from surrobench.objectives.architectures.datasets.generated import generate, sums, tiles
from surrobench.objectives.architectures.datasets.images import Statistics
from surrobench.objectives.architectures.datasets.splits import Source
from surrobench.objectives.architectures.datasets.texts import characters, packed_reviews
from surrobench.objectives.architectures.task import Task
from surrobench.objectives.data import cifar
from surrobench.objectives.data.corpora import read_imdb, read_shakespeare
from surrobench.objectives.data.imagenet16 import read_imagenet16
from surrobench.objectives.data.mnist import read_fashion_mnist, read_mnist
from surrobench.objectives.data.parsed import Arrays, parse_once

DatasetName = Literal[
    "cifar10",
    "cifar100",
    "imagenet16",
    "cifartile",
    "addnist",
    "mnist",
    "fashion_mnist",
    "digits",
    "tiny_shakespeare",
    "imdb",
]


@dataclass(frozen=True)
class Published:
    task: Task
    read: Callable[[Path | None], Source]
    """From the user's folder, or else through the cache."""
    statistics: Statistics | None = None
    """Those that the protocol normalises by. Without them, the training split is measured."""
    class_names: tuple[str, ...] = ()
    """Without them, a class is named by its published number."""


def _digits(folder: Path | None) -> Source:
    if folder is not None:
        raise SettingError("digits comes with scikit-learn, and needs no folder. Remove it.", "folder")

    def parse() -> Arrays:
        digits = require("sklearn.datasets", "nas", "The data set digits").load_digits()
        pixels = np.rint(digits.images[:, None] * 255 / 16).astype(np.uint8)
        return {"train_inputs": pixels, "train_labels": digits.target}

    return replace(Source.of(parse_once("digits", parse)), validation_share=0.25)


def _cifar10(folder: Path | None) -> Source:
    return replace(Source.of(cifar.CIFAR10.read(folder)), validation_share=0.5)


def _cifar100(folder: Path | None) -> Source:
    return _halved_test(cifar.CIFAR100.read(folder))


def _imagenet16(folder: Path | None) -> Source:
    return _halved_test(read_imagenet16(folder))


def _cifartile(folder: Path | None) -> Source:
    return generate(tiles, cifar.CIFAR10.read(folder))


def _addnist(folder: Path | None) -> Source:
    return generate(sums, read_mnist(folder))


def _mnist(folder: Path | None) -> Source:
    return replace(Source.of(read_mnist(folder)), validation_share=1 / 6)


def _fashion_mnist(folder: Path | None) -> Source:
    return replace(Source.of(read_fashion_mnist(folder)), validation_share=1 / 6)


def _tiny_shakespeare(folder: Path | None) -> Source:
    _, source = characters(read_shakespeare(folder), "Tiny Shakespeare")
    return replace(source, validation_share=0.5)


def _imdb(folder: Path | None) -> Source:
    arrays = read_imdb(folder)
    train, test = (
        packed_reviews(*(arrays[f"{split}_{part}"] for part in ("text", "bounds", "labels")))
        for split in ("train", "test")
    )
    return Source(train, test=test)


def _halved_test(arrays: Arrays) -> Source:
    """NAS-Bench-201's way: half of the published test images are for validation."""
    source = Source.of(arrays)
    return Source(source.train, validation=source.test)


def _images(channels: int, side: int, classes: int) -> Task:
    return Task("images", (channels, side, side), classes)


_CIFAR10 = (125.3, 123.0, 113.9), (63.0, 62.1, 66.7)
_OBJECTS = "airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"
_CLOTHES = "top", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"
_SUMS = tuple(map(str, range(1, 21)))

PUBLISHED: dict[str, Published] = {
    "cifar10": Published(_images(3, 32, 10), _cifar10, _CIFAR10, _OBJECTS),
    "cifar100": Published(_images(3, 32, 100), _cifar100, ((129.3, 124.1, 112.4), (68.2, 65.4, 70.4))),
    "imagenet16": Published(
        _images(3, 16, 120), _imagenet16, ((122.68, 116.66, 104.01), (63.22, 61.26, 65.09))
    ),
    "cifartile": Published(_images(3, 64, 4), _cifartile, _CIFAR10, ("1", "2", "3", "4")),
    "addnist": Published(_images(3, 28, 20), _addnist, ((33.33,) * 3, (78.57,) * 3), _SUMS),
    "mnist": Published(_images(1, 28, 10), _mnist),
    "fashion_mnist": Published(_images(1, 28, 10), _fashion_mnist, None, _CLOTHES),
    "digits": Published(_images(1, 8, 10), _digits),
    "tiny_shakespeare": Published(Task("characters", (), 65), _tiny_shakespeare),
    "imdb": Published(Task("reviews", (), 2), _imdb, None, ("negative", "positive")),
}

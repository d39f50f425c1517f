"""The data sets that have a name, with the splits of their protocols."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from surrobench.core.errors import SettingError
from surrobench.core.extras import require
from surrobench.objectives.architectures.datasets.images import Statistics
from surrobench.objectives.architectures.datasets.splits import Source
from surrobench.objectives.architectures.task import Task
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


def _digits(folder: Path | None) -> Source:
    if folder is not None:
        raise SettingError("digits comes with scikit-learn, and needs no folder. Remove it.", "folder")

    def parse() -> Arrays:
        digits = require("sklearn.datasets", "nas", "The data set digits").load_digits()
        pixels = np.rint(digits.images[:, None] * 255 / 16).astype(np.uint8)
        return {"train_inputs": pixels, "train_labels": digits.target}

    return replace(Source.of(parse_once("digits", parse)), validation_share=0.25)


def _unread(folder: Path | None) -> Source:
    raise SettingError("Only digits and .npz files can be loaded so far.", "dataset")


PUBLISHED: dict[str, Published] = {
    "cifar10": Published(Task("images", (3, 32, 32), 10), _unread),
    "cifar100": Published(Task("images", (3, 32, 32), 100), _unread),
    "imagenet16": Published(Task("images", (3, 16, 16), 120), _unread),
    "cifartile": Published(Task("images", (3, 64, 64), 4), _unread),
    "addnist": Published(Task("images", (3, 28, 28), 20), _unread),
    "mnist": Published(Task("images", (1, 28, 28), 10), _unread),
    "fashion_mnist": Published(Task("images", (1, 28, 28), 10), _unread),
    "digits": Published(Task("images", (1, 8, 8), 10), _digits),
    "tiny_shakespeare": Published(Task("characters", (), 65), _unread),
    "imdb": Published(Task("reviews", (), 2), _unread),
}

"""CIFARTile and AddNIST, by Rob Geada et al., made by their recipes from CIFAR-10 and MNIST.

Only the seeded choices are held. An image is put together when it is read.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from surrobench.core.errors import InputError
from surrobench.objectives.architectures.datasets.splits import Examples, Source
from surrobench.objectives.data.parsed import Arrays

TRAIN, VALIDATION, TEST = 45_000, 15_000, 10_000
PADDING = 4

_SHARES = np.array([[0, 0, 0, 0], [0, 0, 1, 1], [0, 0, 1, 2], [0, 1, 2, 3]])
"""For one to four distinct classes, which of them each tile shows."""

Random = np.random.RandomState
Recipe = Callable[[np.ndarray, np.ndarray, int, Random, bool], Examples]


def generate(recipe: Recipe, arrays: Arrays) -> Source:
    """Training and validation examples are made of the source's training images, and test ones of its own."""
    seen = recipe(arrays["train_inputs"], arrays["train_labels"], TRAIN + VALIDATION, Random(1), True)
    test = recipe(arrays["test_inputs"], arrays["test_labels"], TEST, Random(2), False)
    return Source(*seen.cut(TRAIN), test)


def tiles(images: np.ndarray, labels: np.ndarray, count: int, random: Random, training: bool) -> Examples:
    """Four distinct images on a 2 × 2 grid. The label is the number of classes among them, less one."""
    if np.bincount(labels, minlength=10).min() < 4:
        raise InputError(
            "CIFARTile needs four images of each class in each split. Use the whole of CIFAR-10."
        )
    answers = random.randint(4, size=count)
    shares = np.take_along_axis(_SHARES[answers], random.rand(count, 4).argsort(), axis=1)
    classes = np.take_along_axis(random.rand(count, 10).argsort(), shares, axis=1)
    chosen = _draw(labels, classes, random)
    while (repeated := (np.diff(np.sort(chosen)) == 0).any(axis=1)).any():
        chosen[repeated] = _draw(labels, classes[repeated], random)
    corners = random.randint(2 * PADDING + 1, size=(count, 4, 2))
    flipped = random.rand(count, 4) < 0.5

    def read(rows: np.ndarray) -> np.ndarray:
        found = images[chosen[rows].ravel()]
        if training:
            found = _crop_and_flip(found, corners[rows].reshape(-1, 2), flipped[rows].ravel())
        channels, height, width = found.shape[1:]
        grid = found.reshape(-1, 2, 2, channels, height, width).transpose(0, 3, 1, 4, 2, 5)
        return grid.reshape(-1, channels, 2 * height, 2 * width)

    return Examples(read, np.arange(count), answers.astype(np.int64))


def sums(images: np.ndarray, labels: np.ndarray, count: int, random: Random, training: bool) -> Examples:
    """A digit in each of three channels, with a sum that is uniform on 1 to 20. The label is one less."""
    triples = np.array([digits for digits in product(range(10), repeat=3) if 1 <= sum(digits) <= 20])
    answers = random.randint(20, size=count)
    chosen = _draw(labels, triples[_draw(triples.sum(axis=1) - 1, answers, random)], random)
    return Examples(lambda rows: images[chosen[rows], 0], np.arange(count), answers.astype(np.int64))


def _draw(labels: np.ndarray, classes: np.ndarray, random: Random) -> np.ndarray:
    """For each of `classes`, a random row with that label."""
    counts = np.bincount(labels)
    starts = counts.cumsum() - counts
    return np.argsort(labels, kind="stable")[starts[classes] + random.randint(counts[classes])]


def _crop_and_flip(images: np.ndarray, corners: np.ndarray, flipped: np.ndarray) -> np.ndarray:
    padded = np.pad(images, [(0, 0), (0, 0), (PADDING, PADDING), (PADDING, PADDING)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, images.shape[2:], axis=(2, 3))
    crops = windows[np.arange(len(images)), :, corners[:, 0], corners[:, 1]]
    crops[flipped] = crops[flipped, ..., ::-1]
    return crops

"""What a network is built for, and the data that it is trained on. No torch."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Task:
    """All that building a network needs to know of a data set."""

    kind: Literal["images", "characters", "reviews"]
    shape: tuple[int, ...]
    """Of one input: (channels, height, width) for images, and empty for text."""
    classes: int
    """For characters, the size of the alphabet."""


@dataclass(frozen=True, eq=False)
class Split:
    inputs: np.ndarray
    """Images as uint8 (examples, channels, height, width); one stream of character codes; or review texts."""
    labels: np.ndarray | None
    """As int64. None for characters, where each is the label of those before it."""


@dataclass(frozen=True, eq=False)
class Data:
    """What one training may see, so that a search cannot touch the test split."""

    task: Task
    train: Split
    held_out: Split
    """The validation split, or in a final training the test split."""
    digest: str
    """Of the content, for the cache of results."""
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    """For images: of each channel, out of 255."""

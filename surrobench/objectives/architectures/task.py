"""What a network is built for, and the data that it is trained on. No torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from surrobench.core.errors import InputError, SettingError
from surrobench.core.settings import Setting

_Side = Annotated[int, Field(ge=1, le=8192)]
_SHAPE = Setting("input_shape", Annotated[list[_Side], Field(min_length=3, max_length=3)])
_CLASSES = Setting("classes", Annotated[int, Field(ge=1, le=1_000_000)])


@dataclass(frozen=True)
class Task:
    """All that building a network needs to know of a data set."""

    kind: Literal["images", "characters", "reviews"]
    shape: tuple[int, ...]
    """Of one input: (channels, height, width) for images, and empty for text."""
    classes: int
    """For characters, the size of the alphabet."""

    def changed(self, classes: Any, shape: Any) -> "Task":
        """With what a user gave in place of the data set's own."""
        if shape is not None and self.kind != "images":
            raise SettingError(
                "A network for text has no input_shape. Set its context instead.", "input_shape"
            )
        return Task(
            self.kind,
            self.shape if shape is None else tuple(_read(_SHAPE, shape, "channels, height and width")),
            self.classes if classes is None else _read(_CLASSES, classes, "a count"),
        )


def _read(setting: Setting, given: Any, meaning: str) -> Any:
    try:
        return setting.read(given, Path())
    except InputError as error:
        raise SettingError(f"{setting.name} is {meaning}: {error}", setting.name) from None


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
    class_names: tuple[str, ...] = ()
    """In the order of the logits."""

"""The training protocols of Schrodi et al. (2023, Appendices J to M) by name, and small ones. No torch."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from surrobench.objectives.architectures.datasets import DatasetName
from surrobench.objectives.architectures.networks import Size

PresetName = Literal[
    "small",
    "cifar10",
    "cifar100",
    "imagenet16",
    "cifartile",
    "addnist",
    "activation",
    "darts_search",
    "darts_final",
    "nanogpt",
    "sentiment",
]
OptimizerName = Literal["sgd", "nesterov", "adam", "adamw"]
ScheduleName = Literal["cosine", "cosine_by_epoch", "staircase", "constant"]


@dataclass(frozen=True, kw_only=True)
class Preset:
    """All that decides a training but its network, its data and its seed. None leaves a size as it comes."""

    optimizer: OptimizerName
    learning_rate: float
    momentum: float = 0.9
    """For Adam, beta 1."""
    beta2: float = 0.999
    weight_decay: float = 0.0
    clip: float | None = None
    """The largest norm of the whole gradient."""

    batch_size: int
    epochs: int | None = None
    steps: int | None = None
    """In place of epochs."""
    schedule: ScheduleName = "cosine"
    warm_up: float = 0.0
    """As a share of the steps."""
    floor: float = 0.0
    """Where a cosine ends, as a share of the rate."""
    averaged: int = 1
    """A search's value is the mean over this many last epochs."""
    recalibration: int = 0
    """Training batches on which batch norm's statistics are measured afresh before scoring."""
    give_up: tuple[int, float] | None = None
    """A search stops after this many steps if its error is above this."""

    reshuffle: bool = True
    flip: bool = False
    padding: float = 0.0
    """For random crops. It and the side of `cutout` are shares of the image's side."""
    cutout: float = 0.0
    auxiliary_weight: float = 0.0

    size: Size = field(default_factory=Size)
    resolution: int | None = None
    subset: int | None = None
    validation_share: float | None = None

    @property
    def bare_size(self) -> Size:
        """Without what only training needs."""
        return replace(self.size, auxiliary=None, drop_path=None)

    def total_steps(self, steps_per_epoch: int) -> int:
        return self.steps or (self.epochs or 1) * steps_per_epoch

    def rate(self, step: int, steps_per_epoch: int) -> float:
        """The learning rate at a step, counted from 0."""
        total = self.total_steps(steps_per_epoch)
        warm = round(self.warm_up * total)
        if step < warm:
            return self.learning_rate * (step + 1) / warm
        if self.schedule == "constant":
            return self.learning_rate
        if self.schedule == "staircase":
            return self.learning_rate / 10 ** ((step >= total / 2) + (step >= total * 3 / 4))
        if self.schedule == "cosine_by_epoch":
            step -= step % steps_per_epoch
        height = (1 + math.cos(math.pi * (step - warm) / (total - warm))) / 2
        return self.learning_rate * (self.floor + (1 - self.floor) * height)


_NB201 = Preset(
    optimizer="nesterov",
    learning_rate=0.1,
    weight_decay=5e-4,
    batch_size=256,
    epochs=200,
    flip=True,
    padding=1 / 8,
)
_COMPETITION = Preset(
    optimizer="sgd",
    learning_rate=0.01,
    weight_decay=3e-4,
    batch_size=64,
    epochs=64,
    schedule="cosine_by_epoch",
    reshuffle=False,
)
_ACTIVATION = replace(
    _NB201,
    optimizer="sgd",
    weight_decay=1e-4,
    batch_size=128,
    epochs=None,
    steps=64_000,
    schedule="staircase",
    give_up=(10_000, 40.0),
    validation_share=0.1,
)
_DARTS = Preset(
    optimizer="sgd",
    learning_rate=0.025,
    weight_decay=3e-4,
    clip=5.0,
    batch_size=64,
    epochs=50,
    schedule="cosine_by_epoch",
    averaged=5,
    flip=True,
    padding=1 / 8,
)
_DARTS_FINAL = replace(
    _DARTS,
    batch_size=96,
    epochs=600,
    averaged=1,
    cutout=1 / 2,
    auxiliary_weight=0.4,
    size=Size(width=36, depth=20, auxiliary=True, drop_path=0.3),
)
_NANOGPT = Preset(
    optimizer="adamw",
    learning_rate=1e-3,
    beta2=0.95,
    weight_decay=0.1,
    clip=1.0,
    batch_size=64,
    steps=5000,
    warm_up=100 / 5000,
    floor=0.1,
)
_SENTIMENT = Preset(optimizer="adam", learning_rate=1e-3, batch_size=128, epochs=5, schedule="constant")

PUBLISHED: dict[str, tuple[Preset, DatasetName]] = {
    "cifar10": (_NB201, "cifar10"),
    "cifar100": (_NB201, "cifar100"),
    "imagenet16": (_NB201, "imagenet16"),
    "cifartile": (_COMPETITION, "cifartile"),
    "addnist": (_COMPETITION, "addnist"),
    "activation": (_ACTIVATION, "cifar10"),
    "darts_search": (_DARTS, "cifar10"),
    "darts_final": (_DARTS_FINAL, "cifar10"),
    "nanogpt": (_NANOGPT, "tiny_shakespeare"),
    "sentiment": (_SENTIMENT, "imdb"),
}
"""Each with its data set."""

FINAL = {"darts_search": "darts_final"}
"""The presets whose final training has another."""

_SMALL = Preset(
    optimizer="adamw",
    learning_rate=0.01,
    weight_decay=0.01,
    batch_size=64,
    epochs=4,
    recalibration=4,
    warm_up=0.1,
    resolution=16,
    subset=2000,
)

SMALL: dict[str, Preset] = {
    "image": replace(_SMALL, batch_size=48, epochs=2, size=Size(width=8)),
    "nb201": replace(_SMALL, epochs=6, size=Size(width=8, depth=1)),
    "nb101": replace(_SMALL, epochs=6, size=Size(width=16, depth=1)),
    "hierarchical_cell": replace(_SMALL, batch_size=48, epochs=2, size=Size(width=4)),
    "mobilenet": replace(_SMALL, size=Size(width=8)),
    "activation": replace(_SMALL, epochs=8, size=Size(width=8, depth=1)),
    "darts": replace(_SMALL, batch_size=32, epochs=2, size=Size(width=8, depth=3)),
    "nanogpt": replace(
        _NANOGPT,
        learning_rate=3e-3,
        batch_size=16,
        steps=150,
        warm_up=0.1,
        size=Size(width=96, context=16, dropout=0.0),
        subset=50_000,
    ),
    "sentiment": replace(
        _SENTIMENT,
        learning_rate=2e-3,
        schedule="cosine",
        batch_size=32,
        epochs=4,
        size=Size(width=32, context=40),
        subset=500,
    ),
}
"""By the grammar's kind of network."""

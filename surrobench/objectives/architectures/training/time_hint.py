"""How long a training takes on one core, without reading its data. No torch."""

import math
from pathlib import Path

from surrobench.objectives.architectures.datasets import DatasetName, describe
from surrobench.objectives.architectures.networks import kind_of
from surrobench.objectives.architectures.training.config import TrainingConfig
from surrobench.objectives.time_hints import SMALL_PROXY_SCORE, EvaluationTime

TYPICAL_SECONDS = {
    "image": (1 / 31, 0.03),
    "nb201": (1 / 120, 0.03),
    "nb101": (1 / 10, 0.04),
    "hierarchical_cell": (1 / 6, 0.1),
    "mobilenet": (1 / 120, 0.015),
    "activation": (1 / 120, 0.015),
    "darts": (1 / 30, 0.08),
    "nanogpt": (0.1, 0.006),
    "sentiment": (0.04, 0.01),
}
"""For each kind of network at the paper's size: the seconds of one example, and the overhead of one step."""
EXAMPLES = {"cifar10": 25_000, "imagenet16": 151_700, "cifartile": 45_000, "addnist": 45_000}
EXAMPLES |= {"digits": 1078, "imdb": 20_000}
"""The size of a search's training split, where it is not `USUAL_EXAMPLES`."""
USUAL_EXAMPLES = 50_000
PAPER_PIXELS = 32 * 32
PROXY_BATCH = 64


def training_time(config: TrainingConfig) -> EvaluationTime:
    """Scale a typical network of the kind from the paper's size to this one."""
    preset, kind = config.preset, kind_of(config.space)
    example, overhead = TYPICAL_SECONDS[config.space.network]
    width, depth, context = (
        (getattr(preset.size, name) or paper) / paper if (paper := getattr(kind.paper, name)) else 1.0
        for name in ("width", "depth", "context")
    )
    shape = describe(_dataset(config), preset.resolution).shape
    inputs = math.prod(shape[1:]) / PAPER_PIXELS if shape else context
    example *= inputs * depth * width**1.5  # products grow as the square of the width, and the rest linearly
    seconds = training_steps(config) * (overhead * depth + preset.batch_size * example)
    proxy = SMALL_PROXY_SCORE + PROXY_BATCH * example / 3
    return EvaluationTime(seconds, proxy, config.max_seconds or math.inf)


def training_steps(config: TrainingConfig) -> int:
    examples = min(EXAMPLES.get(_dataset(config), USUAL_EXAMPLES), config.preset.subset or math.inf)
    return config.preset.total_steps(math.ceil(examples / config.preset.batch_size))


def _dataset(config: TrainingConfig) -> DatasetName:
    """A user's own data is taken to be like the usual data of its kind of network."""
    return kind_of(config.space).dataset if isinstance(config.dataset, Path) else config.dataset

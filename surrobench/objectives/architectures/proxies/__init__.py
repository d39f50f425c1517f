"""Zero-cost proxies: scores of an untrained image network, from one batch. Only scoring imports torch."""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np

from surrobench.core.errors import NumericalError, SettingError, brief, suggest
from surrobench.core.extras import require
from surrobench.core.seeds import draw_seed, generator
from surrobench.nas_spaces import grammar
from surrobench.nas_spaces.space import Grammar
from surrobench.objectives.architectures.datasets import DatasetName, describe
from surrobench.objectives.architectures.networks import Primitives, Size, build, kind_of
from surrobench.objectives.architectures.task import Data, Task

ProxyName = Literal[
    "params",
    "flops",
    "l2_norm",
    "plain",
    "grad_norm",
    "snip",
    "grasp",
    "fisher",
    "synflow",
    "jacov",
    "epe_nas",
    "nwot",
    "zen",
]
PROXIES: tuple[ProxyName, ...] = get_args(ProxyName)
BATCH_SIZE = 64
NB201_IMAGES = 32


class Batch(NamedTuple):
    images: np.ndarray
    """Normalised, as float32 (examples, channels, height, width)."""
    labels: np.ndarray


def usual_batch_size(task: Task) -> int:
    """With as many images as an image has values, jacov's correlations would be singular."""
    return max(2, min(BATCH_SIZE, math.prod(task.shape) // 2))


def draw_batch(data: Data, count: int, seed: int = 0) -> Batch:
    """Distinct training images, not augmented: `count` of them, or all if there are fewer."""
    assert data.train.labels is not None
    rows = generator(seed, "proxy batch").permutation(len(data.train.inputs))[:count]
    mean, std = (np.array(values, np.float32)[:, None, None] for values in (data.mean, data.std))
    return Batch((data.train.inputs[rows] - mean) / std, data.train.labels[rows])


def noise_batch(task: Task, count: int, seed: int = 0) -> Batch:
    """Standard normal pixels, with random labels."""
    rng = generator(seed, "proxy batch")
    return Batch(
        rng.standard_normal((count, *task.shape), np.float32), rng.integers(task.classes, size=count)
    )


def check_scorable(space: Grammar) -> None:
    if describe(kind_of(space).dataset).kind != "images":
        raise SettingError(
            f"Zero-cost proxies are defined for image networks, and those of {space.name} read text.",
            "grammar",
        )


def score(
    name: ProxyName,
    space: Grammar,
    term: str,
    *,
    task: Task,
    batch: Batch,
    size: Size | None = None,
    primitives: Primitives | None = None,
    seed: int = 0,
) -> float:
    """A proxy of the term's network, with weights drawn from `seed`. Larger is better.

    It runs on the CPU, and leaves torch's generator as it was. A score that is not finite, as most are
    for a disconnected cell, raises NumericalError. `size` should ask for no auxiliary head or drop path.
    """
    if name not in PROXIES:
        raise SettingError(f"There is no proxy {brief(name)}. {suggest(name, PROXIES)}", "proxy")
    check_scorable(space)
    torch = require("torch", "nas", "A zero-cost proxy")
    from surrobench.objectives.architectures.proxies.scores import SCORES

    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(draw_seed(generator(seed, "proxy weights")))
        network = build(space, term, task, size, primitives)
        # Channels-last pools faster, but a user's module may rely on the usual layout.
        layout = torch.contiguous_format if primitives else torch.channels_last
        images = torch.tensor(batch.images).to(memory_format=layout)
        value = float(SCORES[name](network, images, torch.tensor(batch.labels)))
    if not math.isfinite(value):
        cause = "hold no ReLU" if name == "nwot" else "ignore its input"
        raise NumericalError(
            f"The proxy {name} is {value} for this network, which may be disconnected, {cause}, or overflow."
        )
    return value


def nb201_nwot(term: str, dataset: DatasetName = "cifar10", seed: int = 0) -> float:
    """nwot of a NAS-Bench-201 cell in its full network, with no download.

    The inputs are `NB201_IMAGES` images of standard normal noise, in the data set's shape.
    """
    task = describe(dataset)
    batch = noise_batch(task, NB201_IMAGES, seed)
    return score("nwot", grammar("nb201"), term, task=task, batch=batch, seed=seed)

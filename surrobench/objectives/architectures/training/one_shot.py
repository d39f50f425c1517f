"""First-order DARTS (Liu et al. 2019) on NAS-Bench-201's cell: one network holds every operation."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from surrobench.core.diagnostics import Rescue
from surrobench.core.seeds import draw_seed, generator
from surrobench.nas_spaces.graphs.builder import Operation
from surrobench.nas_spaces.nb201 import OPERATIONS
from surrobench.objectives.architectures import networks
from surrobench.objectives.architectures.networks.modules.image import NB201_PRIMITIVES
from surrobench.objectives.architectures.networks.modules.wiring import own_same_shape
from surrobench.objectives.architectures.networks.own import Place
from surrobench.objectives.architectures.networks.plan import Shape
from surrobench.objectives.architectures.task import Split
from surrobench.objectives.architectures.training.batches import Images
from surrobench.objectives.architectures.training.guard import PASSED
from surrobench.objectives.architectures.training.loop import Diverged
from surrobench.objectives.architectures.training.step import Stepper, cross_entropy
from surrobench.objectives.architectures.training.trainer import Trainer

EDGES, CHOICES = 6, tuple(OPERATIONS.values())


class Logits(nn.Module):
    """They are a buffer, so that the weights' optimiser leaves them alone."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("values", 1e-3 * torch.randn(EDGES, len(CHOICES)))


class Mixed(nn.Module):
    def __init__(self, operations: Sequence[nn.Module], logits: Logits, edge: int) -> None:
        super().__init__()
        self.operations, self.logits, self._edge = nn.ModuleList(operations), logits, edge

    def forward(self, x: Tensor) -> Tensor:
        shares = self.logits.values[self._edge].softmax(0)
        return functools.reduce(
            torch.add, (own * make(x) for own, make in zip(shares, self.operations, strict=True))
        )


def supernet(trainer: Trainer) -> tuple[nn.Module, Logits]:
    config, logits, edges = trainer.config, Logits(), itertools.cycle(range(EDGES))

    def mixed(place: Place) -> Mixed:
        """A full cell's edges are built in the order of its arguments."""
        shape, own = Shape(place.channels, place.height, place.width), config.primitives
        operations = [
            own_same_shape(own[name], Operation(0, 1, name, {}), shape)
            if name in own
            else NB201_PRIMITIVES[name](shape)
            for name in CHOICES
        ]
        return Mixed(operations, logits, next(edges))

    full = _cell(["conv3x3"] * EDGES)
    return networks.build(
        config.space, full, trainer.data.task, config.preset.size, {"conv3x3": mixed}
    ), logits


def ranked_cells(
    trainer: Trainer, seed: int, epochs: int | None, rate: float, rescues: Counter[str]
) -> Iterator[str]:
    """Every cell, from the likeliest under the learned logits."""
    chances = functools.reduce(np.add.outer, search(trainer, seed, epochs, rate, rescues))
    for place in np.argsort(-chances, axis=None, kind="stable"):
        yield _cell([CHOICES[at] for at in np.unravel_index(place, chances.shape)])


def search(trainer: Trainer, seed: int, epochs: int | None, rate: float, rescues: Counter[str]) -> np.ndarray:
    """The logits. They learn on one half of the training split and the weights on the other, in turns."""
    device, checked = trainer.checked(lambda: supernet(trainer)[0])
    if checked.get("gradient_check", PASSED) != PASSED:
        rescues[Rescue.PLAIN_LAYOUT] += 1
    exact = replace(device, precision="float32")  # No scaler guards the logits' gradients.
    data, preset = trainer.data, trainer.config.preset
    preset = replace(preset, epochs=epochs, steps=None) if epochs else preset
    rng, labels = generator(seed, "one shot"), data.train.labels
    assert labels is not None
    first, second = (
        Images(replace(data, train=Split(data.train.inputs[rows], labels[rows])), preset, device.place)
        for rows in np.array_split(rng.permutation(len(labels)), 2)
    )
    per_epoch = first.steps_per_epoch(preset.batch_size)
    turns = itertools.chain.from_iterable(
        zip(first.epoch(preset.batch_size, rng), second.epoch(preset.batch_size, rng), strict=False)
        for _ in itertools.count()
    )
    with device.own_randomness(), torch.enable_grad():
        device.seed(draw_seed(rng))
        network, logits = supernet(trainer)
        stepper = Stepper(device.move(network), preset, device)
        adam = torch.optim.Adam([logits.values], rate, betas=(0.5, 0.999), weight_decay=1e-3)
        for step, (batch, (images, targets)) in zip(
            range(preset.total_steps(per_epoch)), turns, strict=False
        ):
            stepper(batch, preset.rate(step, per_epoch))
            logits.values.requires_grad_()
            with exact.forward_pass():
                loss = cross_entropy(network(images), targets)
            with exact.arithmetic():
                loss.backward(inputs=[logits.values])
            adam.step()
            adam.zero_grad()
            logits.values.requires_grad_(False)
    if not logits.values.isfinite().all():
        raise Diverged("The search with shared weights diverged. Lower learning_rate or architecture_rate.")
    return logits.values.double().cpu().numpy()


def _cell(operations: Sequence[str]) -> str:
    return f"Cell({', '.join(operations)})"

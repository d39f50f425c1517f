"""The network of DARTS (Liu et al. 2019) for small images: a stack of normal cells, and two that reduce."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from surrobench.core.errors import InputError
from surrobench.nas_spaces.graphs.builder import Operation
from surrobench.nas_spaces.space import Grammar
from surrobench.objectives.architectures.networks.modules.image import conv_block, convolution, stem
from surrobench.objectives.architectures.networks.modules.wiring import Wiring, own_same_shape
from surrobench.objectives.architectures.networks.own import Factory
from surrobench.objectives.architectures.networks.plan import Plan, Shape, plan_of
from surrobench.objectives.architectures.task import Task

INPUTS = ("input1", "input2")


class FactorisedReduction(nn.Module):
    """Half of the channels come from the even pixels, and half from the odd ones."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.relu = nn.ReLU()
        self.even = convolution(inputs, outputs // 2, 1, stride=2)
        self.odd = convolution(inputs, outputs - outputs // 2, 1, stride=2)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        x = self.relu(x)
        shifted = functional.pad(x, (-1, 1, -1, 1))  # of the same size, so that odd sides agree too
        return self.norm(torch.cat([self.even(x), self.odd(shifted)], dim=1))


def _separable(channels: int, kernel: int, stride: int, dilation: int = 1) -> nn.Sequential:
    depthwise = convolution(channels, channels, kernel, stride, groups=channels, dilation=dilation)
    return nn.Sequential(nn.ReLU(), depthwise, convolution(channels, channels, 1), nn.BatchNorm2d(channels))


def _pooled(pool: nn.Module, channels: int) -> nn.Sequential:
    return nn.Sequential(pool, nn.BatchNorm2d(channels, affine=False))


PRIMITIVES: dict[str, Callable[[int, int], nn.Module]] = {
    "sep_conv_3x3": lambda c, stride: _separable(c, 3, stride) + _separable(c, 3, 1),
    "sep_conv_5x5": lambda c, stride: _separable(c, 5, stride) + _separable(c, 5, 1),
    "dil_conv_3x3": lambda c, stride: _separable(c, 3, stride, dilation=2),
    "dil_conv_5x5": lambda c, stride: _separable(c, 5, stride, dilation=2),
    "max_pool": lambda c, stride: _pooled(nn.MaxPool2d(3, stride, 1), c),
    "avg_pool": lambda c, stride: _pooled(nn.AvgPool2d(3, stride, 1, count_include_pad=False), c),
    "id": lambda c, stride: nn.Identity() if stride == 1 else FactorisedReduction(c, c),
    "add": lambda c, stride: nn.Identity(),
}


class Input(nn.Module):
    """Takes one of the two cells before, and brings it to this cell's channels."""

    def __init__(self, index: int, prepare: nn.Module) -> None:
        super().__init__()
        self.index, self.prepare = index, prepare

    def forward(self, earlier: tuple[Tensor, Tensor], keep: Tensor | None) -> Tensor:
        return self.prepare(earlier[self.index])


class Path(nn.Module):
    """An operation that each image keeps with probability `keep`, scaled so that its mean is unchanged."""

    def __init__(self, operation: nn.Module) -> None:
        super().__init__()
        self.operation = operation

    def forward(self, x: Tensor, keep: Tensor | None) -> Tensor:
        x = self.operation(x)
        if keep is None or isinstance(self.operation, nn.Identity):
            return x
        return x * ((torch.rand(len(x), 1, 1, 1, device=x.device) < keep) / keep).to(x.dtype)


class Darts(nn.Module):
    def __init__(self, plans: list[Plan], task: Task, size: Any, own: Mapping[str, Factory]) -> None:
        super().__init__()
        self.stem, self.cells = stem(task.shape[0], 3 * size.width), nn.ModuleList()
        self.auxiliary: nn.Module | None = None
        self._tapped, self._drop_path = 2 * size.depth // 3, size.drop_path
        self.register_buffer("keep", torch.tensor(1.0 - size.drop_path), persistent=False)
        channels, shapes = size.width, [Shape(3 * size.width, *task.shape[1:])] * 2
        for number in range(size.depth):
            reduces = number in (size.depth // 3, self._tapped)
            channels *= 2 if reduces else 1
            cell, shape = _cell(plans[reduces], shapes[-2:], channels, reduces, own)
            self.cells.append(cell)
            shapes.append(shape)
        self.classifier = nn.Linear(shapes[-1].channels, task.classes)
        if size.auxiliary:
            self.auxiliary = _auxiliary_head(shapes[self._tapped + 2], task.classes)

    def set_progress(self, share: float) -> None:
        """Drop paths at this share of the final rate."""
        self.keep.fill_(1 - share * self._drop_path)

    def _run(self, images: Tensor) -> tuple[Tensor, Tensor | None]:
        keep, auxiliary = self.keep if self.training and self._drop_path else None, None
        earlier = latest = self.stem(images)
        for number, cell in enumerate(self.cells):
            earlier, latest = latest, cell((earlier, latest), keep)
            if number == self._tapped and self.training and self.auxiliary is not None:
                auxiliary = self.auxiliary(latest)
        return latest, auxiliary

    def features(self, images: Tensor) -> Tensor:
        return self._run(images)[0]

    def forward(self, images: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        features, auxiliary = self._run(images)
        logits = self.classifier(features.mean((2, 3)))
        return logits if auxiliary is None else (logits, auxiliary)


def build(space: Grammar, term: str, task: Task, size: Any, own: Mapping[str, Factory]) -> Darts:
    return Darts([plan_of(space, term, part) for part in space.graphs.parts], task, size, own)


def _cell(
    plan: Plan, earlier: list[Shape], channels: int, reduces: bool, own: Mapping[str, Factory]
) -> tuple[Wiring, Shape]:
    entry = earlier[1]._replace(channels=channels)
    inner = entry.halved(channels) if reduces else entry
    entries = {edge.sink for edge in plan.edges if edge.primitive in INPUTS}
    operations: list[nn.Module] = []

    def step(edge: Operation, _: Shape) -> Shape:
        name, stride = edge.primitive, 2 if reduces and edge.source in entries else 1
        if (name in INPUTS) != (edge.source == 0):
            raise InputError("A cell needs a path to its output, and only input1 and input2 may start one.")
        if name in INPUTS:
            before = earlier[INPUTS.index(name)]
            prepare = (
                conv_block(before.channels, channels, 1)
                if before[1:] == entry[1:]
                else FactorisedReduction(before.channels, channels)
            )
            operations.append(Input(INPUTS.index(name), prepare))
            return entry
        if name in own:
            module = own_same_shape(own[name], edge, inner)
            operations.append(Path(nn.Sequential(PRIMITIVES["id"](channels, stride), module)))
        else:
            operations.append(Path(PRIMITIVES[name](channels, stride)))
        return inner

    plan.trace(entry, step)
    pieces = sum(edge.sink == plan.output for edge in plan.edges)
    return Wiring(plan, operations, [plan.output]), inner._replace(channels=pieces * channels)


def _auxiliary_head(shape: Shape, classes: int) -> nn.Sequential:
    """It pools to 2 × 2: at CIFAR's size, by windows of 5 pixels that lie 3 apart."""
    sides = shape[1:]
    strides = [max(1, 3 * side // 8) for side in sides]
    windows = [max(1, side - stride) for side, stride in zip(sides, strides, strict=True)]
    return nn.Sequential(
        nn.ReLU(),
        nn.AvgPool2d(tuple(windows), tuple(strides)),
        convolution(shape.channels, 128, 1),
        nn.BatchNorm2d(128),
        nn.ReLU(),
        nn.Conv2d(128, 768, tuple(min(2, side) for side in sides), bias=False),
        nn.BatchNorm2d(768),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(768, classes),
    )

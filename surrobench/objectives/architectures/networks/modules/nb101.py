"""The network of NAS-Bench-101: three stacks of cells, with a pool between them."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from surrobench.nas_spaces.graphs.builder import Operation
from surrobench.nas_spaces.space import Grammar
from surrobench.nas_spaces.term import Term
from surrobench.objectives.architectures.networks.modules.image import STAGES, Classifier, conv_relu
from surrobench.objectives.architectures.networks.modules.wiring import Zero, own_same_shape
from surrobench.objectives.architectures.networks.nb101 import Cell, cell_of
from surrobench.objectives.architectures.networks.own import Factory
from surrobench.objectives.architectures.networks.plan import Shape
from surrobench.objectives.architectures.task import Task

PRIMITIVES: dict[str, Callable[[int], nn.Module]] = {
    "conv_1x1": lambda channels: conv_relu(channels, channels, 1),
    "conv_3x3": lambda channels: conv_relu(channels, channels, 3),
    "max_pool": lambda _: nn.MaxPool2d(3, stride=1, padding=1),
}


class Module(nn.Module):
    """An inner node sums its sources, and the output concatenates them. The input is projected and added."""

    def __init__(self, cell: Cell, shape: Shape, outputs: int, own: Mapping[str, Factory]) -> None:
        super().__init__()
        self._sources, self._channels = cell.sources, [*cell.channels(outputs), outputs]
        self.operations = nn.ModuleList(
            own_same_shape(own[name], Operation(0, 1, name, {}), shape._replace(channels=channels))
            if name in own
            else PRIMITIVES[name](channels)
            for name, channels in zip(cell.operations, self._channels, strict=False)
        )
        self.projections = nn.ModuleDict(
            (str(node), conv_relu(shape.channels, channels, 1))
            for node, (sources, channels) in enumerate(zip(cell.sources, self._channels, strict=True))
            if 0 in sources or not sources
        )
        self.end = nn.Identity() if cell.sources[-1] else Zero()

    def forward(self, x: Tensor) -> Tensor:
        values = [x]
        for node, sources in enumerate(self._sources):
            terms = [values[source][:, : self._channels[node]] for source in sources if source]
            inner = node < len(self.operations)
            terms = terms if inner or not terms else [torch.cat(terms, dim=1)]
            terms += [self.projections[str(node)](x)] if str(node) in self.projections else []
            values.append((self.operations[node] if inner else self.end)(sum(terms[1:], terms[0])))
        return values[-1]


def build(space: Grammar, term: Term, task: Task, size: Any, own: Mapping[str, Factory]) -> Classifier:
    cell, shape = cell_of(term), Shape(size.width, *task.shape[1:])
    layers: list[nn.Module] = [conv_relu(task.shape[0], size.width, 3)]
    for number in range(STAGES * size.depth):
        if number and number % size.depth == 0:
            layers.append(nn.MaxPool2d(2, ceil_mode=True))
            shape = shape.halved(shape.channels)
        channels = size.width * 2 ** (number // size.depth)
        layers.append(Module(cell, shape, channels, own))
        shape = shape._replace(channels=channels)
    return Classifier(nn.Sequential(*layers), shape.channels, task.classes)

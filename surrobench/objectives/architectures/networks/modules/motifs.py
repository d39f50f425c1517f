"""The hierarchical cell of Liu et al. (2018), in which every node concatenates what enters it."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import nn

from surrobench.core.errors import InputError
from surrobench.nas_spaces.graphs.builder import Operation
from surrobench.nas_spaces.language.operators import ZERO
from surrobench.nas_spaces.space import Grammar
from surrobench.nas_spaces.term import Term
from surrobench.objectives.architectures.networks.modules import image
from surrobench.objectives.architectures.networks.modules.image import STAGES, Classifier, conv_relu
from surrobench.objectives.architectures.networks.modules.wiring import Made, own_module, wire
from surrobench.objectives.architectures.networks.own import Factory
from surrobench.objectives.architectures.networks.plan import Plan, Shape
from surrobench.objectives.architectures.task import Task


def _separable(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(*image.separable(inputs, outputs, 3, stride), nn.BatchNorm2d(outputs), nn.ReLU())


TO_WIDTH: dict[str, Callable[[int, int], nn.Module]] = {
    "conv": lambda inputs, width: conv_relu(inputs, width, 1),
    "sep_conv": _separable,
}
"""These give the stage's width, and the other primitives keep the channels."""


def build(space: Grammar, term: Term, task: Task, size: Any, own: Mapping[str, Factory]) -> Classifier:
    operators = {(p.symbol, len(p.arguments)): p.operator for p in space.rules.productions if p.operator}

    def make(part: Term, shape: Shape, width: int) -> Made:
        name, channels = part.symbol, shape.channels
        if name in own:
            return own_module(own[name], Operation(0, 1, name, {}), shape)
        if name in TO_WIDTH:
            return TO_WIDTH[name](channels, width), shape._replace(channels=width)
        if name == "depth_conv":
            return conv_relu(channels, channels, 3, groups=channels), shape
        if not part.arguments:
            return image.PRIMITIVES[name](shape), shape
        operator = operators[name, len(part.arguments)]
        placed = ((edge, edge.label or part.arguments[edge.argument or 0]) for edge in operator.edges)
        edges = [Operation(edge.source or 0, edge.sink, inner, {}) for edge, inner in placed if inner != ZERO]
        last = len(operator.nodes) - 1
        if operator.selects or not {e.source for e in edges} | {last} == {0, *(e.sink for e in edges)} >= {
            0,
            last,
        }:
            raise InputError(
                f"Each node of a motif needs an edge in and an edge out. Add: require complete {name}"
            )
        plan = Plan(tuple(sorted(edges, key=lambda edge: edge.sink)))
        motif, shape = wire(
            plan, shape, lambda edge, shape: make(Term(edge.primitive), shape, width), range(last + 1)
        )
        if part is term:
            return motif, shape
        return nn.Sequential(motif, conv_relu(shape.channels, width, 1)), shape._replace(channels=width)

    shape, layers = (
        Shape(size.width, *task.shape[1:]),
        list[nn.Module]([conv_relu(task.shape[0], size.width, 3)]),
    )
    for number in range(1, STAGES * size.depth + 1):
        width, reduces = shape.channels, number % size.depth == 0 and number < STAGES * size.depth
        cell, shape = make(term, shape, width)
        layers += [cell, _separable(shape.channels, width * (1 + reduces), 1 + reduces)]
        shape = shape.halved(2 * width) if reduces else shape._replace(channels=width)
    return Classifier(nn.Sequential(*layers), shape.channels, task.classes)

"""Run a plan's edges, and fit users' own modules onto them."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from surrobench.core.errors import InputError, brief, describe
from surrobench.nas_spaces.graphs.builder import Operation
from surrobench.objectives.architectures.networks.own import Factory, Place, read_setting
from surrobench.objectives.architectures.networks.plan import Plan, Shape

Made = tuple[nn.Module, Shape]
"""A module, and the shape of what it gives."""


class Zero(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x * 0  # rather than new zeros, so that the layers before it have gradients


class Wiring(nn.Module):
    """Each vertex sums what its edges make of their sources, and is dropped after its last use."""

    def __init__(self, plan: Plan, operations: Sequence[nn.Module], joining: Collection[int] = ()) -> None:
        """The edges into the `joining` vertices are concatenated along the channels instead."""
        super().__init__()
        self.operations = nn.ModuleList(operations)
        last = {edge.source: index for index, edge in enumerate(plan.edges)}
        self._links = [(e.source, e.sink, last[e.source] == index) for index, e in enumerate(plan.edges)]
        self._pieces = Counter(edge.sink for edge in plan.edges if edge.sink in joining)

    def forward(self, x: Tensor, *more: Tensor) -> Tensor:
        """Every operation is also handed `more`."""
        values, pieces = {0: x}, []
        for (source, sink, last), operation in zip(self._links, self.operations, strict=True):
            x = operation(values.pop(source) if last else values[source], *more)
            if sink not in self._pieces:
                values[sink] = x = values[sink] + x if sink in values else x
                continue
            pieces.append(x)
            if len(pieces) == self._pieces[sink]:
                values[sink] = x = torch.cat(pieces, dim=1)
                pieces = []
        return x


def wire(
    plan: Plan, shape: Shape, make: Callable[[Operation, Shape], Made], joining: Collection[int] = ()
) -> Made:
    operations = []

    def step(edge: Operation, shape: Shape) -> Shape:
        module, shape = make(edge, shape)
        operations.append(module)
        return shape

    shape = plan.trace(shape, step, joining)
    return Wiring(plan, operations, joining), shape


def own_module(
    factory: Factory, edge: Operation, shape: Shape, *, text: bool = False, operands: int = 1
) -> Made:
    """A user's module. One trial pass finds the shape that it gives, and creates any lazy weights."""
    name, channels = edge.primitive, shape.channels
    place = Place(*shape, {setting: read_setting(value) for setting, value in edge.settings.items()})
    inputs = [torch.ones((2, shape.width, channels) if text else (2, *shape)) for _ in range(operands)]
    try:
        module = factory(place)
        if isinstance(module, nn.Module):
            with torch.no_grad():
                modes = {part: part.training for part in module.modules()}
                output = module.eval()(*inputs)
            for part, training in modes.items():
                part.training = training
    except Exception as error:
        raise InputError(f"Your primitive {name} fails on an input of {shape}: {describe(error)}") from error
    if not isinstance(module, nn.Module):
        raise InputError(f"Your primitive {name} must return a torch.nn.Module; got {brief(module)}.")
    if any(tensor._version for tensor in inputs):
        raise InputError(
            f"Your primitive {name} overwrites its input, which other branches read. Drop inplace=True, "
            "and write x = x + y for x += y."
        )
    if not (isinstance(output, Tensor) and output.ndim == inputs[0].ndim and len(output) == 2):
        layout = "(batch, length, channels)" if text else "(batch, channels, height, width)"
        found = f"one of {tuple(output.shape)}" if isinstance(output, Tensor) else type(output).__name__
        raise InputError(f"The module of your primitive {name} must give a tensor {layout}; got {found}.")
    return module, Shape(output.shape[2], 1, output.shape[1]) if text else Shape(*output.shape[1:])


def own_same_shape(factory: Factory, edge: Operation, shape: Shape, **options: Any) -> nn.Module:
    """Build a user's module for a place where its output must have the shape of its input."""
    name, (module, output) = edge.primitive, own_module(factory, edge, shape, **options)
    if output != shape:
        raise InputError(f"Your primitive {name} turns {shape} into {output}. Here it must keep the shape.")
    return module

"""ResNet-20 (He et al. 2016), with a searched function in the place of each ReLU."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from surrobench.nas_spaces.graphs.builder import Operation
from surrobench.nas_spaces.space import Grammar
from surrobench.nas_spaces.term import Term
from surrobench.objectives.architectures.networks.formula import CHAIN, Formula, formula_of
from surrobench.objectives.architectures.networks.modules.image import STAGES, Classifier, convolution, stem
from surrobench.objectives.architectures.networks.modules.wiring import own_same_shape
from surrobench.objectives.architectures.networks.own import Factory
from surrobench.objectives.architectures.networks.plan import Shape
from surrobench.objectives.architectures.task import Task

EPSILON = 1e-6

FIXED: dict[str, Callable[..., Tensor]] = {
    "id": lambda x: x,
    "neg": torch.neg,
    "abs": torch.abs,
    "square": torch.square,
    "cubic": lambda x: x**3,
    "square_root": torch.sqrt,
    "log": lambda x: torch.log(x.abs() + EPSILON),
    "exp": torch.exp,
    "sin": torch.sin,
    "cos": torch.cos,
    "sinh": torch.sinh,
    "cosh": torch.cosh,
    "tanh": torch.tanh,
    "asinh": torch.asinh,
    "atanh": torch.atanh,
    "sinc": torch.sinc,
    "umin": lambda x: x.clamp(max=0),
    "sigmoid": torch.sigmoid,
    "logexp": functional.softplus,
    "gaussian": lambda x: torch.exp(-x.square()),
    "erf": torch.erf,
    "add": torch.add,
    "multi": torch.mul,
    "sub": torch.sub,
    "div": lambda a, b: a / (b + EPSILON),
    "bmax": torch.maximum,
    "bmin": torch.minimum,
    "bsigmoid": lambda a, b: torch.sigmoid(a) * b,
}
WITH_BETA: dict[str, Callable[..., Tensor]] = {
    "mconst": lambda beta, x: beta * x,
    "aconst": lambda beta, x: x + beta,
    "const": lambda beta, x: beta.expand_as(x),
    "bgaussian_sq": lambda beta, a, b: torch.exp(-beta * (a - b).square()),
    "bgaussian_abs": lambda beta, a, b: torch.exp(-beta * (a - b).abs()),
    "wavg": lambda beta, a, b: beta * a + (1 - beta) * b,
}


class Function(nn.Module):
    """A function of the tables above. Its beta, if it has one, is per channel and starts at 1."""

    def __init__(self, name: str, channels: int) -> None:
        super().__init__()
        self.name = name
        self.beta = nn.Parameter(torch.ones(channels, 1, 1)) if name in WITH_BETA else None

    def forward(self, *operands: Tensor) -> Tensor:
        return (
            FIXED[self.name](*operands) if self.beta is None else WITH_BETA[self.name](self.beta, *operands)
        )

    def extra_repr(self) -> str:
        return self.name


class Binary(nn.Module):
    def __init__(self, first: nn.Module, second: nn.Module, function: nn.Module) -> None:
        super().__init__()
        self.first, self.second, self.function = first, second, function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(self.first(x), self.second(x))


class Activation(nn.Module):
    """Never in half precision, where epsilon is lost and cubes overflow."""

    def __init__(self, function: nn.Module) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x.float() if x.element_size() < 4 else x)


class Block(nn.Module):
    """Its shortcut has no weights: where the block widens, it subsamples and pads with zero channels."""

    def __init__(self, inputs: int, outputs: int, first: nn.Module, second: nn.Module) -> None:
        super().__init__()
        self._added = outputs - inputs
        self.main = nn.Sequential(
            convolution(inputs, outputs, 3, stride=2 if self._added else 1),
            nn.BatchNorm2d(outputs),
            first,
            convolution(outputs, outputs, 3),
            nn.BatchNorm2d(outputs),
        )
        self.activation = second

    def forward(self, x: Tensor) -> Tensor:
        shortcut, half = x, self._added // 2
        if self._added:
            shortcut = functional.pad(x[:, :, ::2, ::2], (0, 0, 0, 0, half, self._added - half))
        return self.activation(self.main(x) + shortcut)


def build(space: Grammar, term: Term, task: Task, size: Any, own: Mapping[str, Factory]) -> Classifier:
    formula, shape = formula_of(term), Shape(size.width, *task.shape[1:])

    def activation() -> Activation:
        return Activation(_compose(formula, shape, own))

    layers: list[nn.Module] = [stem(task.shape[0], size.width), activation()]
    for number in range(STAGES * size.depth):
        inputs = shape.channels
        if number and number % size.depth == 0:
            shape = shape.halved(2 * inputs)
        layers.append(Block(inputs, shape.channels, activation(), activation()))
    network = Classifier(nn.Sequential(*layers), shape.channels, task.classes)
    searched = {part for a in network.modules() if isinstance(a, Activation) for part in a.modules()}
    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.Linear) and module not in searched:
            nn.init.kaiming_normal_(module.weight)
    return network


def values(formula: Formula, x: np.ndarray) -> np.ndarray:
    with torch.no_grad():
        return _compose(formula, Shape(1, 1, len(x)), {})(torch.tensor(x).view(1, 1, 1, -1)).numpy().ravel()


def _compose(formula: Formula, shape: Shape, own: Mapping[str, Factory]) -> nn.Module:
    name, operands = formula.name, [_compose(operand, shape, own) for operand in formula.operands]
    if name == CHAIN:
        return nn.Sequential(*operands)
    if name in own:
        function = own_same_shape(own[name], Operation(0, 1, name, {}), shape, operands=len(operands) or 1)
    else:
        function = nn.ReLU() if name == "umax" else Function(name, shape.channels)  # which nwot looks for
    return Binary(operands[0], operands[1], function) if operands else function

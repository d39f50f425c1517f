"""NAS-Bench-201's networks and their hierarchical kin: a stem, the searched part, and a head."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor, nn

from surrobench.nas_spaces.graphs.builder import Operation
from surrobench.nas_spaces.language.operators import CONCAT
from surrobench.nas_spaces.space import Grammar
from surrobench.objectives.architectures.networks.modules.wiring import Made, Zero, own_module, wire
from surrobench.objectives.architectures.networks.own import Factory
from surrobench.objectives.architectures.networks.plan import Shape, image_step, plan_of
from surrobench.objectives.architectures.task import Task

STAGES = 3
EXPANSION = 6
DROPOUT = 0.2


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1, **more: int) -> nn.Conv2d:
    """Without bias, and padded so that only the stride changes the resolution."""
    padding = more.get("dilation", 1) * (kernel // 2)
    return nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False, **more)


def conv_block(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.ReLU(), convolution(inputs, outputs, kernel, stride), nn.BatchNorm2d(outputs))


def stem(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(convolution(inputs, outputs, 3), nn.BatchNorm2d(outputs))


def conv_relu(inputs: int, outputs: int, kernel: int, stride: int = 1, **more: int) -> nn.Sequential:
    """As `conv_block`, with the ReLU last."""
    return nn.Sequential(
        convolution(inputs, outputs, kernel, stride, **more), nn.BatchNorm2d(outputs), nn.ReLU()
    )


def separable(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    depthwise = convolution(inputs, inputs, kernel, stride, groups=inputs)
    return nn.Sequential(depthwise, convolution(inputs, outputs, 1))


def inverted_bottleneck(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    """MobileNetV2's (Sandler et al. 2018), without its shortcut. Its last two layers are the projection."""
    wide = EXPANSION * inputs
    layers = *conv_relu(inputs, wide, 1), *conv_relu(wide, wide, kernel, stride, groups=wide)
    return nn.Sequential(*layers, convolution(wide, outputs, 1), nn.BatchNorm2d(outputs))


class Down(nn.Module):
    """The residual block that halves the resolution and doubles the channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        wider = 2 * channels
        self.main = nn.Sequential(*conv_block(channels, wider, 3, stride=2), *conv_block(wider, wider, 3))
        self.shortcut = nn.Sequential(nn.AvgPool2d(2, ceil_mode=True), convolution(channels, wider, 1))

    def forward(self, x: Tensor) -> Tensor:
        return self.main(x) + self.shortcut(x)


class Classifier(nn.Module):
    """A linear layer on the mean of a feature map."""

    def __init__(self, features: nn.Module, channels: int, classes: int) -> None:
        super().__init__()
        self.features, self.classifier = features, nn.Linear(channels, classes)

    def forward(self, images: Tensor) -> Tensor:
        return self.classifier(self.features(images).mean((2, 3)))


Table = dict[str, Callable[[Shape], nn.Module]]

PRIMITIVES: Table = {
    "id": lambda _: nn.Identity(),
    "zero": lambda _: Zero(),
    "relu": lambda _: nn.ReLU(),
    "hardswish": lambda _: nn.Hardswish(),
    "mish": lambda _: nn.Mish(),
    "conv1x1": lambda shape: convolution(shape.channels, shape.channels, 1),
    "conv3x3": lambda shape: convolution(shape.channels, shape.channels, 3),
    "dconv3x3": lambda shape: convolution(shape.channels, shape.channels, 3, groups=shape.channels),
    "conv5x5": lambda shape: convolution(shape.channels, shape.channels, 5),
    "dconv5x5": lambda shape: convolution(shape.channels, shape.channels, 5, groups=shape.channels),
    "sep_conv3x3": lambda shape: separable(shape.channels, shape.channels, 3),
    "sep_conv5x5": lambda shape: separable(shape.channels, shape.channels, 5),
    "mbconv3x3": lambda shape: inverted_bottleneck(shape.channels, shape.channels, 3),
    "mbconv5x5": lambda shape: inverted_bottleneck(shape.channels, shape.channels, 5),
    "dropout": lambda _: nn.Dropout(DROPOUT),
    "max_pool": lambda _: nn.MaxPool2d(3, stride=1, padding=1),
    CONCAT: lambda _: nn.Identity(),
    "batch": lambda shape: nn.BatchNorm2d(shape.channels),
    "instance": lambda shape: nn.InstanceNorm2d(shape.channels, affine=True),
    "layer": lambda shape: nn.LayerNorm(tuple(shape)),
    "avg_pool": lambda _: nn.AvgPool2d(3, stride=1, padding=1, count_include_pad=False),
    "down": lambda shape: Down(shape.channels),
}
NB201_PRIMITIVES: Table = PRIMITIVES | {
    "conv1x1": lambda shape: conv_block(shape.channels, shape.channels, 1),
    "conv3x3": lambda shape: conv_block(shape.channels, shape.channels, 3),
    "conv5x5": lambda shape: conv_block(shape.channels, shape.channels, 5),
}


def build(space: Grammar, term: str, task: Task, size: Any, own: Mapping[str, Factory]) -> Classifier:
    plan, shape = plan_of(space, term), Shape(size.width, *task.shape[1:])
    layers: list[nn.Module] = [stem(task.shape[0], size.width)]
    if space.network == "image":
        body, shape = wire(plan, shape, functools.partial(_make, PRIMITIVES, own, shape), plan.joining)
        layers.append(body)
    else:
        for number in range(STAGES * size.depth):
            if number and number % size.depth == 0:
                layers.append(Down(shape.channels))
                shape = shape.halved(2 * shape.channels)
            cell, shape = wire(
                plan, shape, functools.partial(_make, NB201_PRIMITIVES, own, shape), plan.joining
            )
            layers.append(cell)
    features = nn.Sequential(*layers, nn.BatchNorm2d(shape.channels), nn.ReLU())
    return Classifier(features, shape.channels, task.classes)


def _make(table: Table, own: Mapping[str, Factory], start: Shape, edge: Operation, shape: Shape) -> Made:
    if edge.primitive in own:
        return own_module(own[edge.primitive], edge, shape)
    made = image_step(start, edge, shape)
    if edge.primitive == "project":
        return conv_block(shape.channels, made.channels, 1), made
    if edge.primitive == "Dropout":
        return nn.Dropout(float(edge.settings["rate"])), made
    return table[edge.primitive](shape), made

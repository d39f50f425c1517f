"""MnasNet's blocks (Tan et al. 2019), each sized against the same stage of MobileNetV2."""

import itertools
from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from surrobench.nas_spaces.graphs.builder import Operation
from surrobench.nas_spaces.space import Grammar
from surrobench.objectives.architectures.networks.modules import image
from surrobench.objectives.architectures.networks.modules.image import Classifier, conv_relu, convolution
from surrobench.objectives.architectures.networks.modules.wiring import Made, own_module, wire
from surrobench.objectives.architectures.networks.own import Factory
from surrobench.objectives.architectures.networks.plan import Shape, plan_of
from surrobench.objectives.architectures.task import Task

REFERENCE = ((1.5, 2, 1), (2, 3, 2), (4, 4, 2), (6, 3, 1), (10, 3, 2), (20, 1, 1))
"""Each stage's channels over the stem's, its layers and its stride. The first is not halved here."""
HEAD = 4


class SqueezeAndExcite(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.Conv2d(channels, squeezed, 1), nn.ReLU(), nn.Conv2d(squeezed, channels, 1), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x.mean((2, 3), keepdim=True))


class Residual(nn.Module):
    def __init__(self, main: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.main, self.shortcut = main, shortcut

    def forward(self, x: Tensor) -> Tensor:
        return self.main(x) + self.shortcut(x)


def _layer(settings: Mapping[str, str], shape: Shape, outputs: int, stride: int) -> nn.Module:
    inputs, kernel, kind = shape.channels, int(settings["kernel"]), settings["conv"]
    if kind == "mbconv":
        layers, gated = (
            [*image.inverted_bottleneck(inputs, outputs, kernel, stride)],
            image.EXPANSION * inputs,
        )
    elif kind == "dconv":
        depthwise = conv_relu(inputs, inputs, kernel, stride, groups=inputs)
        layers, gated = [*depthwise, convolution(inputs, outputs, 1), nn.BatchNorm2d(outputs)], inputs
    else:
        layers, gated = [*conv_relu(inputs, outputs, kernel, stride)], outputs
    if ratio := float(settings["se_ratio"]):
        before_projection = len(layers) - 2 * (kind != "conv")
        layers.insert(before_projection, SqueezeAndExcite(gated, max(1, round(ratio * inputs))))
    if settings["skip"] == "no_skip" or stride > 1 or inputs != outputs:
        return nn.Sequential(*layers)
    shortcut = image.PRIMITIVES["avg_pool" if settings["skip"] == "pooling" else "id"](shape)
    return Residual(nn.Sequential(*layers), shortcut)


def build(space: Grammar, term: str, task: Task, size: Any, own: Mapping[str, Factory]) -> Classifier:
    stages = itertools.chain(REFERENCE, itertools.repeat(REFERENCE[-1]))

    def make(edge: Operation, shape: Shape) -> Made:
        if edge.primitive in own:
            return own_module(own[edge.primitive], edge, shape)
        if not edge.settings:
            return image.PRIMITIVES[edge.primitive](shape), shape
        (factor, count, stride), layers = next(stages), []
        outputs = max(1, round(size.width * factor * float(edge.settings["filters"])))
        for _ in range(max(1, count + int(edge.settings["layers"]))):
            layers.append(_layer(edge.settings, shape, outputs, stride))
            shape, stride = shape.halved(outputs) if stride > 1 else shape._replace(channels=outputs), 1
        return nn.Sequential(*layers), shape

    stem = conv_relu(task.shape[0], size.width, 3)
    body, shape = wire(plan_of(space, term), Shape(size.width, *task.shape[1:]), make)
    features = nn.Sequential(stem, body, conv_relu(shape.channels, HEAD * shape.channels, 1))
    return Classifier(features, HEAD * shape.channels, task.classes)

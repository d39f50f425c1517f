"""Count a network's parameters and multiply-accumulates."""

from typing import Any

import torch
from torch import Tensor, nn

from surrobench.objectives.architectures.task import Task

CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
TRANSPOSED = (nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)


def measure(network: nn.Module, task: Task) -> tuple[int, int]:
    parameters = sum(p.numel() for name, p in network.named_parameters() if not name.startswith("auxiliary."))
    counts: list[int] = []
    modes = {module: module.training for module in network.modules()}
    hooks = [
        module.register_forward_hook(lambda *call: counts.append(_operations(*call)))
        for module in modes
        if isinstance(module, (nn.Linear, nn.RNNBase, *CONVOLUTIONS, *TRANSPOSED))
    ]
    try:
        with torch.no_grad():
            network.eval()(*one_input(network, task))
    finally:
        for hook in hooks:
            hook.remove()
        for module, training in modes.items():
            module.training = training
    return parameters, sum(counts)


def _operations(module: nn.Module, inputs: tuple[Tensor, ...], output: Any) -> int:
    if isinstance(module, nn.RNNBase):
        steps = inputs[0].numel() // module.input_size
        return steps * sum(weight.numel() for weight in module.parameters() if weight.ndim == 2)
    return (inputs[0] if isinstance(module, TRANSPOSED) else output).numel() * module.weight[0].numel()


def one_input(network: nn.Module, task: Task) -> tuple[Tensor, ...]:
    like = network.classifier.weight
    if task.kind == "images":
        return (like.new_zeros(1, *task.shape),)
    if task.kind == "characters":
        return (like.new_zeros(1, network.context, dtype=torch.long),)
    features = like.new_zeros(1, network.context, network.projection.in_features)
    return features, like.new_ones(1, network.context, dtype=torch.bool)

"""Where a network is trained, and in what precision."""

from dataclasses import dataclass
from typing import Any

import torch

from surrobench.core.errors import SettingError

_CHANNELS_FIRST = (torch.nn.InstanceNorm2d,)
"""On a CPU these copy their input to that layout, which costs more than channels-last gains."""


@dataclass(frozen=True)
class Device:
    place: torch.device
    precision: str
    """Of the forward pass's convolutions and matrix products. Weights are always float32."""

    @classmethod
    def choose(cls, kind: str = "auto", precision: str = "auto") -> "Device":
        """A worker sees only its own GPU, so the first is the one to take."""
        if kind == "cuda" and not torch.cuda.is_available():
            raise SettingError(
                f"PyTorch {torch.__version__} finds no CUDA device. Check the driver, or set device to auto.",
                "device",
            )
        gpu = kind != "cpu" and torch.cuda.is_available()
        if precision == "auto" and gpu:
            precision = "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
        return cls(torch.device("cuda" if gpu else "cpu"), "float32" if precision == "auto" else precision)

    @property
    def is_gpu(self) -> bool:
        return self.place.type == "cuda"

    @property
    def name(self) -> str:
        return torch.cuda.get_device_name() if self.is_gpu else "cpu"

    def holding(self, network: torch.nn.Module) -> torch.nn.Module:
        """The network, moved here with its channels last, which suits most networks on a CPU too."""
        if self.is_gpu or not any(_overruns(m) or isinstance(m, _CHANNELS_FIRST) for m in network.modules()):
            for parameter in network.to(self.place).parameters():
                if parameter.ndim == 4:  # `to` would fail on a user's primitive that has five axes
                    parameter.data = parameter.data.to(memory_format=torch.channels_last)
            return network
        network.register_forward_pre_hook(_channels_first)
        return network

    def autocast(self) -> Any:
        mixed = self.precision != "float32"
        dtype = getattr(torch, self.precision) if mixed else None
        # The cache of cast weights would outlive a CUDA graph's capture.
        return torch.autocast(self.place.type, dtype, enabled=mixed, cache_enabled=False)

    def own_randomness(self) -> Any:
        """A scope after which the caller's generators are as they were."""
        return torch.random.fork_rng([torch.cuda.current_device()] if self.is_gpu else [])

    def seed(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        if self.is_gpu:
            torch.cuda.manual_seed(seed)

    def wait(self) -> None:
        if self.is_gpu:
            torch.cuda.synchronize()


def _overruns(module: torch.nn.Module) -> bool:
    """With its channels last, the gradient of such a layer corrupts memory (oneDNN issue 6035)."""
    return (
        isinstance(module, torch.nn.Conv2d)
        and module.kernel_size == (1, 1)
        and module.stride != (1, 1)
        and module.weight.shape[1] < 16
    )


def _channels_first(_: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
    return tuple(tensor.clone(memory_format=torch.contiguous_format) for tensor in inputs)

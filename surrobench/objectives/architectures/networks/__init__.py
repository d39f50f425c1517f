"""Turn terms into PyTorch networks. Only building or measuring one imports torch.

The grammar's `network` statement names the kind, which fixes how a network is called:

- Those for images: `network(images)` takes normalised floats (batch, channels, height, width) and gives
  logits (batch, classes).
- `darts`, further: with `Size.auxiliary`, training mode gives the pair (logits, auxiliary logits).
  `network.set_progress(share)` sets the rate of drop path to that share of `Size.drop_path`. It writes to a
  buffer, so a captured CUDA graph follows it.
- `nanogpt`: `network(codes)` takes int64 (batch, length), at most `network.context` long, and gives the next
  character's logits (batch, length, classes). No tensor is in the `state_dict` twice.
- `sentiment`: the network is the head alone. `encode(texts, size)` gives the frozen encoder's features and
  their mask, which depend on no term, and `network(features, mask)` gives logits (batch, classes).

Weights are drawn from torch's global generator. Terms with one `canonical` form get the same weights from
the same seed. No forward pass reads a value back from the device or branches on one.
"""

import json
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from surrobench.core.errors import SettingError
from surrobench.core.extras import require
from surrobench.nas_spaces.space import Grammar
from surrobench.objectives.architectures.datasets import DatasetName, describe
from surrobench.objectives.architectures.networks.checks import check, check_settings
from surrobench.objectives.architectures.networks.formula import formula_of
from surrobench.objectives.architectures.networks.kinds import kind_of
from surrobench.objectives.architectures.networks.nb101 import cell_of
from surrobench.objectives.architectures.networks.own import Factory, Primitives, read_primitives
from surrobench.objectives.architectures.networks.plan import plan_of
from surrobench.objectives.architectures.networks.references import read_term
from surrobench.objectives.architectures.networks.size import Size
from surrobench.objectives.architectures.task import Task

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor, nn

__all__ = [
    "Primitives",
    "Size",
    "activation_values",
    "build",
    "build_network",
    "canonical",
    "check",
    "encode",
    "kind_of",
    "measure",
    "read_primitives",
    "release_encoder",
]


def build_network(
    space: Grammar,
    term: str,
    dataset: DatasetName | str | Path | None = None,
    *,
    width: int | None = None,
    depth: int | None = None,
    resolution: int | None = None,
    context: int | None = None,
    dropout: float | None = None,
    encoder: str | Path | None = None,
    primitives: Primitives | str | Mapping[str, Factory | str] | None = None,
    classes: int | None = None,
    input_shape: Sequence[int] | None = None,
) -> "nn.Module":
    """Build the untrained PyTorch network that a term describes.

    A size that is left out has the paper's value. Weights are drawn from PyTorch's global generator.
    It needs the extra `nas`.

    Args:
        space: The grammar, whose `network` statement says which kind of network is built.
        term: A term of the grammar, or the name of a well-known one, such as "resnet".
        dataset: It fixes the shapes of input and output: a name, which needs no data on disk, or the path
            of your own data. By default it is cifar10, tiny_shakespeare or imdb, as suits the grammar.
        width: Channels of the first stage, or features of a token. For nanoGPT, what 384 is scaled to.
        depth: Cells or blocks of a stage, or for darts all cells.
        resolution: The images' side in pixels, in place of the data set's.
        context: The most characters (nanogpt) or tokens (sentiment) that are read.
        dropout: The rate of dropout, for nanogpt and sentiment.
        encoder: For sentiment, the frozen encoder: a model's name on the Hugging Face hub, or its folder.
        primitives: Maps names of your own primitives to functions. Each takes an object with the input's
            `channels`, `height` and `width` and the term's `settings`, and returns a module. A function,
            or the whole mapping, may be written as `file.py:name`.
        classes: The number of classes, or for nanoGPT of characters, in place of the data set's.
        input_shape: An image's channels, height and width, in place of the data set's.

    Returns:
        A `torch.nn.Module`, on the CPU and in training mode.

    Raises:
        InputError: If the term cannot be built, or a size is given that this kind of network lacks.

    Example:
        >>> import surrobench as sb
        >>> import torch
        >>> cell = "Cell(conv3x3, zero, id, avg_pool, conv1x1, id)"
        >>> network = sb.build_network(sb.grammar("nb201"), cell, "cifar100", width=4, depth=1)
        >>> network(torch.zeros(2, 3, 32, 32)).shape
        torch.Size([2, 100])
    """
    task = describe(kind_of(space).dataset if dataset is None else dataset, resolution)  # type: ignore[arg-type]
    if input_shape is not None and resolution is not None:
        raise SettingError("input_shape and resolution both give the images' size. Remove one.", "resolution")
    size = Size(width=width, depth=depth, context=context, dropout=dropout, encoder=encoder)
    task = task.changed(classes, input_shape)
    return build(space, read_term(space, term), task, size, read_primitives(primitives))


def build(
    space: Grammar, term: str, task: Task, size: Size | None = None, primitives: Primitives | None = None
) -> "nn.Module":
    """Build a network on the CPU, in training mode. A term that cannot be built raises InputError."""
    size, own = size or Size(), read_primitives(primitives)
    check_settings(space, task, size, own)
    kind, point = kind_of(space), space.point(term)
    return _module(kind.module).build(space, point, task, kind.resolve(size, point.hyperparameters), own)


def canonical(space: Grammar, term: str) -> str:
    """Text that terms share only if they give the same network, and have the same hyperparameters.

    Dead operations, the order of parallel branches, and identities that change nothing leave no trace in it.
    """
    kind_of(space)
    point = space.point(term)
    if space.network == "activation":
        parts = [str(formula_of(point))]
    elif space.network == "nb101":
        parts = [str(cell_of(point))]
    elif space.network == "hierarchical_cell":  # A plan would lose where each motif ends.
        parts = [point.symbol, *point.arguments]
    else:
        parts = [str(plan_of(space, point, part)) for part in space.graphs.parts]
    return " | ".join([space.network, *parts, json.dumps(point.hyperparameters, sort_keys=True)])


def measure(network: "nn.Module", task: Task) -> tuple[int, int]:
    """Parameters, and the multiply-accumulates of convolutions and linear maps for one input.

    A text is as long as the network's context. An auxiliary head and a frozen encoder count for neither.
    """
    return _module("measuring").measure(network, task)


def activation_values(space: Grammar, term: str, x: "np.ndarray") -> "np.ndarray":
    """An activation function at these points, with each beta at its starting value."""
    check_settings(space, describe("cifar10"), Size(), {})
    return _module("activation").values(formula_of(read_term(space, term)), x)


def encode(texts: Sequence[str], size: Size, device: str = "cpu") -> tuple["Tensor", "Tensor"]:
    """The frozen encoder's features, as float16 (texts, tokens, hidden), and a mask (texts, tokens).

    Both are on the CPU; the encoder runs on `device`, in batches. Each text is cut or padded on the right to
    `size.context` tokens, and the mask is true for real ones.
    """
    return _module("encoder").encode(texts, size.encoder, size.context, device)


def release_encoder() -> None:
    """Give back the memory that `encode` holds for its next call."""
    _module("encoder").release()


def _module(name: str) -> ModuleType:
    require("torch", "nas", "Building a network")
    return import_module(f"{__name__}.modules.{name}")

"""The kinds of network that a grammar can ask for: their data, their sizes and their primitives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from surrobench.core.errors import InputError, SettingError, brief
from surrobench.nas_spaces.space import Grammar
from surrobench.objectives.architectures.datasets import DatasetName
from surrobench.objectives.architectures.networks.formula import BINARY, UNARY
from surrobench.objectives.architectures.networks.size import Size

SEARCHABLE = ("width", "depth", "dropout")
"""Fields of `Size` that a term sets, if its grammar has a hyperparameter of that name."""

ENCODER = "google-bert/bert-base-uncased"
TOKENS = 256
BLOCK = "TransformerBlock"
BLOCK_ACTIVATIONS = ("gelu", "relu", "silu")


@dataclass(frozen=True)
class Kind:
    module: str
    """The one in `modules` that builds it."""
    dataset: DatasetName
    paper: Size
    """Fields that are None here do not apply."""
    primitives: tuple[str, ...]
    scales_width: bool = False
    """Whether `Size.width` scales a term's own width."""

    def resolve(self, size: Size, hyperparameters: Mapping[str, Any]) -> Size:
        """A value for each field that applies: the term's, else the one given, else the paper's."""
        own = {name: hyperparameters[name] for name in SEARCHABLE if name in hyperparameters}
        resolved = replace(self.paper, **size.given() | own)
        if self.scales_width and size.width and "width" in own:
            return replace(resolved, width=max(2, round(own["width"] * size.width / self.paper.width)))
        return resolved


_CELL = "conv1x1 conv3x3 conv5x5 mbconv3x3 mbconv5x5 avg_pool max_pool dropout Dropout Concat project id zero"
_IMAGE = f"{_CELL} relu hardswish mish dconv3x3 dconv5x5 sep_conv3x3 sep_conv5x5 batch instance layer down"
_MOTIF = "id max_pool avg_pool sep_conv depth_conv conv zero"
_DARTS = "sep_conv_3x3 sep_conv_5x5 dil_conv_3x3 dil_conv_5x5 max_pool avg_pool input1 input2 add"

KINDS = {
    "image": Kind("image", "cifar10", Size(width=16), tuple(_IMAGE.split())),
    "nb201": Kind("image", "cifar10", Size(width=16, depth=5), tuple(_CELL.split())),
    "nb101": Kind(
        "nb101", "cifar10", Size(width=128, depth=3), ("conv_1x1", "conv_3x3", "max_pool", "id", "zero")
    ),
    "hierarchical_cell": Kind("motifs", "cifar10", Size(width=16, depth=1), tuple(_MOTIF.split())),
    "mobilenet": Kind("mobilenet", "cifar10", Size(width=16), ("Block", "id", "zero")),
    "activation": Kind("activation", "cifar10", Size(width=16, depth=3), (*UNARY, *BINARY)),
    "darts": Kind(
        "darts",
        "cifar10",
        Size(width=16, depth=8, auxiliary=False, drop_path=0.0),
        (*_DARTS.split(), "id", "zero"),
    ),
    "nanogpt": Kind(
        "nanogpt",
        "tiny_shakespeare",
        Size(width=384, context=256, dropout=0.2),
        (BLOCK, "id", "zero"),
        scales_width=True,
    ),
    "sentiment": Kind(
        "sentiment",
        "imdb",
        Size(width=256, context=TOKENS, dropout=0.25, encoder=ENCODER),
        ("transformer", "gru", "mlp", "id", "zero"),
    ),
}


def kind_of(space: Grammar) -> Kind:
    if not isinstance(space, Grammar):
        raise InputError(f'A network needs a grammar, such as sb.grammar("nb201"); got {brief(space)}.')
    if space.network not in KINDS:
        raise SettingError(
            f'The grammar {space.name} says "network none", so its terms cannot be built. '
            "Choose another grammar, or evaluate them with an objective of your own.",
            "grammar",
        )
    return KINDS[space.network]

"""What a term leaves open about its network."""

import numbers
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from surrobench.core.errors import SettingError, brief
from surrobench.core.space.parameters import is_number

LARGEST = {"width": 8192, "depth": 1000, "context": 65536}


@dataclass(frozen=True, kw_only=True)
class Size:
    """None stands for the paper's value. A field that a kind of network does not have must be None."""

    width: int | None = None
    """Channels of the first stage, or features of a token. For nanoGPT, what a searched 384 is scaled to."""
    depth: int | None = None
    """Cells or blocks of a stage, or for darts all cells."""
    context: int | None = None
    """The most characters (nanogpt) or tokens (sentiment) that are read."""
    dropout: float | None = None
    """For nanogpt and sentiment."""
    auxiliary: bool | None = None
    """Whether DARTS has its auxiliary head."""
    drop_path: float | None = None
    """The rate at which DARTS drops operations by the end of training."""
    encoder: str | Path | None = None
    """For sentiment: a model's name on the Hugging Face hub, or its folder."""

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            if name in LARGEST:
                whole = isinstance(value, numbers.Integral) and is_number(value)
                _expect(
                    whole and 1 <= value <= LARGEST[name],
                    name,
                    f"a whole number from 1 to {LARGEST[name]:,}",
                    value,
                )
            elif name in ("dropout", "drop_path"):
                _expect(is_number(value) and 0 <= value < 1, name, "a probability below 1", value)
            elif name == "encoder":
                _expect(
                    isinstance(value, str | Path) and value != "", name, "a model's name or folder", value
                )

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


def _expect(met: bool, name: str, wanted: str, value: Any) -> None:
    if not met:
        raise SettingError(f"{name} must be {wanted}; got {brief(value)}.", name)

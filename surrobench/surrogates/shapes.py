"""Stable shapes. Compiling costs as much as a hundred steps, so arrays are padded to a few sizes."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, dataclass_transform

import jax
import numpy as np

T = TypeVar("T")
SMALL_ARRAY = 4096


def bucket(count: int) -> int:
    """The padded size for `count` rows: 32, 64, 128, 192, ..., 512, then steps of at most a quarter."""
    if count <= 32:
        return 32
    step = max(64, 2 ** ((count - 1).bit_length() - 3))
    return -(-count // step) * step


def pad(rows: np.ndarray, size: int) -> np.ndarray:
    """Repeat the last row up to `size`. Unlike zeros, a real row is a safe input to any model."""
    return rows.take(np.arange(size), axis=0, mode="clip")


def pad_zeros(array: np.ndarray, *shape: int) -> np.ndarray:
    padded = np.zeros(shape, dtype=array.dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def in_chunks(function: Callable[[np.ndarray], Any], rows: np.ndarray, size: int) -> np.ndarray:
    """Apply a compiled row-wise function to any number of rows, always `size` at a time."""
    parts = [np.asarray(function(pad(rows[at : at + size], size))) for at in range(0, len(rows), size)]
    return np.concatenate(parts)[: len(rows)]


def on_device(tree: Any) -> Any:
    """For the arguments of many compiled calls. Passing a small array each time costs less than moving it."""
    return jax.tree.map(lambda leaf: jax.device_put(leaf) if np.size(leaf) > SMALL_ARRAY else leaf, tree)


def static() -> Any:
    """A pytree field that is part of the compiled code, not an argument of it."""
    return dataclasses.field(metadata={"static": True})


@dataclass_transform(frozen_default=True, field_specifiers=(static,))
def pytree(cls: type[T]) -> type[T]:
    """A frozen dataclass that passes through `jit` as an argument, so that new data compiles nothing."""
    # JAX 0.10 takes two dataclasses of one layout for equal, and now and then runs the other's compiled code.
    cls.__annotations__ = inspect.get_annotations(cls) | {"_class": type}
    tag = dataclasses.field(default=cls, kw_only=True, repr=False, metadata={"static": True})
    cls._class = tag  # type: ignore[attr-defined]
    return jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, eq=False)(cls))

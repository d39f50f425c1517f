"""Check the counts that a replay or an analysis is given."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

from surrobench.core.errors import InputError, brief

MOST = 100_000


def read_count(given: Any, name: str, least: int = 1, most: int = MOST) -> int:
    if isinstance(given, bool) or not isinstance(given, numbers.Integral) or not least <= int(given) <= most:
        raise InputError(f"{name} is a whole number from {least} to {most:,}; got {brief(given)}.")
    return int(given)


def read_sizes(given: Any) -> list[int]:
    """Numbers of training points, in increasing order."""
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else [given]
    if not listed:
        raise InputError("sizes is empty. Give one or more numbers of training points, as in [10, 50].")
    return sorted({read_count(size, "A training size") for size in listed})

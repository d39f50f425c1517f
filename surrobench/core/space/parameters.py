"""The parameters of a vector space."""

import copy
import functools
import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Any, Self, TypeAlias

import numpy as np

from surrobench.core.errors import InputError, brief, match, suggest
from surrobench.core.outputs import is_blank
from surrobench.core.space.rounding import FLOAT_ERROR, same_number
from surrobench.core.spelling import case_matters

MAX_INTEGER = 2**52  # levels are held as float64
FARTHEST_PAST = 1e6  # in widths of the range
FINEST_STEP = 1e-12  # as a share of the largest value
MAX_REAL = 1e307  # so that the width of a range is a float too


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _is_moderate(value: Any) -> bool:
    try:
        return is_number(value) and abs(float(value)) <= MAX_REAL
    except OverflowError:
        return False


@dataclass(frozen=True)
class Real:
    """A parameter that is a real number between two bounds, both included.

    Surrogates see its position in the range. Equal bounds make it a constant.

    Args:
        low: The least value.
        high: The greatest value.
        log: Whether it is sampled and modelled on a logarithmic scale, which needs `low > 0`.
        step: With it, the only values are `low`, `low + step` and so on, up to `high` at most. They are
            searched as an `Integer`'s are.

    Raises:
        InputError: If the bounds are not finite, are out of order, or do not suit the scale or the step.

    Example:
        >>> import surrobench as sb
        >>> space = sb.Space({"heat": sb.Real(20, 100), "rate": sb.Real(1e-4, 1, log=True)})
        >>> space.encode([{"heat": 40, "rate": 0.01}])
        array([[0.25, 0.5 ]])
    """

    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    step: float | None = None

    def __repr__(self) -> str:
        step = "" if self.step is None else f", step={self.step!r}"
        return f"Real(low={self.low!r}, high={self.high!r}, log={self.log!r}{step})"

    def __post_init__(self) -> None:
        if not all(_is_moderate(bound) for bound in (self.low, self.high)):
            raise InputError(f"{self}: the bounds must be finite numbers, within ±1e307.")
        if self.low > self.high:
            raise InputError(f"{self}: low is above high. Swap them.")
        if self.log and self.low <= 0:
            raise InputError(f"{self}: a logarithmic scale needs low > 0. Raise low, or drop log.")
        if self.log and self.low < self.high and math.log(self.low) == math.log(self.high):
            raise InputError(f"{self}: the bounds are too close for a logarithmic scale. Drop log.")
        if self.step is not None:
            if not _is_moderate(self.step) or self.step <= 0:
                raise InputError(f"{self}: the step must be a positive number.")
            if self.step < FINEST_STEP * max(abs(self.low), abs(self.high)):
                raise InputError(f"{self}: the step is too fine for 64-bit floats. Drop it.")
            if self.step > (self.high - self.low) * (1 + FINEST_STEP) > 0:
                raise InputError(f"{self}: the step is longer than the range. Shorten it.")

    def check(self, value: Any) -> float:
        # As floats: 10**25 is less than 1e25, and would shut out the points on that bound.
        number = type(value) is float or _is_moderate(value)
        if number and float(self.low) <= float(value) <= float(self.high):
            return float(value) + 0.0  # minus zero would get a key of its own
        bounds = float(self.low), float(self.high)
        if _is_moderate(value) and (bound := same_number(float(value), bounds)) is not None:
            return bound + 0.0
        raise InputError(f"expected a number from {self.low} to {self.high}, got {brief(value)}.")


class Discrete(ABC):
    """A parameter with finitely many values, called levels and counted from 0."""

    levels: int
    width: int = 1
    """The number of columns that it takes in the encoding."""

    @abstractmethod
    def level(self, value: Any) -> int:
        """The level of a value; InputError if it is none."""

    @abstractmethod
    def value(self, level: int) -> Any: ...

    def check(self, value: Any) -> Any:
        return self.value(self.level(value))

    def embed(self, levels: np.ndarray) -> np.ndarray:
        """The encoding, of shape (levels, width)."""
        return levels[:, None] / max(self.levels - 1, 1)

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        """The level in whose share of [0, 1] each number lies. Sampling is uniform on that interval."""
        return np.minimum(np.floor(unit * self.levels), self.levels - 1)

    def to_unit(self, levels: np.ndarray) -> np.ndarray:
        """The middle of each level's share."""
        return (levels + 0.5) / self.levels

    def edges(self, first: float, last: float) -> np.ndarray:
        """The ends of the shares of the levels from `first` to `last`."""
        return np.clip(self.to_unit(np.array([first - 0.5, last + 0.5])), 0, 1)

    def moves(self, level: int) -> np.ndarray:
        """The levels one move away. Strides double, so a long range is crossed in few moves."""
        strides = 2 ** np.arange(self.levels.bit_length())
        reached = np.concatenate([level - strides, level + strides])
        return reached[(reached >= 0) & (reached < self.levels)]


class Lattice(Discrete):
    """Numbers a step apart, from `low` on. A past point may lie between its levels, or beyond them."""

    low: float
    high: float
    step: float = 1
    log = False
    _frame = 0.0, 1.0
    _past_ends: tuple[float, float] | None = None

    @property
    def ends(self) -> tuple[float, float]:
        """The places between which a past point is within the bounds."""
        return self._past_ends or (0, self.place(self.high))

    def spanning(self, values: Iterable[float], *, inside: bool) -> Self:
        """The same levels, encoded so that these past values fit in [0, 1] too.

        A surrogate's prior suits the unit cube, so it would learn little from points many widths outside.
        """
        spanning, places = copy.copy(self), np.array([*self.ends, *map(self.place, values)], dtype=float)
        spanning._frame = self.embed(places).min(), self.embed(places).max()
        spanning._past_ends = (places.min(), places.max()) if inside else None
        return spanning

    @property
    def _origin(self) -> float:
        """The lowest value, in steps."""
        return self.low / self.step

    def place(self, value: Any) -> float:
        """The level of any number: whole if it is a value, but for floating-point error."""
        value = float(value)
        place = min(max((value - self.low) / self.step, -MAX_REAL), MAX_REAL)
        error = FLOAT_ERROR * min(max(abs(value / self.step), 1), 1e4)
        return round(place) if abs(place - round(place)) <= error else place

    def embed(self, levels: np.ndarray) -> np.ndarray:
        unit = super().embed(levels)
        if self.log:
            unit = np.log1p(levels[:, None] / self._origin) / np.log1p(max(self.levels - 1, 1) / self._origin)
        return (unit - self._frame[0]) / (self._frame[1] - self._frame[0])

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        if not self.log:
            return super().from_unit(unit)
        edge = max(self._origin - 0.5, self._origin / 2)
        levels = np.floor(edge * np.expm1(unit * np.log1p(self.levels / edge)))
        return np.clip(levels, 0, self.levels - 1)

    def to_unit(self, levels: np.ndarray) -> np.ndarray:
        if not self.log:
            return super().to_unit(levels)
        edge = max(self._origin - 0.5, self._origin / 2)
        return np.log1p((levels + 0.5) / edge) / np.log1p(self.levels / edge)

    def moves(self, level: int) -> np.ndarray:
        if not self.log:
            return super().moves(level)
        strides = 0.5 ** np.arange(1, self.levels.bit_length() + 1)
        reached = self.from_unit(self.to_unit(np.array(level)) + np.concatenate([-strides, strides]))
        adjacent = np.clip([level - 1, level + 1], 0, self.levels - 1)
        return np.setdiff1d(np.concatenate([reached.astype(int), adjacent]), [level])


class Stepped(Lattice):
    """What a space makes of a `Real` with a step. Its values are decimals, so that 3 × 0.1 is 0.3."""

    def __init__(self, real: Real) -> None:
        assert real.step is not None
        self.real, self.low, self.high, self.step, self.log = real, real.low, real.high, real.step, real.log
        self._first, self._stride = Fraction(repr(float(real.low))), Fraction(repr(float(real.step)))
        self.levels = math.floor(self.place(real.high)) + 1

    def level(self, value: Any) -> int:
        if not _is_moderate(value) or (place := self.place(value)) % 1 or not 0 <= place < self.levels:
            raise InputError(
                f"expected {self.low} to {self.high} in steps of {self.step}, got {brief(value)}."
            )
        return int(place)

    def value(self, level: int) -> float:
        return min(float(self._first + level * self._stride), float(self.high))

    def __repr__(self) -> str:
        return repr(self.real)


class Integer(Lattice):
    """A parameter that is a whole number between two bounds, both included.

    Surrogates see its position in the range.

    Args:
        low: The least value.
        high: The greatest value.
        log: Whether it is sampled and modelled on a logarithmic scale, which needs `low > 0`. A sample is
            then a log-uniform number from low - ½ to high + ½, rounded.

    Raises:
        InputError: If the bounds are not whole numbers, are out of order, or do not suit the scale.

    Example:
        >>> import surrobench as sb
        >>> space = sb.Space({"layers": sb.Integer(1, 5), "width": sb.Integer(8, 512, log=True)})
        >>> space.encode([{"layers": 2, "width": 64}])
        array([[0.25, 0.5 ]])
    """

    low: int
    high: int

    def __init__(self, low: int, high: int, *, log: bool = False) -> None:
        if not all(is_number(b) and abs(b) <= MAX_INTEGER and b == int(b) for b in (low, high)):
            raise InputError(f"Integer({low!r}, {high!r}): the bounds must be whole numbers within ±2**52.")
        if low > high:
            raise InputError(f"Integer({low}, {high}): low is above high. Swap them.")
        if log and low < 1:
            raise InputError(
                f"Integer({low}, {high}): a logarithmic scale needs low > 0. Raise low, or drop log."
            )
        self.low, self.high, self.log = int(low), int(high), bool(log)
        self.levels = self.high - self.low + 1

    def level(self, value: Any) -> int:
        if not is_number(value) or not self.low <= value <= self.high or value != int(value):
            raise InputError(f"expected a whole number from {self.low} to {self.high}, got {brief(value)}.")
        return int(value) - self.low

    def value(self, level: int) -> int:
        return self.low + level

    def __repr__(self) -> str:
        return f"Integer({self.low}, {self.high}{', log=True' if self.log else ''})"


class _Listed(Discrete):
    def __init__(self, values: Iterable[Any]) -> None:
        kind = type(self).__name__
        if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
            raise InputError(f"{kind} takes a list of values in a fixed order, got {brief(values)}.")
        self.values = tuple(value.item() if isinstance(value, np.generic) else value for value in values)
        for value in self.values:
            if not (value is None or isinstance(value, str | int) or _is_finite_float(value)):
                raise InputError(
                    f"{kind} values are stored as JSON: text, finite numbers, booleans or None. "
                    f"Give {brief(value)} a name, and look it up in the objective."
                )
        self._levels = {value: level for level, value in enumerate(self.values)}
        self.levels = len(self.values)
        if not self.values or len(self._levels) < self.levels:
            raise InputError(
                f"{kind} needs at least one value, and each only once; got {brief(self.values)}."
            )

    def level(self, value: Any) -> int:
        try:
            return self._levels[value]
        except (KeyError, TypeError):
            pass
        return self._levels[self._meant(value)]

    def _meant(self, value: Any) -> Any:
        """The listed value of which this one is a blank, a respelling or a copy with rounding error."""
        if is_blank(value) and None in self._levels:
            return None
        texts = [known for known in self.values if isinstance(known, str)]
        if (spelled := match(value, texts)) is not None:
            if case_matters(value, spelled, {text.strip().casefold() for text in texts}):
                raise InputError(
                    f"{brief(value)} is not a value. It differs from {brief(spelled)} only in letter case, "
                    "which matters in a formula or a unit. If they are the same, spell them alike."
                )
            return spelled
        known_numbers = list(filter(_is_moderate, self.values))
        if known_numbers and _is_moderate(value):
            found = same_number(float(value), known_numbers)
            # A whole number has no rounding error that would make it another listed integer.
            if isinstance(found, float) or (found is not None and value != int(value)):
                return found
            nearest = min(known_numbers, key=lambda known: abs(known - float(value)))
            raise InputError(f"{brief(value)} is not a value. The nearest is {nearest!r}.")
        raise InputError(f"{brief(value)} is not a value. {suggest(value, map(str, self.values))}")

    def value(self, level: int) -> Any:
        return self.values[level]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self.values)})"


def _is_finite_float(value: object) -> bool:
    return isinstance(value, float) and math.isfinite(value)


class Ordinal(_Listed):
    """A parameter that is one of a list of ordered values.

    Surrogates see the value's rank, so all steps count as equal.

    Args:
        values: The distinct values, in order: text, finite numbers, booleans or None.

    Raises:
        InputError: If there are no values, one repeats, or JSON cannot hold one.

    Example:
        >>> import surrobench as sb
        >>> sb.Space({"batch": sb.Ordinal([16, 32, 256])}).encode([{"batch": 32}])
        array([[0.5]])
    """


class Categorical(_Listed):
    """A parameter that is one of a list of values with no order.

    Surrogates see it one-hot: as a column for each value.

    Args:
        values: The distinct values: text, finite numbers, booleans or None.

    Raises:
        InputError: If there are no values, one repeats, or JSON cannot hold one.

    Example:
        >>> import surrobench as sb
        >>> sb.Space({"solvent": sb.Categorical(["water", "DMF", "THF"])}).encode([{"solvent": "DMF"}])
        array([[0., 1., 0.]])
    """

    def __init__(self, values: Iterable[Any]) -> None:
        super().__init__(values)
        self.width = self.levels

    def embed(self, levels: np.ndarray) -> np.ndarray:
        return (levels[:, None] == np.arange(self.width)).astype(float)

    def moves(self, level: int) -> np.ndarray:
        return _others(self.levels, level)

    def offering(self, count: int) -> Self:
        """Only its first values are searched. Past points may have the others."""
        narrowed = copy.copy(self)
        narrowed.levels = count
        return narrowed


@functools.lru_cache(maxsize=256)
def _others(levels: int, level: int) -> np.ndarray:
    """A local search asks for the same few millions of times."""
    others = np.delete(np.arange(levels), level)
    others.flags.writeable = False
    return others


class Described(Categorical):
    """A category that surrogates see as a row of numbers in [0, 1] for each value."""

    def __init__(self, values: Iterable[Any], features: np.ndarray, is_fingerprint: bool = False) -> None:
        super().__init__(values)
        self.features, self.width, self.is_fingerprint = features, features.shape[1], is_fingerprint

    def embed(self, levels: np.ndarray) -> np.ndarray:
        return self.features[levels.astype(int)].astype(float)


Parameter: TypeAlias = Real | Discrete


def past_value(parameter: Parameter, value: Any) -> Any:
    """As `check`, but any number will do that the parameter's scale can hold."""
    try:
        return parameter.check(value)
    except InputError:
        if not (isinstance(parameter, Real | Lattice) and _is_moderate(value)):
            raise
        ends = (parameter.low, parameter.high, value)
        low, high, place = map(math.log, ends) if parameter.log and value > 0 else ends
        if (parameter.log and value <= 0) or abs(place - low) > FARTHEST_PAST * (high - low or 1):
            raise
    return int(value) if isinstance(parameter, Integer) and value == int(value) else float(value)

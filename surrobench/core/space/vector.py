"""A product of named parameters."""

import copy
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from surrobench.core.constraints import read_constraints, texts_of
from surrobench.core.errors import InputError, brief, match, suggest
from surrobench.core.seeds import generator
from surrobench.core.space import Codes, Point, SearchSpace
from surrobench.core.space.parameters import (
    Categorical,
    Described,
    Discrete,
    Integer,
    Lattice,
    Ordinal,
    Parameter,
    Real,
    Stepped,
    past_value,
)
from surrobench.core.space.rounding import common_step, is_rounded
from surrobench.core.space.spreading import spread_out

MAX_PARAMETERS = 20_000  # SciPy's Sobol sequence ends at 21,201 dimensions
MAX_NEIGHBOURS = 256
ONE_FIGURE = 1.5  # the largest factor by which rounding to one significant figure changes a number
INTEGER_STEP = 5  # a rounded integer is a multiple of it; any other is an experiment in its own right
MOST_PERTURBED = 20  # in high dimensions, moving every coordinate at once is almost never a gain


class Space(SearchSpace):
    """A space of all the combinations of some named parameters.

    A point maps each name to a value. A sequence in the order of the parameters is accepted too.
    `SearchSpace` has the methods.

    Args:
        parameters: Maps each name to a `Real`, `Integer`, `Ordinal`, `Categorical` or `Pool`.
        constraints: Linear equalities and inequalities that every point meets, such as "a + b == 1".
            `Backquotes` hold a name with spaces.

    Attributes:
        parameters: The parameters by name, in order.
        constraints: The constraints, as written.

    Raises:
        InputError: If there are no parameters or over 20,000, one is of another type, or no point meets
            the constraints.

    Example:
        >>> import surrobench as sb
        >>> space = sb.Space({"rate": sb.Real(1e-5, 0.1, log=True), "act": sb.Categorical(["relu", "tanh"])})
        >>> space.point([1e-3, "relu"])
        {'rate': 0.001, 'act': 'relu'}
        >>> space.encode(space.sample(5, seed=0)).shape
        (5, 3)
        >>> share = sb.Real(0, 1, step=0.25)
        >>> sb.Space({"a": share, "b": share, "c": share}, constraints=["a + b + c == 1"]).size
        15
    """

    constraints: tuple[str, ...] = ()
    _takes_past = False

    def __init__(
        self, parameters: Mapping[str, Parameter | SearchSpace], constraints: str | Iterable[str] = ()
    ) -> None:
        if not isinstance(parameters, Mapping) or not 1 <= len(parameters) <= MAX_PARAMETERS:
            raise InputError(
                f'A Space maps 1 to {MAX_PARAMETERS:,} names to parameters, as in Space({{"x": Real(0, 1)}}).'
            )
        # A code has one number per parameter: a real's position in [0, 1], or a discrete one's level.
        self.parameters = {name: _as_parameter(name, given) for name, given in parameters.items()}
        listed = list(self.parameters.values())
        self._discrete = {i: p for i, p in enumerate(listed) if isinstance(p, Discrete)}
        self._integers = {i: p for i, p in enumerate(listed) if isinstance(p, Integer) and p.levels > 1}
        reals = {i: p for i, p in enumerate(listed) if isinstance(p, Real)}
        self._real = np.array(list(reals), dtype=int)
        self._log = np.array([p.log for p in reals.values()], dtype=bool)
        self._low = np.array([p.low for p in reals.values()], dtype=float)
        self._high = np.array([p.high for p in reals.values()], dtype=float)
        self._origin = self._warp(self._low)
        self._span = self._warp(self._high) - self._origin
        self._changeable = np.array([isinstance(p, Real) or p.levels > 1 for p in listed])
        self._columns = np.cumsum([0] + [p.width if isinstance(p, Discrete) else 1 for p in listed])
        self.dim = int(self._columns[-1])
        self.size = None if reals else math.prod(p.levels for p in self._discrete.values())
        if read := read_constraints(constraints):
            from surrobench.core.space.feasible import Feasible  # SciPy's solvers are slow to import.

            self.constraints, self.feasible = tuple(texts_of(read)), Feasible(self.parameters, read)
            found = self.feasible.listed if self.size else None
            levels = (p.levels for p in self._unconstrained.values())
            self.size = None if found is None else len(found) * math.prod(levels)

    def __repr__(self) -> str:
        constraints = f", constraints={list(self.constraints)}" if self.feasible else ""
        return f"Space({self.parameters}{constraints})"

    @property
    def _unconstrained(self) -> dict[int, Discrete]:
        named = self.feasible.columns.tolist() if self.feasible else []
        return {index: parameter for index, parameter in self._discrete.items() if index not in named}

    def point(self, given: Any) -> dict[str, Any]:
        point = {}
        for (name, parameter), value in zip(self.parameters.items(), self._in_order(given), strict=True):
            try:
                point[name] = past_value(parameter, value) if self._takes_past else parameter.check(value)
            except InputError as error:
                raise InputError(f'Parameter "{name}": {error}') from None
        if self.feasible and not self._takes_past:
            self.feasible.check(self.to_codes([point]))
        return point

    def _in_order(self, given: Any) -> Sequence[Any]:
        names = self.parameters
        if hasattr(given, "to_dict"):  # a pandas row
            given = given.to_dict()
        if isinstance(given, Mapping):
            if given.keys() != names.keys():
                given = self._respell(given)
            return [given[name] for name in names]
        if hasattr(given, "tolist"):
            given = given.tolist()
        if isinstance(given, str) or not isinstance(given, Sequence) or len(given) != len(names):
            raise InputError(
                f"A point is a mapping, or a list of {len(names)} values in the order {brief(list(names))}; "
                f"got {brief(given)}."
            )
        return given

    def _respell(self, given: Mapping[Any, Any]) -> dict[str, Any]:
        spelled = {}
        for word, value in given.items():
            name = match(word, self.parameters)
            if name is None:
                raise InputError(f'The space has no parameter "{word}". {suggest(word, self.parameters)}')
            if name in spelled:
                raise InputError(f'The point gives "{name}" twice. Remove one.')
            spelled[name] = value
        if missing := [name for name in self.parameters if name not in spelled]:
            raise InputError(f"The point lacks a value for {brief(missing)}.")
        return spelled

    def _warp(self, values: np.ndarray) -> np.ndarray:
        return np.log(values, out=values.copy(), where=self._log)

    def to_codes(self, points: list[Point]) -> Codes:
        rows = np.empty((len(points), len(self.parameters)), dtype=object)
        for row, point in zip(rows, points, strict=True):
            row[:] = list(point.values())
        codes = np.empty(rows.shape)
        reals = rows[:, self._real].astype(float)
        unit, past = (
            (self._warp(reals) - self._origin) / self._span,
            (reals < self._low) | (reals > self._high),
        )
        codes[:, self._real] = np.where(past, unit, np.clip(unit, 0, 1))
        for index, parameter in self._discrete.items():
            level = parameter.place if isinstance(parameter, Lattice) else parameter.level
            codes[:, index] = [level(value) for value in rows[:, index]]
        return codes

    def _reals(self, codes: Codes) -> np.ndarray:
        unit = codes[:, self._real]
        reals = self._origin + unit * self._span
        np.exp(reals, out=reals, where=self._log)
        np.copyto(reals, self._low, where=(unit <= 0) | (reals < self._low))
        np.copyto(reals, self._high, where=(unit >= 1) | (reals > self._high))
        return reals

    def to_points(self, codes: Codes) -> list[Point]:
        rows = reals = self._reals(codes)
        if self._discrete:
            rows = np.empty(codes.shape, dtype=object)
            rows[:, self._real] = reals
        for index, parameter in self._discrete.items():
            rows[:, index] = [parameter.value(int(level)) for level in codes[:, index]]
        return [dict(zip(self.parameters, row, strict=True)) for row in rows.tolist()]

    def embed(self, codes: Codes) -> np.ndarray:
        if not self._discrete:
            return codes
        # Plain categories are made one-hot all at once, since a local search embeds millions of codes.
        owners = np.repeat(np.arange(len(self.parameters)), np.diff(self._columns))
        rows = (codes.take(owners, axis=1) == np.arange(self.dim) - self._columns[owners]).astype(float)
        rows[:, self._columns[self._real]] = codes[:, self._real]
        for index, parameter in self._discrete.items():
            if type(parameter) is not Categorical:
                rows[:, self._columns[index] : self._columns[index + 1]] = parameter.embed(codes[:, index])
        return rows

    def codes_at(self, unit: np.ndarray) -> Codes:
        """Codes from one number in [0, 1] per parameter."""
        codes = unit.copy()
        for index, parameter in self._discrete.items():
            codes[:, index] = parameter.from_unit(unit[:, index])
        return codes

    def unit_of(self, codes: Codes) -> np.ndarray:
        """One number in [0, 1] per parameter, from which `codes_at` gives the codes back."""
        rows = codes.copy()
        for index, parameter in self._discrete.items():
            rows[:, index] = parameter.to_unit(codes[:, index])
        return rows

    def to_unit(self, point: Point) -> np.ndarray:
        """A point as one number in [0, 1] for each parameter, for an optimiser that searches a box.

        A logarithmic parameter is even in its logarithm. Each discrete value has a share of the interval,
        and stands at its middle.

        Args:
            point: A point of this space.
        """
        return self.unit_of(self.to_codes([self.point(point)]))[0]

    def from_unit(self, numbers: Sequence[float] | np.ndarray) -> dict[str, Any]:
        """The point that `to_unit` would turn into these numbers, or a near one that meets the constraints.

        Args:
            numbers: One for each parameter. Each is clipped to [0, 1].
        """
        unit = np.asarray(numbers, dtype=float)
        if unit.shape != (len(self.parameters),) or np.isnan(unit).any():
            raise InputError(
                f"Expected {len(self.parameters)} numbers, one for each parameter; got {brief(numbers)}."
            )
        return self.to_points(self.repaired(self.codes_at(np.clip(unit, 0, 1)[None])))[0]

    @property
    def first_columns(self) -> np.ndarray:
        """Where each parameter begins in the encoding."""
        return self._columns[:-1]

    def random_codes(self, count: int, rng: np.random.Generator) -> Codes:
        codes = self.codes_at(rng.random((count, len(self.parameters))))
        return self.feasible.redrawn(codes, rng) if self.feasible else codes

    def design(self, rng: np.random.Generator) -> Iterator[Point]:
        from scipy.stats import qmc  # slow to import, and no use to a report

        recent = np.zeros((0, self.dim))
        while self.feasible:  # A Sobol sequence cannot be bent to fit a polytope.
            codes = self.random_codes(8 * 16, rng)
            codes = codes[spread_out(self.embed(codes), recent, 16)]
            recent = np.vstack([recent[-256:], self.embed(codes)])
            yield from self.to_points(codes)
        sobol = qmc.Sobol(len(self.parameters), rng=rng)
        while True:
            yield from self.to_points(self.codes_at(sobol.random(16)))

    def all_codes(self) -> Codes:
        rest = np.arange(self.size or 0)
        codes = np.empty((len(rest), len(self.parameters)))
        for index, parameter in self._unconstrained.items():
            rest, codes[:, index] = np.divmod(rest, parameter.levels)
        if self.feasible and (found := self.feasible.listed) is not None:
            return self.feasible.placed(codes, found[rest])
        return codes

    def perturb(self, codes: Codes, scales: np.ndarray, rng: np.random.Generator) -> Codes:
        chance = np.full(codes.shape[1], 1 / codes.shape[1])
        chance[self._real] = MOST_PERTURBED / max(len(self._real), 1)
        chosen = rng.random(codes.shape) < chance
        if self._changeable.any():
            idle = np.flatnonzero(~(chosen & self._changeable).any(axis=1))
            chosen[idle, rng.choice(np.flatnonzero(self._changeable), len(idle))] = True
        chosen &= self._changeable

        changed = codes.copy()
        old = codes[:, self._real]
        steps = scales[:, None] * rng.standard_normal(old.shape) * chosen[:, self._real]
        new = np.clip(old + steps, 0, 1)
        stuck = (new == old).all(axis=1, keepdims=True)  # every step pushed against a bound
        changed[:, self._real] = np.where(stuck, np.clip(old - steps, 0, 1), new)
        for index, parameter in self._discrete.items():
            for row in np.flatnonzero(chosen[:, index]):
                moves = parameter.moves(int(codes[row, index]))
                changed[row, index] = moves[rng.integers(len(moves))]
        if self.feasible:
            changed = self.feasible.compensated(changed, codes, rng)
            if (undone := np.isclose(changed, codes, 0, 1e-9).all(axis=1)).any():
                changed[undone] = self.random_codes(undone.sum(), rng)
        return changed

    def neighbours(self, code: Codes, rng: np.random.Generator) -> Codes:
        if not self._discrete:
            return code[None][:0]
        now = code.tolist()
        moves = [parameter.moves(int(now[index])) for index, parameter in self._discrete.items()]
        changed, levels = np.repeat(list(self._discrete), list(map(len, moves))), np.concatenate(moves)
        if len(levels) > MAX_NEIGHBOURS:
            kept = rng.choice(len(levels), MAX_NEIGHBOURS, replace=False)
            changed, levels = changed[kept], levels[kept]
        codes = code[None].repeat(len(levels), axis=0)
        codes[np.arange(len(levels)), changed] = levels
        if self.feasible and len(codes):
            codes = np.unique(self.feasible.compensated(codes, code[None], rng), axis=0)
            return codes[(codes != code)[:, list(self._discrete)].any(axis=1)]
        return codes

    def cross(self, first: Point, second: Point, seed: int = 0) -> Point:
        parents = self.point(first), self.point(second)
        donors = generator(seed, "cross").integers(2, size=len(self.parameters))
        child = {name: parents[donor][name] for name, donor in zip(self.parameters, donors, strict=True)}
        return self.to_points(self.repaired(self.to_codes([child])))[0] if self.feasible else child

    @property
    def free_columns(self) -> np.ndarray:
        return self._columns[self._real]

    def moved(self, codes: Codes, free: np.ndarray) -> Codes:
        codes = codes.copy()
        codes[:, self._real] = free
        return self.repaired(codes) if self.feasible else codes

    def climbing_constraints(self, code: Codes) -> list[dict[str, Any]] | None:
        return self.feasible.for_climb(code, self._real) if self.feasible else None

    def with_past(self) -> "Space":
        space = copy.copy(self)
        space._takes_past = True
        return space

    def inside(self, codes: Codes, exactly: bool = False) -> np.ndarray:
        if not self._takes_past or not len(codes):
            return super().inside(codes)
        within = (codes == self._clipped(codes, whole=exactly)).all(axis=1)
        return within & self.feasible.met(codes, exactly) if self.feasible else within

    def repaired(self, codes: Codes) -> Codes:
        codes = self._clipped(codes, whole=True)
        return self.feasible.repaired(codes) if self.feasible else codes

    def _clipped(self, codes: Codes, whole: bool) -> Codes:
        ends, discrete = np.tile([0.0, 1.0], (len(self.parameters), 1)), list(self._discrete)
        for index, each in self._discrete.items():
            ends[index] = each.ends if isinstance(each, Lattice) and not whole else (0, each.levels - 1)
        codes = np.clip(codes, *ends.T)
        if whole:
            codes[:, discrete] = codes[:, discrete].round()
        return codes

    def rounding_distance(self, originals: Codes, copies: Codes, reach: float | np.ndarray) -> np.ndarray:
        originals, copies = np.broadcast_arrays(originals, copies)
        moves, limits = np.abs(originals - copies), np.zeros(originals.shape)
        reach = np.reshape(reach, (-1, 1))
        limits[:, self._real] = reach
        # Rounding is uneven on a logarithmic scale: it moves 1.4 much further than 9.4.
        logarithmic = np.minimum(2 * reach, np.log(ONE_FIGURE) / self._span[self._log])
        limits[:, self._real[self._log]] = logarithmic
        for index, whole in self._integers.items():
            moves[:, [index]] = np.abs(whole.embed(originals[:, index]) - whole.embed(copies[:, index]))
            most = np.minimum(2 * reach, math.log(ONE_FIGURE, whole.high / whole.low)) if whole.log else reach
            limits[:, [index]] = most * ((whole.low + copies[:, [index]]) % INTEGER_STEP == 0)
        found = (moves <= limits * (1 + 1e-6)).all(axis=1)
        found[found] = is_rounded(self._numbers(originals[found]), self._numbers(copies[found])).all(axis=1)
        return np.where(found, moves.max(axis=1), np.inf)

    def rounding_steps(self, copies: Codes) -> np.ndarray:
        widths = [*(self._high - self._low), *(whole.levels - 1 for whole in self._integers.values())]
        steps = np.array(list(map(common_step, self._numbers(copies).T, widths)))
        steps[len(self._real) :] *= steps[len(self._real) :] % INTEGER_STEP == 0
        return steps

    def cells(self, codes: Codes, steps: np.ndarray) -> list[Hashable]:
        rows, stepped = codes.copy(), steps > 0
        columns = np.array([*self._real, *self._integers], dtype=int)
        rows[:, columns[stepped]] = np.round(self._numbers(codes)[:, stepped] / steps[stepped])
        return list(map(tuple, rows.tolist()))

    def _numbers(self, codes: Codes) -> np.ndarray:
        """The values that a user may round: the reals, and then the integers."""
        lows = [whole.low for whole in self._integers.values()]
        return np.hstack([self._reals(codes), codes[:, list(self._integers)] + lows])

    def relaxed(self) -> "Space":
        if any(isinstance(parameter, Described) for parameter in self.parameters.values()):
            return self  # On a line, a molecule would be a mere label again.
        return _RelaxedSpace(self.parameters, self.constraints)


class _RelaxedSpace(Space):
    """Each parameter is one number, and a level is the middle of its share of [0, 1]."""

    def __init__(self, parameters: Mapping[str, Parameter], constraints: Iterable[str] = ()) -> None:
        super().__init__(parameters, constraints)
        self.dim = len(parameters)

    def embed(self, codes: Codes) -> np.ndarray:
        return self.unit_of(codes)

    @property
    def first_columns(self) -> np.ndarray:
        return np.arange(self.dim)

    @property
    def free_columns(self) -> np.ndarray:
        return np.arange(self.dim)

    def moved(self, codes: Codes, free: np.ndarray) -> Codes:
        return self.repaired(self.codes_at(free))

    def climbing_constraints(self, code: Codes) -> None:
        return None

    def neighbours(self, code: Codes, rng: np.random.Generator) -> Codes:
        return code[None][:0]


def _as_parameter(name: object, given: object) -> Parameter:
    if not isinstance(name, str) or not name:
        raise InputError(f"A parameter's name is text that is not empty; got {brief(name)}.")
    if isinstance(given, SearchSpace):
        return given.as_parameter()
    if isinstance(given, Real) and float(given.low) == float(given.high):
        return Ordinal([float(given.low)])  # a constant has one level, and no range to divide by
    if isinstance(given, Real) and given.step is not None:
        return Stepped(given)
    if not isinstance(given, Real | Discrete):
        raise InputError(
            f'Parameter "{name}" is {brief(given)}. Use Real, Integer, Ordinal, Categorical or Pool.'
        )
    return given

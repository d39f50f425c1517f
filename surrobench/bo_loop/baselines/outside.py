"""Whole optimisers from other libraries, driven by ask and tell."""

import copy
from abc import abstractmethod
from collections import Counter, defaultdict
from contextlib import AbstractContextManager, nullcontext
from typing import ClassVar

import numpy as np

from surrobench.bo_loop.baselines import AnyBaseline
from surrobench.bo_loop.history import History
from surrobench.core.diagnostics import Rescue
from surrobench.core.errors import InputError, SurrobenchError
from surrobench.core.scoring_rules import modelled
from surrobench.core.space import Point, SearchSpace

MOST_REPEATS = 32
"""After so many known points in a row, a random one is taken instead."""


class NoNewPointError(Exception):
    """From `ask`, when a library gives up looking for an unknown point. A random one is taken."""


class Baseline(AnyBaseline):
    """The base class for a whole optimiser that has ask and tell, to compare with surrogates.

    Write `start`, `ask` and `tell`. The settings are the class's typed constructor keywords. The optimiser
    is told the shared initial design first. A resumed run starts it afresh and repeats its asks and tells,
    so it must be deterministic given `seed`. If it asks for a point that is already known, on a problem
    without noise, it is told the known value and asked again, at no cost to its budget.

    Example:
        A (1+1) evolution strategy:

        >>> import surrobench as sb
        >>> import numpy as np
        >>> class OnePlusOne(sb.Baseline):
        ...     def start(self, space, objectives, seed):
        ...         self.space, self.rng = space, np.random.default_rng(seed)
        ...         self.parent, self.loss = space.sample(1, seed)[0], np.inf
        ...
        ...     def ask(self):
        ...         return self.space.mutate(self.parent, int(self.rng.integers(2**31)))
        ...
        ...     def tell(self, point, losses, ask):
        ...         if losses is not None and losses[0] < self.loss:
        ...             self.parent, self.loss = point, losses[0]
        >>> optimizer = sb.Optimizer(sb.Space({"x": sb.Real(-1, 1)}), OnePlusOne, initial=2)
        >>> for _ in range(30):
        ...     points = optimizer.ask()
        ...     optimizer.tell(points, [point["x"] ** 2 for point in points])
        >>> bool(optimizer.best[1] < 0.01)
        True
    """

    takes_constraints: ClassVar[bool] = False
    """Whether `losses` goes on, after the objectives, with a constraint value for each bound on an output,
    which is at most 0 if the bound is met. An evaluation that breaks one is then no failure."""

    @abstractmethod
    def start(self, space: SearchSpace, objectives: int, seed: int) -> None:
        """Make a new optimiser, and keep it on `self`, which is a copy made for this run.

        Args:
            space: The problem's space. A `Space` has `parameters`, and `to_unit` and `from_unit` for an
                optimiser that searches a box.
            objectives: The number of losses to minimise.
            seed: For all of the optimiser's randomness. It is below 2³¹.
        """

    @abstractmethod
    def ask(self) -> Point:
        """The next point. In a batch, it is called several times before any is told."""

    @abstractmethod
    def tell(self, point: Point, losses: np.ndarray | None, ask: int | None) -> None:
        """Give the optimiser a result.

        Args:
            point: The point that was evaluated.
            losses: One for each optimised output, signed so that lower is better, and logarithms under
                `transform: log`. None if the evaluation failed, or, without `takes_constraints`, broke a
                bound on an output.
            ask: Which call of `ask` gave the point, counting from 0. None if the optimiser did not ask for
                it, as for the initial design.
        """

    def around_step(self, count: int, rescues: Counter[str]) -> AbstractContextManager[None]:
        """A context in which each step's tells and asks are made, such as one that silences a library.

        Args:
            count: The number of points that the step will ask for, apart from repeats.
            rescues: Add to it by name, to have numerical rescues stored with the step.
        """
        return nullcontext()


class Session:
    """One run of an optimiser, kept in step with a history."""

    def __init__(self, baseline: Baseline, history: History, seed: int, transform: str | None) -> None:
        self._optimiser, self._transform = copy.deepcopy(baseline), transform
        self._name = type(baseline).__name__
        self._asks = self._told = 0
        self._asked: defaultdict[str, list[int]] = defaultdict(list)
        """For each point that awaits its value, the asks that gave it."""
        self._losses: dict[str, np.ndarray | None] = {}
        self._optimiser.start(history.given_space, len(history.targets), seed)

    def propose(self, history: History, count: int, rng: np.random.Generator) -> Counter[str]:
        """Tell what has arrived, then add `count` points to the history. Gives the rescues."""
        rescues: Counter[str] = Counter()
        with self._optimiser.around_step(count, rescues):
            self._tell_arrivals(history)
            for _ in range(count):
                if history.exhausted:
                    break
                if (point := self._new_point(history)) is None:
                    point = history.random_allowed(rng)
                    rescues[Rescue.RANDOM_POINT] += 1
                if point is not None:
                    history.add(point)
        return rescues

    def _tell_arrivals(self, history: History) -> None:
        arrived = history.arrivals[self._told :]
        members = history.space.inside(history.codes(arrived), exactly=True) if history.unasked else None
        usable = history.inside(arrived) if self._optimiser.takes_constraints else history.feasible(arrived)
        for place, entry in enumerate(arrived):
            if members is not None and not members[place]:
                continue  # The optimiser has no way to write a past point that is outside its space.
            key, values = history.keys[entry], history.values[entry]
            assert values is not None
            self._losses[key] = self._losses_of(values, history) if usable[place] else None
            # Under noise each ask has an evaluation of its own. Otherwise one value answers them all.
            waiting = self._asked[key]
            answered, waiting[:] = (waiting[:1], waiting[1:]) if history.noisy else (waiting[:], [])
            for ask in answered or [None]:  # type: ignore[list-item]
                self._tell(history.points[entry], key, ask)
        self._told = len(history.arrivals)

    def _losses_of(self, values: np.ndarray, history: History) -> np.ndarray | None:
        """None if a value that they need is missing."""
        scaled, bounds = modelled(values, self._transform), history.bounds
        losses = (-history.signs * scaled)[list(history.targets)]
        if not (bounds and self._optimiser.takes_constraints):
            return losses if history.succeeded(values) else None
        if not (history.succeeded(values) and np.isfinite(values[bounds.bounded]).all()):
            return None
        output, is_upper = np.nonzero(np.isfinite(bounds).T)
        above = scaled[output] - modelled(np.array(bounds)[is_upper, output], self._transform)
        return np.append(losses, np.where(is_upper, above, -above))

    def _new_point(self, history: History) -> Point | None:
        for _ in range(MOST_REPEATS):
            try:
                given, ask = self._optimiser.ask(), self._asks
            except NoNewPointError:
                break
            self._asks += 1
            try:
                point = history.space.point(history.given_space.point(given))
            except InputError as error:
                raise SurrobenchError(f"{self._name}.ask gave no point of the space. {error}") from None
            key, allowed = history.space.key(point), history.allows(point)
            if not allowed and key in self._losses:
                self._tell(point, key, ask)
                continue
            self._asked[key].append(ask)
            if allowed:
                return point
        return None

    def _tell(self, point: Point, key: str, ask: int | None) -> None:
        self._optimiser.tell(copy.deepcopy(point), copy.copy(self._losses[key]), ask)

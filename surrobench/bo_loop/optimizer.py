"""Ask and tell, for those who run the evaluations themselves."""

import copy
import itertools
import math
import numbers
import statistics
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import moocore
import numpy as np

from surrobench.bo_loop.acquisition import ACQUISITIONS, AnyAcquisition
from surrobench.bo_loop.baselines import BASELINES, AnyBaseline
from surrobench.bo_loop.history import History
from surrobench.bo_loop.loop import Loop, searched_space
from surrobench.bo_loop.settings import MAX_BATCH, LoopSettings
from surrobench.core import plugins
from surrobench.core.errors import InputError, brief, match
from surrobench.core.output_bounds import OutputBounds
from surrobench.core.outputs import check_transform, read_directions, read_values
from surrobench.core.reference import read_reference_point
from surrobench.core.seeds import generator
from surrobench.core.space import Point, SearchSpace, rows_of
from surrobench.surrogates import SURROGATES
from surrobench.surrogates.base import Surrogate, check_is_space


class Optimizer:
    """Bayesian optimisation by ask and tell, for those who run the evaluations themselves.

    The same settings, seed, asks and tells always give the same proposals. An optimizer can be pickled, and
    threads may share one: their calls take turns.

    Args:
        space: The space to search.
        surrogate: A name, `file.py:Class`, a class, a built surrogate, or a baseline such as "random".
        directions: For each output "minimize" or "maximize", or None if it is modelled but not optimised.
        seed: Seeds the initial design, the fits and the search.
        initial: The size of the initial design, or its points.
        protocol: "modern", "fast" or "paper". It sets the defaults of the loop, and of a surrogate not yet
            built.
        loop: Settings of the acquisition and its search, as under `loop` in a study file.
        noisy: Whether a point can give another value when evaluated again. Only then is one proposed twice.
        transform: With "log", the surrogate models the logarithm of the values.
        reference_point: With several optimised outputs, the corner from which their hypervolume is
            measured. By default it lies just past the worst value told of each.
        output_bounds: For each output None, or the least and the greatest value allowed, of which one may
            be None. Only points that meet them all count as `best` or on the `front`.

    Raises:
        InputError: If an argument is not valid, or the surrogate cannot model the space.

    Example:
        >>> import surrobench as sb
        >>> optimizer = sb.Optimizer(sb.Space({"x": sb.Integer(-3, 4)}), "gp", initial=8)
        >>> for _ in range(2):
        ...     points = optimizer.ask(4)
        ...     optimizer.tell(points, [(point["x"] - 1) ** 2 for point in points])
        >>> optimizer.best
        ({'x': 1}, array([0.]))
    """

    def __init__(
        self,
        space: SearchSpace,
        surrogate: str | type | Surrogate | AnyBaseline = "gp",
        *,
        directions: str | Sequence[str | None] = ("minimize",),
        seed: int = 0,
        initial: int | Iterable[Point] = 10,
        protocol: str = "modern",
        loop: Mapping[str, Any] | None = None,
        noisy: bool = False,
        transform: str | None = None,
        reference_point: Sequence[float] | None = None,
        output_bounds: Sequence[Sequence[float | None] | None] | None = None,
    ) -> None:
        check_is_space(space)
        generator(seed)  # refuses a bad seed now, not at the first ask
        check_transform(transform)
        if not isinstance(noisy, bool | np.bool_):
            raise InputError(f"noisy is True or False; got {brief(noisy)}.")
        loop, acquisition = _own_acquisition({} if loop is None else loop, protocol)
        settings = LoopSettings.read(loop, protocol)
        directions = read_directions(directions)
        corner = None if reference_point is None else read_reference_point(reference_point, directions)
        bounds = OutputBounds.read(output_bounds, len(directions))
        if bounds:
            bounds.check_transform(transform)
        self._history = History(searched_space(space, settings).with_past(), directions, noisy, space, bounds)
        design = space.read_points(initial) if isinstance(initial, Iterable) else _count(initial, "initial")
        method = _method(surrogate, protocol, self._history.space)
        if isinstance(method, Surrogate):
            settings.check_problem(space, len(self._history.targets))
            if bounds:
                (acquisition or settings.built_acquisition).check_bounds()
        else:
            method.check_problem(space, len(self._history.targets))
        self._loop = Loop(method, settings, seed, design, transform, corner, acquisition=acquisition)
        self.diagnostics: dict[str, Any] = {}
        """What happened in the latest `ask`, with any numerical rescues under "rescues"."""
        self._lock = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        """A lock cannot be pickled. The history is copied, since another thread may go on to change it."""
        with self._lock:
            space = self._history.space
            state = vars(self) | {"_history": copy.deepcopy(self._history, {id(space): space})}
        del state["_lock"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    def ask(self, count: int = 1) -> list[Point]:
        """Propose points to evaluate. They are pending until told, and later proposals allow for them.

        Args:
            count: The number of points: at most 256, beside what is left of the initial design.

        Returns:
            A list of points. It is shorter than `count` if the space runs out.
        """
        with self._lock:
            design_left = max(self._loop.design_size - len(self._history), 0)
            if _count(count, "The number of points to ask for") > MAX_BATCH + design_left:
                raise InputError(f"A batch has at most {MAX_BATCH} points; got {count}. Ask several times.")
            step = self._loop.step(self._history, int(count))
            self.diagnostics = dict(step.diagnostics)
            return copy.deepcopy(step.points)

    def tell(self, points: Iterable[Point], values: Iterable[Any]) -> None:
        """Record evaluations, whether or not their points were asked for.

        Args:
            points: A list of points, or a data frame with a row for each. A rounded copy of a pending point
                takes its place. One whose numbers are beyond the space's bounds or constraints informs the
                surrogate, but is never `best`.
            values: For each point a number, or one per output. NaN or infinity in an optimised output marks
                a failed evaluation. In another output it is a missing value.

        Raises:
            InputError: If a point has an unknown name or category, or the values do not match in number.
        """
        # These may be iterators that wait for other threads, so they are read before the lock is taken.
        rows, arrays = rows_of(points), read_values(values, len(self._history.signs))
        if len(arrays) != len(rows):
            raise InputError(f"Got {len(rows)} point(s) but {len(arrays)} value(s). Give one for each.")
        for value in arrays:
            check_transform(self._loop.transform, value)
        with self._lock:
            self._history.tell_all(self._history.space.read_points(rows), arrays)

    @property
    def pending(self) -> list[Point]:
        """The points that were asked for and not yet told."""
        with self._lock:
            return copy.deepcopy(list(itertools.compress(self._history.points, self._history.pending())))

    @property
    def best(self) -> tuple[Point, np.ndarray] | None:
        """The best feasible point told so far and its values, or None before the first.

        With `noisy`, a point's values are the means of its replicates.
        """
        if len(self._history.targets) > 1:
            raise InputError("Several outputs are optimised, so no one point is best. Read `front` instead.")
        return next(iter(self.front), None)

    @property
    def front(self) -> list[tuple[Point, np.ndarray]]:
        """The feasible points told so far that no other beats in every optimised output, with their values.

        With `noisy`, a point's values are the means of its replicates.
        """
        history = self._history
        with self._lock:
            good = _results(history)
        if not good:
            return []
        scores = np.array([history.signs * value for _, value in good])[:, history.targets]
        if len(history.targets) == 1:
            kept = scores[:, 0] == scores.max()
        else:
            kept = moocore.is_nondominated(scores, maximise=True, keep_weakly=True)
        return copy.deepcopy(list(itertools.compress(good, kept)))


def _results(history: History) -> list[tuple[Point, np.ndarray]]:
    """The feasible evaluations. Under noise each point comes once, so that no lucky replicate wins."""
    replicates: dict[str | int, tuple[Point, list[np.ndarray]]] = {}
    told = sorted(history.arrivals)
    for entry in itertools.compress(told, history.inside(told)):
        if (value := history.values[entry]) is not None and history.succeeded(value):
            key = history.keys[entry] if history.noisy else entry
            replicates.setdefault(key, (history.points[entry], []))[1].append(value)
    results = [(point, _mean(values)) for point, values in replicates.values()]
    return [(point, value) for point, value in results if not history.bounds or history.bounds.met(value)]


def _mean(replicates: list[np.ndarray]) -> np.ndarray:
    """Average each output over its finite values. Sums are exact, so they cannot overflow or break a tie."""
    if len(replicates) == 1:
        return replicates[0]
    outputs = np.transpose(replicates)
    return np.array([statistics.mean(row[np.isfinite(row)].tolist() or [math.nan]) for row in outputs])


def _count(given: Any, name: str) -> int:
    if isinstance(given, bool) or not isinstance(given, numbers.Integral) or given < 0:
        raise InputError(f"{name} is a whole number, 0 or more; got {brief(given)}.")
    return int(given)


def _own_acquisition(loop: Any, protocol: str) -> tuple[Any, AnyAcquisition | None]:
    """The loop's other settings, and its acquisition, if that is the user's own."""
    key = (
        next((key for key in loop if match(key, ["acquisition"])), None)
        if isinstance(loop, Mapping)
        else None
    )
    if key is None or (isinstance(given := loop[key], str) and match(given, ACQUISITIONS.built_in)):
        return loop, None
    if not isinstance(given, AnyAcquisition):
        settings = dict(given) if isinstance(given, Mapping) else {"type": given}
        given = ACQUISITIONS.recipe(settings.pop("type", None), settings, protocol).build()
    return {name: value for name, value in loop.items() if name != key}, given


def _method(given: Any, protocol: str, space: SearchSpace) -> Surrogate | AnyBaseline:
    if isinstance(given, str) and plugins.is_reference(given):
        given = plugins.load(given, Path.cwd())
    if isinstance(given, AnyBaseline):
        return given
    named = (
        isinstance(given, str) and match(given, BASELINES.names()) and not match(given, SURROGATES.names())
    )
    if named or (isinstance(given, type) and issubclass(given, AnyBaseline)):
        baseline = BASELINES.recipe(given, {}, protocol).build()
        if baseline.needs_proxy:
            raise InputError(
                f"{given} needs an objective's proxy or its networks, which an Optimizer lacks. Run it in a "
                "study."
            )
        return baseline
    surrogate = given if isinstance(given, Surrogate) else SURROGATES.recipe(given, {}, protocol).build()
    surrogate.check_space(space)
    return surrogate

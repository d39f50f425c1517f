"""Baselines that choose each point by a simple rule of the history."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from surrobench.bo_loop.baselines import AnyBaseline
from surrobench.bo_loop.history import History
from surrobench.core.diagnostics import Rescue
from surrobench.core.errors import NumericalError
from surrobench.core.outputs import read_value
from surrobench.core.seeds import draw_seed
from surrobench.core.settings import Positive
from surrobench.core.space import Point
from surrobench.surrogates.memory import DataSize
from surrobench.surrogates.time_hints import StepTime, step_time

MUTATION_TRIES = 16
LEAST_TO_BLAME = 10
"""If a proxy raises for all of so many points, the fault is its own and not theirs."""
SHORTEST_STEP, LONGEST_STEP = 0.01, 0.3
"""The range of a real parameter's steps, in the unit cube."""
Size = Annotated[int, Field(ge=1, le=100_000)]


class SamplingRule(AnyBaseline):
    continues_design: ClassVar[bool] = False
    """Whether the loop takes points from the initial design's sequence, and the rule only fills gaps."""

    def propose(self, history: History, count: int, rng: np.random.Generator) -> Counter[str]:
        """Add `count` points to the history as pending, or as many as the space has. Gives the rescues."""
        rescues: Counter[str] = Counter()
        for _ in range(count):
            if (point := None if history.exhausted else self.choose(history, rng, rescues)) is not None:
                history.add(point)
        return rescues

    @abstractmethod
    def choose(self, history: History, rng: np.random.Generator, rescues: Counter[str]) -> Point | None: ...


class RandomSearch(SamplingRule):
    """Independent samples of the space."""

    def choose(self, history: History, rng: np.random.Generator, rescues: Counter[str]) -> Point | None:
        return history.random_allowed(rng)


class Sobol(SamplingRule):
    """The scrambled Sobol sequence of the initial design, carried on.

    A pool has no such sequence, so its points come in the design's shuffled order. A grammar's terms are
    sampled. Known points are passed over, and when the sequence finds no others, points are random.
    """

    continues_design = True

    def choose(self, history: History, rng: np.random.Generator, rescues: Counter[str]) -> Point | None:
        rescues[Rescue.RANDOM_POINT] += 1
        return history.random_allowed(rng)


@dataclass(kw_only=True)
class Evolution(SamplingRule):
    """Regularised evolution (Real et al. 2019): mutate the best of a `tournament` among the latest results.

    Points are random until `population` have been proposed. With several objectives, best is by Pareto rank.

    Args:
        population: The number of latest results among which tournaments are held.
        tournament: The results drawn for each tournament. A failure loses every one.
    """

    population: Size = 30
    tournament: Size = 10

    def choose(self, history: History, rng: np.random.Generator, rescues: Counter[str]) -> Point | None:
        if len(history) < self.population or not history.successes:
            return self._founder(history, rng, rescues)
        living = history.arrivals[-self.population :]
        ranks = _ranks(history, living)
        for _ in range(MUTATION_TRIES):
            entrants = rng.integers(len(living), size=self.tournament)
            parent = history.space.to_codes([history.points[living[entrants[ranks[entrants].argmin()]]]])
            parent = history.space.repaired(parent) if history.unasked else parent
            scale = SHORTEST_STEP * (LONGEST_STEP / SHORTEST_STEP) ** rng.random(1)
            (child,) = history.space.to_points(history.space.perturb(parent, scale, rng))
            if history.allows(child):
                return child
        rescues[Rescue.RANDOM_POINT] += 1
        return history.random_allowed(rng)

    def _founder(self, history: History, rng: np.random.Generator, rescues: Counter[str]) -> Point | None:
        return history.random_allowed(rng)


def _ranks(history: History, entries: list[int]) -> np.ndarray:
    """Lower is better, and a failure is worst. Infeasible points come between, by how far they miss."""
    values = np.array([history.values[entry] for entry in entries])
    scores = (values * history.signs)[:, history.targets]
    good, ranks = history.feasible(entries), np.full(len(entries), np.inf)
    if len(history.targets) == 1:
        ranks[good] = -scores[good, 0]
    elif good.any():
        import moocore

        ranks[good] = moocore.pareto_rank(scores[good], maximise=True)
    if history.bounds and (missed := history.succeeded(values) & ~good).any():
        excess = history.bounds.excess(values[missed])[:, history.bounds.bounded]
        shares = np.nan_to_num(excess / np.fmax.reduce(excess, initial=1e-300), nan=1).sum(axis=1)
        ranks[good] = np.unique(ranks[good], return_inverse=True)[1]
        ranks[missed] = len(entries) + shares
    return ranks


@dataclass(kw_only=True)
class _WithProxy(SamplingRule):
    needs_proxy: ClassVar[bool] = True

    def bind(self, proxy: Callable[..., float], seed: int) -> None:
        """`proxy(point, seed=0)` is higher for a more promising point. `seed` is the run's."""
        self._proxy, self._seed = proxy, seed

    def _ranked(self, points: list[Point], rescues: Counter[str]) -> list[Point]:
        """The most promising first. A point that has no score comes last."""
        scores, errors = np.full(len(points), np.nan), []
        for index, point in enumerate(points):
            try:
                scores[index] = read_value(self._proxy(point, seed=0), 1)[0]
            except Exception as error:  # such as a term whose network cannot be built
                errors += [] if isinstance(error, NumericalError) else [error]
        if len(errors) == len(points) >= LEAST_TO_BLAME:
            raise errors[0]
        scored = np.isfinite(scores)
        if not scored.all():
            rescues[Rescue.PROXY_NOT_FINITE] += int((~scored).sum())
        return [points[index] for index in np.argsort(np.where(scored, -scores, np.inf), kind="stable")]


@dataclass(kw_only=True)
class AssistedEvolution(Evolution, _WithProxy):
    """AREA (Mellor et al. 2021): regularised evolution from founders that a zero-cost proxy picks.

    After the initial design, the population is filled with the best of `candidates` random points.

    Args:
        candidates: The random points that the proxy ranks.
    """

    candidates: Size = 60

    def __post_init__(self) -> None:
        self._founders: list[Point] = []
        self._unscored: Counter[str] = Counter()

    def _founder(self, history: History, rng: np.random.Generator, rescues: Counter[str]) -> Point | None:
        if not self._founders:  # they depend on the seed alone, so a resumed run finds the same
            self._founders = self._ranked(history.space.sample(self.candidates, self._seed), self._unscored)
        rescues.update(self._unscored)
        founder = next((point for point in self._founders if not history.count(point)), None)
        return history.random_allowed(rng) if founder is None else founder


@dataclass(kw_only=True)
class BestByProxy(_WithProxy):
    """NASWOT (Mellor et al. 2021): each point is the best by proxy of `candidates` random ones.

    With `initial: 0` and `budget: 1` it is the published method.

    Args:
        candidates: The random points that the proxy ranks for each proposal.
    """

    candidates: Size = 10

    def choose(self, history: History, rng: np.random.Generator, rescues: Counter[str]) -> Point:
        return self._ranked([history.random_allowed(rng) for _ in range(self.candidates)], rescues)[0]


@dataclass(kw_only=True)
class DARTS(_WithProxy):
    """First-order DARTS (Liu et al. 2019): each point is the cell that one search with shared weights picks.

    It needs the objective `train` on the grammar `nb201`. With `initial: 0` and `budget: 1` it is the
    published method. Its cost is the step's search time.

    Args:
        epochs: The length of the search. Null is the length of the objective's training.
        architecture_rate: Adam's rate for the operations' logits.
    """

    epochs: Size | None = None
    architecture_rate: Positive = 3e-4

    _hook: ClassVar[str] = "one_shot"
    _lacking: ClassVar[str] = (
        "trains a network with shared weights, which {} cannot build. Use {{type: train, grammar: nb201}}."
    )

    def choose(self, history: History, rng: np.random.Generator, rescues: Counter[str]) -> Point:
        cells: Any = self._proxy(draw_seed(rng), self.epochs, self.architecture_rate, rescues)
        return next(cell for cell in map(history.space.point, cells) if history.allows(cell))


@step_time.register
def _darts_time(baseline: DARTS, data: DataSize) -> StepTime:
    """Measured at the small preset, in units of a proxy's score."""
    return StepTime(proxy_scores=100)


@step_time.register
def _assisted_time(baseline: AssistedEvolution, data: DataSize) -> StepTime:
    """The one ranking of the candidates is spread over the founders."""
    return StepTime(
        proxy_scores=(data.count < baseline.population) * baseline.candidates / baseline.population
    )


@step_time.register
def _best_by_proxy_time(baseline: BestByProxy, data: DataSize) -> StepTime:
    return StepTime(proxy_scores=baseline.candidates)

"""One step of the search: a pure function of the settings, the seed and the history."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from surrobench.bo_loop import design
from surrobench.bo_loop.acquisition import AnyAcquisition
from surrobench.bo_loop.baselines import AnyBaseline
from surrobench.bo_loop.baselines.outside import Baseline, Session
from surrobench.bo_loop.baselines.sampling import SamplingRule
from surrobench.bo_loop.history import History
from surrobench.bo_loop.observations import Observations
from surrobench.bo_loop.settings import LoopSettings
from surrobench.bo_loop.stopwatch import Stopwatch
from surrobench.bo_loop.trust_region import trust_region
from surrobench.core.diagnostics import Rescue, StepDiagnostics
from surrobench.core.seeds import derived_seed, generator
from surrobench.core.space import Point, SearchSpace
from surrobench.surrogates.base import Posterior, Surrogate, under_exact_bounds
from surrobench.surrogates.model import Model
from surrobench.surrogates.warm import starts_warm, warmly


@dataclass(frozen=True)
class Step:
    points: list[Point]
    seconds: dict[str, float]
    diagnostics: StepDiagnostics
    posterior: Posterior | None = None
    """Of the values as modelled, which under the log transform are logarithms. None if nothing was fitted."""
    cpu_seconds: dict[str, float] | None = None


def searched_space(space: SearchSpace, settings: LoopSettings) -> SearchSpace:
    """The space as the loop's surrogate and search see it."""
    space = space if settings.encoding is None else space.encoded(settings.encoding)
    return space.relaxed() if settings.discrete == "rounding" else space


@dataclass
class _Memo:
    """What the latest step left for the next. It follows from the history, so it is never stored or sent."""

    step: int = -1
    kept: Any = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Memo, ()


@dataclass(frozen=True)
class Loop:
    method: Surrogate | AnyBaseline
    settings: LoopSettings
    seed: int
    initial: int | list[Point]
    transform: str | None = None
    reference_point: Sequence[float] | None = None
    wait_for_design: bool = False
    """Whether the initial design goes on until as many values are in as it has points."""
    acquisition: AnyAcquisition | None = None
    """By default the one that the settings name."""
    before_step: Callable[[int], None] | None = None
    """Called with the number of each step that is made or repeated, to seed the global generators."""
    measured: bool = False
    """Whether values are noisy, even if the history allows no point twice."""
    _memo: _Memo = field(default_factory=_Memo)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A loop that version 0.1.0 pickled has no memo."""
        vars(self).update({"_memo": _Memo()} | state)

    @property
    def design_size(self) -> int:
        return self.initial if isinstance(self.initial, int) else len(self.initial)

    @functools.cached_property
    def _starts_warm(self) -> bool:
        return (
            bool(self.settings.warm_start) and isinstance(self.method, Surrogate) and starts_warm(self.method)
        )

    def step(self, history: History, count: int) -> Step:
        """Add `count` pending points to the history, or as many as the space has left.

        If it raises, the history is as it was.
        """
        start = len(history)
        history.begin_step(count)
        try:
            if self.settings.trust_region and isinstance(self.method, Surrogate):
                return self._step_in_region(history, count)
            return self._step(history, count)
        except BaseException:
            history.truncate(start)
            history.steps.pop()
            self._memo.step, self._memo.kept = -1, None
            raise
        finally:
            history.round_to(None)

    def _step_in_region(self, history: History, count: int) -> Step:
        """After a restart, a run goes on as a new one would, with a design of its own."""
        region = trust_region(history, self.design_size)
        if region.restarts:
            seed = derived_seed(self.seed, "restart", region.restarts)
            fresh = replace(self, seed=seed, initial=self.design_size)
            made = fresh._step(history.since(region.start), count, region.side)
            for point in made.points:
                history.add(point)
        else:
            made = self._step(history, count, region.side)
        made.diagnostics.update({"region_side": region.side, "region_restarts": region.restarts})
        return made

    def _step(self, history: History, count: int, side: float | None = None) -> Step:
        start, watch = len(history), Stopwatch()
        diagnostics: StepDiagnostics = {}
        posterior, rescues = None, self._catch_up(history)
        self._announce(history)
        with watch.phase("search"):
            self._extend_design(history, start + count)
        if len(history) > start:
            diagnostics["design"] = len(history) - start
        left = 0 if history.exhausted else start + count - len(history)
        if left and history.unasked and self._allow_for_rounding(history):
            diagnostics["rounded"] = True
        if isinstance(self.method, AnyBaseline):
            with watch.phase("search"):
                rescues += self._propose(history, left)
            if rescues:
                diagnostics["rescues"] = {str(name): times for name, times in rescues.items()}
        elif left:
            posterior, found = self._fit_and_search(
                self._suited(self.method, history), history, left, watch, side
            )
            diagnostics |= found
        return Step(history.points[start:], watch.seconds, diagnostics, posterior, watch.cpu_seconds)

    def _suited(self, surrogate: Surrogate, history: History) -> Surrogate:
        exact = not (history.noisy or self.measured)
        return under_exact_bounds(surrogate) if history.bounds and exact else surrogate

    def _announce(self, history: History) -> None:
        if self.before_step:
            self.before_step(history.steps[-1].number)

    def _propose(self, history: History, count: int) -> Counter[str]:
        rng = generator(self.seed, "baseline", len(history)) if count else None
        if isinstance(self.method, SamplingRule):
            if count and self.method.continues_design:
                sequence, taken = self._memo.kept or (self._sequence(history), 0)
                end = len(history) + count
                self._memo.kept = sequence, design.extend_along(history, sequence, end, taken)
                count = end - len(history)
            return self.method.propose(history, count, rng) if rng else Counter()
        assert isinstance(self.method, Baseline)
        memo, memo.step = self._memo, history.steps[-1].number
        if rng is None:
            return Counter()
        memo.kept = memo.kept or Session(
            self.method, history, derived_seed(self.seed, "optimiser"), self.transform
        )
        return memo.kept.propose(history, count, rng)

    def _catch_up(self, history: History) -> Counter[str]:
        """Repeat the steps that this one builds on, if they were made elsewhere. None is timed."""
        rescues: Counter[str] = Counter()
        earlier = (
            range(history.steps[-1].number) if isinstance(self.method, Baseline) else self._chain(history)
        )
        missed = earlier[earlier.index(self._memo.step) + 1 :] if self._memo.step in earlier else earlier
        for past in history.replayed() if missed else ():
            if (step := past.steps[-1]).number not in missed:
                continue
            self._announce(past)
            if isinstance(self.method, Surrogate):
                self._fit(self._suited(self.method, past), past)
                continue
            end = step.first + step.size
            self._extend_design(past, end)
            self._propose(past, end - len(past))
            rescues[Rescue.REPLAY_DIFFERED] += past.keys[step.first :] != history.keys[step.first : end]
        return +rescues

    def _chain(self, history: History) -> list[int]:
        """The numbers of the earlier steps whose fits lead to this step's. None do, if it starts cold."""
        if not self._starts_warm:
            return []
        values = (history.values[entry] for entry in history.arrivals)
        failures = next(
            (at for at, value in enumerate(values) if history.succeeded(np.asarray(value))), np.inf
        )
        least = self.design_size if self.wait_for_design else 0
        fits = [
            step.number
            for step in history.steps[:-1]
            if step.first >= self.design_size and step.told > failures and step.told >= least
        ]
        return fits[len(fits) - len(fits) % self.settings.chain_length :]

    def _fit(self, surrogate: Surrogate, history: History) -> tuple[Observations, Model, np.random.Generator]:
        clip, clip_extreme = self.settings.clips(self.transform), self.settings.outliers == "auto"
        observations = Observations.of(history, self.transform, self.reference_point, clip, clip_extreme)
        rng, previous = (
            generator(self.seed, "fit", len(history)),
            self._memo.kept if self._chain(history) else None,
        )
        x = surrogate.model_inputs(history.space, observations.codes)
        model = warmly(surrogate.fit_model, previous)(x, observations.y, rng)
        if self.settings.warm_start:
            self._memo.step, self._memo.kept = history.steps[-1].number, model
            model.diagnostics.record(warm=previous is not None)
        return observations, model, rng

    def _sequence(self, history: History) -> Iterator[Point]:
        return history.space.design(generator(self.seed, "design"))

    def _allow_for_rounding(self, history: History) -> bool:
        """Rounded to a known point, a proposal would teach the model nothing, and so be made for ever."""
        space, told = history.space, history.codes(history.arrivals)
        steps = space.rounding_steps(told)
        if history.first_rounded is None:
            rounded = steps.any() and design.was_rounded(space, self._sequence(history), told, steps)
        else:
            if not steps.any():  # older results may be more precise
                steps = space.rounding_steps(told[history.first_rounded :])
            rounded = steps.any()
        history.round_to(steps if rounded else None)
        return bool(rounded)

    def _extend_design(self, history: History, end: int) -> None:
        """The initial design. Until some evaluation has succeeded, a surrogate carries on with it."""
        if isinstance(self.initial, list):
            design.extend_listed(history, self.initial, end)
        waiting = self.wait_for_design and len(history.arrivals) < self.design_size
        if not waiting and (history.successes or isinstance(self.method, AnyBaseline)):
            end = min(end, self.initial if isinstance(self.initial, int) else 0)
        if len(history) >= end:
            return
        design.extend_along(history, self._sequence(history), end)
        rng = generator(self.seed, "rest of design", len(history))
        while len(history) < end and (point := history.random_allowed(rng)) is not None:
            history.add(point)

    def _fit_and_search(
        self, surrogate: Surrogate, history: History, count: int, watch: Stopwatch, side: float | None
    ) -> tuple[Posterior, StepDiagnostics]:
        from surrobench.bo_loop.batch import BatchChooser  # imports JAX, which baselines do without

        search_rng = generator(self.seed, "search", len(history))
        inputs, pending = (
            functools.partial(surrogate.model_inputs, history.space),
            history.codes()[history.pending()],
        )
        with watch.compiled_phase("fit"):
            observations, model, fit_rng = self._fit(surrogate, history)
            posterior = Posterior(surrogate, history.space, model, observations.scaling)
            if len(pending) and model.gaussian and self.settings.pending == "believer":
                observations = observations.believing(pending, model.moments(inputs(pending))[0])
                rescues = model.diagnostics.rescues
                previous = model if self._starts_warm else None
                model = warmly(surrogate.fit_model, previous)(
                    inputs(observations.codes), observations.y, fit_rng
                )
                model.diagnostics.rescues.update(rescues)
                model.diagnostics.known["believed"] = len(pending)
        with watch.compiled_phase("search"):
            acquisition = self.acquisition or self.settings.built_acquisition
            batch = BatchChooser(
                surrogate, model, history, observations, self.settings, search_rng, acquisition, side
            )
            acquisition.choose(batch, count)
        if observations.clipped:
            model.diagnostics.known["clipped"] = observations.clipped
        if observations.missing:
            model.diagnostics.known["missing"] = observations.missing
        found = model.diagnostics.as_dict()
        found["imputed"] = int(observations.failed.sum())
        return posterior, found

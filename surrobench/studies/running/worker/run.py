"""One run, as a worker holds it."""

import contextvars
import dataclasses
import json
import math
from collections.abc import Generator, Iterator
from typing import Any, TypeAlias

import numpy as np

from surrobench.bo_loop.baselines.sampling import SamplingRule
from surrobench.bo_loop.history import History
from surrobench.bo_loop.loop import Loop, searched_space
from surrobench.core.errors import InputError
from surrobench.core.forks import ending_forks
from surrobench.core.outputs import read_directions
from surrobench.core.seeds import derived_seed, generator, seed_globals
from surrobench.core.space import Point
from surrobench.objectives.base import RECHECKING, Objective, bounds_of
from surrobench.objectives.wrappers import Wrapper
from surrobench.studies.plan import RunConfig
from surrobench.studies.running.machine import environment
from surrobench.studies.running.messages import (
    Ended,
    Evaluate,
    Evaluating,
    KeepsState,
    Message,
    Propose,
    Recheck,
    ResumeRun,
    Work,
)
from surrobench.studies.running.run_state import RunState
from surrobench.studies.running.worker.evaluation import evaluate, plain
from surrobench.studies.running.worker.state import StateWatch
from surrobench.studies.store.records import EvaluationRecord, StepRecord

Record: TypeAlias = StepRecord | EvaluationRecord


class Run:
    """Replays what a log holds, and computes what follows. Either way the history is the same.

    It takes one `ResumeRun`, or any number of `Propose` and `Evaluate`.
    """

    def __init__(self, config: RunConfig, seed: int, objective: Objective, identity: dict[str, Any]) -> None:
        self.config, self.seed, self.objective = config, seed, objective
        space = searched_space(objective.space, config.loop)
        next(space.design(generator(0)))  # loads its libraries, which a worker's first run must not pay for
        seed_globals(seed)
        directions = read_directions(objective.directions)
        self.history = History(space, directions, objective.noisy, objective.space, bounds_of(objective))
        recipe = config.method.recipe()
        method = recipe.build()
        needs_proxy = config.method.kind == "baseline" and method.needs_proxy
        self.quick_steps = recipe.built_in and isinstance(method, SamplingRule) and not needs_proxy
        if needs_proxy:
            method.bind(getattr(objective, method._hook), seed)
        self.loop = Loop(
            method,
            config.loop,
            seed,
            config.initial,
            objective.transform,
            objective.reference_point,
            wait_for_design=config.clock != "rounds",
            acquisition=config.acquisition.recipe().build() if config.acquisition else None,
            before_step=lambda step: seed_globals(derived_seed(seed, "globals", step)),
        )
        self._identity, self._budget = identity, math.inf
        stepping = json.dumps([identity.get("method"), identity.get("acquisition")])
        self._steps_run_plug_in = '"source":' in stepping  # A built-in method's setting can be one too.
        self._watches = {
            "method": StateWatch(None if recipe.built_in else method),
            "objective": StateWatch(None),
        }
        self._forecaster = None
        if config.method.kind == "surrogate":
            from surrobench.studies.running.worker.forecaster import Forecaster  # slow to import

            self._forecaster = Forecaster(objective, config.held_out, identity["objective"])

    def messages(self, work: Work) -> Iterator[Message]:
        """The caller must store each step before it asks for the message that follows an `Evaluating`."""
        match work:
            case ResumeRun():
                ended = yield from self._resume(work)
            case Recheck(number, key):
                yield Evaluating(number)
                (context := contextvars.copy_context()).run(RECHECKING.set, True)
                cause = context.run(self._evaluate, number, self._point(key)).cause
                ended = Ended(cause and "failed", cause)
            case _:
                _, ended = yield from self._do(work)
        yield ended

    def _resume(self, work: ResumeRun) -> Generator[Message, None, Ended]:
        self._budget = work.budget
        state, left = RunState(self.config, work.log, work.budget), work.seconds_left
        if (resumed := bool(work.log.outcomes)) and "source" in self._identity["objective"]:
            # Objectives often count their calls, or load data on the first, so only a resumed one is watched.
            self._watches["objective"] = StateWatch(_innermost(self.objective), first=2)
        while piece := state.next_work(left):
            record, ended = yield from self._do(piece)
            if record:
                state.record(record)
                left -= record.counted_seconds
            state.returned(piece, ended)
            yield from self._state_kept("method" if isinstance(piece, Propose) else "objective", resumed)
        return state.ending(left)

    def _do(self, work: Propose | Evaluate) -> Generator[Message, None, tuple[Record | None, Ended]]:
        record: Record
        if isinstance(work, Propose):
            self._catch_up(work)
            if self.history.exhausted:
                return None, Ended("exhausted")
            record = self._propose()
        else:
            yield Evaluating(work.number, work.started)
            proposed_here = work.number <= len(self.history)
            point = self.history.points[work.number - 1] if proposed_here else self._point(work.key)
            record = self._evaluate(work.number, point)
            record = record if work.started is None else _timed(record, work.started)
        yield record
        return record, Ended()

    def _state_kept(self, part: str, resumed: bool) -> Iterator[KeepsState]:
        if variables := self._watches[part].changed:
            self._watches[part] = StateWatch(None)
            yield KeepsState(self._identity[part]["type"], variables, resumed)

    def _catch_up(self, work: Propose) -> None:
        """A log only grows, so what this worker has seen of it still holds."""
        history, log = self.history, work.log
        for step in range(len(history.steps), len(log.steps)):
            self._tell(work, log.told[step])
            history.begin_step(len(log.steps[step]))
            for key in log.steps[step]:
                history.add(self._point(key))
        self._tell(work, len(work.told))

    def _tell(self, work: Propose, count: int) -> None:
        history = self.history
        for number in work.told[len(history.arrivals) : count]:
            values = work.log.outcomes[number].observed or [math.nan] * len(history.signs)
            history.tell_known(history.keys[number - 1], np.array(values))

    def _point(self, key: str) -> Point:
        return self.history.space.point(json.loads(key))

    def _propose(self) -> StepRecord:
        history, step, first = self.history, len(self.history.steps), len(self.history) + 1
        with ending_forks(), self._watches["method"].call(counts=step > 0):
            made = self.loop.step(history, self.config.batch if step else self.config.design_size)
        keys, told = history.keys[first - 1 :], len(history.arrivals)
        last = len(history) >= self._budget or history.exhausted
        diagnostics = made.diagnostics | (
            self._forecaster.notes(made, history, last) if self._forecaster else {}
        )
        where = environment.of_step(self._steps_run_plug_in)
        return StepRecord(step, told, first, keys, made.seconds, plain(diagnostics), where, made.cpu_seconds)

    def _evaluate(self, number: int, point: Point) -> EvaluationRecord:
        seed = derived_seed(self.seed, "evaluation", number)
        seed_globals(seed)
        with self._watches["objective"].call():
            record = evaluate(
                self.objective, point, number, seed, len(self.history.signs), self.history.targets
            )
        return dataclasses.replace(record, environment=environment.of_evaluation())


def _innermost(objective: Objective) -> Objective:
    return _innermost(objective.objective) if isinstance(objective, Wrapper) else objective


def _timed(record: EvaluationRecord, started: float) -> EvaluationRecord:
    """On the simulated clock. A failure that states no cost takes no time."""
    if record.cost is None and record.cause is None:
        raise InputError(
            f"The simulated clock needs each evaluation's cost, but evaluation {record.evaluation} has none. "
            "Return sb.Result(value, cost=seconds), or set loop.clock to rounds."
        )
    return dataclasses.replace(record, finished=started + (record.cost or 0))

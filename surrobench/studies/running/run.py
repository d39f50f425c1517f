"""One run, from where its log ends to its budget."""

import functools
import json
import math
import platform
import random
import sys
from collections.abc import Iterator

import numpy as np

import surrobench
from surrobench.bo_loop.history import History
from surrobench.bo_loop.loop import Loop, searched_space
from surrobench.core.outputs import read_directions
from surrobench.core.seeds import draw_seed, generator
from surrobench.objectives.base import Objective
from surrobench.studies.running.evaluation import evaluate
from surrobench.studies.running.messages import Ended, Evaluating, Job, Message
from surrobench.studies.store.records import StepRecord

PACKAGES = ("numpy", "scipy", "jax", "jaxlib", "flax", "numpyro", "optax", "torch", "botorch", "sklearn")


class Run:
    """Replays what the log holds, and computes the rest. Either way the history is the same.

    Step 0 is the initial design. Step `s` has been told the values of all steps up to
    `s - concurrency`, and of step 0; the steps between are pending.
    """

    def __init__(self, job: Job, objective: Objective) -> None:
        self.job, self.objective, setup = job, objective, job.setup
        space = searched_space(objective.space, setup.loop)
        next(space.design(generator(0)))  # loads its libraries, which a worker's first run must not pay for
        seed_globals(job.seed)
        self.history = History(space, read_directions(objective.directions), objective.noisy)
        method, corner = setup.method.recipe().build(), objective.reference_point
        self.loop = Loop(method, setup.loop, job.seed, setup.initial, objective.transform, corner)
        self.values = list(job.log.values)
        self.seconds_left = math.inf if job.time_limit is None else job.time_limit - job.spent

    def messages(self) -> Iterator[Message]:
        """The caller must store each step's record before it asks for the next message."""
        history, job = self.history, self.job
        ends: list[int] = []
        told = 0
        while len(self.values) < job.budget:
            step = len(ends)
            for index in range(told, ends[max(step - job.setup.concurrency, 0)] if ends else 0):
                history.tell(
                    history.points[index], np.array(self.values[index] or [math.nan] * len(history.signs))
                )
                told = index + 1
            if step < len(job.log.steps):
                for key in job.log.steps[step]:
                    history.add(history.space.point(json.loads(key)))
            elif history.exhausted:
                yield Ended("exhausted")
                return
            elif self.seconds_left > 0:
                yield self._propose(step, told)
            ends.append(len(history))
            yield from self._evaluate_proposals()
            if self.seconds_left <= 0 and len(self.values) < job.budget:
                yield Ended("out_of_time")
                return
        yield Ended()

    def _propose(self, step: int, told: int) -> StepRecord:
        setup, first = self.job.setup, len(self.history) + 1
        seed_globals(draw_seed(generator(self.job.seed, "globals", step)))
        made = self.loop.step(self.history, setup.batch if step else setup.design_size)
        self.seconds_left -= made.seconds["fit"] + made.seconds["search"]
        keys = [self.history.space.key(point) for point in made.points]
        loaded = tuple(name for name in PACKAGES if name in sys.modules)
        return StepRecord(step, told, first, keys, made.seconds, made.diagnostics, _environment(loaded))

    def _evaluate_proposals(self) -> Iterator[Message]:
        while len(self.values) < min(len(self.history), self.job.budget) and self.seconds_left > 0:
            number = len(self.values) + 1
            yield self._evaluating()
            seed = draw_seed(generator(self.job.seed, "evaluation", number))
            seed_globals(seed)
            record = evaluate(
                self.objective, self.history.points[number - 1], number, seed, len(self.history.signs)
            )
            self.values.append(record.observed)
            self.seconds_left -= record.seconds
            yield record

    def _evaluating(self) -> Evaluating:
        timeout, stopped = self.job.setup.evaluation_timeout or math.inf, "The evaluation was stopped at the"
        if timeout <= self.seconds_left:
            return Evaluating(timeout, f"{stopped} evaluation_timeout of {timeout:g} s.")
        return Evaluating(self.seconds_left, f"{stopped} run's time_limit of {self.job.time_limit:g} s.")


def seed_globals(seed: int) -> None:
    """Plug-ins that draw from a global generator, not the one they are handed, still repeat and resume."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


@functools.cache
def _environment(loaded: tuple[str, ...]) -> str:
    device = sys.modules["jax"].devices()[0].device_kind if "jax" in loaded else "cpu"
    versions = {name: getattr(sys.modules[name], "__version__", None) for name in loaded}
    versions |= {"surrobench": surrobench.__version__, "python": platform.python_version()}
    return json.dumps({"versions": versions, "platform": platform.platform(), "device": device})

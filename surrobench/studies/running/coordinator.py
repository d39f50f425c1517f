"""Hand work to workers, store what they send back, and replace those that die or hang."""

import math
import queue
import time
from collections import Counter, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from surrobench.studies.running import compile_cache
from surrobench.studies.running.dispatch import Dispatcher, dispatcher
from surrobench.studies.running.messages import Ended, Evaluate, Evaluating, Job, Message, Propose, Work
from surrobench.studies.running.processes import Inbox, Workers
from surrobench.studies.running.progress import Progress
from surrobench.studies.running.schedule import Task
from surrobench.studies.store.records import EvaluationRecord, StepRecord
from surrobench.studies.store.writer import Writer

ATTEMPTS = 3
"""A worker may die through no fault of its run, so the same place gets this many tries."""
GRACE_SECONDS = 300.0
"""How far past its run's time limit a step may go, since starting and compiling do not count against it."""
TICK_SECONDS = 0.5


@dataclass
class _Assignment:
    run: Dispatcher
    work: Work
    evaluating: Evaluating | None = None
    since: float = field(init=False)
    """When the worker last spoke."""
    allowed: float = field(init=False)
    """For how long it may then be silent."""

    def __post_init__(self) -> None:
        self.heard(None)

    def heard(self, evaluating: Evaluating | None) -> None:
        left, timeout = self.run.seconds_left, self.run.task.cell.setup.evaluation_timeout or math.inf
        self.allowed = min(left, timeout) if evaluating else left + GRACE_SECONDS
        self.evaluating, self.since = evaluating, time.monotonic()

    @property
    def deadline(self) -> float:
        return self.since + self.allowed

    @property
    def place(self) -> Hashable:
        """Equal for two tries at the same thing."""
        task = self.run.task
        if self.evaluating:
            return task.digest, "evaluation", self.evaluating.number
        if isinstance(self.work, Evaluate):
            return task.digest, "before evaluation", self.work.number
        reached = len(self.work.log.steps) if isinstance(self.work, Propose) else task.evaluations
        return task.digest, "step", reached


class Coordinator:
    """A run has its slots, each with one worker, from its start to its end.

    It waits until all that it can use are free, so that runs on the real clock meet equal conditions.
    """

    def __init__(
        self, tasks: list[Task], writer: Writer, workers: int, progress: Progress, gpus: Sequence[str] = ()
    ) -> None:
        self._waiting = deque(tasks)
        self._writer, self._slots, self._progress = writer, workers, progress
        self._inbox: Inbox = queue.SimpleQueue()
        self._workers = Workers(self._inbox, gpus)
        self._free = list(range(workers))
        self._teams: dict[Dispatcher, list[int]] = {}
        self._busy: dict[int, _Assignment] = {}
        self._deaths: Counter[Hashable] = Counter()

    def run(self) -> None:
        self._writer.set_ending([task.digest for task in self._waiting], None)
        compile_cache.prune()
        try:
            self._start_runs()
            while self._busy:
                self._await_message()
                self._start_runs()
                self._progress.tick()
        finally:
            for slot in range(self._slots):
                self._workers.stop(slot)

    def _start_runs(self) -> None:
        while self._waiting and (width := min(self._waiting[0].width, self._slots)) <= len(self._free):
            run = dispatcher(self._waiting.popleft(), self._writer)
            self._teams[run], self._free = self._free[:width], self._free[width:]
            self._hand_out(run)
        while self._free and not self._waiting:
            self._workers.stop(self._free.pop())

    def _hand_out(self, run: Dispatcher) -> None:
        task, team = run.task, self._teams[run]
        for slot in team:
            if slot not in self._busy and (work := run.next_work()):
                self._busy[slot] = _Assignment(run, work)
                job = Job(task.cell.setup, task.cell.time_limit, task.identity, task.seed, work)
                self._workers.ready(slot, task.cell.trains).send(job)
        if self._busy.keys().isdisjoint(team):
            self._end(task, run.ending())
            self._free = self._teams.pop(run) + self._free  # warm workers first

    def _await_message(self) -> None:
        first_due = min(self._busy, key=lambda slot: self._busy[slot].deadline)
        wait = self._busy[first_due].deadline - time.monotonic()
        try:
            worker, message = self._inbox.get(timeout=min(max(wait, 0), TICK_SECONDS))
        except queue.Empty:
            # Only with the inbox empty is it sure that the result has not come in.
            if wait <= 0:
                self._time_out(first_due)
            return
        slot = self._workers.slot_of(worker)
        if slot is None:  # it has been stopped, and this is its echo
            return
        if message is None:
            self._died(slot)
        else:
            self._receive(slot, message)
            if isinstance(message, StepRecord):
                worker.send(None)

    def _receive(self, slot: int, message: Message) -> None:
        assignment = self._busy[slot]
        run = assignment.run
        match message:
            case StepRecord():
                run.store_step(message)
                if message.step:
                    self._progress.estimate.proposed(run.task, message.counted_seconds, len(message.points))
            case Evaluating():
                run.evaluating(message.number)
            case EvaluationRecord():
                self._store(run, message)
            case Ended():
                self._take_back(slot, message)
        assignment.heard(message if isinstance(message, Evaluating) else None)

    def _store(self, run: Dispatcher, record: EvaluationRecord) -> None:
        run.store_evaluation(record)
        self._progress.estimate.evaluated(run.task, record.seconds)

    def _take_back(self, slot: int, ended: Ended | None) -> None:
        assignment = self._busy.pop(slot)
        assignment.run.returned(assignment.work, ended)
        self._hand_out(assignment.run)

    def _end(self, task: Task, ended: Ended) -> None:
        if ended.ending:
            self._writer.set_ending([task.digest], ended.ending, ended.cause)
        task.ending = ended.ending
        self._progress.ended(task, ended.cause)

    def _time_out(self, slot: int) -> None:
        assignment, stopped = self._busy[slot], "The evaluation was stopped at the"
        cell = assignment.run.task.cell
        self._workers.stop(slot)
        if assignment.evaluating is None:
            self._take_back(slot, Ended("out_of_time"))
        elif assignment.allowed == cell.setup.evaluation_timeout:
            self._fail_evaluation(slot, f"{stopped} evaluation_timeout of {assignment.allowed:g} s.")
        else:
            self._fail_evaluation(slot, f"{stopped} run's time_limit of {cell.time_limit:g} s.")

    def _died(self, slot: int) -> None:
        how = self._workers.stop(slot)
        if (assignment := self._busy.get(slot)) is None:
            return
        self._deaths[assignment.place] += 1
        if self._deaths[assignment.place] < ATTEMPTS:
            self._progress.note(f"{assignment.run.task.name}: the worker died ({how}); trying again.")
            self._take_back(slot, None)
        elif assignment.evaluating is not None:
            self._fail_evaluation(slot, f"The evaluation ended its process {ATTEMPTS} times ({how}).")
        else:
            doing = "building the objective" if isinstance(assignment.work, Evaluate) else "proposing"
            self._take_back(slot, Ended("failed", f"The worker died {ATTEMPTS} times while {doing} ({how})."))

    def _fail_evaluation(self, slot: int, cause: str) -> None:
        """Store the failure, and let a new worker carry on with the run."""
        assignment = self._busy[slot]
        assert assignment.evaluating is not None
        number, started = assignment.evaluating.number, assignment.evaluating.started
        seconds = time.monotonic() - assignment.since
        self._store(assignment.run, EvaluationRecord(number, seconds, cause=cause, finished=started))
        self._progress.note(f"{assignment.run.task.name}, evaluation {number}: {cause}")
        self._take_back(slot, None)

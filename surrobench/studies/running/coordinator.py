"""Hand runs to workers, store what they send back, and replace those that die or hang."""

import math
import queue
import time
from collections import Counter, deque
from dataclasses import dataclass, field

from surrobench.studies.running import compile_cache
from surrobench.studies.running.messages import Ended, Evaluating, Job, Message
from surrobench.studies.running.processes import WorkerProcess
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
    task: Task
    evaluating: Evaluating | None = None
    since: float = field(default_factory=time.monotonic)
    """When the worker last spoke."""

    @property
    def deadline(self) -> float:
        if self.evaluating is not None:
            return self.since + self.evaluating.seconds_allowed
        return self.since + (self.task.cell.time_limit or math.inf) - self.task.seconds + GRACE_SECONDS


class Coordinator:
    def __init__(self, tasks: list[Task], writer: Writer, workers: int, progress: Progress) -> None:
        self._waiting = deque(tasks)
        self._writer, self._workers, self._progress = writer, workers, progress
        self._inbox: queue.SimpleQueue[tuple[WorkerProcess, Message | None]] = queue.SimpleQueue()
        self._busy: dict[WorkerProcess, _Assignment] = {}
        self._deaths: Counter[tuple[str, int, bool]] = Counter()

    def run(self) -> None:
        self._writer.set_ending([task.digest for task in self._waiting], None)
        compile_cache.prune()
        try:
            while self._waiting or self._busy:
                while self._waiting and len(self._busy) < self._workers:
                    self._assign(WorkerProcess(self._inbox))
                self._await_message()
                self._progress.tick()
        finally:
            for worker in self._busy:
                worker.stop()

    def _assign(self, worker: WorkerProcess) -> None:
        task = self._waiting.popleft()
        self._busy[worker] = _Assignment(task)
        cell, log = task.cell, self._writer.log(task.digest)
        worker.send(
            Job(cell.setup, task.identity, task.seed, cell.budget, cell.time_limit, task.seconds, log)
        )

    def _await_message(self) -> None:
        first_due = min(self._busy, key=lambda worker: self._busy[worker].deadline)
        wait = self._busy[first_due].deadline - time.monotonic()
        try:
            worker, message = self._inbox.get(timeout=min(max(wait, 0), TICK_SECONDS))
        except queue.Empty:
            # Only with the inbox empty is it sure that the result has not come in.
            if wait <= 0:
                self._time_out(first_due)
            return
        if worker not in self._busy:  # it has been stopped, and this is its echo
            return
        if message is None:
            self._died(worker)
        else:
            self._receive(worker, message)

    def _receive(self, worker: WorkerProcess, message: Message) -> None:
        assignment = self._busy[worker]
        task, assignment.since = assignment.task, time.monotonic()
        match message:
            case StepRecord():
                self._writer.add_step(task.digest, message)
                worker.send(None)
                seconds = message.seconds["fit"] + message.seconds["search"]
                task.seconds += seconds
                if message.step:
                    self._progress.estimate.proposed(task, seconds, len(message.points))
            case Evaluating():
                assignment.evaluating = message
            case EvaluationRecord():
                assignment.evaluating = None
                self._store(task, message)
            case Ended():
                self._end(task, message)
                if self._waiting:
                    self._assign(worker)
                else:
                    self._dismiss(worker)

    def _store(self, task: Task, record: EvaluationRecord) -> None:
        self._writer.add_evaluation(task.digest, record)
        task.evaluations += 1
        task.seconds += record.seconds
        self._progress.estimate.evaluated(task, record.seconds)

    def _end(self, task: Task, ended: Ended) -> None:
        if ended.ending:
            self._writer.set_ending([task.digest], ended.ending, ended.cause)
        task.ending = ended.ending
        self._progress.ended(task, ended.cause)

    def _dismiss(self, worker: WorkerProcess) -> str:
        how = worker.stop()
        del self._busy[worker]
        return how

    def _time_out(self, worker: WorkerProcess) -> None:
        assignment = self._busy[worker]
        self._dismiss(worker)
        if assignment.evaluating is None:
            self._end(assignment.task, Ended("out_of_time"))
        else:
            self._fail_evaluation(assignment, assignment.evaluating.cause_if_late)

    def _died(self, worker: WorkerProcess) -> None:
        assignment = self._busy[worker]
        task, how = assignment.task, self._dismiss(worker)
        place = task.digest, task.evaluations, assignment.evaluating is not None
        self._deaths[place] += 1
        if self._deaths[place] < ATTEMPTS:
            self._progress.note(f"{task.name}: the worker died ({how}); trying again.")
            self._waiting.appendleft(task)
        elif assignment.evaluating is not None:
            self._fail_evaluation(assignment, f"The evaluation ended its process {ATTEMPTS} times ({how}).")
        else:
            self._end(task, Ended("failed", f"The worker died {ATTEMPTS} times while proposing ({how})."))

    def _fail_evaluation(self, assignment: _Assignment, cause: str) -> None:
        """Store the failure, and let a new worker carry on with the run."""
        task, seconds = assignment.task, time.monotonic() - assignment.since
        self._store(task, EvaluationRecord(task.evaluations + 1, seconds, cause=cause))
        self._progress.note(f"{task.name}, evaluation {task.evaluations}: {cause}")
        self._waiting.appendleft(task)

"""Progress on stderr: a live bar in a terminal, and plain lines anywhere else."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from surrobench.studies.running.schedule import Task
from surrobench.studies.terminal import duration, say

HEARTBEAT_SECONDS = 30.0
REDRAW_SECONDS = 0.2


class Estimate:
    """The time left. Methods differ a hundredfold, so each cell's evaluations are priced at its own pace."""

    def __init__(self, tasks: list[Task], workers: int) -> None:
        self.workers = workers
        self.runs_left = len(tasks)
        self.left: Counter[tuple[str, str]] = Counter()
        self._made: Counter[tuple[str, str]] = Counter()
        self._seconds: defaultdict[tuple[str, str], float] = defaultdict(float)
        for task in tasks:
            self.left[_cell(task)] += task.left

    def worked(self, task: Task, seconds: float, evaluations: int) -> None:
        self._seconds[_cell(task)] += seconds
        self._made[_cell(task)] += evaluations
        self.left[_cell(task)] -= evaluations

    def ended(self, task: Task) -> None:
        self.runs_left -= 1
        self.left[_cell(task)] -= task.cell.budget - task.evaluations

    def seconds_left(self) -> float | None:
        """None until there is something to go by. A cell not yet begun takes its method's pace elsewhere."""
        paces = {cell: self._seconds[cell] / made for cell, made in self._made.items() if made}
        if not paces:
            return None
        by_method = {method: pace for (_, method), pace in paces.items()}
        typical = sum(paces.values()) / len(paces)
        work = sum(
            left * paces.get(cell, by_method.get(cell[1], typical)) for cell, left in self.left.items()
        )
        return work / max(min(self.workers, self.runs_left), 1)


def _cell(task: Task) -> tuple[str, str]:
    return task.cell.objective, task.cell.method


class Progress:
    def __init__(self, tasks: list[Task], workers: int, console: Console, bar: bars.Progress | None) -> None:
        self._console, self._bar = console, bar
        self._estimate = Estimate(tasks, workers)
        self._runs, self._evaluations = len(tasks), self._estimate.left.total()
        self._failed = 0
        self._start = self._shown = time.monotonic()
        if bar:
            self._row = bar.add_task("starting", total=self._evaluations)

    def worked(self, task: Task, seconds: float, evaluations: int) -> None:
        self._estimate.worked(task, seconds, evaluations)

    def ended(self, task: Task, cause: str | None) -> None:
        self._estimate.ended(task)
        self._failed += task.ending == "failed"
        if cause or not self._bar:
            ending = (task.ending or "done").replace("_", " ")
            self.note(f"[{self._state()}] {task.name}: {ending}{f': {cause}' if cause else ''}")

    def note(self, text: str) -> None:
        say(self._console, text)
        self._shown = time.monotonic()

    def tick(self) -> None:
        if time.monotonic() - self._shown < (REDRAW_SECONDS if self._bar else HEARTBEAT_SECONDS):
            return
        made = self._evaluations - self._estimate.left.total()
        if self._bar:
            self._bar.update(self._row, completed=made, description=self._state())
            self._shown = time.monotonic()
        else:
            self.note(f"[{self._state()}] {made:,} of {self._evaluations:,} evaluations")

    def _state(self) -> str:
        parts = [f"{self._runs - self._estimate.runs_left}/{self._runs} runs"]
        if self._failed:
            parts.append(f"{self._failed} failed")
        parts.append(f"{duration(time.monotonic() - self._start)} gone")
        if self._estimate.runs_left and (left := self._estimate.seconds_left()) is not None:
            parts.append(f"about {duration(left)} left")
        return ", ".join(parts)


@contextmanager
def show_progress(tasks: list[Task], workers: int, console: Console) -> Iterator[Progress]:
    if not console.is_terminal or console.is_dumb_terminal:
        yield Progress(tasks, workers, console, None)
        return
    columns = bars.SpinnerColumn(), bars.BarColumn(24), bars.TaskProgressColumn(), "{task.description}"
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        yield Progress(tasks, workers, console, bar)

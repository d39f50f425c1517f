"""What the command line does, as functions."""

import contextlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from surrobench.core.errors import InputError, SurrobenchError, brief, describe
from surrobench.objectives import build_objective
from surrobench.objectives.base import Objective
from surrobench.studies.file import STARTER, read_study
from surrobench.studies.running.coordinator import Coordinator
from surrobench.studies.running.machine import gpus
from surrobench.studies.running.progress import show_progress
from surrobench.studies.running.schedule import Schedule, Task
from surrobench.studies.store import database
from surrobench.studies.store.writer import open_writer, standings
from surrobench.studies.terminal import counted, say

if TYPE_CHECKING:
    import pandas as pd

MAX_WORKERS = 1024


def run(
    study: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    settings: Mapping[str, Any] | Sequence[str] = (),
    dry_run: bool = False,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Run what is missing of a study, and write its report.

    `study` is a file, the name of a shipped study, or a mapping with a file's keys. `out` is by default
    `results/` and the study's name; `workers` is by default the number of cores, or of GPUs if an objective
    trains on them. `settings` changes the study as `--set` does. With `dry_run`, nothing is run or written.

    Returns a row per run, as `status` does. A run that fails raises nothing: its `state` says so.
    """
    if workers is not None and (type(workers) is not int or not 1 <= workers <= MAX_WORKERS):
        raise InputError(f"workers is a whole number from 1 to {MAX_WORKERS}; got {brief(workers)}.")
    schedule = Schedule(read_study(study, settings))
    folder = results_folder(out, schedule.study.name)
    console = Console(stderr=True, quiet=quiet)
    for label, facts in schedule.study.objectives.items():
        for note in facts.notes:
            say(console, f"{label}: {note}")
    if dry_run:
        return _preview(schedule, folder)

    with open_writer(folder) as writer:
        writer.register(schedule.study, schedule.hashes, schedule.identities)
        tasks = schedule.missing(standings(writer.connection))
        prepare_objectives(tasks)
        found = gpus.find() if tasks else ()
        workers = min(workers or _default_workers(tasks, len(found)), sum(task.width for task in tasks))
        todo = f"{len(tasks):,} to do on {counted(workers, 'worker')}" if tasks else "all done"
        todo += f" and {counted(min(len(found), workers), 'GPU')}" if found and _train(tasks) else ""
        say(console, f"{schedule.study.name}: {counted(len(schedule.hashes), 'run')}, {todo}, in {folder}")
        _note_narrowing(console, tasks, workers)
        with show_progress(tasks, workers, console) as progress:
            Coordinator(tasks, writer, workers, progress, found).run()
        report(folder, quiet=quiet)

    from surrobench.studies.store.reader import status

    return status(folder)


def report(
    folder: str | Path, *, targets: Mapping[str, Any] | Sequence[str] | None = None, quiet: bool = False
) -> Path:
    """Write `report/index.html` in a results folder, print the summary, and return the page's path.

    `targets` maps an objective's label to the values whose reaching is counted, in place of the default ones.
    """
    from surrobench.studies.report import write_report

    written = write_report(os.path.expanduser(folder), targets=targets)  # noqa: PTH111
    console = Console(quiet=quiet)
    console.print(written.summary())
    say(console, f"Report: {written.path}")
    return written.path


def init(path: str | Path = "study.yaml") -> Path:
    """Write a commented starter study. An existing file is never replaced."""
    try:
        with Path(path).open("x", encoding="utf-8") as file:
            file.write(STARTER)
    except FileExistsError:
        raise InputError(f"{path} exists, and was left as it is. Give the new study another name.") from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    return Path(path)


def prepare_objectives(tasks: list[Task]) -> None:
    """Downloads and the like happen once, so that a missing file is one error and not many failed runs."""
    for label, component in {task.cell.objective: task.cell.setup.objective for task in tasks}.items():
        recipe = component.recipe()
        if getattr(recipe.cls, "prepare", None) is Objective.prepare:
            continue
        try:
            build_objective(recipe).prepare()
        except SurrobenchError:
            raise
        except Exception as error:
            raise InputError(f"{label} could not be prepared: {describe(error)}") from error


def _preview(schedule: Schedule, folder: Path) -> "pd.DataFrame":
    import pandas as pd

    stored = {}
    with contextlib.suppress(database.NoResults), database.reading(folder) as connection:
        stored = standings(connection)
    rows = [
        (t.cell.objective, t.cell.method, t.seed, t.cell.budget, t.evaluations, _state(t))
        for t in schedule.tasks(stored)
    ]
    return pd.DataFrame(rows, columns=["objective", "method", "seed", "budget", "evaluations", "state"])


def _state(task: Task) -> str:
    return "done" if task.evaluations >= task.cell.budget else task.ending or "unfinished"


def results_folder(out: str | Path | None, name: str) -> Path:
    default = Path("results", re.sub(r"[^\w.-]+", "-", name).strip(".-")[:60] or "study")
    # Unlike pathlib's, these functions do not raise for a name that is too long or has an unknown ~user.
    folder = default if out is None else Path(os.path.expanduser(out))  # noqa: PTH111
    for part in (folder, *folder.parents):
        if os.path.isfile(part):  # noqa: PTH113
            raise InputError(f"{part} is a file, and results need a folder. Choose another --out.")
    return folder


def _note_narrowing(console: Console, tasks: list[Task], workers: int) -> None:
    if (widest := max((task.width for task in tasks), default=0)) > workers:
        say(
            console,
            f"On the real clock each evaluation in flight takes a worker, so a run will have {workers} in "
            f"flight, not {widest}. Raise --workers for more.",
        )


def _train(tasks: list[Task]) -> bool:
    return any(task.cell.trains for task in tasks)


def _default_workers(tasks: list[Task], gpu_count: int) -> int:
    """Two trainings on one GPU could run each other out of memory."""
    return min(gpu_count, cores()) if gpu_count and _train(tasks) else cores()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

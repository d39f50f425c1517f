"""Find workers for some runs, here or on a cluster, and carry the runs out."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from surrobench.core.errors import InputError, SurrobenchError, describe
from surrobench.core.extras import require
from surrobench.core.forks import ending_forks
from surrobench.core.lookup import Recipe
from surrobench.core.terminal import counted, say
from surrobench.objectives import build_objective
from surrobench.objectives.base import PREPARING_FOR, Objective
from surrobench.objectives.gpus import build_fault, cuda_fault
from surrobench.studies.plan.cluster import Cluster
from surrobench.studies.running.coordinator import Coordinator
from surrobench.studies.running.machine import gpus
from surrobench.studies.running.processes import LocalWorkers, local_workers
from surrobench.studies.running.progress import show_progress
from surrobench.studies.running.schedule import Task
from surrobench.studies.running.slots import Workers
from surrobench.studies.store.writer import Writer

MAX_WORKERS = 1024


@dataclass(frozen=True)
class Destination:
    """Where runs are carried out: at a `scheduler`, on a `cluster` that is started for them, or else here."""

    folder: Path
    """Of the results."""
    workers: int | None = None
    """The most at once. With 0, runs are made in this process."""
    scheduler: str | None = None
    cluster: Cluster | None = None
    kept: LocalWorkers | None = None
    """Those of this machine that serve one round after another."""


def launch_runs(
    tasks: list[Task],
    writer: Writer,
    place: Destination,
    console: Console,
    heading: Callable[[str], str] | None = None,
) -> None:
    """`heading` makes the first line from a phrase such as "4 to do on 2 workers"."""

    def announce(where: str) -> None:
        if heading:
            say(console, heading(f"{len(tasks):,} to do on {where}" if tasks else "all done"))

    if not tasks:
        announce("")
        return
    where = place.scheduler or place.cluster
    prepare_objectives(tasks, here=not where)
    most = min(
        MAX_WORKERS if place.workers is None else max(place.workers, 1), sum(task.width for task in tasks)
    )
    found: AbstractContextManager[Workers]
    if where:
        require("distributed", "cluster", "Running on a cluster")
        from surrobench.studies.cluster.connection import cluster_workers

        announce(f"the cluster at {place.scheduler}" if place.scheduler else "Slurm")
        if isinstance(where, Cluster):
            _check_jobs_can_train(tasks, where, console)
        found = cluster_workers(tasks, where, most, place.folder, lambda text: say(console, text))
    elif place.workers == 0:
        from surrobench.studies.running.in_process import in_process_workers

        announce("no worker but this process")
        if any(task.group.config.evaluation_timeout or task.group.config.step_timeout for task in tasks):
            say(console, "Warning: with no worker process, nothing is stopped at its timeout.")
        found = in_process_workers(lambda text: say(console, text))
    else:
        found = _workers_here(tasks, place.workers and most, most, announce, console, place.kept)
    with found as workers, show_progress(tasks, most, console, live=place.workers != 0) as progress:
        Coordinator(tasks, writer, workers, progress).run()


@contextmanager
def _workers_here(
    tasks: list[Task],
    chosen: int | None,
    most: int,
    announce: Callable[[str], None],
    console: Console,
    kept: LocalWorkers | None,
) -> Iterator[Workers]:
    devices, asked = gpus.find(), _devices_asked(tasks)
    # Preparing has imported PyTorch, if an objective uses it.
    fault = cuda_fault(torch) if devices and asked and (torch := sys.modules.get("torch")) else None
    # A user's objective may reach the GPU through another library.
    unused = not asked or (fault and all(recipe.built_in for recipe in _training(tasks)))
    trained_on = 1 if "mps" in asked else 0 if unused else len(devices)
    # Two trainings on one GPU could run each other out of memory.
    count = chosen or min(most, cores(), trained_on or most)
    announce(
        counted(count, "worker") + (f" and {counted(min(trained_on, count), 'GPU')}" if trained_on else "")
    )
    if fault:
        say(console, f"Warning: PyTorch trains on the CPU, though there is a GPU. {fault}")
    with local_workers(count, devices, kept) as workers:
        yield workers


def _training(tasks: list[Task]) -> list[Recipe]:
    """The objectives that would train on a GPU."""
    components = {task.group.objective: task.group.config.objective for task in tasks if task.group.trains}
    return [component.recipe() for component in components.values()]


def _devices_asked(tasks: list[Task]) -> set[str]:
    return {str(recipe.settings.get("device", "auto")) for recipe in _training(tasks)}


def _check_jobs_can_train(tasks: list[Task], cluster: Cluster, console: Console) -> None:
    """As far as a login node can tell, before any job waits in the queue."""
    asked, torch = _devices_asked(tasks), sys.modules.get("torch")
    if "cuda" in asked and not cluster.gpus_per_job:
        raise InputError("An objective has device: cuda, but its jobs have no GPU. Set cluster.gpus_per_job.")
    if asked and cluster.gpus_per_job and not cluster.python and torch and (fault := build_fault(torch)):
        say(console, f"Warning: the jobs cannot train on the GPUs that they ask for. {fault}")


def prepare_objectives(tasks: list[Task], here: bool = True) -> None:
    """Downloads and the like happen once, so that a missing file is one error and not many failed runs."""
    for label, component in {task.group.objective: task.group.config.objective for task in tasks}.items():
        recipe = component.recipe()
        if getattr(recipe.cls, "prepare", None) is Objective.prepare:
            continue
        earlier = PREPARING_FOR.set("this machine" if here else "a cluster")
        try:
            with ending_forks():
                build_objective(recipe).prepare()
        except SurrobenchError:
            raise
        except Exception as error:
            raise InputError(f"{label} could not be prepared: {describe(error)}") from error
        finally:
            PREPARING_FOR.reset(earlier)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

"""`sb.run`: plan a study, make the runs that its folder lacks, and report."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from surrobench.commands import rounds
from surrobench.commands.report import report
from surrobench.core import held
from surrobench.core.errors import InputError, brief
from surrobench.core.terminal import counted, say
from surrobench.core.tracking import Tracker
from surrobench.studies.arguments import read_count, results_folder
from surrobench.studies.launch import MAX_WORKERS, Destination, launch_runs
from surrobench.studies.plan import Study
from surrobench.studies.plan.file import read_study
from surrobench.studies.rules import covers_space
from surrobench.studies.running.former_defaults import with_former_defaults
from surrobench.studies.running.outages import OutageError
from surrobench.studies.running.resuming import preview_registered, register_study
from surrobench.studies.running.schedule import Schedule
from surrobench.studies.running.shards import read_shard
from surrobench.studies.sizes import check_sizes
from surrobench.studies.store import locking
from surrobench.studies.store.writer import read_progress, writing

if TYPE_CHECKING:
    import pandas as pd


@held.scope()
def run(
    study: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    shard: str | tuple[int, int] | None = None,
    settings: Mapping[str, Any] | Sequence[str] = (),
    only: str | Sequence[str] = (),
    retry_failed: bool = False,
    dry_run: bool = False,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Run what is missing of a study, and write its report.

    Results are stored as they arrive, so the same call again carries on where it stopped. A run that fails
    raises nothing: its `state` says so.

    Args:
        study: A study file, the name of a shipped study, or a mapping with a study file's keys.
        out: The results folder. By default it is `results/NAME`, after the study's name.
        workers: The number of worker processes. By default there is one for each core, or one for each GPU
            if an objective trains on them. With 0, runs are made in this process: tracebacks are printed,
            `breakpoint()` works, and the study may hold classes and functions that have no file.
        scheduler: The address of a Dask cluster to run on, such as "tcp://host:8786".
        shard: One share of the runs, as "2/8" or `(2, 8)`, for `merge` to combine. No report is written.
        settings: Changes to the study, as `--set` takes them: `{"budget": 30}` or `["budget=30"]`.
        only: The labels of the objectives and methods to run and report on. Their settings are those of
            the whole study, so the runs count towards it.
        retry_failed: Whether to take each run back to its first failed evaluation, and carry on from there.
        dry_run: Whether only to list the runs and estimate their time. Nothing is then run or written.
        quiet: Whether to print nothing.

    Returns:
        A row for each run, with the columns of `status`. The rows of a dry run have `expected_seconds` and
        `estimated_from` in place of failures and rescues.

    Raises:
        InputError: If the study or an argument is wrong, or another process is writing to `out`.
        SurrobenchError: If an objective has an outage, which stops the study, or the disk refuses a write.

    Example:
        >>> import surrobench as sb
        >>> study = {"objectives": ["branin"], "surrogates": [], "seeds": 2, "budget": 5, "initial": 3}
        >>> runs = sb.run(study, "results", workers=1, quiet=True)
        >>> runs[["method", "seed", "evaluations", "state"]]
           method  seed  evaluations state
        0  random     0            5  done
        1  random     1            5  done
    """
    return carry_out(
        study,
        out,
        workers,
        scheduler=scheduler,
        shard=shard,
        settings=settings,
        only=only,
        retry_failed=retry_failed,
        dry_run=dry_run,
        quiet=quiet,
    )


def carry_out(
    study: str | Path | Mapping[str, Any],
    out: str | Path | None,
    workers: int | None,
    *,
    scheduler: str | None = None,
    shard: str | tuple[int, int] | None = None,
    settings: Mapping[str, Any] | Sequence[str] = (),
    only: str | Sequence[str] = (),
    retry_failed: bool = False,
    dry_run: bool = False,
    quiet: bool = False,
    reported: bool = True,
) -> "pd.DataFrame":
    """Do what `run` does, for a caller that may write a report of its own."""
    workers = None if workers is None else read_count(workers, "workers", 0, MAX_WORKERS)
    if workers == 0:
        if scheduler is not None:
            raise InputError(
                "With 0 workers, runs are made in this process and not at a scheduler. Drop one."
            )
        held.allow()
    labels = [only] if isinstance(only, str) else only
    if not isinstance(labels, Sequence) or not all(isinstance(label, str) for label in labels):
        raise InputError(f'only is a list of labels, such as ["branin", "gp"]; got {brief(only)}.')
    if scheduler is not None and not (isinstance(scheduler, str) and scheduler.strip()):
        raise InputError(f"scheduler is an address, such as tcp://127.0.0.1:8786; got {brief(scheduler)}.")
    part = None if shard is None else read_shard(shard)
    source = None if isinstance(study, Mapping) else str(study)
    console = Console(stderr=True, quiet=quiet)
    tell = functools.partial(say, console)
    tracker = Tracker(tell)
    planned = dataclasses.replace(read_study(study, settings, tracker, labels), source=source)
    folder = results_folder(out, planned.name)
    folder = folder / part.name if part and out is None else folder
    schedule = Schedule(with_former_defaults(planned, folder, tell), tracker)
    in_rounds = planned.rules.sequential and not part
    if part:
        schedule = rounds.with_all_seeds(schedule)
    elif in_rounds and dry_run:
        schedule = rounds.at_most(folder, schedule, retry_failed)
        tell("This is the most that it can take: a method stops once its comparisons are decided.")
    share = part.select(schedule.hashes.values()) if part else set(schedule.hashes.values())
    cluster = None if workers is not None or scheduler or part else schedule.study.cluster
    place = Destination(folder, workers, scheduler, cluster)
    for notice in (*_notices(schedule.study, whole=not labels), *rounds.notices(schedule, bool(part))):
        tell(notice)
    check_sizes(schedule, share, place, tell)
    if dry_run:
        from surrobench.studies.dry_run import preview

        if scheduler and not workers:
            say(console, "A dry run does not connect, so it counts this machine's cores. Give --workers N.")
        if cluster:
            from surrobench.studies.cluster.slurm import job_script

            say(console, f"Each Slurm job would run:\n\n{job_script(cluster)}")
        with preview_registered(folder, schedule, share, retry_failed, tell) as stored:
            return preview(schedule, stored, 1 if workers == 0 else workers, share, cluster, tracker)

    outage = None
    with locking.locked(folder):
        with writing(folder) as writer:
            try:
                if in_rounds:
                    schedule = rounds.run_rounds(writer, schedule, place, retry_failed, console)
                    share = set(schedule.hashes.values())
                else:
                    register_study(writer, schedule, share, retry_failed, tell)
                    tasks = [
                        t for t in schedule.missing(read_progress(writer.connection)) if t.digest in share
                    ]
                    launch_runs(tasks, writer, place, console, rounds.heading(schedule, len(share), folder))
            except OutageError as error:
                outage = error
            if not (part or labels):
                rounds.record(writer, schedule)
        if reported and part is None:  # only now, since a store at rest is read without a copy
            report(folder, quiet=quiet or outage is not None)
    if outage:
        raise outage

    from surrobench.reporting.frames import status

    return _within(status(folder), schedule, share)


def _notices(study: Study, whole: bool) -> Iterator[str]:
    budgets: dict[str, list[int]] = {}
    for group in study.groups:
        budgets.setdefault(group.objective, []).append(group.budget)
    for label, facts in study.objectives.items():
        yield from (f"{label}: {note}" for note in facts.notes)
        if len(budgets[label]) > 1 and covers_space(budget := min(budgets[label]), facts.size, facts.noisy):
            yield (
                f"Warning: the budget of {budget:,} covers all {counted(facts.size or 0, 'point')} of "
                f"{label}, so every method will end on the same best value. Lower the budget to compare "
                "final scores."
            )
    labels = list(dict.fromkeys(label for pair in study.shown().values() for label in pair))
    yield from (f"Warning: display: {stray}" for stray in study.display.strays(labels) if whole)


def _within(runs: "pd.DataFrame", schedule: Schedule, share: set[str]) -> "pd.DataFrame":
    """Select the rows of a shard's own runs."""
    groups = schedule.study.groups
    own = {
        (groups[position].objective, groups[position].method, seed)
        for (position, seed), digest in schedule.hashes.items()
        if digest in share
    }
    rows = zip(runs.objective, runs.method, runs.seed, strict=True)
    return runs[[row in own for row in rows]].reset_index(drop=True)

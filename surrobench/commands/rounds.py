"""Carry out a study that adds seeds until it is decided."""

import bisect
import functools
import itertools
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from surrobench.core.terminal import counted, say
from surrobench.studies.launch import Destination, launch_runs
from surrobench.studies.rules import LOOKS
from surrobench.studies.running.processes import LocalWorkers
from surrobench.studies.running.resuming import register_study
from surrobench.studies.running.schedule import Schedule
from surrobench.studies.store import database
from surrobench.studies.store.looks import record_looks
from surrobench.studies.store.outline import read_outline
from surrobench.studies.store.retries import started_runs
from surrobench.studies.store.writer import Writer, open_writer, read_progress

if TYPE_CHECKING:
    from surrobench.reporting.statistics.looks import Looks


def with_all_seeds(schedule: Schedule) -> Schedule:
    most = schedule.study.rules.most_seeds
    return schedule.with_counts({group.method: most for group in schedule.study.groups}) if most else schedule


def notices(schedule: Schedule, sharded: bool) -> Iterator[str]:
    if (most := schedule.study.rules.most_seeds) is None:
        return
    if most not in LOOKS:
        last = max(schedule.study.rules.looks, default=None)
        yield (
            f"The study is tested at {', '.join(map(str, LOOKS[:7]))} seeds and so on. "
            + (f"Its seeds past {last}" if last else "Its seeds")
            + f" enter no test until max is raised to {LOOKS[bisect.bisect(LOOKS, most)]}."
        )
    if sharded:
        yield (
            f"A shard cannot see the others' results, so the shards run all {counted(most, 'seed')}. Merged, "
            "they give the verdict that an unsharded run would. Only workers or a cluster save runs."
        )


def heading(schedule: Schedule, runs: int, folder: Path) -> Callable[[str], str]:
    return lambda todo: f"{schedule.study.name}: {counted(runs, 'run')}, {todo}, in {folder}"


def run_rounds(
    writer: Writer, schedule: Schedule, place: Destination, retry_failed: bool, console: Console
) -> Schedule:
    """Make the runs that each look asks for. Return the study as it ends."""
    schedule = _register_stored(writer, schedule, retry_failed, functools.partial(say, console))
    tried: set[str] = set()
    told = None
    with closing(LocalWorkers(keeps=True)) as kept:
        while True:
            looks = _looks(writer, schedule)
            if looks.taken and (seeds := max(looks.taken)) != told:
                told, outcomes = seeds, [decision.outcome for decision in looks.taken[seeds]]
                tally = (f"{outcomes.count(word):,} {word}" for word in ("better", "equal", "open"))
                say(console, f"Comparisons after {seeds:,} seeds: {', '.join(tally)}.")
            counts = _at_least(looks.wanted, schedule)
            if not (settled := counts == schedule.study.counts):
                schedule = schedule.with_counts(counts)
                register_study(writer, schedule, set(schedule.hashes.values()), False, lambda text: None)
            # A run that failed is tried once by each command, and not by each round.
            tasks = [t for t in schedule.missing(read_progress(writer.connection)) if t.digest not in tried]
            if tasks or (settled and not tried):
                lead = heading(schedule, len(set(schedule.hashes.values())), place.folder)
                launch_runs(tasks, writer, replace(place, kept=kept), console, lead)
            if settled and not tasks:
                return schedule
            tried.update(task.digest for task in tasks)


def at_most(folder: Path, schedule: Schedule, retry_failed: bool) -> Schedule:
    """For a dry run: all the seeds of the methods in open comparisons, and what the others have needed."""
    with tempfile.TemporaryDirectory() as scratch:
        with suppress(database.NoResults), database.reading(folder) as stored:
            database.copy_into(stored, Path(scratch))
        with open_writer(Path(scratch)) as writer:
            schedule = _register_stored(writer, schedule, retry_failed, lambda text: None)
            looks = _looks(writer, schedule)
    most = dict.fromkeys(looks.waiting, schedule.study.rules.most_seeds or 0)
    return schedule.with_counts(_at_least(looks.wanted | most, schedule))


def _at_least(wanted: dict[str, int], schedule: Schedule) -> dict[str, int]:
    """No method loses a seed that it has, so the rounds come to an end and no stored run is hidden."""
    return {label: max(count, schedule.study.counts[label]) for label, count in wanted.items()}


def _register_stored(
    writer: Writer, schedule: Schedule, retry_failed: bool, tell: Callable[[str], None]
) -> Schedule:
    """Register the study with every seed that the folder has, so that its looks can be replayed."""
    schedule = schedule.with_counts(_stored_counts(schedule, started_runs(writer.connection)))
    register_study(writer, schedule, set(schedule.hashes.values()), retry_failed, tell)
    return schedule


def _stored_counts(schedule: Schedule, started: Collection[str]) -> dict[str, int]:
    """Each method's first seeds, up to one of which no run has started."""
    groups, hashes = schedule.study.groups, with_all_seeds(schedule).hashes if started else {}
    had = {
        (groups[position].method, seed) for (position, seed), digest in hashes.items() if digest in started
    }
    return {
        label: next(seed for seed in itertools.count(len(schedule.study.seeds)) if (label, seed) not in had)
        for label in dict.fromkeys(group.method for group in groups)
    }


def _looks(writer: Writer, schedule: Schedule) -> "Looks":
    from surrobench.reporting.statistics.arms import regrouped
    from surrobench.reporting.statistics.looks import take_looks
    from surrobench.reporting.statistics.reading import read_scores

    stored, rules = read_outline(writer.connection).objectives, schedule.study.rules
    read = [read_scores(writer.connection, each, explained=False) for each in stored]
    looks, wanted, waiting = take_looks(regrouped(read, rules), rules), dict[str, int](), set()
    for (_, method), (_, arm) in schedule.study.shown().items():  # A method's arms all have its seeds.
        wanted[method] = max(looks.wanted[arm], wanted.get(method, 0))
        waiting |= {method} if arm in looks.waiting else set()
    return replace(looks, wanted=wanted, waiting=frozenset(waiting))


def record(writer: Writer, schedule: Schedule) -> None:
    """Note that the results are tested under these rules, so that a later change of rules is warned of."""
    study, found = schedule.study, dict[int, list]()
    if study.rules.sequential:
        taken = _looks(writer, schedule).taken
        found = {seeds: [[*d.pair, d.outcome, d.winner] for d in own] for seeds, own in taken.items()}
    elif len({arm for _, arm in study.shown().values()}) > 1:
        found = {len(study.seeds): []}
    with writer.transaction() as connection:
        record_looks(connection, study.rules, found)

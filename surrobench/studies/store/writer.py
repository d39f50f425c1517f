"""Write a running study's results. Only the coordinator does so."""

import json
import os
import socket
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import surrobench
from surrobench.bo_loop.baselines.outside import Baseline
from surrobench.core.diagnostics import ADDED_UP
from surrobench.studies.plan import RunGroup, Study
from surrobench.studies.store import database, locking
from surrobench.studies.store.records import (
    EvaluationRecord,
    EventKind,
    Log,
    Outcome,
    RunProgress,
    StepRecord,
    Success,
    read_values,
)

_PROGRESS = """
    SELECT run, hash, count(evaluation), coalesce(max(evaluation), 0),
           total(seconds) + (SELECT total(fit_seconds + search_seconds) FROM steps s WHERE s.run = r.run),
           ending
    FROM runs r LEFT JOIN evaluations USING (run) GROUP BY run
"""
_GAPS = """
    SELECT evaluation FROM proposals LEFT JOIN evaluations USING (run, evaluation)
    WHERE run = ? AND evaluation < ? AND status IS NULL
"""
_QUICKEST_SUCCESS = """
    SELECT seed, evaluation, point
    FROM cells JOIN members USING (cell) JOIN evaluations USING (run) JOIN proposals USING (run, evaluation)
    WHERE objective = ? AND status = 'ok'
    ORDER BY CASE WHEN json_extract(extras, '$.cached') THEN coalesce(cost, seconds) ELSE seconds END LIMIT 1
"""


@contextmanager
def open_writer(folder: Path) -> Iterator["Writer"]:
    with locking.locked(folder), writing(folder) as writer:
        yield writer


@contextmanager
def writing(folder: Path) -> Iterator["Writer"]:
    """Open the folder's writer, and record that as an event. The caller must hold the folder's lock."""
    with database.writing(folder) as connection:
        writer = Writer(connection)
        writer.add_event("opened", process=os.getpid(), version=surrobench.__version__)
        yield writer


def read_progress(connection: sqlite3.Connection) -> dict[str, RunProgress]:
    """How far each stored run has got, by its hash."""
    found = {}
    for run, digest, count, reached, seconds, ending in connection.execute(_PROGRESS).fetchall():
        gaps = connection.execute(_GAPS, (run, reached)) if count < reached else ()
        found[digest] = RunProgress(reached, seconds, ending, tuple(gap for (gap,) in gaps))
    return found


class LatestStudy(NamedTuple):
    name: str
    source: str | None
    runs: set[str]
    """The hashes of its runs."""


def latest_study(connection: sqlite3.Connection) -> LatestStudy | None:
    if (found := connection.execute("SELECT name, details FROM study").fetchone()) is None:
        return None
    hashes = connection.execute("SELECT hash FROM members JOIN runs USING (run)")
    return LatestStudy(found[0], json.loads(found[1] or "{}").get("source"), {digest for (digest,) in hashes})


def clear_layout(connection: sqlite3.Connection) -> None:
    for table in ("members", "cells", "objectives", "study"):
        connection.execute(f"DELETE FROM {table}")


class Writer:
    """Each method is one transaction, or a part of the caller's."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._runs: dict[str, int] = {}
        self._environments: dict[str, int] = {}
        self._arrivals: dict[int, int] = {}
        self._inside = False

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All that is written within is committed together at the end. After a failure, close the writer."""
        if self._inside:
            yield self.connection
            return
        self._inside = True
        try:
            with self.connection:
                yield self.connection
        finally:
            self._inside = False

    def register(
        self, study: Study, hashes: Mapping[tuple[int, int], str], identities: list[dict[str, Any]]
    ) -> None:
        """Make this the folder's study. `hashes` is by group position and seed, `identities` by position."""
        texts = [json.dumps(identity) for identity in identities]
        details = {"source": study.source, "rules": asdict(study.rules), "display": asdict(study.display)}
        with self.transaction() as db:
            clear_layout(db)
            db.execute("INSERT INTO study VALUES (?, ?)", (study.name, json.dumps(details)))
            db.executemany(
                "INSERT INTO objectives (label, facts) VALUES (?, ?)",
                ((label, json.dumps(facts.stored())) for label, facts in study.objectives.items()),
            )
            db.executemany(
                "INSERT INTO cells VALUES (?, ?, ?, ?, ?)",
                (
                    (number, group.objective, group.method, group.budget, _details(group))
                    for number, group in enumerate(study.groups)
                ),
            )
            db.executemany(
                "INSERT OR IGNORE INTO runs (hash, seed, identity) VALUES (?, ?, ?)",
                ((digest, seed, texts[group]) for (group, seed), digest in hashes.items()),
            )
            self._runs = dict(db.execute("SELECT hash, run FROM runs"))
            db.executemany(
                "INSERT INTO members VALUES (?, ?, ?)",
                ((group, seed, self._runs[digest]) for (group, seed), digest in hashes.items()),
            )

    def log(self, digest: str) -> Log:
        run = (self._runs[digest],)
        told = [
            n for (n,) in self.connection.execute("SELECT told FROM steps WHERE run = ? ORDER BY step", run)
        ]
        log = Log([[] for _ in told], told=told)  # with no initial design, step 0 proposes nothing
        proposals = "SELECT step, point FROM proposals WHERE run = ? ORDER BY evaluation"
        for step, point in self.connection.execute(proposals, run):
            log.steps[step].append(point)
        evaluations = "SELECT evaluation, observed, finished FROM evaluations WHERE run = ? ORDER BY arrival"
        for number, observed, finished in self.connection.execute(evaluations, run):
            log.outcomes[number] = Outcome(observed and read_values(observed), finished)
        return log

    def add_step(self, digest: str, record: StepRecord) -> None:
        run, seconds = self._runs[digest], [record.seconds[phase] for phase in ("compile", "fit", "search")]
        environment = self._environment(record.environment)
        tallied = {name: record.diagnostics.get(name) for name in ADDED_UP if name in record.diagnostics}
        texts = json.dumps(tallied), json.dumps(record.diagnostics)
        cpu_seconds = record.cpu_seconds and json.dumps(record.cpu_seconds)
        with self.transaction() as db:
            db.execute(
                "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (run, record.step, record.told, *seconds, environment, *texts, cpu_seconds),
            )
            db.executemany(
                "INSERT INTO proposals VALUES (?, ?, ?, ?)",
                ((run, number, record.step, key) for number, key in enumerate(record.points, record.first)),
            )

    def add_evaluation(self, digest: str, record: EvaluationRecord) -> None:
        run, environment = self._runs[digest], record.environment and self._environment(record.environment)
        with self.transaction() as db:
            if run not in self._arrivals:
                count = "SELECT count(*) FROM evaluations WHERE run = ?"
                (self._arrivals[run],) = db.execute(count, (run,)).fetchone()
            db.execute(
                "INSERT INTO evaluations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    run,
                    record.evaluation,
                    self._arrivals[run] + 1,
                    "ok" if record.cause is None else "failed",
                    _values_text(record.observed),
                    _values_text(record.noiseless),
                    record.cost,
                    record.seconds,
                    record.finished,
                    _storable(record.cause),
                    record.extras,
                    environment,
                    record.cpu_seconds,
                    _storable(record.traceback),
                ),
            )
        self._arrivals[run] += 1

    def set_ending(
        self, digests: list[str], ending: str | None, cause: str | None = None, traceback: str | None = None
    ) -> None:
        with self.transaction() as db:
            db.executemany(
                "UPDATE runs SET ending = ?, cause = ?, traceback = ? WHERE run = ?",
                ((ending, _storable(cause), _storable(traceback), self._runs[digest]) for digest in digests),
            )

    def set_helpers(self, helpers: Mapping[str, Mapping[str, str]]) -> None:
        """Store the digests of each run's helper modules, given by the run's hash."""
        with self.transaction() as db:
            rows = ((json.dumps(digests), self._runs[run]) for run, digests in helpers.items())
            db.executemany("UPDATE runs SET helpers = ? WHERE run = ?", rows)

    def add_event(self, kind: EventKind, digest: str = "", **details: Any) -> None:
        with self.transaction() as db:
            event = time.time(), socket.gethostname(), kind, digest, json.dumps(details)
            db.execute("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?)", event)

    def quickest_success(self, objective: str) -> Success | None:
        """Find the quickest successful evaluation in the study's runs on the objective with this label."""
        found = self.connection.execute(_QUICKEST_SUCCESS, (objective,)).fetchone()
        return found and Success(*found)

    def _environment(self, description: str) -> int:
        if description not in self._environments:
            with self.transaction() as db:
                db.execute("INSERT OR IGNORE INTO environments (description) VALUES (?)", (description,))
                self._environments = dict(db.execute("SELECT description, environment FROM environments"))
        return self._environments[description]


def _values_text(values: list[float] | None) -> str | None:
    """JSON has no NaN, so a blank output is null."""
    return json.dumps(values).replace("NaN", "null") if values else None


def _storable(text: str | None) -> str | None:
    """A message may hold stray surrogates, from a file name say, which SQLite refuses."""
    return text and text.encode(errors="backslashreplace").decode()


def _details(group: RunGroup) -> str:
    config = group.config
    return json.dumps(
        {
            "kind": config.method.kind,
            "type": Path(config.method.type).name,
            "whole_optimiser": config.method.kind == "baseline"
            and issubclass(config.method.recipe().cls, Baseline),
            "protocol": config.method.protocol,
            "initial": config.design_size,
            "batch": config.batch,
            "concurrency": config.concurrency,
            "clock": config.clock,
            "acquisition": config.acquisition and Path(config.acquisition.type).name,
            "swept": group.swept,
            "time_limit": group.time_limit,
            "space": group.space,
        }
    )

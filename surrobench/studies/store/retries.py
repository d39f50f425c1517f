"""Take a run back to an earlier point. The run as it was stays stored, under a hash that no study has."""

import json
import math
import re
import secrets
import sqlite3
from typing import Any, NamedTuple

from surrobench.studies.store.records import read_values
from surrobench.studies.store.writer import Writer

_FIRST_EVALUATION = """
    SELECT min(arrival) FROM evaluations LEFT JOIN environments USING (environment)
    WHERE run = ? AND evaluation <= ? AND ({condition})
"""
FAILED = "status = 'failed'"
ON_A_GPU_IN_0_1 = """
    json_extract(description, '$.versions.surrobench') = '0.1.0'
    AND json_extract(description, '$.device') != 'cpu'
"""
_RETURNED = re.compile(r"The objective returned ([-+.,\d einfa]+)\.")
_STEPS_BY = """
    SELECT max(step) + 1 FROM proposals JOIN evaluations USING (run, evaluation)
    WHERE run = ? AND arrival <= ?
"""
_STEPS_OF_0_1 = """
    SELECT step, told FROM steps JOIN environments USING (environment)
    WHERE run = ? AND step > 0 AND json_extract(description, '$.versions.surrobench') = '0.1.0' ORDER BY step
"""
_KEPT = {
    "steps": "step < :steps",
    "proposals": "step < :steps",
    "evaluations": """
        (:arrivals IS NULL OR arrival <= :arrivals)
        AND evaluation IN (SELECT evaluation FROM proposals WHERE run = :new)
    """,
}


class Cut(NamedTuple):
    """What stays of a run: its first `steps`, and their evaluations among the first `arrivals`."""

    reason: str
    steps: int
    arrivals: int | None = None


class StoredRun(NamedTuple):
    run: int
    helpers: dict[str, str] | None
    """Its directions, and the digests of its helper modules and inputs. Format 1 kept none."""


def started_runs(connection: sqlite3.Connection) -> dict[str, StoredRun]:
    """Read the runs that have made a step, by their hashes."""
    rows = connection.execute("SELECT hash, run, helpers FROM runs WHERE run IN (SELECT run FROM steps)")
    return {digest: StoredRun(run, helpers and json.loads(helpers)) for digest, run, helpers in rows}


def started_methods(connection: sqlite3.Connection) -> list[tuple[Any, Any]]:
    """Read the objective's and the method's parts of the identities of the runs that have made a step."""
    sql = "SELECT DISTINCT identity FROM runs WHERE run IN (SELECT run FROM steps)"
    return [
        (own["objective"], own["method"]) for (text,) in connection.execute(sql) for own in [json.loads(text)]
    ]


def before_first(
    connection: sqlite3.Connection, run: int, budget: int, condition: str, reason: str
) -> Cut | None:
    """Find the cut before the first evaluation that meets `condition`, such as `FAILED`, if there is one.

    The steps up to the one that proposed it are kept, since they cannot have seen it.
    """
    (arrival,) = connection.execute(_FIRST_EVALUATION.format(condition=condition), (run, budget)).fetchone()
    return arrival and Cut(reason, connection.execute(_STEPS_BY, (run, arrival)).fetchone()[0], arrival - 1)


def before_first_blank(
    connection: sqlite3.Connection, run: int, targets: list[int], reason: str
) -> Cut | None:
    """Find the cut before the first evaluation that failed only for an output outside `targets`."""
    rows = connection.execute("SELECT evaluation, cause FROM evaluations WHERE run = ? AND " + FAILED, (run,))
    returned = {
        number: found[1].split(", ") for number, cause in rows if (found := _RETURNED.fullmatch(cause))
    }
    wronged = [n for n, values in returned.items() if all(math.isfinite(float(values[at])) for at in targets)]
    condition = f"evaluation IN ({', '.join(map(str, wronged))})"
    return before_first(connection, run, max(wronged), condition, reason) if wronged else None


def seen_by_steps_of_0_1(connection: sqlite3.Connection, run: int) -> tuple[list[Any], list[tuple[int, int]]]:
    """The values in the order told, None for a failure, and how many each step of version 0.1.0 had seen."""
    told = connection.execute(
        "SELECT observed FROM evaluations WHERE run = ? ORDER BY finished, arrival", (run,)
    )
    values = [text and read_values(text) for (text,) in told]
    return values, connection.execute(_STEPS_OF_0_1, (run,)).fetchall()


def set_aside(connection: sqlite3.Connection, digest: str, reason: str) -> str:
    """Move a run and its events to a hash that no study has, and return that."""
    aside = f"{digest}~{secrets.token_hex(8)}"
    connection.execute("UPDATE runs SET hash = ?, replaced = ? WHERE hash = ?", (aside, reason, digest))
    connection.execute("UPDATE events SET hash = ? WHERE hash = ?", (aside, digest))
    return aside


def take_back(writer: Writer, digest: str, cut: Cut) -> None:
    """Set a run aside, and start a new one under its hash with the part that `cut` keeps.

    The study must be registered afterwards, so that it names the new run.
    """
    with writer.transaction() as db:
        (old,) = db.execute("SELECT run FROM runs WHERE hash = ?", (digest,)).fetchone()
        aside = set_aside(db, digest, cut.reason)
        new = db.execute(
            "INSERT INTO runs (hash, seed, identity, helpers) "
            "SELECT ?, seed, identity, helpers FROM runs WHERE run = ?",
            (digest, old),
        ).lastrowid
        for table, kept in _KEPT.items():
            _, *columns = (column[1] for column in db.execute(f"PRAGMA table_info({table})"))
            values = [
                "row_number() OVER (ORDER BY arrival)" if name == "arrival" else name for name in columns
            ]
            db.execute(
                f"INSERT INTO {table} SELECT :new, {', '.join(values)} FROM {table} "
                f"WHERE run = :old AND {kept}",
                {"new": new, "old": old, **cut._asdict()},
            )
        writer.add_event("taken_back", digest, reason=cut.reason, kept_as=aside)

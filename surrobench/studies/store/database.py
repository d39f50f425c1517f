"""Open the database, check its format, and turn SQLite's failures into plain words."""

import glob
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path

from surrobench.core.errors import InputError, SurrobenchError

FILE_NAME = "results.sqlite"
FORMAT = 1
APPLICATION_ID = 0x53424E43  # "SBNC"
BUSY_SECONDS = 60
_NAME_THE_FOLDER = "Name the folder that `surrobench run --out` wrote to."


@contextmanager
def reading(folder: str | Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of a results folder, even while a study is writing to it."""
    path = Path(os.path.expanduser(folder), FILE_NAME)  # noqa: PTH111
    if not _is_file(path):
        raise NoResults(_no_results(folder, path.parent))
    address = f"{path.resolve().as_uri()}?mode=rw"  # falls back to read-only, and never creates a file
    with _explained(path), closing(sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS)) as connection:
        connection.execute("PRAGMA query_only = ON")
        connection.execute("BEGIN")
        if not _has_schema(connection, path) or not connection.execute("SELECT 1 FROM study").fetchone():
            raise NoResults(_no_results(folder, path.parent))
        yield connection


class NoResults(InputError):
    """There is no database, or its writer was stopped before it had stored a study."""


def _no_results(given: str | Path, folder: Path) -> str:
    inside = sorted(glob.glob(f"*/{FILE_NAME}", root_dir=folder))  # noqa: PTH207
    near = [Path(given, name).parent for name in inside[:5]]
    near += [Path(given).parent] if _is_file(folder.parent / FILE_NAME) else []
    advice = f"Did you mean {' or '.join(map(str, near))}?" if near else _NAME_THE_FOLDER
    return f"{given} holds no results. {advice}"


def _is_file(path: Path) -> bool:
    """Unlike pathlib's, it does not raise for a name that is too long."""
    return os.path.isfile(path)  # noqa: PTH113


@contextmanager
def writing(folder: Path) -> Iterator[sqlite3.Connection]:
    """The connection of the one writer, which must hold the folder's lock."""
    path = folder / FILE_NAME
    with _explained(path), closing(sqlite3.connect(path, timeout=BUSY_SECONDS)) as connection:
        if not _has_schema(connection, path):
            schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
            connection.executescript(
                f"BEGIN; {schema} PRAGMA application_id = {APPLICATION_ID}; "
                f"PRAGMA user_version = {FORMAT}; COMMIT;"
            )
        # A commit survives any kill. A power cut may lose the last few, which a rerun then repeats.
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON"
        )
        try:
            yield connection
        finally:
            _fold_journal(connection)


def _fold_journal(connection: sqlite3.Connection) -> None:
    """Leave one file, which can be copied alone and read from a read-only folder."""
    try:
        connection.rollback()
        connection.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
    except sqlite3.OperationalError:
        pass  # a reader still has it open; the last connection to close folds the journal in


def _has_schema(connection: sqlite3.Connection, path: Path) -> bool:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    if application != APPLICATION_ID:
        if connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise InputError(f"{path} is another program's database. Choose another folder.")
        return False
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this release reads up to {FORMAT}. Upgrade surrobench."
        )
    if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise _damaged(path, "it fails SQLite's integrity check")
    return True


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        raise _damaged(path, "a stored value is not JSON") from error
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        altered = str(error).startswith(("no such table", "no such column", "Could not decode"))
        if altered or name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            raise _damaged(path, str(error)[:100]) from error
        if name.startswith(
            ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_BUSY")
        ):
            raise SurrobenchError(
                f"Cannot use {path}: {error}. What was stored is safe. "
                "Check the disk's free space and the folder's permissions, then run the same command again."
            ) from error
        raise


def _damaged(path: Path, sign: str) -> InputError:
    return InputError(f"{path} is damaged ({sign}). Restore a copy, or use another folder.")

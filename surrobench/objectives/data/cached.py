"""Files in the cache that several processes may want at once."""

import contextlib
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from surrobench.core.errors import InputError


def make_once(path: Path, is_sound: Callable[[Path], bool], make: Callable[[Path], object]) -> None:
    """Unless `path` is there and sound, have `make` write it, while every other process waits.

    `make` is given a path in an empty folder. The file moves into place only when it is whole.
    """
    if path.is_file() and is_sound(path):  # no lock, so that a full cache may be read-only
        return
    staging = path.with_name(f"{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f"{path.name}.lock")):
            if path.is_file() and is_sound(path):
                return
            with contextlib.suppress(FileNotFoundError):
                shutil.rmtree(staging)  # left by a process that was killed
            staging.mkdir()
            try:
                make(staging / path.name)
                (staging / path.name).replace(path)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Set SURROBENCH_CACHE to a folder that you can write to."
        ) from None

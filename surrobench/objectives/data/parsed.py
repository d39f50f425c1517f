"""Arrays that are parsed once, kept in the cache as a plain NumPy archive, and mapped into memory."""

import hashlib
import struct
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from surrobench.core.cache import cache_folder
from surrobench.core.errors import InputError
from surrobench.objectives.data.cached import make_once

Arrays = dict[str, np.ndarray]

REVISION = 2
"""Raise it when any reader's result changes."""


def parse_once(
    name: str, parse: Callable[[], Arrays], origin: Path | None = None, files: Iterable[Path] = ()
) -> Arrays:
    """What `parse` returns, read-only.

    For a user's own `origin`, a file or a folder, it is called again when any of its `files` is touched.
    """
    if origin is not None:
        name += "-" + _digest(str(origin.resolve()))[:16]
    path = cache_folder() / "parsed" / f"{name}.npz"
    stamp = stamp_of(files).encode()

    def write(target: Path) -> None:
        np.savez(target, **parse())  # type: ignore[arg-type]
        with zipfile.ZipFile(target, "a") as archive:
            archive.comment = stamp

    make_once(path, lambda found: _is_sound(found, stamp), write)
    with zipfile.ZipFile(path) as archive:
        return {entry.filename.removesuffix(".npy"): _map(path, entry) for entry in archive.infolist()}


def as_splits(*batches: tuple[np.ndarray, np.ndarray]) -> Arrays:
    """From batches of inputs and labels: the last is the test split, and the others are for training."""
    *train, test = batches
    return {
        "train_inputs": np.concatenate([inputs for inputs, _ in train]),
        "train_labels": np.concatenate([labels for _, labels in train]),
        "test_inputs": test[0],
        "test_labels": test[1],
    }


def stamp_of(files: Iterable[Path]) -> str:
    """It changes when a file is touched, added or removed. No content is read."""
    return _digest([REVISION, *map(_state, files)])


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _state(path: Path) -> tuple[str, int, int, int]:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _is_sound(path: Path, stamp: bytes) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == stamp and archive.testzip() is None
    except (zipfile.BadZipFile, EOFError, OSError):
        return False


def _map(path: Path, entry: zipfile.ZipInfo) -> np.ndarray:
    """NumPy does not map the members of an archive, though uncompressed ones lie in it as they are."""
    with path.open("rb") as file:
        file.seek(entry.header_offset + 26)  # the lengths of the two fields between here and the content
        file.seek(sum(struct.unpack("<2H", file.read(4))), 1)
        np.lib.format.read_magic(file)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.hasobject:
            raise InputError(f"{path} holds a pickle, so surrobench did not write it. Delete it.")
        return np.asarray(np.memmap(file, dtype, "r", file.tell(), shape, "F" if fortran else "C"))

"""JAX's cache of compiled code, which workers share. JAX itself neither bounds it safely nor repairs it."""

import contextlib
import glob
import re
import warnings
from pathlib import Path
from typing import Any

from surrobench.core.cache import cache_folder

MAX_BYTES = 2**30
_UNREADABLE = re.compile(r"Error reading persistent compilation cache entry for '([^']+)'")


def folder() -> Path:
    return cache_folder() / "compiled"


def prune() -> None:
    """Delete the oldest entries, until the rest fit in `MAX_BYTES`."""
    with contextlib.suppress(OSError):  # another study is pruning, or the folder is not ours to change
        entries = {entry: entry.stat() for entry in folder().glob("*-cache")}
        kept = 0
        for entry in sorted(entries, key=lambda entry: -entries[entry].st_mtime):
            kept += entries[entry].st_size
            if kept > MAX_BYTES:
                entry.unlink()


def repair_when_warned() -> None:
    """A worker killed while writing leaves half an entry. JAX warns of it for ever, unless it is deleted.

    The warning names only the function, so all of that function's entries go.
    """
    show = warnings.showwarning

    def repair(message: Warning | str, *args: Any, **keywords: Any) -> None:
        found = _UNREADABLE.match(str(message))
        if not (found and _delete(found[1])):
            show(message, *args, **keywords)

    warnings.showwarning = repair


def _delete(function: str) -> bool:
    try:
        entries = list(folder().glob(f"{glob.escape(function)}-*-cache"))
        for entry in entries:
            entry.unlink(missing_ok=True)
    except OSError:
        return False
    return bool(entries)

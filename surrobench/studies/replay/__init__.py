"""Fit every surrogate on the same rows, and compare their predictions. See `docs/predictions.md`.

Importing `command` passes through here, so nothing heavy is imported until `replay` is called for.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surrobench.studies.replay.replaying import replay

__all__ = ["replay"]


def __getattr__(name: str) -> Any:
    if name != "replay":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from surrobench.studies.replay.replaying import replay

    return replay

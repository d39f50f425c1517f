"""Train a search's best architectures under the final protocol, and test them. See `docs/training.md`.

Importing `command` passes through here, so nothing heavy is imported until `retrain` is called for.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surrobench.studies.retrain.retraining import retrain

__all__ = ["retrain"]


def __getattr__(name: str) -> Any:
    if name != "retrain":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from surrobench.studies.retrain.retraining import retrain

    return retrain

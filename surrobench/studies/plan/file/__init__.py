"""Read a study file into a `Study`. `docs/reference/study-files.md` describes the format.

YAML or Python values become a tree that remembers its lines (`from_yaml`, `from_python`, `tree`).
Its values are checked (`choices`, `entries`, `overrides`), multiplied out (`sweeps`) and built (`groups`).
"""

import os
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from surrobench.core.errors import InputError, brief, match, suggest
from surrobench.core.files import read_bytes
from surrobench.core.folders.edits import forget_edited
from surrobench.core.text import decode
from surrobench.core.tracking import SILENT, Tracker
from surrobench.studies.plan import Study
from surrobench.studies.plan.file import from_python, from_yaml
from surrobench.studies.plan.file.assignments import assign
from surrobench.studies.plan.file.mistakes import gathered
from surrobench.studies.plan.file.study import plan, with_defaults
from surrobench.studies.plan.file.tree import Node
from surrobench.studies.plan.identity import pinned

__all__ = ["STARTER", "read_study", "shipped_studies"]

MAX_FILE_BYTES = 2**20
STARTER = Path(__file__).with_name("starter.yaml").read_text(encoding="utf-8")
"""The commented study that `surrobench init` writes."""

_SHIPPED = Path(__file__).parents[2] / "shipped"
_READING = ContextVar("reading", default=False)


def shipped_studies() -> dict[str, Path]:
    """The studies that come with the package, by name."""
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.yaml"))}


def read_study(
    source: str | Path | Mapping[str, Any],
    assignments: Sequence[str] | Mapping[str, Any] = (),
    tracker: Tracker = SILENT,
    only: Sequence[str] = (),
    declined: dict[str, str] | None = None,
) -> Study:
    """Read and check a study file, a shipped study by name, or a mapping with a file's keys.

    `assignments` are `KEY=VALUE` strings, or a mapping from such keys to values. Every objective and
    method is built once. Mistakes raise one InputError, with a line of text for each. `only` has the labels
    of the objectives and methods to keep. Given `declined`, a method's refusal of an objective is no mistake:
    its reason is put there, by the objective's label.
    """
    if _READING.get():
        raise InputError(
            "This file starts a study whenever it is loaded, and the study loads it for its classes. "
            'Start the study under: if __name__ == "__main__":'
        )
    reading = _READING.set(True)
    try:
        with gathered() as mistakes:
            forget_edited()
            root, folder = _load(source)
            root = assign(root, assignments, folder, mistakes)
            study = plan(root, folder, mistakes, tracker, only, declined)
        return pinned(study)
    finally:
        _READING.reset(reading)


def _load(source: object) -> tuple[Node, Path]:
    """The tree, and the folder at which its relative paths start."""
    if isinstance(source, Mapping):
        return with_defaults(from_python.convert(source, "study"), "study"), Path.cwd()
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A study is a path, the name of a shipped study, or a mapping; got {brief(source)}."
        )
    path = _locate(os.fspath(source))
    text = decode(read_bytes(path, MAX_FILE_BYTES), str(path))
    root = from_yaml.parse(text, lambda line: f"{path}:{line}")
    shipped = path in shipped_studies().values()  # any path in one is the user's, from --set
    return with_defaults(root, path.stem), Path.cwd() if shipped else path.parent.resolve()


def _locate(source: str) -> Path:
    # Unlike pathlib's, these functions do not raise for a name that is too long or has an unknown ~user.
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    is_folder = os.path.isdir(path)  # noqa: PTH112
    if os.path.exists(path) and not is_folder:  # noqa: PTH110
        return path
    shipped = shipped_studies()
    if name := match(source, shipped):
        return shipped[name]
    if is_folder:
        raise InputError(f'"{source}" is a folder. Name the study file itself.')
    beside = sorted(path.parent.glob("*.y*ml")) if os.path.isdir(path.parent) else []  # noqa: PTH112
    known = [*shipped, *map(str, beside)]
    advice = suggest(source, known) if known else "`surrobench init` writes one to start from."
    raise InputError(f'There is no study file or shipped study "{source}". {advice}')

"""The data that networks are trained on: published sets by name, and the user's own by path. No torch."""

import hashlib
from dataclasses import replace
from pathlib import Path

from surrobench.core.errors import SettingError, brief, match, suggest
from surrobench.objectives.architectures.datasets import images, own
from surrobench.objectives.architectures.datasets.published import PUBLISHED, DatasetName, Published
from surrobench.objectives.architectures.datasets.splits import Examples, divide, limit
from surrobench.objectives.architectures.task import Data, Split, Task

__all__ = ["DatasetName", "describe", "load"]


def describe(dataset: DatasetName | Path, resolution: int | None = None) -> Task:
    """What a network must take and give. For a name this is instant, and needs no data on disk."""
    found = _find(dataset)
    images.check_resolution(resolution)
    return _resized(own.read(found, resolution)[0] if isinstance(found, Path) else found.task, resolution)


def load(
    dataset: DatasetName | Path,
    *,
    final: bool = False,
    folder: Path | None = None,
    resolution: int | None = None,
    subset: int | None = None,
    validation_share: float | None = None,
) -> Data:
    """A search's training and validation splits or, if `final`, the final training set and the test split.

    `folder` holds the user's copies of the published files; without it they are downloaded once.
    `resolution` is the side to which images are resized. `subset` limits the training examples (for a
    text, the characters), and the held-out ones in proportion. With `validation_share`, a search
    validates on that share of the final training set, and trains on the rest.
    """
    found = _find(dataset)
    images.check_resolution(resolution)
    if validation_share is not None and not 0 < validation_share < 1:
        raise SettingError(
            f"validation_share lies between 0 and 1; got {brief(validation_share)}.", "validation_share"
        )
    if isinstance(found, Path):
        if folder is not None:
            raise SettingError(f"{found} is your own data, which needs no other folder. Remove it.", "folder")
        task, source = own.read(found, resolution)
        task, statistics = _resized(task, resolution), None
    else:
        task, statistics = _resized(found.task, resolution), found.statistics
        source = found.read(folder and Path(folder))
        source = replace(source, class_names=source.class_names or found.class_names)

    train, held_out = divide(source, final, validation_share)
    if subset is not None:
        train, held_out = limit(train, held_out, subset, task)
    splits = _gather(train, task), _gather(held_out, task)
    mean, std = (statistics or images.statistics(splits[0].inputs)) if task.kind == "images" else ((), ())
    names = source.class_names or tuple(map(str, range(task.classes)))
    return Data(task, *splits, _digest(splits, (task, mean, std)), mean, std, names)


def _find(dataset: str | Path) -> Published | Path:
    if name := match(dataset, PUBLISHED):
        return PUBLISHED[name]
    path = Path(dataset)
    if not path.exists():
        raise SettingError(
            f"{path} is no file or folder, and {brief(path.name)} is no data set's name. "
            + suggest(path.name, PUBLISHED),
            "dataset",
        )
    return path


def _resized(task: Task, resolution: int | None) -> Task:
    if resolution is None:
        return task
    if task.kind != "images":
        raise SettingError("This data set is text, which has no resolution. Remove it.", "resolution")
    return replace(task, shape=(task.shape[0], resolution, resolution))


def _gather(examples: Examples, task: Task) -> Split:
    if task.kind == "images":
        return Split(images.gather(examples, task.shape), examples.labels)
    return Split(examples.read(examples.rows), examples.labels)


def _digest(splits: tuple[Split, Split], rest: object) -> str:
    digest = hashlib.sha256(repr((rest, [len(split.inputs) for split in splits])).encode())
    for split in splits:
        if split.inputs.dtype == object:
            for text in split.inputs:
                digest.update(text.encode() + b"\xff")  # a byte that UTF-8 never uses
        else:
            digest.update(split.inputs.data)
        if split.labels is not None:
            digest.update(split.labels.data)
    return digest.hexdigest()

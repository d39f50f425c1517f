"""Tell what kind of data a user's path holds, and read it."""

from pathlib import Path

from surrobench.objectives.architectures.datasets.arrays import read_archives
from surrobench.objectives.architectures.datasets.splits import Source
from surrobench.objectives.architectures.task import Task
from surrobench.objectives.data.parsed import Arrays, parse_once


def read(path: Path, resolution: int | None) -> tuple[Task, Source]:
    files = {"train": path}
    return _images(parse_once("arrays", lambda: read_archives(files, path), path, files.values()))


def _images(arrays: Arrays) -> tuple[Task, Source]:
    task = Task("images", arrays["train_inputs"].shape[1:], int(arrays["train_labels"].max()) + 1)
    return task, Source.of(arrays)

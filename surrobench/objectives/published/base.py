"""What the published data sets share: a checked file, its credit, and a table of designs."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, ClassVar
from urllib.parse import quote

import numpy as np

from surrobench.core.space import Point
from surrobench.core.space.parameters import Categorical, Parameter, Real
from surrobench.core.space.pool import Pool
from surrobench.core.space.vector import Space
from surrobench.objectives.base import Objective
from surrobench.objectives.data.downloads import DataFile
from surrobench.objectives.front import reference_and_optimum

if TYPE_CHECKING:
    import pandas as pd


def on_github(dataset: str, repository: str, commit: str, path: str, sha256: str, saved_as: str) -> DataFile:
    """`saved_as` is a name for a user's copy, since several publishers call their file the same."""
    place = PurePosixPath(path)
    mirror = f"https://raw.githubusercontent.com/{repository}/{commit}/{quote(str(place.parent))}/"
    return DataFile(dataset, place.name, (mirror,), f"sha256:{sha256}", other_names=(saved_as,))


class Published(Objective):
    """Its file is downloaded on first use.

    Args:
        folder: A folder that has the file, which is then not downloaded.
    """

    cheap = True
    file: ClassVar[DataFile]
    credit: ClassVar[str]
    """Whom to cite, and the licence."""
    unhashed_settings: ClassVar[tuple[str, ...]] = ("folder",)
    """The checksum fixes the content, so where the file lies is no part of a run."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder, self.notes = folder, (*self.notes, f"The data is by {self.credit}.")

    def _path(self) -> Path:
        return self.file.fetch(self._folder)


class PublishedTable(Published):
    """Rows with equal inputs are replicates of one design, which scores their mean."""

    space: Pool
    goals: ClassVar[Mapping[str, str]]
    """The direction of each result column. All other columns of `_read` are inputs."""

    def __init__(self, folder: Path | None = None) -> None:
        super().__init__(folder)
        rows = self._read(self._path()).dropna()
        inputs = [name for name in rows if name not in self.goals]
        means = rows.groupby(inputs)[list(self.goals)].mean()
        parameters = {name: self._parameter(sorted(set(rows[name].tolist()))) for name in inputs}
        self.space = Pool(means.index.to_frame(index=False), Space(parameters))
        self._means = means.to_numpy()
        self.output_names, self.directions = tuple(self.goals), tuple(self.goals.values())
        self.reference_point, self.optimum = reference_and_optimum(self._means, self.directions, [])

    @abstractmethod
    def _read(self, path: Path) -> "pd.DataFrame": ...

    def _parameter(self, levels: list) -> Parameter:
        return Categorical(levels) if isinstance(levels[0], str) else Real(levels[0], levels[-1])

    def evaluate(self, point: Point, seed: int = 0) -> np.ndarray:
        return self._means[self.space.position(point)].copy()


def read_csv(path: Path, **options: object) -> "pd.DataFrame":
    import pandas as pd  # Workers on other objectives do without it.

    return pd.read_csv(path, **options)

"""A table of finished experiments, replayed as an objective."""

from pathlib import Path
from typing import Literal

import numpy as np

from surrobench.core.pool import Pool
from surrobench.core.space import Point
from surrobench.objectives.base import Objective
from surrobench.objectives.table.designs import gather
from surrobench.objectives.table.experiments import read_experiments
from surrobench.objectives.table.files import read_rows
from surrobench.objectives.table.front import measure_front
from surrobench.objectives.table.layout import read_columns
from surrobench.objectives.table.names import Name, Names, Request


class Table(Objective):
    """Find the best of the experiments in a CSV or .xlsx file, which has one row for each.

    `maximize` and `minimize` name the result columns. Every other column is an input, unless it is in
    `ignore`. Text columns, and those in `categorical`, are categories. Rows with equal inputs are
    replicates of one design, which scores their mean.
    """

    space: Pool

    notes: tuple[str, ...]
    """Sentences on whatever was left out or decided in reading the file, for the user to check."""

    def __init__(
        self,
        path: Path,
        *,
        maximize: Names = None,
        minimize: Names = None,
        ignore: Names = None,
        categorical: Names = None,
        sheet: Name | None = None,
        decimal: Literal[".", ","] | None = None,
        missing: Literal["error", "skip"] = "error",
    ) -> None:
        notes: list[str] = []
        skip = missing == "skip"
        request = Request.of(maximize=maximize, minimize=minimize, ignore=ignore, categorical=categorical)
        source, rows = read_rows(Path(path), request, sheet, notes)
        columns, roles = read_columns(source, rows, request, skip, notes)
        inputs, results = read_experiments(columns, roles, skip, decimal, notes)
        declared = {name for name in inputs if roles.get(name) == "categorical"}
        self.space, self._means = gather(source.name, inputs, results, declared, notes)

        self.output_names = tuple(results)
        self.directions = tuple(roles[name] for name in results)
        if len(results) == 1:
            self.optimum = float(self._means.max() if self.directions == ("maximize",) else self._means.min())
        else:
            self.reference_point, self.optimum = measure_front(self._means, self.directions, notes)
        self.notes = tuple(notes)

    def evaluate(self, point: Point, seed: int = 0) -> np.ndarray:
        return self._means[self.space.position(point)].copy()

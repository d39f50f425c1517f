"""A table of finished experiments, replayed as an objective."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

from surrobench.core.pool import Pool
from surrobench.core.space import Point
from surrobench.objectives.base import Objective, Result
from surrobench.objectives.table.designs import gather
from surrobench.objectives.table.experiments import read_experiments
from surrobench.objectives.table.files import read_rows
from surrobench.objectives.table.front import measure_front
from surrobench.objectives.table.layout import read_columns
from surrobench.objectives.table.names import Name, Names, Request, spellings


class Table(Objective):
    """Find the best of the experiments in a CSV or .xlsx file, which has one row for each.

    `maximize` and `minimize` name the result columns. Every other column is an input, unless it is in
    `ignore`. Text columns, and those in `categorical`, are categories. Rows with equal inputs are
    replicates of one design, which scores their mean. `cost` names a column that says how long each
    experiment took, for the simulated clock.
    """

    space: Pool
    cheap = True
    added_settings: ClassVar[Mapping[str, Any]] = {"cost": None}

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
        cost: Name | None = None,
        sheet: Name | None = None,
        decimal: Literal[".", ","] | None = None,
        missing: Literal["error", "skip"] = "error",
    ) -> None:
        notes: list[str] = []
        skip = missing == "skip"
        request = Request.of(
            maximize=maximize, minimize=minimize, ignore=ignore, categorical=categorical, cost=cost
        )
        source, rows = read_rows(Path(path), request, sheet, notes)
        columns, roles = read_columns(source, rows, request, skip, notes)
        cost_column = None if cost is None else spellings(cost, roles)[0]
        inputs, measured = read_experiments(columns, roles, cost_column, skip, decimal, notes)
        declared = {name for name in inputs if roles.get(name) == "categorical"}
        self.space, means = gather(source.name, inputs, measured, declared, notes)
        results = [name for name in measured if roles[name] != "cost"]
        self._means = means[:, [name in results for name in measured]]
        self._costs = None if cost_column is None else means[:, list(measured).index(cost_column)]

        self.clock = "rounds" if cost is None else "simulated"
        self.output_names = tuple(results)
        self.directions = tuple(roles[name] for name in results)
        if len(results) == 1:
            self.optimum = float(self._means.max() if self.directions == ("maximize",) else self._means.min())
        else:
            self.reference_point, self.optimum = measure_front(self._means, self.directions, notes)
        self.notes = tuple(notes)

    def evaluate(self, point: Point, seed: int = 0) -> np.ndarray | Result:
        position = self.space.position(point)
        values = self._means[position].copy()
        return values if self._costs is None else Result(values, cost=float(self._costs[position]))

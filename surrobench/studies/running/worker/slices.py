"""A posterior and the truth along one input, with the other inputs held still."""

import numpy as np

from surrobench.core.diagnostics import Numbers, SliceNotes
from surrobench.core.scoring_rules import modelled
from surrobench.core.seeds import draw_seed, generator, seed_globals
from surrobench.core.space import Point, SearchSpace
from surrobench.core.space.parameters import Lattice, Real
from surrobench.core.space.vector import Space
from surrobench.objectives.base import Objective
from surrobench.studies.running.worker.evaluation import evaluate
from surrobench.studies.running.worker.samples import spare_copy

RESOLUTION = 128


def numeric_inputs(space: SearchSpace) -> list[str]:
    parameters = space.parameters if isinstance(space, Space) else {}
    return [name for name, parameter in parameters.items() if isinstance(parameter, Real | Lattice)]


def line_through(space: Space, point: Point, along: str) -> list[Point]:
    """The distinct points of the line that meet the space's constraints."""
    unit = np.tile(space.to_unit(point), (RESOLUTION, 1))
    unit[:, list(space.parameters).index(along)] = np.linspace(0, 1, RESOLUTION)
    codes = space.codes_at(unit)
    codes = codes[space.feasible.met(codes, True)] if space.feasible else codes
    return list({each[along]: each for each in space.to_points(codes)}.values())


def truth_along(objective: Objective, line: list[Point]) -> np.ndarray:
    """The values (points, outputs) as modelled, without added noise. A failure's are NaN."""
    objective, outputs, seeds = spare_copy(objective), len(objective.directions), generator(0, "slice")
    values = np.full((len(line), outputs), np.nan)
    for row, point in zip(values, line, strict=True):
        seed_globals(seed := draw_seed(seeds))
        record = evaluate(objective, point, 1, seed, outputs)
        row[:] = record.noiseless or record.observed or np.nan
    return modelled(values, objective.transform)


def slice_notes(
    space: Space,
    line: list[Point],
    along: str,
    moments: tuple[np.ndarray, np.ndarray],
    truth: np.ndarray | None,
    observed: tuple[list[Point], np.ndarray],
) -> SliceNotes:
    """Of the observations, whose values are as modelled, it keeps those on the line."""
    held = {name: value for name, value in line[0].items() if name != along}
    on_line = [row for row, point in enumerate(observed[0]) if all(point[k] == held[k] for k in held)]
    return {
        "input": along,
        "log": getattr(space.parameters[along], "log", False),
        "x": [point[along] for point in line],
        "mean": _short(moments[0]),
        "variance": _short(moments[1]),
        "truth": None if truth is None else _short(truth),
        "observed_x": [observed[0][row][along] for row in on_line],
        "observed": _short(observed[1][on_line]),
    }


def _short(rows: np.ndarray) -> Numbers:
    return [[float(f"{value:.7g}") if np.isfinite(value) else None for value in row] for row in rows]

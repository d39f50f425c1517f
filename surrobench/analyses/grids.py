"""What a surrogate believes of a function of one input, as its settings vary one at a time."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from surrobench.analyses.arguments import output_name, read_objective
from surrobench.analyses.results import Analysis
from surrobench.core.errors import InputError, NumericalError, brief
from surrobench.core.outputs import SIGNS, read_directions
from surrobench.core.scoring_rules import modelled
from surrobench.core.seeds import draw_seed, generator
from surrobench.core.space import Point
from surrobench.objectives.base import Objective
from surrobench.reporting.drawing.posteriors import Panel, band, draw_grid
from surrobench.studies.arguments import read_count
from surrobench.studies.running.worker.evaluation import evaluate
from surrobench.surrogates import SURROGATES
from surrobench.surrogates.base import Surrogate, posterior_of

RESOLUTION = 192
PRIOR_DRAWS = 256
"""A prior's mean and interval are estimated from this many draws."""
MOST_PANELS, MOST_DRAWS = 64, 100


def posterior_grid(
    surrogate: str | type,
    vary: Mapping[str, Iterable[Any]],
    *,
    objective: str | type | Objective = "nonstationary",
    points: int | Iterable[Point] = 9,
    settings: Mapping[str, Any] | None = None,
    protocol: str = "modern",
    draws: int = 5,
    seed: int = 0,
) -> Analysis:
    """Draw a surrogate's posterior on an objective of one real input, as its settings vary one at a time.

    There is a row of panels for each varied setting. A panel shows the mean, the central 90% interval of the
    latent function, and a few draws. A fit that fails numerically raises nothing: its panel says so.

    Args:
        surrogate: A surrogate's name, or its class.
        vary: The values to try, by the name of a setting. The name "points" varies `points`.
        objective: A name, a class, or the result of `sb.objective`. It must have one input, a real one.
        points: The training points, or a number of evenly spaced ones.
        settings: The values of the surrogate's other settings.
        protocol: The protocol that gives the defaults, "modern", "fast" or "paper".
        draws: How many functions to draw in each panel.
        seed: The seed of all randomness.

    Returns:
        The figure, and two tables. `curves` has `setting`, `value`, `x`, `mean`, `lower`, `upper`, `draw_1`
        and so on, and `truth` if the objective is cheap. `fits` has each panel's `rescues`, `cause` and
        `diagnostics`.

    Raises:
        InputError: If a setting is wrong, or the objective is unsuitable or fails at a training point.

    Example:
        >>> import surrobench as sb
        >>> grid = sb.analysis.posterior_grid("gp", {"length_scale": [0.1, 1.0]}, draws=0)
        >>> grid.tables["fits"]["value"].tolist()
        ['0.1', '1']
    """
    line = _OneInputObjective(read_objective(objective), seed)
    count, panels = read_count(draws, "draws", 0, MOST_DRAWS), []
    variants = [
        (name, value, line.training_points(value if name == "points" else points), model)
        for name, value, model in _variants(surrogate, vary, settings, protocol, free="points")
    ]
    for name, value, training, model in variants:
        panels.append(Panel(name, _text(value), *line.observed(training)))
        try:
            _add_posterior(panels[-1], model, line, training, count, seed)
        except NumericalError as error:  # an extreme setting is part of the picture
            panels[-1].cause = str(error)
    return _analysis("posterior", panels, line.x, line.truth(), (line.input, line.output))


def prior_grid(
    surrogate: str,
    vary: Mapping[str, Iterable[Any]],
    *,
    settings: Mapping[str, Any] | None = None,
    protocol: str = "modern",
    draws: int = 5,
    seed: int = 0,
) -> Analysis:
    """Draw a surrogate's prior, as its settings vary one at a time.

    The panels are those of `posterior_grid` before any data: on the unit interval, in standardised units.

    Args:
        surrogate: "gp", "ibnn", or one of "hmc", "sghmc" and "ensemble", which have the same prior.
        vary: The values to try, by the name of a setting that shapes the prior.
        settings: The values of the surrogate's other settings.
        protocol: The protocol that gives the defaults, "modern", "fast" or "paper".
        draws: How many functions to draw in each panel.
        seed: The seed of all randomness.

    Returns:
        The figure, and the table `curves`, with `setting`, `value`, `x`, `mean`, `lower`, `upper`, `draw_1`
        and so on.

    Raises:
        InputError: If the prior depends on data, or a setting does not change it.

    Example:
        >>> import surrobench as sb
        >>> grid = sb.analysis.prior_grid("gp", {"length_scale": [0.1, 1.0]}, draws=1)
        >>> list(grid.tables["curves"])
        ['setting', 'value', 'x', 'mean', 'lower', 'upper', 'draw_1']
    """
    from surrobench.analyses.priors import check_prior, prior_draws

    count, x, panels = read_count(draws, "draws", 0, MOST_DRAWS), np.linspace(0, 1, RESOLUTION), []
    variants = _variants(surrogate, vary, settings, protocol)
    check_prior(SURROGATES.recipe(surrogate, settings or {}, protocol).name, [*vary, *(settings or ())])
    for name, value, model in variants:
        functions = prior_draws(model, x[:, None], PRIOR_DRAWS, generator(seed, "prior"))
        panels.append(Panel(name, _text(value)))
        _describe(panels[-1], functions.mean(axis=0), functions.var(axis=0), functions[:count])
    return _analysis("prior", panels, x, None, ("scaled input", "standardised value"))


def _variants(
    surrogate: Any, vary: Any, settings: Any, protocol: str, free: str | None = None
) -> list[tuple[str, Any, Surrogate]]:
    """All are built first, so that a mistake costs no fit. `free` may be varied, though it is no setting."""
    if not isinstance(settings, Mapping | None):
        raise InputError(f'settings maps names to values, as in {{"depth": 2}}; got {brief(settings)}.')
    rows = vary.items() if isinstance(vary, Mapping) else ()
    lists = {n: list(v) for n, v in rows if isinstance(v, Iterable) and not isinstance(v, str | Mapping)}
    if not rows or len(lists) < len(rows) or not all(lists.values()):
        raise InputError(
            f'vary maps settings to lists of values, as in {{"depth": [1, 3]}}; got {brief(vary)}.'
        )
    if (panels := sum(map(len, lists.values()))) > MOST_PANELS:
        raise InputError(f"vary asks for {panels} panels, and a figure holds {MOST_PANELS}. Split it.")
    variants = []
    for name, values in lists.items():
        for value in values:
            value = value.item() if isinstance(value, np.generic) else value
            changed = dict(settings or {}) | ({} if name == free else {name: value})
            variants.append((name, value, SURROGATES.recipe(surrogate, changed, protocol).build()))
    return variants


class _OneInputObjective:
    """An objective along its one input. The first optimised output is the one shown."""

    def __init__(self, objective: Objective, seed: int) -> None:
        self.objective, self.space, self._seed = objective, objective.space, seed
        if self.space.dim != 1 or len(self.space.free_columns) != 1:
            raise InputError('The objective needs one input, and a real one, as "nonstationary" has.')
        directions = read_directions(objective.directions)
        self.signs = np.array([SIGNS[direction] for direction in directions])
        self.shown = next(position for position, direction in enumerate(directions) if direction)
        self.grid = self._at(np.linspace(0, 1, RESOLUTION))
        self.x = self._positions(self.grid)
        self.input, self.output = next(iter(self.grid[0])), output_name(objective, self.shown)
        self._values: dict[str, np.ndarray] = {}

    def training_points(self, given: Any) -> list[Point]:
        if not isinstance(given, Iterable):
            count = read_count(given, "points")
            return self._at((np.arange(count) + 0.5) / count)
        if not (points := self.space.read_points([[p] if np.isscalar(p) else p for p in given])):
            raise InputError("points is empty. Give one or more, or use prior_grid.")
        return points

    def values(self, points: list[Point]) -> np.ndarray:
        """Return values as modelled. A point is evaluated once, so that all panels meet the same noise."""
        for point in points:
            if (key := self.space.key(point)) not in self._values:
                record = evaluate(self.objective, point, 1, self._seed_at(point), len(self.signs))
                if record.cause is not None:
                    raise InputError(f"The objective failed at {key}: {record.cause} Choose other points.")
                self._values[key] = modelled(np.array(record.observed), self.objective.transform)
        return np.array([self._values[self.space.key(point)] for point in points])

    def observed(self, points: list[Point]) -> tuple[np.ndarray, np.ndarray]:
        return self._positions(points), self.values(points)[:, self.shown]

    def truth(self) -> np.ndarray | None:
        """Evaluate a cheap objective along the grid, without any added noise. A failure is NaN."""
        if not self.objective.cheap:
            return None
        records = [evaluate(self.objective, p, 1, self._seed_at(p), len(self.signs)) for p in self.grid]
        found = [record.noiseless or record.observed for record in records]
        values = np.array([np.nan if row is None else row[self.shown] for row in found])
        return modelled(values, self.objective.transform)

    def _seed_at(self, point: Point) -> int:
        return draw_seed(generator(self._seed, "grid", self.space.key(point)))

    def _at(self, units: np.ndarray) -> list[Point]:
        codes = self.space.random_codes(len(units), generator(0))
        return self.space.to_points(self.space.moved(codes, units[:, None]))

    def _positions(self, points: list[Point]) -> np.ndarray:
        return np.array([next(iter(point.values())) for point in points], dtype=float)


def _add_posterior(
    panel: Panel, surrogate: Surrogate, line: _OneInputObjective, training: list[Point], count: int, seed: int
) -> None:
    """As in the loop, the surrogate meets values of which larger is better."""
    posterior = posterior_of(surrogate, line.space, training, line.signs * line.values(training), seed)
    mean, variance = (part[:, line.shown] for part in posterior.predict(line.grid))
    draws = posterior.sample(line.grid, count, seed)[:, :, line.shown] if count else np.zeros((0, len(mean)))
    _describe(panel, line.signs[line.shown] * mean, variance, line.signs[line.shown] * draws)
    panel.diagnostics = posterior.diagnostics


def _describe(panel: Panel, mean: np.ndarray, variance: np.ndarray, draws: np.ndarray) -> None:
    panel.curves = band(mean, variance)
    panel.curves |= {f"draw_{number}": draw for number, draw in enumerate(draws, start=1)}


def _analysis(
    name: str, panels: list[Panel], x: np.ndarray, truth: np.ndarray | None, axes: tuple[str, str]
) -> Analysis:
    shared = {"x": x} | ({} if truth is None else {"truth": truth})
    curves = [pd.DataFrame({"setting": p.setting, "value": p.value} | shared | p.curves) for p in panels]
    tables = {"curves": pd.concat(curves, ignore_index=True)}
    if name == "posterior":
        fits = [
            (
                p.setting,
                p.value,
                sum(p.diagnostics.get("rescues", {}).values()),
                p.cause,
                json.dumps(p.diagnostics),
            )
            for p in panels
        ]
        tables["fits"] = pd.DataFrame(fits, columns=["setting", "value", "rescues", "cause", "diagnostics"])
    return Analysis(name, draw_grid([replace(panel, truth=truth) for panel in panels], x, *axes), tables)


def _text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(getattr(value, "__name__", value))

"""Each surrogate's posterior beside the truth, along one input of a study's objective."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd

from surrobench.analyses.replay.recovery import recover_study
from surrobench.analyses.results import Analysis
from surrobench.bo_loop.loop import searched_space
from surrobench.core.errors import InputError, brief, match, suggest
from surrobench.core.outputs import SIGNS
from surrobench.core.scoring_rules import modelled
from surrobench.core.space import Point
from surrobench.core.space.pool import Pool
from surrobench.core.space.vector import Space
from surrobench.objectives import build_objective
from surrobench.reporting.drawing.posteriors import draw_slices
from surrobench.studies.arguments import read_count
from surrobench.studies.running.worker.causes import cause_of
from surrobench.studies.running.worker.slices import line_through, numeric_inputs, slice_notes, truth_along
from surrobench.studies.store import database
from surrobench.studies.store.details import read_successes
from surrobench.studies.store.outline import read_outline
from surrobench.surrogates.base import posterior_of


def posterior_slice(
    folder: str | Path,
    objective: str | None = None,
    *,
    along: str | None = None,
    through: Point | None = None,
    seed: int | None = None,
    truth: bool | None = None,
) -> Analysis:
    """Fit each of a study's surrogates to one of its own runs, and draw it along one input, for every output.

    The fit is to the run's successful evaluations as they are, with no outlier tamed. All panels show the
    same line, and the observations that lie on it.

    Args:
        folder: A results folder.
        objective: The objective's label. By default it is the first that a surrogate ran on.
        along: The input that varies, a real or an integer one. By default it is the first.
        through: A point that fixes the other inputs. By default it is the best that these runs found, by the
            first optimised output.
        seed: The runs' seed. By default it is the study's first.
        truth: Whether to evaluate the objective at up to 128 points. By default only a cheap one is.

    Returns:
        The figure, and two tables. `curves` has `method`, `output`, `x`, `mean`, `variance` and `truth`, all
        of the latent function as modelled. `fits` has each method's `observations`, `rescues` and
        `diagnostics`, the `cause` if its fit failed, and the point that the line goes `through`.

    Raises:
        InputError: If no surrogate has such a run, the objective has no such input, or a file that the
            results depend on cannot be found.

    Example:
        >>> import surrobench as sb
        >>> study = {"objectives": ["branin"], "surrogates": ["gp"], "seeds": 1, "budget": 10}
        >>> runs = sb.run(study, "results", workers=1, quiet=True)
        >>> sb.analysis.posterior_slice("results", along="x2").tables["fits"]["observations"].tolist()
        [10]
    """
    with database.reading(folder) as connection:
        study = recover_study(connection, Path(os.path.expanduser(folder)))  # noqa: PTH111
        label = _chosen(objective, [group.objective for group in study.groups], "objective with a surrogate")
        seed = study.seeds[0] if seed is None else read_count(seed, "seed", 0, 2**32 - 1)
        stored = next(each for each in read_outline(connection).objectives if each.label == label)
        rows = {
            group.method: [row[1:] for row in read_successes(connection, group) if row[0] == seed]
            for group in stored.groups
            if not group.is_baseline
        }
    configs = {group.method: group.config for group in study.groups if group.objective == label}
    built = build_objective(next(iter(configs.values())).objective.recipe())
    if isinstance(space := built.space, Pool):
        raise InputError(f"{label} has values only at its rows, so no line goes through it. Choose another.")
    along = _chosen(along, numeric_inputs(space), f"real or integer input of {label}")
    assert isinstance(space, Space)
    data = {
        method: ([space.point(json.loads(key)) for key, _ in kept], np.array([values for _, values in kept]))
        for method, own in rows.items()
        if (kept := [row for row in own if np.isfinite(row[1]).all()])
    }
    if not data:
        raise InputError(
            f"No surrogate has a successful evaluation of {label} with seed {seed}. Choose another."
        )
    signs, target = np.array([SIGNS[direction] for direction in stored.directions]), stored.targets[0]
    if through is None:
        found = (pair for own in data.values() for pair in zip(*own, strict=True))
        through = max(found, key=lambda pair: (stored.within_bounds(pair[1]), (signs * pair[1])[target]))[0]
    if len(line := line_through(space, through, along)) < 2:
        raise InputError(
            f"The constraints leave {along} no room to vary at this point. Choose another input."
        )
    true = None
    if built.cheap if truth is None else truth:
        built.prepare()
        true = truth_along(built, line)

    slices, curves, fits = {}, [], []
    for method, (points, observed) in data.items():
        values, config = modelled(observed, stored.transform), configs[method]
        seen = searched_space(space, config.loop)
        try:
            posterior = posterior_of(config.method.recipe().build(), seen, points, signs * values, seed)
            (mean, variance), diagnostics, cause = posterior.predict(line), posterior.diagnostics, None
        except Exception as error:
            mean = variance = np.full((len(line), len(signs)), np.nan)
            diagnostics, cause = {}, cause_of(error)
        slices[method] = slice_notes(space, line, along, (signs * mean, variance), true, (points, values))
        for at, output in enumerate(stored.output_names):
            columns = {"x": slices[method]["x"], "mean": signs[at] * mean[:, at], "variance": variance[:, at]}
            columns["truth"] = np.nan if true is None else true[:, at]
            curves.append(pd.DataFrame({"method": method, "output": output} | columns))
        rescues = sum(diagnostics.get("rescues", {}).values())
        fits.append((method, len(points), rescues, json.dumps(diagnostics), cause, space.key(through)))
    tables = {"curves": pd.concat(curves, ignore_index=True)}
    tables["fits"] = pd.DataFrame(
        fits, columns=["method", "observations", "rescues", "diagnostics", "cause", "through"]
    )
    return Analysis("slice", draw_slices(slices, stored.output_names, stored.transform), tables)


def _chosen(given: object, known: list[str], what: str) -> str:
    if not known:
        raise InputError(f"There is no {what}, so there is nothing to draw.")
    if found := known[0] if given is None else match(str(given), known):
        return found
    raise InputError(f"{brief(given)} is no {what}. {suggest(str(given), dict.fromkeys(known))}")

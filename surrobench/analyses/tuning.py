"""Search for a surrogate's own best settings: the objective is a study's outcome."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console

from surrobench.analyses.figures import draw_tuning
from surrobench.analyses.results import Analysis
from surrobench.bo_loop.loop import searched_space
from surrobench.bo_loop.optimizer import Optimizer
from surrobench.commands.report import report
from surrobench.core.errors import InputError, brief, match, suggest
from surrobench.core.outputs import SIGNS
from surrobench.core.space import Point
from surrobench.core.space.vector import Space
from surrobench.core.terminal import say
from surrobench.objectives import build_objective
from surrobench.reporting.drawing.styles import assign_styles
from surrobench.reporting.frames import status
from surrobench.reporting.statistics.best import scored_evaluations
from surrobench.reporting.statistics.inference import estimate, signed_rank
from surrobench.reporting.statistics.reference import find_reference
from surrobench.reporting.statistics.scores import complete_states
from surrobench.studies.arguments import read_count, results_folder
from surrobench.studies.launch import MAX_WORKERS, Destination, cores, launch_runs
from surrobench.studies.plan import ObjectiveFacts, RunGroup, Study
from surrobench.studies.plan.file import read_study
from surrobench.studies.rules import LOOKS
from surrobench.studies.running.resuming import register_study
from surrobench.studies.running.schedule import Schedule
from surrobench.studies.store import database
from surrobench.studies.store.outline import read_outline
from surrobench.studies.store.writer import open_writer, read_progress

DESIGN = 8
"""The search's own initial design has this many trials."""
INFEASIBLE = "No evaluation was feasible."


@dataclass(frozen=True, eq=False)
class Tuning(Analysis):
    """What `tune` returns: an `Analysis`, with the settings that won. `tune` has a whole example.

    Args:
        name: The name that its files begin with.
        figure: The matplotlib figure.
        tables: The numbers behind the figure, by the name of the table.
        settings: The winning trial's values of the searched settings.

    Example:
        >>> import surrobench as sb
        >>> issubclass(sb.analysis.Tuning, sb.analysis.Analysis)
        True
    """

    settings: dict[str, Any]


def tune(
    study: str | Path | Mapping[str, Any],
    space: Space,
    out: str | Path | None = None,
    *,
    surrogate: str | None = None,
    objective: str | None = None,
    trials: int = 30,
    seeds_per_trial: int = 3,
    seed: int = 0,
    workers: int | None = None,
    settings: Mapping[str, Any] | Sequence[str] = (),
    quiet: bool = False,
) -> Tuning:
    """Search for the best settings of one surrogate of a study, then test the winner on fresh seeds.

    A trial is worth the mean final result of a few runs, on seeds that the study does not use. The winner
    then joins the study on that objective, on the study's own seeds. The same call again does only what is
    missing.

    Args:
        study: A study, as `run` takes one.
        space: The settings to search, each as a parameter of the same name.
        out: The folder to write to; by default `results/NAME-tuning`. `trials/` in it has the search's runs,
            and `judged/` has the final comparison and its report.
        surrogate: The surrogate's label, if the study has several.
        objective: The objective's label, if the study has several.
        trials: How many choices of settings to try.
        seeds_per_trial: How many runs each trial has.
        seed: The seed of the search over settings.
        workers: The number of worker processes. By default there is one for each core.
        settings: Changes to the study, as in `run`.
        quiet: Whether to print nothing.

    Returns:
        The winning `settings`, the figure, and three tables. `trials` has each trial's `outcome` and
        settings, with the untuned surrogate as trial 0. `seeds` has the untuned and tuned result of each
        fresh seed, and `verdict` has the paired test between them.

    Raises:
        InputError: If a label or a setting is unknown, or every trial fails.

    Example:
        >>> import surrobench as sb
        >>> study = {"objectives": ["branin"], "surrogates": ["gp"], "seeds": 1, "budget": 3, "initial": 3}
        >>> space = sb.Space({"length_scale": sb.Real(0.05, 2, log=True)})
        >>> tuned = sb.analysis.tune(study, space, trials=2, seeds_per_trial=1, workers=1, quiet=True)
        >>> list(tuned.settings), tuned.tables["trials"]["trial"].tolist()
        (['length_scale'], [0, 1, 2])
    """
    count, repeats = read_count(trials, "trials"), read_count(seeds_per_trial, "seeds_per_trial")
    workers = read_count(cores() if workers is None else workers, "workers", 1, MAX_WORKERS)
    whole = read_study(study, settings)
    own = _chosen_group(whole, objective, surrogate)
    sign = _sign(own.objective, whole.objectives[own.objective])
    _check_space(own, space)
    optimizer = Optimizer(space, "gp", directions="maximize", seed=seed, initial=DESIGN)
    folder, console = results_folder(out, f"{whole.name}-tuning"), Console(stderr=True, quiet=quiet)
    runner = _Runner(whole, own.objective, workers)

    free = LOOKS[-1] if whole.rules.sequential else max(whole.seeds) + 1
    unused = tuple(range(free, free + repeats))
    rows: list[dict[str, Any]] = []
    groups = [own]
    while len(rows) < count and (points := optimizer.ask(1 if rows else min(DESIGN, count))):
        made = [_trial(own, f"trial {len(rows) + n}", point) for n, point in enumerate(points, start=1)]
        fresh = [trial for trial in made if isinstance(trial, RunGroup)]
        groups += fresh
        finals = runner.finals(groups, unused, folder / "trials", [own, *fresh], Console(quiet=True))
        for point, trial in zip(points, made, strict=True):
            outcome, cause = _outcome(finals, trial) if isinstance(trial, RunGroup) else (math.nan, trial)
            optimizer.tell([point], [sign * outcome])
            rows.append({"trial": len(rows) + 1, "outcome": outcome, "cause": cause, **point})
            say(console, f"Trial {len(rows)} of {count}: {cause or f'{outcome:.5g}'}")
    if optimizer.best is None:
        raise InputError(f"Every trial failed. The first: {rows[0]['cause'].rstrip('.')}. Narrow the space.")
    rows.insert(0, dict(zip(("trial", "outcome", "cause"), (0, *_outcome(finals, own)), strict=True)))

    others = [group for group in whole.groups if group.objective == own.objective]
    winner = _with_settings(own, _free_label(f"{own.method} tuned", others), optimizer.best[0])
    finals = runner.finals([*others, winner], whole.seeds, folder / "judged", [own, winner], console)
    report(folder / "judged", quiet=quiet)
    tables = {"trials": pd.DataFrame(rows), "seeds": finals, "verdict": _verdict(finals, own, winner, sign)}
    with database.reading(folder / "judged") as connection:
        styles = assign_styles(read_outline(connection).objectives[0].kinds)
    figure = draw_tuning(
        tables["trials"], finals, sign, {group.method: styles[group.method] for group in (own, winner)}
    )
    return Tuning("tuning", figure, tables, dict(optimizer.best[0]))


def _chosen_group(study: Study, objective: str | None, surrogate: str | None) -> RunGroup:
    problem = _label("objective", objective, list(study.objectives))
    groups = {
        group.method: group
        for group in study.groups
        if group.objective == problem and group.config.method.kind == "surrogate"
    }
    return groups[_label("surrogate", surrogate, list(groups))]


def _label(kind: str, given: str | None, labels: Sequence[str]) -> str:
    if given is None and len(labels) != 1:
        advice = f"Name one with {kind}=. {suggest('', labels)}" if labels else "Add one."
        raise InputError(f"The study has {len(labels)} {kind}s. {advice}")
    if (label := labels[0] if given is None else match(given, labels)) is None:
        raise InputError(f"The study has no {kind} labelled {brief(given)}. {suggest(given, labels)}")
    return label


def _sign(label: str, facts: ObjectiveFacts) -> float:
    """What to multiply a run's final `best` by, so that larger is better."""
    optimised = [direction for direction in facts.directions if direction]
    if len(optimised) > 1 and facts.reference_point is None:
        raise InputError(
            f"Give {label} a reference_point, so that all trials' hypervolumes are measured alike."
        )
    return SIGNS[optimised[0]] if len(optimised) == 1 else 1.0


def _check_space(group: RunGroup, space: Space) -> None:
    if not isinstance(space, Space):
        raise InputError(
            f'Expected settings to search, as in sb.Space({{"depth": sb.Integer(1, 6)}}); got {brief(space)}.'
        )
    known = group.config.method.recipe().settings
    for name in space.parameters:
        if name not in known:
            raise InputError(f'{group.method} has no setting "{name}". {suggest(name, known)}')


def _with_settings(group: RunGroup, label: str, point: Point) -> RunGroup:
    method = group.config.method
    kept = {name: value for name, value in method.settings.items() if not match(name, point)}
    inputs = {name: pin for name, pin in method.pinned.get("settings", {}).items() if name not in point}
    tried = dataclasses.replace(
        method, settings=kept | dict(point), pinned=method.pinned | {"settings": inputs}
    )
    config = dataclasses.replace(group.config, method=tried)
    return dataclasses.replace(group, method=label, config=config, swept={})


def _trial(group: RunGroup, label: str, point: Point) -> RunGroup | str:
    """The group with these settings, or why they cannot be used."""
    trial = _with_settings(group, _free_label(label, [group]), point)
    space = searched_space(build_objective(group.config.objective.recipe()).space, group.config.loop)
    try:
        trial.config.method.recipe().build().check_space(space)
    except InputError as error:
        return str(error)
    return trial


def _free_label(label: str, groups: Sequence[RunGroup]) -> str:
    return _free_label(f"{label}'", groups) if any(group.method == label for group in groups) else label


@dataclass(frozen=True)
class _Runner:
    study: Study
    objective: str
    workers: int

    def finals(
        self,
        groups: list[RunGroup],
        seeds: tuple[int, ...],
        folder: Path,
        wanted: list[RunGroup],
        console: Console,
    ) -> pd.DataFrame:
        """Run these groups as the folder's study. A row per run of `wanted`, with NaN if it has no score."""
        facts = {self.objective: self.study.objectives[self.objective]}
        schedule = Schedule(Study(self.study.name, seeds, facts, tuple(groups)))
        labels = [group.method for group in wanted]
        with open_writer(folder) as writer:
            register_study(writer, schedule, {*schedule.hashes.values()}, False, lambda _: None)
            tasks = schedule.missing(read_progress(writer.connection))
            # An earlier trial that failed has been counted, and is not tried again with each later one.
            tasks = [t for t in tasks if t.ending != "failed" or t.group.method in labels]
            launch_runs(tasks, writer, Destination(folder, self.workers), console)
        with database.reading(folder) as connection:
            (stored,) = read_outline(connection).objectives
            reference = find_reference(connection, stored)
            bests = {
                (group.method, seed): run["best"].iloc[-1]
                for group in stored.groups
                if group.method in labels
                for seed, run in scored_evaluations(connection, stored, group, reference).groupby("seed")
            }
        runs = status(folder).query("method in @labels")[["method", "seed", "state", "cause"]]
        best = [bests.get(run, math.nan) for run in zip(runs["method"], runs["seed"], strict=True)]
        allowed = {group.method: complete_states(group) for group in stored.groups}
        complete = np.array([run.state in allowed[run.method] for run in runs.itertuples()])
        cause = runs["cause"].astype(object).mask(~complete & (runs["state"] == "out_of_time"), "out of time")
        if stored.bounds:
            cause = cause.mask(complete & np.isnan(best), INFEASIBLE)
        return runs.assign(cause=cause, best=np.where(complete, best, np.nan)).reset_index(drop=True)


def _outcome(finals: pd.DataFrame, group: RunGroup) -> tuple[float, str | None]:
    """One run without a result fails the trial: a mean over the rest would reward settings that break."""
    runs = finals[finals["method"] == group.method]
    lost = runs[runs["best"].isna()]
    if len(lost):
        return math.nan, next(iter(lost["cause"].dropna()), "A run ended with no value.")
    return float(runs["best"].mean()), None


def _verdict(finals: pd.DataFrame, own: RunGroup, winner: RunGroup, sign: float) -> pd.DataFrame:
    """One row: Wilcoxon's paired test over the seeds on which both have a result."""
    pairs = finals.pivot(index="seed", columns="method", values="best")[[winner.method, own.method]]
    tuned, untuned = pairs.dropna().to_numpy().T
    # As in a report, a run that found nothing feasible is worse than any other, by the range of those.
    scores = sign * finals["best"]
    worst = np.nan_to_num(scores.min() - (scores.max() - scores.min() or 1))
    ranked = finals.assign(score=scores.mask(finals["cause"] == INFEASIBLE, worst))
    ranked = ranked.pivot(index="seed", columns="method", values="score")[pairs.columns].dropna()
    test, gain = signed_rank(*ranked.to_numpy().T), estimate(sign * (tuned - untuned))
    row = {"untuned": estimate(untuned).mean, "tuned": estimate(tuned).mean}
    row |= {"gain": gain.mean, "gain_standard_error": gain.error, "wins": test.larger, "losses": test.smaller}
    return pd.DataFrame([row | {"p_value": test.p_value, "pairs": len(ranked), "seeds": len(pairs)}])

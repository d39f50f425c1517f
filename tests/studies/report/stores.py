"""Results folders with chosen contents, written as a study would write them."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from surrobench.bo_loop.settings import LoopSettings
from surrobench.studies.plan import Cell, Component, ObjectiveFacts, Setup, Study
from surrobench.studies.store.records import EvaluationRecord, StepRecord
from surrobench.studies.store.writer import open_writer

SECONDS = {"compile": 4.0, "fit": 2.0, "search": 1.0}
EVALUATION_SECONDS = 0.5


@dataclass
class Run:
    values: list
    """A number or a list for each evaluation; a text is the cause of a failure."""
    true: list | None = None
    ending: str | None = None
    cause: str | None = None
    batch: int = 1
    diagnostics: dict = field(default_factory=dict)
    cost: float | None = None
    extras: str | None = None
    offset: int = 0
    """Moves its points, so that they differ from other runs'."""


def facts(*directions, optimum=None, noisy=False, size=None, names=None, notes=(), reference=None):
    directions = directions or ("minimize",)
    names = names or tuple(f"y{i}" for i in range(len(directions)))
    return ObjectiveFacts(directions, names, optimum, reference, noisy, size, notes)


def store(
    folder, runs, budget, objectives=None, *, name="study", same=None, write=True, initial=1, built=None
):
    """Store `runs`, a list of each seed's run by (objective, method). A run may be its values alone.

    `budget` and `initial` are one number, or one per method. `same` maps a method to another whose runs it
    shares. `built` is how the runs' identities describe the objective.
    """
    component = Component("surrogate", "gp", {}, "modern", Path())
    setup = Setup(component, component, 1, 1, LoopSettings())
    cells = tuple(
        Cell(objective, method, replace(setup, initial=_of(method, initial)), _of(method, budget), None, {})
        for objective, method in runs
    )
    seeds = tuple(range(max(map(len, runs.values()))))
    described = {objective: (objectives or {}).get(objective, facts()) for objective, _ in runs}
    hashes = {
        (position, seed): json.dumps([cell.objective, (same or {}).get(cell.method, cell.method), seed])
        for position, cell in enumerate(cells)
        for seed in seeds
    }
    with open_writer(folder) as writer:
        identity = {"objective": built or {"type": "Reactor", "settings": {}}}
        writer.register(Study(name, seeds, described, cells), hashes, [identity] * len(cells))
        for position, by_seed in enumerate(runs.values() if write else ()):
            for seed, run in enumerate(by_seed):
                add_run(writer, hashes[position, seed], run if isinstance(run, Run) else Run(list(run)))
    return folder


def add_run(writer, digest, run):
    for index, value in enumerate(run.values):
        number = index + 1
        if index % run.batch == 0:
            points = [json.dumps({"x": number + run.offset + i}) for i in range(run.batch)]
            step = StepRecord(index // run.batch, index, number, points, SECONDS, run.diagnostics, "{}")
            writer.add_step(digest, step)
        if isinstance(value, str):
            record = EvaluationRecord(number, EVALUATION_SECONDS, cause=value)
        else:
            true = run.true and _listed(run.true[index])
            record = EvaluationRecord(
                number, EVALUATION_SECONDS, _listed(value), true, cost=run.cost, extras=run.extras
            )
        writer.add_evaluation(digest, record)
    if run.ending:
        writer.set_ending([digest], run.ending, run.cause)


def _of(method, setting):
    return setting if isinstance(setting, int) else setting[method]


def _listed(value):
    return np.atleast_1d(value).astype(float).tolist()

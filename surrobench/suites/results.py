"""One method's results on the suite, in the compact form in which they are shipped."""

import functools
import itertools
import json
import platform
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from surrobench.core.files import write_whole
from surrobench.reporting.statistics.gaps import Gap
from surrobench.reporting.statistics.reading import read_scores
from surrobench.reporting.statistics.reference import Reference
from surrobench.reporting.statistics.scores import SECONDS, MethodScores, ObjectiveScores
from surrobench.studies.plan.identity import run_hash
from surrobench.studies.store import database
from surrobench.studies.store.details import read_provenance
from surrobench.studies.store.outline import StoredGroup, read_outline, stored_objective
from surrobench.suites.definition import HOME, Problem, reference_methods

REFERENCES = HOME / "references"
DIGITS = 9
"""Those kept of a value. Two machines' values of one point agree to so many, and so tie."""
_COUNTS = ("evaluations", "failed_evaluations", "rescues")
_COSTS = {
    "method_seconds": ("fit_cpu_seconds", "search_cpu_seconds"),
    "objective_seconds": ("evaluation_cpu_seconds",),
}


@dataclass
class Results:
    label: str
    kind: str = ""
    """`surrogate`, `optimiser` or `baseline`."""
    machines: list[dict[str, Any]] = field(default_factory=list)
    """The versions and hardware, to which each problem's results refer by position."""
    declined: dict[str, str] = field(default_factory=dict)
    """By the problem's label, why the method cannot run on it."""
    problems: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By label: the hash of its first run as `identity`, its `machines`, and a list over the seeds for each
    of `state`, the counts, the costs in CPU seconds and `trace`. A trace has each evaluation at which the
    best value changed, followed by that value."""

    @classmethod
    def read(cls, path: Path) -> "Results":
        return cls(**json.loads(path.read_bytes()))

    def add(self, folder: Path, processor: str | None) -> None:
        """Take in a results folder's runs of one method."""
        with database.reading(folder) as connection:
            provenance = read_provenance(connection)
            machines = [environment | {"processor": processor} for environment in provenance.environments]
            self.machines += [machine for machine in machines if machine not in self.machines]
            for objective in read_outline(connection).objectives:
                (method,) = read_scores(connection, objective, explained=False).methods
                self.kind, runs = method.group.kind, method.runs
                self.problems[objective.label] = {
                    "identity": run_hash(provenance.identities[method.group.number], 0),
                    "machines": list(map(self.machines.index, machines)),
                    **{name: runs[name].tolist() for name in ("state", *_COUNTS)},
                    **{name: runs[list(own)].sum(axis=1).round(3).tolist() for name, own in _COSTS.items()},
                    "trace": list(map(_trace, method.best)),
                }

    def incidents(self, problems: Sequence[Problem]) -> dict[str, int]:
        own = [self.problems[problem.label] for problem in problems]
        failed = sum(state not in ("done", "exhausted") for each in own for state in each["state"])
        return {"failed_runs": failed} | {name: sum(sum(each[name]) for each in own) for name in _COUNTS[1:]}

    def step_seconds(self, problem: Problem) -> float:
        """The CPU time in which it proposes a batch, as a median over the runs that took a step."""
        own = self.problems[problem.label]
        steps = (np.array(own["evaluations"]) - problem.terms["initial"]) / problem.terms["batch"]
        return median(np.divide(own["method_seconds"], np.where(steps > 0, steps, np.nan)))

    def processors(self, problems: Sequence[Problem]) -> set[str]:
        places = (place for problem in problems for place in self.problems[problem.label]["machines"])
        return {self.machines[place]["processor"] for place in places}

    def text(self) -> str:
        """JSON with a line for each problem, so that a change to one shows alone."""
        head = json.dumps({key: value for key, value in asdict(self).items() if key != "problems"})
        rows = (
            f"{json.dumps(label)}:{json.dumps(own, separators=(',', ':'))}"
            for label, own in self.problems.items()
        )
        return head[:-1] + ', "problems": {\n' + ",\n".join(rows) + "\n}}\n"

    def ship(self) -> None:
        write_whole(REFERENCES / f"{self.label}.json", self.text().encode())

    def scores(self, problem: Problem, number: int) -> MethodScores:
        """A run that failed keeps the best that it had, or else the initial design's, so it still plays."""
        own, budget = self.problems[problem.label], problem.terms["budget"]
        best, designed = np.full((len(own["trace"]), budget), np.nan), problem.terms["initial"]
        for seed, (row, trace, count) in enumerate(zip(best, own["trace"], own["evaluations"], strict=True)):
            steps = zip(trace[::2], trace[1::2], strict=True) if count >= designed else _design(problem, seed)
            for evaluation, value in steps:
                row[evaluation - 1 :] = value
        columns = {name: own[name] for name in _COUNTS} | dict.fromkeys(SECONDS, np.nan)
        columns["evaluations"] = np.maximum(own["evaluations"], designed)
        runs = pd.DataFrame({"seed": range(len(best)), "state": "done", "cause": None} | columns)
        details: dict[str, Any] = problem.terms | {
            "space": problem.frozen["space"],
            "clock": "rounds",
            "swept": {},
        }
        details |= {"kind": "surrogate" if self.kind == "surrogate" else "baseline", "type": self.label}
        group = StoredGroup(
            number, self.label, budget, details | {"whole_optimiser": self.kind == "optimiser"}
        )
        feasible = np.isfinite(best[:, -1]) if problem.frozen["facts"].get("output_bounds") else None
        return MethodScores(group, runs, best, feasible=feasible)


def median(values: ArrayLike) -> float:
    """Of those that are not NaN, if any."""
    return float(pd.Series(values).dropna().median())


def rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")


def _trace(best: np.ndarray) -> list[float]:
    trace: list[float] = []
    for evaluation, value in enumerate(map(rounded, best), start=1):
        trace += [evaluation, value] if np.isfinite(value) and trace[-1:] != [value] else []
    return trace


def _design(problem: Problem, seed: int) -> list[tuple[int, float]]:
    trace = _random().problems[problem.label]["trace"][seed]
    return [step for step in zip(trace[::2], trace[1::2], strict=True) if step[0] <= problem.terms["initial"]]


@functools.cache
def _random() -> Results:
    return Results.read(REFERENCES / "random.json")


def shipped() -> dict[str, Results]:
    paths = (REFERENCES / f"{label}.json" for label in reference_methods())
    return {path.stem: Results.read(path) for path in paths if path.is_file()}


def references(problems: Sequence[Problem]) -> list[Results]:
    """Those that have run on each of these problems that they can."""

    def is_whole(own: Results) -> bool:
        only = reference_methods()[own.label].get("only")
        wanted = {problem.label for problem in problems if not only or problem.label in only}
        return wanted <= {*own.problems, *own.declined}

    return list(filter(is_whole, shipped().values()))


def scores_on(problems: Sequence[Problem], methods: Sequence[Results]) -> list[ObjectiveScores]:
    """The scores on each problem that some method ran on."""
    found, numbers = [], itertools.count()
    for problem in problems:
        if own := tuple(m.scores(problem, next(numbers)) for m in methods if problem.label in m.problems):
            frozen = problem.frozen
            objective = stored_objective(problem.label, frozen["facts"], [method.group for method in own])
            corner = objective.reference_point
            top, start = (objective.sign * frozen[end] for end in ("top", "start"))
            reference = Reference(tuple(corner), "objective") if corner else None
            found.append(ObjectiveScores(objective, own, reference, gap=Gap(top, top - start, True)))
    return found


@functools.cache
def processor(listing: Path = Path("/proc/cpuinfo")) -> str:
    """With its family and model, since a cloud gives one name to generations that round differently."""
    with suppress(OSError, KeyError):
        lines = (line.partition(":") for line in listing.read_text(encoding="utf-8").splitlines())
        facts = {name.strip(): value.strip() for name, _, value in lines}
        return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"
    return platform.processor() or platform.machine()

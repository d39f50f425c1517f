"""Make and check the suite's shipped results.

    references.py run [METHOD ...]     makes what is missing, and writes each family's results as they arrive
    references.py check [METHOD ...]   makes a few runs again, and fails unless they agree
    references.py freeze               writes problems.json, which is done once for a version of the suite

`--data DIR` names a folder with the published tables. Several `run`s may share the work, a method each.
"""

import argparse
import itertools
import json
import random
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import harness
import moocore
import numpy as np
from scipy import stats

import surrobench as sb
from surrobench.commands.run import carry_out
from surrobench.core.reference import hypervolume
from surrobench.core.seeds import generator
from surrobench.studies.plan.file import read_study
from surrobench.suites import definition
from surrobench.suites.definition import Problem
from surrobench.suites.entrant import Entrant
from surrobench.suites.results import Results, processor, rounded, scores_on, shipped

SEARCH = 20_000
"""The evaluations of the search for the top of a gap, or a fifth as many if they are not cheap."""
SWEEPS = 10
"""How often each input of a discrete problem is then set to its best value."""
FALSE_ALARMS = 0.01
"""How often each of the two sign tests of `check` may fail on sound results from other hardware."""


def entrant(label: str) -> tuple[Entrant, list[Problem]]:
    only = definition.reference_methods()[label].get("only")
    return Entrant.reference(label), [own for own in definition.problems() if not only or own.label in only]


def run(labels: list[str], data: Path | None, tier: str) -> None:
    for label in labels or definition.reference_methods():
        (method, chosen), results = entrant(label), shipped().get(label, Results(label))
        results.declined = method.declined(chosen, data)[1]
        done = results.declined | results.problems
        missing = [p for p in chosen if p in definition.problems(tier) and p.label not in done]
        for family, own in itertools.groupby(missing, lambda problem: problem.family):
            folder, began = harness.RESULTS / "references" / label / family, time.monotonic()
            carry_out(method.study(list(own), data), folder, 1, quiet=True, reported=False)
            results.add(folder, processor())
            results.ship()
            print(f"{label} on {family}: {time.monotonic() - began:.0f} s", flush=True)


def check(labels: list[str], data: Path | None, tier: str, count: int) -> bool:
    """The initial design must agree anywhere. The rest repeats only on equal hardware and versions.

    Elsewhere a last bit sends a search another way, which is as likely to end better as worse. So a run that
    ends beyond all the shipped ones has the other seeds made again too, for a sign test.
    """
    stored, agreed, leads = shipped(), True, []
    pairs = [
        (label, p)
        for label in labels or stored
        for p in definition.problems(tier)
        if p.label in stored[label].problems
    ]
    for label, problem in random.sample(pairs, min(count, len(pairs))):
        seed, results = random.randrange(definition.seeds()), stored[label]
        again = _rerun(label, problem, data, [seed])
        old, new = results.scores(problem, 0).best[seed], again.scores(problem, 0).best[0]
        differing = np.flatnonzero(~np.isclose(old, new, rtol=1e-7, atol=0, equal_nan=True)) + 1
        own = [results.machines[place] for place in results.problems[problem.label]["machines"]]
        alike = all(any(_alike(machine, other) for other in own) for machine in again.machines)
        agreed &= not (len(differing) and (alike or differing[0] <= problem.terms["initial"]))
        found = (
            f"differs from evaluation {differing[0]}: ends at {new[-1]:g}, not {old[-1]:g}"
            if len(differing)
            else "agrees"
        )
        print(f"{label} on {problem.label}, seed {seed}, {found}{'' if alike else ' (on another machine)'}")
        before, (now,) = _finals(results, problem), _finals(again, problem)
        leads.append((now, before[seed]))
        if now != before[seed] and not before.min() <= now <= before.max():
            every = _finals(_rerun(label, problem, data, list(range(len(before)))), problem)
            agreed &= _is_chance("  Of all its seeds", every, before, FALSE_ALARMS / count)
    return _is_chance("Of the sample", *np.reshape(leads, (-1, 2)).T, FALSE_ALARMS) and agreed


def _rerun(label: str, problem: Problem, data: Path | None, seeds: list[int]) -> Results:
    again = Results(label)
    with tempfile.TemporaryDirectory() as folder:
        study = entrant(label)[0].study([problem], data) | {"seeds": seeds}
        carry_out(study, folder, 1, quiet=True, reported=False)
        again.add(Path(folder), processor())
    return again


def _finals(results: Results, problem: Problem) -> np.ndarray:
    """Larger is better, and a run with no feasible point is last."""
    (scores,) = scores_on([problem], [results])
    return np.nan_to_num(scores.objective.sign * scores.methods[0].best[:, -1], nan=-np.inf)


def _is_chance(what: str, now: np.ndarray, before: np.ndarray, level: float) -> bool:
    better, worse = int((now > before).sum()), int((now < before).sum())
    chance = stats.binomtest(better, better + worse).pvalue if better + worse else 1.0
    print(f"{what}, {better} ended better than shipped and {worse} worse: p = {chance:.2g}.", flush=True)
    return chance >= level


def _alike(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """A process's versions include those of whatever its earlier runs had loaded."""
    versions = all(second["versions"].get(name, own) == own for name, own in first["versions"].items())
    return versions and all(first[key] == second[key] for key in ("processor", "platform", "device"))


def freeze(data: Path | None) -> None:
    frozen = {}
    study = read_study(entrant("random")[0].study(definition.problems(), data))
    for problem, group in zip(definition.problems(), study.groups, strict=True):
        built = sb.objective(problem.type, **problem.settings_for(data))
        facts = study.objectives[problem.label].stored()
        facts["optimum"] = None if built.optimum is None else rounded(built.optimum)
        top = rounded(_searched(built)) if built.optimum is None else facts["optimum"]
        start = rounded(np.median([_start(built, problem, seed) for seed in range(definition.seeds())]))
        frozen[problem.label] = {"top": top, "start": start, "space": group.space, "facts": facts}
        print(problem.label, start, top, flush=True)
    lines = (f"{json.dumps(label)}: {json.dumps(own)}" for label, own in frozen.items())
    definition.FACTS.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def _score(problem: sb.Objective, values: np.ndarray) -> float:
    signs = np.array([1 if way == "maximize" else -1 for way in problem.directions if way])
    if len(signs) > 1:
        return hypervolume(signs * values, signs * problem.reference_point)
    return signs[0] * (signs[0] * values[(values[:, 1:] >= 0).all(axis=1), 0]).max(initial=-np.inf)


def _start(problem: sb.Objective, terms: Problem, seed: int) -> float:
    """The score of a design of the initial size, which goes on until one of its points is feasible."""
    design = (
        np.asarray(problem.evaluate(point)) for point in problem.space.design(generator(seed, "design"))
    )
    score = _score(problem, np.array(list(itertools.islice(design, terms.terms["initial"]))))
    while not np.isfinite(score):
        score = _score(problem, next(design)[None])
    return score


def _searched(problem: sb.Objective) -> float:
    """The score of a long search, by methods that use no surrogate."""
    if len(problem.directions) > 1:
        return _searched_front(problem)
    real = problem.space.size is None
    optimizer = sb.Optimizer(problem.space, "cma_es" if real else "evolution", directions=problem.directions)
    for _ in range(SEARCH // (1 if problem.cheap else 5) // 10):
        points = optimizer.ask(10)
        optimizer.tell(points, [np.asarray(problem.evaluate(point)) for point in points])
    for _ in range(0 if real else SWEEPS):
        for name, parameter in problem.space.parameters.items():
            points = [optimizer.best[0] | {name: value} for value in parameter.values]
            optimizer.tell(points, [np.asarray(problem.evaluate(point)) for point in points])
    return float(np.ravel(optimizer.best[1])[0])


def _searched_front(problem: sb.Objective) -> float:
    """Perturb the front again and again. Clipping reaches the box's faces, where fronts often lie."""
    rng = np.random.default_rng(0)
    units, values = np.empty((0, problem.space.dim)), np.empty((0, len(problem.directions)))
    for spread in np.geomspace(1, 0.02, 20):
        parents = (
            rng.choice(units, SEARCH // 20) if len(units) else np.full((SEARCH // 20, units.shape[1]), 0.5)
        )
        fresh = np.clip(rng.normal(parents, spread * rng.integers(2, size=parents.shape)), 0, 1)
        found = [problem.evaluate(problem.space.from_unit(unit)) for unit in fresh]
        units, values = np.vstack([units, fresh]), np.vstack([values, found])
        kept = moocore.is_nondominated(values, maximise=[way == "maximize" for way in problem.directions])
        units, values = units[kept], values[kept]
    return _score(problem, values)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["run", "check", "freeze"])
    parser.add_argument("methods", nargs="*")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--tier", choices=definition.TIERS, default="full")
    parser.add_argument("--runs", type=int, default=10, help="How many to check.")
    given = parser.parse_intermixed_args()
    if given.action == "check":
        sys.exit(not check(given.methods, given.data, given.tier, given.runs))
    run(given.methods, given.data, given.tier) if given.action == "run" else freeze(given.data)

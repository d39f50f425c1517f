"""The frozen suite, and whether the shipped results still belong to the code."""

import hashlib
import json
from collections import Counter

import numpy as np
import pytest

import surrobench as sb
from surrobench.studies.plan.file import read_study
from surrobench.studies.running.schedule import Schedule
from surrobench.suites import definition
from surrobench.suites.entrant import Entrant
from surrobench.suites.results import REFERENCES, Results, processor, scores_on, shipped


@pytest.fixture
def data(shared, tmp_path):
    for path in (*shared.glob("data/suite/*"), *shared.glob("data/experiments/*")):
        (tmp_path / path.name).symlink_to(path)
    return tmp_path


def test_version_1_is_as_it_was_frozen():
    """A change to a problem, its terms or its gap needs a new version of the suite."""
    study = definition.study_of("baselines", {"type": "random"}, definition.problems(), None)
    frozen = [
        study,
        [(own.family, own.lite, own.frozen["top"], own.frozen["start"]) for own in definition.problems()],
    ]
    assert hashlib.sha256(json.dumps(frozen, sort_keys=True).encode()).hexdigest()[:16] == "c2f4bb3349766eed"


def test_there_are_four_problems_in_each_of_eight_families_and_half_are_real():
    problems = definition.problems()
    assert list(Counter(problem.family for problem in problems).values()) == [4] * 8
    assert sum(problem.real for problem in problems) >= 16
    assert len(definition.problems("lite")) == 10


def test_the_shipped_results_are_whole_and_small():
    assert sum(path.stat().st_size for path in REFERENCES.iterdir()) < 3_000_000
    for results in shipped().values():
        assert all(len(own["trace"]) == definition.seeds() for own in results.problems.values())


def test_all_methods_had_the_same_designs_and_none_beat_a_stated_optimum():
    for scores in scores_on(definition.problems(), list(shipped().values())):
        first, *rest = (method.best[:, : scores.initial] for method in scores.methods)
        for other in rest:
            np.testing.assert_allclose(other, first, rtol=1e-7)
        assert not scores.beats_optimum


def stale(tier, data):
    """The shipped results whose runs a study would no longer make."""
    stored, problems = shipped(), definition.problems(tier)
    study = definition.study_of("baselines", {}, problems, data) | {"seeds": 1, "baselines": []}
    for label in stored:
        entrant = Entrant.reference(label)
        met = [problem.label for problem in problems if problem.label in stored[label].problems]
        study[entrant.section] += [entrant.entry | {"only": met}] * bool(met)
    schedule = Schedule(read_study(study))
    return [
        (group.method, group.objective)
        for position, group in enumerate(schedule.study.groups)
        if schedule.hashes[position, 0] != stored[group.method].problems[group.objective]["identity"]
    ]


@pytest.mark.slow
def test_the_identities_of_the_lite_tier_match_its_results():
    """If not, delete those results, and run: python benchmarks/references.py run"""
    assert stale("lite", None) == []


@pytest.mark.slow
def test_the_identities_of_the_full_tier_match_its_results(data):
    assert stale("full", data) == []


@pytest.mark.slow
def test_a_changed_default_shows_as_stale(monkeypatch):
    monkeypatch.setattr(type(sb.surrogate("gp")), "revision", 99)
    assert ("gp", "hartmann6") in stale("lite", None)


def test_a_run_that_failed_keeps_the_best_that_it_had():
    problem, runs = definition.problems()[0], {"evaluations": [12], "failed_evaluations": [0], "rescues": [0]}
    results = Results(
        "x", problems={problem.label: runs | {"state": ["failed"], "trace": [[1, -1.0, 7, -2.0]]}}
    )
    scores = results.scores(problem, 0)
    assert (scores.scored.all(), *scores.best[0, [0, 5, 6, -1]]) == (True, -1, -1, -2, -2)
    assert results.incidents([problem])["failed_runs"] == 1


def test_two_generations_of_one_name_are_different_processors(tmp_path):
    for family in (25, 26):
        core = f"processor\t: 0\ncpu family\t: {family}\nmodel\t\t: 1\nmodel name\t: AMD EPYC\n\n"
        (tmp_path / str(family)).write_text(2 * core)
        assert processor(tmp_path / str(family)) == f"AMD EPYC (family {family}, model 1)"

"""The published data sets, against the counts and optima of an independent reading of their files."""

import dataclasses
import hashlib
import pickle
from itertools import islice

import numpy as np
import pytest
from scipy import optimize

import surrobench as sb
from surrobench.objectives import OBJECTIVES
from surrobench.objectives.published.experiments import CrossedBarrel
from surrobench.studies.plan.file import read_study
from surrobench.studies.running.schedule import Schedule

TABLES = {  # The folder, the designs, and each output's best value.
    "direct_arylation": ("experiments", 1728, [100]),
    "crossed_barrel": ("experiments", 600, [46.7114]),
    "silver_nanoparticles": ("experiments", 164, [0.148361]),
    "perovskites": ("experiments", 94, [27122]),
    "buchwald_hartwig": ("suite", 3955, [99.99999]),
    "oer_3496": ("suite", 2121, [0.340246]),
    "redoxmers": ("suite", 1408, [0.02, 1.54135178, -1.18847838]),
    "dye_lasers": ("suite", 3458, [0.909874, 0.00117126, 1.938430]),
    "photoswitch": ("suite", 391, [623]),
    "esol": ("suite", 1123, [1.58]),
}


@pytest.fixture
def barrels(tmp_path, server, cache, monkeypatch):
    """A small file in place of the published one."""
    content = b"n,theta,toughness\n6,0,1\n6,0,3\n8,25,5\n6,25,4\n"
    checksum = f"sha256:{hashlib.sha256(content).hexdigest()}"
    file = dataclasses.replace(
        CrossedBarrel.file, name="barrels.csv", mirrors=(f"{server.url}/fine/",), checksum=checksum
    )
    monkeypatch.setattr(CrossedBarrel, "file", file)
    server.files["barrels.csv"] = content
    (tmp_path / "crossed_barrel.csv").write_bytes(content)
    return tmp_path


def test_a_table_is_downloaded_once_and_its_replicates_are_averaged(barrels, server):
    problem, _ = sb.objective("crossed_barrel"), sb.objective("crossed_barrel")
    assert len(server.requests) == 1
    assert (problem.space.size, problem.optimum, *problem.evaluate({"n": 6, "theta": 0})) == (3, 5, 2)
    assert "MIT" in problem.notes[-1]


def test_where_the_file_lies_is_no_part_of_a_run(barrels):
    studies = (
        {"objectives": [{"type": "crossed_barrel", **own}], "surrogates": [], "seeds": 1}
        for own in ({}, {"folder": barrels})
    )
    downloaded, local = (Schedule(read_study(study)).hashes for study in studies)
    assert downloaded == local


def test_an_edited_copy_is_refused(barrels):
    (barrels / "crossed_barrel.csv").write_text("n,theta,toughness\n6,0,9\n")
    with pytest.raises(sb.InputError, match="checksum"):
        sb.objective("crossed_barrel", folder=barrels)


@pytest.mark.parametrize("name", [*TABLES, "gb1", "tfbind8", "nas_bench_macro", "maxsat"])
def test_each_has_a_pinned_address_and_a_credit(name):
    kind = OBJECTIVES.find(name)[1]
    assert len(kind.file.address.split("/")[5]) >= 12
    assert "under" in kind.credit


@pytest.mark.slow
@pytest.mark.parametrize("name", TABLES)
def test_a_table_has_its_published_designs_and_optimum(shared, name):
    folder, size, best = TABLES[name]
    problem = pickle.loads(pickle.dumps(sb.objective(name, folder=shared / "data" / folder)))
    values = np.array(
        [problem.evaluate(point) for point in islice(problem.space.design(np.random.default_rng(0)), size)]
    )
    signs = np.where(np.array(problem.directions) == "maximize", 1, -1)
    assert problem.space.size == size
    np.testing.assert_allclose(signs * (signs * values).max(axis=0), best, rtol=1e-5)
    assert len(best) > 1 or problem.optimum == pytest.approx(best[0], rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "words"),
    [("gb1", ["FWAA"]), ("tfbind8", ["AGGTATCA", "TGATACCT"]), ("nas_bench_macro", ["22212220", "22212202"])],
)
def test_no_word_beats_the_stated_optimum(shared, name, words):
    problem = sb.objective(name, folder=shared / "data" / "suite")
    levels = dict(zip(problem.letters, next(iter(problem.space.parameters.values())).values, strict=True))
    for word in words:
        assert np.asarray(problem.evaluate([levels[letter] for letter in word])) == problem.optimum
    assert np.nanmax(problem._values) == problem.optimum
    assert np.isnan(problem._values).sum() == (10_639 if name == "gb1" else 0)


def test_integer_programming_proves_the_optimum_of_maxsat_which_is_not_all_zeros(shared):
    problem = sb.objective("maxsat", folder=shared / "data" / "suite")
    weights, signs = problem._clauses
    # The variables are the bits and then whether each clause is met, which is so just if a literal holds.
    clauses, negated = np.eye(len(signs)), (signs < 0).sum(axis=1)
    rows = [
        optimize.LinearConstraint(np.hstack([signs, -clauses]), lb=-negated),
        optimize.LinearConstraint(np.hstack([signs, -np.abs(signs).sum(axis=1) * clauses]), ub=-negated),
    ]
    found = optimize.milp(np.r_[np.zeros(60), -weights], constraints=rows, integrality=1, bounds=(0, 1))
    assert found.fun == pytest.approx(problem.optimum) == pytest.approx(-195.652754)
    best = np.round(found.x[:60]).astype(int) ^ problem._mask
    assert problem.evaluate(best.tolist())[0] == pytest.approx(problem.optimum)
    assert problem.evaluate([0] * 60)[0] > problem.optimum + 50


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "dataset", "optimum"),
    [("hpolib", "protein", 0.221379), ("hpolib", "slice", 1.91599e-4), ("hpobench", "kc1", 0.852441)],
)
def test_a_tuning_table_is_the_mean_of_the_packages_own_repeats(name, dataset, optimum):
    package = pytest.importorskip("hpo_benchmarks")
    problem = sb.objective(name, dataset=dataset)
    assert problem.optimum == pytest.approx(optimum, rel=1e-5)
    kind = package.HPOLib if name == "hpolib" else package.HPOBench
    theirs = kind(next(own for own in kind.available_dataset_names if own.startswith(dataset)), seed=0)
    noisy = sb.objective(name, dataset=dataset, noisy=True)
    for point in problem.space.sample(3):
        codes = problem.space.to_codes([point])[0].astype(int)
        asked = {
            key: levels[at] for (key, levels), at in zip(theirs.search_space.items(), codes, strict=True)
        }
        for own, their in zip(point.values(), asked.values(), strict=True):
            assert their.startswith(own[:5]) if isinstance(own, str) else own == pytest.approx(their, 0.01)
        repeats = {theirs(asked)[problem.measure] for _ in range(100)}
        assert {np.asarray(noisy.evaluate(point, seed))[0] for seed in range(100)} == repeats
        assert min(repeats) <= np.asarray(problem.evaluate(point))[0] <= max(repeats)

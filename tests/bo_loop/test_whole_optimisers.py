"""The built-in whole optimisers, against their libraries driven directly, and `sobol`."""

import logging
import os
import pickle
import subprocess
import sys
import tempfile
from collections import Counter

import numpy as np
import pytest

import surrobench as sb
from surrobench.bo_loop.baselines import BASELINES
from surrobench.core.seeds import derived_seed

optuna = pytest.importorskip("optuna", reason="needs the baselines extra")
SLOW = [pytest.param(name, marks=pytest.mark.slow) for name in ("optuna_gp", "smac")]
QUICK = ["tpe", "cma_es", "nsga2"]
SEED = derived_seed(0, "optimiser")
BOX = sb.Space({name: sb.Real(0, 1) for name in "abcd"})
MIXED = sb.Space(
    {
        "a": sb.Real(0, 1),
        "b": sb.Integer(2, 64, log=True),
        "c": sb.Ordinal([0, 1, 2, 3]),
        "d": sb.Categorical([0, 1, 2]),
    }
)
AWKWARD = sb.Space(
    {
        "tiny": sb.Real(1e-18, 1e-15, log=True),
        "fixed": sb.Real(2, 2),
        "huge": sb.Integer(-(2**52), 2**52),
        "negative": sb.Integer(-3, 1),
        "order": sb.Ordinal([1, "b", None]),
        "kind": sb.Categorical(["p", None, 3.5]),
        "member": sb.Pool([{"u": 1}, {"u": 2}]),
    }
)


def built(name, **settings):
    if name == "smac":
        pytest.importorskip("smac", reason="needs the smac extra")
    return BASELINES.recipe(name, settings, "modern").build()


def bowl(space, centres=(0.3,)):
    return lambda point: [float(((space.to_unit(point) - centre) ** 2).sum()) for centre in centres]


def search(optimizer, function, sizes):
    """The points, and the rescues."""
    points, rescues = [], Counter()
    for size in sizes:
        points += (batch := optimizer.ask(size))
        rescues.update(optimizer.diagnostics.get("rescues", {}))
        optimizer.tell(batch, list(map(function, batch)))
    return points, rescues


def rows(points):
    return np.array([list(point.values()) for point in points])


@pytest.mark.parametrize(
    ("name", "settings", "theirs", "objectives"),
    [
        ("tpe", {}, {}, 1),
        ("tpe", {}, {}, 2),
        (
            "tpe",
            {"candidates": 5, "multivariate": False, "constant_liar": False},
            {"n_ei_candidates": 5, "multivariate": False, "constant_liar": False},
            1,
        ),
        ("nsga2", {}, {"population_size": 10}, 2),
        ("nsga2", {"mutation_probability": 0.6}, {"population_size": 10, "mutation_prob": 0.6}, 1),
        pytest.param("optuna_gp", {}, {}, 1, marks=pytest.mark.slow),
    ],
)
def test_optunas_samplers_propose_what_they_do_when_driven_directly(name, settings, theirs, objectives):
    function, sizes = bowl(MIXED, (0.3, 0.7)[:objectives]), [2] * (2 if name == "optuna_gp" else 12)
    ours = sb.Optimizer(MIXED, built(name, **settings), directions=["minimize"] * objectives, noisy=True)
    points, _ = search(ours, function, [10, *sizes])

    kinds = {"tpe": "TPESampler", "nsga2": "NSGAIISampler", "optuna_gp": "GPSampler"}
    sampler = getattr(optuna.samplers, kinds[name])(seed=SEED, **theirs)
    study = optuna.create_study(directions=["minimize"] * objectives, sampler=sampler)
    inputs = {
        "a": optuna.distributions.FloatDistribution(0, 1),
        "b": optuna.distributions.IntDistribution(2, 64, log=True),
        "c": optuna.distributions.IntDistribution(0, 3),
        "d": optuna.distributions.CategoricalDistribution([0, 1, 2]),
    }
    for point in points[:10]:
        first = {"NSGAIISampler:generation": 0}
        study.add_trial(
            optuna.create_trial(
                params=point, distributions=inputs, values=function(point), system_attrs=first
            )
        )
    for size in sizes:
        for trial in [study.ask(inputs) for _ in range(size)]:
            study.tell(trial, function(trial.params))
    assert points == [trial.params for trial in study.trials]


@pytest.mark.parametrize("name", ["tpe", "nsga2", SLOW[0]])
@pytest.mark.parametrize("least", [0.6, 0.99], ids=["some feasible", "none feasible"])
def test_optunas_samplers_follow_their_own_rules_for_constraints(name, least):
    def function(point):
        return [point["a"] + point["b"], point["a"] * point["c"]]

    sizes = [2] * (1 if name == "optuna_gp" else 12)
    terms = {"directions": ["minimize", None], "output_bounds": [None, (least, None)], "noisy": True}
    points, _ = search(sb.Optimizer(BOX, built(name), **terms), function, [10, *sizes])
    assert any(function(point)[1] >= least for point in points[:10]) == (least < 0.9)

    kinds = {"tpe": "TPESampler", "nsga2": "NSGAIISampler", "optuna_gp": "GPSampler"}
    theirs = {"population_size": 10} if name == "nsga2" else {}
    study = optuna.create_study(sampler=getattr(optuna.samplers, kinds[name])(seed=SEED, **theirs))
    inputs = dict.fromkeys("abcd", optuna.distributions.FloatDistribution(0, 1))
    for point in points[:10]:
        value, bounded = function(point)
        known = {"NSGAIISampler:generation": 0, "constraints": [least - bounded]}
        study.add_trial(
            optuna.create_trial(params=point, distributions=inputs, value=value, system_attrs=known)
        )
    for size in sizes:
        for trial in [study.ask(inputs) for _ in range(size)]:
            value, bounded = function(trial.params)
            trial.set_constraint("0", least - bounded)
            study.tell(trial, value)
    assert points == [trial.params for trial in study.trials]


@pytest.mark.parametrize("name", ["tpe", "nsga2", SLOW[0]])
@pytest.mark.parametrize("objectives", [1, 2])
def test_optunas_samplers_go_on_after_failures_under_constraints(name, objectives):
    def function(point):
        return [np.nan if point["a"] < 0.4 else point["a"], point["b"], point["c"]][-objectives - 1 :]

    terms = {"directions": ["minimize"] * objectives + [None], "initial": 6}
    optimizer = sb.Optimizer(BOX, built(name), output_bounds=[None] * objectives + [(0.2, 0.7)], **terms)
    optimizer.tell(BOX.sample(1, seed=9), [[np.nan] * (objectives + 1)])
    points, rescues = search(optimizer, function, [6] + [1] * (2 if name == "optuna_gp" else 20))
    assert len(np.unique(rows(points), axis=0)) == len(points) and not rescues


def test_cma_es_proposes_what_the_library_does_from_the_best_point_with_whole_batches_for_generations():
    import cmaes

    function = bowl(BOX)
    points, _ = search(sb.Optimizer(BOX, built("cma_es", step_size=0.3)), function, [10] + [5] * 8)
    best, box = min(points[:10], key=function), np.tile([0.0, 1.0], (4, 1))
    strategy = cmaes.CMA(BOX.to_unit(best), 0.3, box, seed=SEED, population_size=10)
    for generation in rows(points[10:]).reshape(4, 10, 4):
        theirs = [strategy.ask() for _ in generation]
        assert np.array_equal(generation, theirs)
        strategy.tell([(x, function(x)[0]) for x in theirs])


def test_cma_es_on_a_mixed_space_is_the_librarys_catcma():
    import cmaes

    space = sb.Space({"kind": sb.Categorical([0, 1]), "n": sb.Integer(0, 3), "x": sb.Real(0, 1)})
    function, start = bowl(space), {"kind": 1, "n": 2, "x": 0.6}
    points, _ = search(sb.Optimizer(space, "cma_es", initial=[start], noisy=True), function, [1] * 22)
    strategy = cmaes.CatCMAwM(
        [[0, 1]],
        [[0.125, 0.375, 0.625, 0.875]],
        [2],
        mean=np.array([0.6, 0.625]),
        sigma=0.2,
        cov=np.eye(2),
        cat_param=np.array([[0.25, 0.75]]),
        seed=SEED,
    )
    for generation in rows(points[1:]).reshape(3, 7, 3):
        solutions = [strategy.ask() for _ in generation]
        assert generation.tolist() == [[s.c[0].argmax(), int(4 * s.z[0]), s.x[0]] for s in solutions]
        strategy.tell([(s, function(row)[0]) for s, row in zip(solutions, generation, strict=True)])


def test_cma_es_restarts_when_it_has_converged():
    line = sb.Space({"x": sb.Real(0, 1)})
    points, _ = search(sb.Optimizer(line, "cma_es", noisy=True), bowl(line), [10] + [4] * 120)
    errors = np.abs(rows(points)[:, 0] - 0.3)
    assert errors[np.argmax(errors < 1e-6) :].max() > 0.1 and errors.min() < 1e-6


@pytest.mark.slow
def test_smac_proposes_what_it_does_when_driven_directly(tmp_path):
    ours = sb.Optimizer(MIXED, built("smac", trees=5, retrain_after=2))
    from ConfigSpace import Categorical, Configuration, ConfigurationSpace, Float, Integer
    from smac import HyperparameterOptimizationFacade as Facade
    from smac import Scenario
    from smac.runhistory import TrialInfo, TrialValue

    from surrobench.bo_loop.baselines.smac import _in_fixed_order

    def function(point):
        return bowl(MIXED)(point)[0] / 2 - 1

    points, _ = search(ours, function, [10, 2, 2, 2])
    inputs = ConfigurationSpace()
    inputs.add(Float("a", (0, 1)), Integer("b", (2, 64), log=True), Integer("c", (0, 3)))
    inputs.add(Categorical("d", [0, 1, 2]))
    scenario = Scenario(inputs, output_directory=tmp_path, deterministic=True, seed=SEED)
    smac = Facade(
        scenario,
        model=Facade.get_model(scenario, n_trees=5),
        acquisition_maximizer=_in_fixed_order(Facade.get_acquisition_maximizer(scenario)),
        initial_design=Facade.get_initial_design(scenario, n_configs=0),
        config_selector=Facade.get_config_selector(scenario, retrain_after=2),
        logging_level=False,
    )
    for point in points[:10]:
        smac.tell(TrialInfo(Configuration(inputs, point), seed=0), TrialValue(function(point)))
    for _ in range(3):
        for trial in smac.ask(), smac.ask():
            smac.tell(trial, TrialValue(function(dict(trial.config))))
    assert rows(points) == pytest.approx(rows(map(dict, smac.runhistory.get_configs())))


@pytest.mark.parametrize("name", QUICK + SLOW)
def test_the_first_proposals_already_follow_the_design(name):
    line, design = sb.Space({"x": sb.Real(0, 1)}), [{"x": x} for x in (0.05, 0.15, 0.3, 0.7, 0.85, 0.95)]
    method = built(name, mutation_probability=0.0) if name == "nsga2" else built(name)
    means = []
    for direction in ("minimize", "maximize"):
        optimizer = sb.Optimizer(line, method, directions=[direction], initial=design, noisy=True)
        search(optimizer, lambda point: point["x"], [6])
        means.append(rows(optimizer.ask(1 if name == "optuna_gp" else 8)).mean())
    assert means[1] - means[0] > 0.15


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "space", "budget"),
    [(name, space, 120) for name in QUICK for space in (BOX, MIXED)] + [("optuna_gp", BOX, 20)],
)
def test_it_beats_nine_random_searches_in_ten(name, space, budget):
    function = bowl(space)
    points, _ = search(sb.Optimizer(space, built(name)), function, [10] + [1] * (budget - 10))
    losses = np.reshape(list(map(function, space.sample(30 * budget, seed=1))), (30, budget))
    assert min(map(function, points))[0] < np.quantile(losses.min(axis=1), 0.1)


@pytest.mark.slow
def test_most_of_smacs_points_are_among_the_best_quarter_of_random_ones():
    """Its best point needs more fits than a test can afford to stand clear of a lucky random search."""
    function = bowl(BOX)
    points, _ = search(sb.Optimizer(BOX, built("smac")), function, [10] + [1] * 24)
    assert np.median(list(map(function, points[10:]))) < np.quantile(
        list(map(function, BOX.sample(999))), 0.25
    )


@pytest.mark.parametrize("name", QUICK + SLOW)
def test_awkward_inputs_failures_and_pending_points_pass_in_silence(
    name, tmp_path, monkeypatch, capfd, caplog
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    objectives = 1 if name == "cma_es" else 2
    optimizer = sb.Optimizer(AWKWARD, built(name), directions=["maximize"] * objectives, initial=4)
    handlers, function = logging.getLogger("optuna").handlers[:], bowl(AWKWARD, (0.3, 0.7)[:objectives])
    search(optimizer, lambda point: [np.nan] * objectives, [5])
    search(optimizer, lambda point: [1e12] * objectives, [1])
    late = optimizer.ask(2)
    search(optimizer, function, [1] if name == "optuna_gp" else [3] * 3)
    optimizer.tell(late + AWKWARD.sample(1), [[np.nan] * objectives] + [[-1e13] * objectives] * 2)
    assert optimizer.ask(2) == pickle.loads(pickle.dumps(optimizer)).pending
    assert not optimizer.diagnostics.get("rescues")
    assert capfd.readouterr() == ("", "") and not caplog.records and not list(tmp_path.iterdir())
    assert logging.getLogger("optuna").handlers == handlers


@pytest.mark.parametrize("name", QUICK + SLOW)
def test_it_steers_away_from_failures(name):
    """Losses fall towards the half that fails, so an optimiser that ignored failures would live there."""
    line, count = sb.Space({"x": sb.Real(0, 1)}), {"optuna_gp": 6, "smac": 16}.get(name, 40)
    optimizer = sb.Optimizer(line, built(name))
    points, _ = search(optimizer, lambda p: p["x"] if p["x"] > 0.5 else np.nan, [10] + [1] * count)
    assert (rows(points[10:]) <= 0.5).mean() < 0.45


@pytest.mark.parametrize("name", ["sobol", *QUICK, *SLOW])
@pytest.mark.parametrize("noisy", [False, True])
def test_a_small_space_is_exhausted_unless_it_is_noisy(name, noisy):
    space = sb.Space({"a": sb.Categorical(["p", "q", "r"]), "b": sb.Categorical([True, False])})
    points, _ = search(sb.Optimizer(space, built(name), initial=4, noisy=noisy), bowl(space), [4, 2, 2])
    assert len(points) == 8 if noisy else len(points) == len(set(map(space.key, points))) == 6


@pytest.mark.parametrize("name", QUICK)
def test_a_pool_is_searched_through_its_columns_without_repeats(name):
    pool, function = sb.Pool(BOX.sample(1000, seed=1), BOX), bowl(BOX)
    points, rescues = search(sb.Optimizer(pool, name, noisy=True), function, [10] + [2] * 30)
    assert len(set(map(pool.key, points))) == 70 and not rescues
    assert np.median(list(map(function, points[40:]))) < np.quantile(list(map(function, pool.points)), 0.25)


def test_a_pools_order_does_not_break_ties():
    from surrobench.bo_loop.baselines.library import Inputs

    pool, middle = sb.Pool([{"x": 0}, {"x": 1}]), np.array([0.5])
    assert {Inputs(pool, 9, np.random.default_rng(seed)).point(middle)["x"] for seed in range(9)} == {0, 1}


@pytest.mark.slow
def test_a_failed_fit_of_optunas_is_on_the_record(monkeypatch):
    def fail(*arguments, **keywords):
        raise RuntimeError("not positive definite")

    monkeypatch.setattr("optuna._gp.gp.GPRegressor._fit_kernel_params", fail)
    assert search(sb.Optimizer(BOX, "optuna_gp"), bowl(BOX), [10, 1])[1] == {"fit_failed": 1}


@pytest.mark.slow
def test_smac_goes_on_exactly_under_another_hash_seed(tmp_path):
    optimizer = sb.Optimizer(MIXED, built("smac", retrain_after=2))
    search(optimizer, bowl(MIXED), [10, 2, 2])
    (tmp_path / "saved").write_bytes(pickle.dumps(optimizer))
    program = "import pickle; o = pickle.load(open('saved', 'rb')); print(o.ask(2), o.diagnostics)"
    environment = os.environ | {"PYTHONHASHSEED": "17"}
    output = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, text=True
    )
    assert output == f"{optimizer.ask(2)} {{}}\n"


@pytest.mark.parametrize(
    ("name", "space", "objectives", "fix"),
    [
        ("tpe", sb.grammar("darts"), 1, "Use the baseline evolution"),
        ("nsga2", sb.Space({"x": sb.Real(1, 1)}), 1, "Use random"),
        ("cma_es", BOX, 2, "Use nsga2"),
        ("cma_es", sb.Space({f"x{i}": sb.Real(0, 1) for i in range(1001)}), 1, "at most 1,000"),
    ],
)
def test_a_problem_that_it_cannot_search_is_refused_with_a_fix(name, space, objectives, fix):
    with pytest.raises(sb.InputError, match=fix):
        sb.Optimizer(space, name, directions=["minimize"] * objectives)


@pytest.mark.parametrize(("name", "module"), [("tpe", "optuna"), ("cma_es", "cmaes"), ("smac", "smac")])
def test_a_missing_library_is_named_with_its_install_command(name, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(sb.InputError, match=f"needs {module}.*pip install"):
        sb.Optimizer(BOX, name)


@pytest.mark.parametrize("space", [BOX, MIXED, sb.Pool(BOX.sample(40)), sb.grammar("darts")])
def test_sobol_is_a_longer_initial_design_however_often_it_is_resumed(space):
    optimizer, points = sb.Optimizer(space, "sobol", initial=4), []
    for _ in range(3):
        points += search(optimizer, lambda point: np.nan, [3, 5, 2])[0]
        optimizer = pickle.loads(pickle.dumps(optimizer))
    assert points == sb.Optimizer(space, "random", initial=30).ask(30)


def test_sobol_puts_one_point_in_each_slice_of_each_input():
    points, _ = search(sb.Optimizer(BOX, "sobol"), bowl(BOX), [1] * 64)
    assert (np.arange(64) == np.sort((64 * rows(points)).astype(int), axis=0).T).all()

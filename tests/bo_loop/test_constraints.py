"""The loop under constraints on inputs and bounds on outputs."""

import pickle

import jax
import numpy as np
import pytest

import surrobench as sb
from surrobench.bo_loop.acquisition import ACQUISITIONS
from surrobench.bo_loop.acquisition.feasibility import FeasibleGoal
from surrobench.bo_loop.acquisition.goals import BestValue, LargestHypervolume
from surrobench.core.output_bounds import OutputBounds

UNIT = sb.Real(0, 1)
LINE, SQUARE = sb.Space({"x": UNIT}), sb.Space({"x": UNIT, "y": UNIT})
QUICK = {"raw_samples": 64, "restarts": 3, "draws": 64}


def search(optimizer, function, steps, batch=1):
    asked = []
    for _ in range(steps):
        points = optimizer.ask(batch)
        optimizer.tell(points, [function(**point) for point in points])
        asked += points
    return asked


@pytest.mark.slow
class TestBesideBoTorch:
    BOUNDS = OutputBounds.read([None, None, (None, 0.2), (-0.5, 0.8)], 4)
    CONSTRAINTS = (lambda z: z[..., 2] - 0.2, lambda z: -0.5 - z[..., 3], lambda z: z[..., 3] - 0.8)
    RNG = np.random.default_rng(0)
    Y = RNG.normal(0, 0.5, (12, 4))
    REFERENCE = np.array([-1.0, -1.0])

    def draws(self, size):
        """Blocks that are mostly feasible, on a bound, and far beyond one."""
        draws = np.random.default_rng(1).normal(0.2, 0.5, (3, 64, size, 4))
        draws[1, ..., 2] = 0.2 + 2e-3 * draws[1, ..., 2]
        draws[2, ..., 3] += 30
        return draws

    def ours(self, name, make, draws, fixed=0):
        every = np.ones(12, bool)
        goal = FeasibleGoal(make, self.Y, self.REFERENCE, self.BOUNDS, every, self.BOUNDS.met(self.Y))
        with jax.enable_x64(True):
            function = goal.function(ACQUISITIONS.recipe(name, {}).build(), draws[0, :, :fixed])
            return function.scores(draws[:, :, fixed:])

    def theirs(self, build, draws):
        torch, botorch = pytest.importorskip("torch"), pytest.importorskip("botorch")

        class Given(botorch.sampling.MCSampler):
            def forward(self, posterior):
                return torch.tensor(draws).swapaxes(0, 1)

        model = botorch.models.SingleTaskGP(torch.tensor(self.RNG.random((12, 1))), torch.tensor(self.Y))
        shared = {"sampler": Given(torch.Size([64])), "constraints": list(self.CONSTRAINTS), "eta": 1e-3}
        x = torch.tensor(self.RNG.random((len(draws), draws.shape[2], 1)))
        return build(botorch.acquisition, model, shared)(x).detach().numpy()

    def improvement(self, name, draws):
        best = self.Y[self.BOUNDS.met(self.Y), 0].max()

        def build(acquisition, model, shared):
            kind = (
                acquisition.qLogExpectedImprovement if name == "log_ei" else acquisition.qExpectedImprovement
            )
            first = acquisition.GenericMCObjective(lambda z, X=None: z[..., 0])
            return kind(model, best, objective=first, **shared)

        return self.theirs(build, draws)

    @pytest.mark.filterwarnings("ignore")
    @pytest.mark.parametrize(("name", "size"), [("log_ei", 1), ("log_ei", 3), ("ei", 1), ("ei", 3)])
    def test_expected_improvement_is_equal_on_equal_draws(self, name, size):
        ours = self.ours(name, lambda y: BestValue(y, 0), draws := self.draws(size))
        np.testing.assert_allclose(ours, self.improvement(name, draws), rtol=1e-5, atol=1e-12)

    @pytest.mark.filterwarnings("ignore")
    def test_a_pending_point_counts_only_in_the_draws_where_it_is_feasible(self):
        draws = self.draws(2)[:1]
        added = self.improvement("ei", draws) - self.improvement("ei", draws[:, :, :1])
        np.testing.assert_allclose(
            self.ours("ei", lambda y: BestValue(y, 0), draws, fixed=1), added, rtol=0.02
        )

    @pytest.mark.filterwarnings("ignore")
    @pytest.mark.parametrize("name", ["ei", "log_ei"])
    def test_hypervolume_improvement_is_equal_on_equal_draws(self, name, monkeypatch):
        logei = pytest.importorskip("botorch.acquisition.multi_objective.logei")
        monkeypatch.setattr(logei, "_load_attempted", True, raising=False)  # or it compiles C++ for a minute

        def build(acquisition, model, shared):
            import torch
            from botorch.acquisition import multi_objective as several
            from botorch.utils.multi_objective.box_decompositions import FastNondominatedPartitioning

            corner, front = torch.tensor(self.REFERENCE), torch.tensor(self.Y[self.BOUNDS.met(self.Y), :2])
            kind = getattr(several, f"q{'Log' * (name == 'log_ei')}ExpectedHypervolumeImprovement")
            both = several.IdentityMCMultiOutputObjective([0, 1])
            return kind(model, corner, FastNondominatedPartitioning(corner, front), objective=both, **shared)

        ours = self.ours(
            name, lambda y: LargestHypervolume(y, (0, 1), self.REFERENCE), draws := self.draws(1)
        )
        np.testing.assert_allclose(ours, self.theirs(build, draws), atol=0.02 if name == "log_ei" else 1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    "loop", [{}, {"acquisition": "log_nei"}, {"acquisition": "thompson"}, {"trust_region": True}]
)
def test_from_no_feasible_point_the_search_finds_the_best_one(loop):
    start = [[0.1, 0.1], [0.3, 0.2], [0.2, 0.5], [0.5, 0.4], [0.6, 0.1]]
    bounded = {"directions": ["minimize", None], "output_bounds": [None, (None, 0.01)]}
    optimizer = sb.Optimizer(SQUARE, protocol="fast", initial=start, loop=loop, **bounded)

    def disc(x, y):
        return x + y, (x - 0.8) ** 2 + (y - 0.8) ** 2

    search(optimizer, disc, 5)
    assert optimizer.best is None and optimizer.front == []
    search(optimizer, disc, 18)
    assert optimizer.best[1][0] == pytest.approx(1.6 - 0.1 * 2**0.5, abs=0.04)
    assert optimizer.best[1][1] <= 0.01


@pytest.mark.slow
def test_a_front_is_sought_and_reported_only_where_it_is_feasible():
    bounded = {
        "directions": ["minimize", "minimize", None],
        "output_bounds": [(0.2, None), None, (None, 0.6)],
    }
    optimizer = sb.Optimizer(SQUARE, protocol="fast", initial=6, **bounded)
    asked = search(optimizer, lambda x, y: (x, 1 - x + y, x), 8, batch=2)
    assert np.mean([0.19 <= point["x"] <= 0.61 for point in asked[8:]]) >= 0.75
    assert len(optimizer.front) >= 4 and all(0.2 <= point["x"] <= 0.6 for point, _ in optimizer.front)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ensemble", "forest"])
def test_particles_and_models_outside_jax_keep_bounds_too(name):
    pytest.importorskip("sklearn")
    bounded = {"directions": ["maximize", None], "output_bounds": [None, (None, 0.5)]}
    optimizer = sb.Optimizer(LINE, name, protocol="fast", initial=0, loop=QUICK, **bounded)
    x = np.linspace(0, 1, 13) ** 1.1
    optimizer.tell(x[:, None], np.column_stack([x, x]))
    assert 0.35 < optimizer.ask()[0]["x"] < 0.56


def test_acquisitions_that_would_ignore_bounds_are_refused():
    class Greedy(sb.Acquisition):
        def score(self, draws, best):
            return draws.mean()

    for acquisition in ("ucb", Greedy):
        with pytest.raises(sb.InputError, match="would ignore"):
            sb.Optimizer(LINE, loop={"acquisition": acquisition}, output_bounds=[(0, None)])


def test_no_outlier_is_clipped_across_a_bound():
    from surrobench.bo_loop.history import History
    from surrobench.bo_loop.observations import Observations

    bounds = OutputBounds.read([None, (None, 50)], 2)
    history = History(LINE, ["minimize", None], False, bounds=bounds)
    values = np.column_stack([np.arange(10.0), [*range(9), 60]])
    history.tell_all(LINE.sample(10), list(values))
    for transform in (None, "log"):
        seen = Observations.of(history, transform, clip=True)
        assert seen.bounds.met(seen.y).tolist() == seen.feasible.tolist() == [True] * 9 + [False]


def test_evolution_prefers_feasible_parents_and_then_near_misses():
    bounded = {"directions": ["maximize", None], "output_bounds": [None, (None, 0.05)]}
    optimizer = sb.Optimizer(LINE, "evolution", **bounded)
    asked = search(optimizer, lambda x: (x, x), 120)
    assert np.median([point["x"] for point in asked[60:]]) < 0.1 and 0.045 < optimizer.best[0]["x"] <= 0.05


def bowl(a, b, c, **rest):
    """On the simplex it is least at (0.7, 0.3, 0)."""
    return (a - 0.9) ** 2 + (b - 0.5) ** 2 + (c + 0.3) ** 2


@pytest.mark.slow
@pytest.mark.parametrize(("step", "loop"), [(None, {}), (0.01, {}), (None, {"search": "gradient_free"})])
def test_the_search_finds_an_optimum_on_a_mixtures_edge(step, loop):
    space = sb.Space(dict.fromkeys("abc", sb.Real(0, 1, step=step)), ["a + b + c == 1"])
    optimizer = sb.Optimizer(space, protocol="fast", initial=6, loop=loop)
    asked = search(optimizer, bowl, 8, batch=2)
    assert all(sum(point.values()) == pytest.approx(1, abs=1e-11) for point in asked)
    assert optimizer.best[0] == pytest.approx({"a": 0.7, "b": 0.3, "c": 0}, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "protocol"),
    [
        *((name, "modern") for name in ("random", "sobol", "evolution", "tpe", "cma_es", "nsga2")),
        ("gp", "paper"),
    ],
)
def test_every_method_keeps_constraints_and_steps(method, protocol):
    pytest.importorskip("optuna")
    parameters = {"a": UNIT, "b": UNIT, "c": sb.Real(0, 1, step=0.05), "heat": sb.Real(20, 90, step=0.5)}
    space = sb.Space(parameters, ["a + b + c == 1", "heat + 50 * a <= 70"])
    optimizer = sb.Optimizer(space, method, protocol=protocol, initial=4)
    optimizer.tell([[0.9, 0.9, 0.33, 120]], [-5.0])
    for point in search(optimizer, bowl, 4 if method == "gp" else 18, batch=2):
        assert space.point(point) == point
    assert optimizer.best[1] > 0


def test_past_points_outside_a_small_space_do_not_exhaust_it():
    space = sb.Space(dict.fromkeys("ab", sb.Integer(0, 3)), ["a + b == 3"])
    optimizer = sb.Optimizer(space, "random", initial=0)
    optimizer.tell([[3, 3], [9, 0], [1.5, 1.5], [1, 2]], [0, 0, 5, 1])
    assert sorted(point["a"] for point in optimizer.ask(9)) == [0, 2, 3]
    assert optimizer.best[0] == {"a": 1, "b": 2}


@pytest.mark.slow
@pytest.mark.parametrize("acquisition", ["log_ei", "log_nei"])
@pytest.mark.parametrize("side", [-1, 1])
def test_past_points_outside_the_bounds_steer_the_search_but_are_never_best(acquisition, side):
    optimizer = sb.Optimizer(
        sb.Space({"x": sb.Real(40, 60)}), initial=0, loop=QUICK | {"acquisition": acquisition}
    )
    past = [20, 28, 36, 64, 72, 80]
    optimizer.tell([[x] for x in past], [side * x for x in past])
    assert optimizer.ask()[0]["x"] == pytest.approx(50 - 10 * side, abs=1)
    assert optimizer.best is None and optimizer.diagnostics["outside"] == 6


def test_rounding_errors_make_no_new_point_of_a_remainder():
    tenths = sb.Real(0, 1, step=0.1)
    space = sb.Space({"a": tenths, "b": tenths, "c": UNIT}, ["a + b + c == 1"])
    assert len({space.key(point) for point in space.sample(2000)}) == 66


@pytest.mark.slow
def test_the_search_leaves_a_region_where_a_bounded_output_is_always_blank():
    bounded = {"directions": ["minimize", None], "output_bounds": [None, (None, 0.9)]}
    optimizer = sb.Optimizer(SQUARE, protocol="fast", initial=6, **bounded)
    asked = search(optimizer, lambda x, y: (x + (y - 0.5) ** 2, np.nan if x < 0.3 else y), 22)
    assert sum(point["x"] < 0.3 for point in asked[6:]) <= 8 and optimizer.best[1][0] < 0.4


@pytest.mark.slow
def test_a_whole_optimiser_with_a_past_point_goes_on_alike_after_pickling():
    pytest.importorskip("cmaes")
    optimizer = sb.Optimizer(SQUARE, "cma_es", initial=4)
    optimizer.tell([[1.5, 0.2]], [0.0])
    search(optimizer, lambda x, y: x + y, 14)
    assert pickle.loads(pickle.dumps(optimizer)).ask() == optimizer.ask()


def test_the_log_transform_is_refused_with_a_bound_that_it_cannot_keep():
    with pytest.raises(sb.InputError, match="bound of 0 or less"):
        sb.Optimizer(LINE, directions=["minimize", None], output_bounds=[None, (None, 0)], transform="log")
    with pytest.raises(sb.InputError, match="bound of 0 or less"):
        sb.objective("pressure_vessel", transform="log")


@pytest.mark.slow
def test_a_deep_kernel_that_learns_its_noise_takes_several_outputs():
    points = SQUARE.sample(6)
    posterior = sb.surrogate("dkl", protocol="fast", training_steps=1).fit(
        SQUARE, points, SQUARE.encode(points)
    )
    assert posterior.noise_variance.shape == (2,)


@pytest.mark.slow
def test_gp_lets_its_noise_fall_only_under_bounds_without_noise():
    def noise(**problem):
        space, x = sb.Space({"x": sb.Real(0, 1)}), np.linspace(0, 1, 12)
        optimizer = sb.Optimizer(space, directions=["maximize", None], initial=0, **problem)
        optimizer.tell(x[:, None].tolist(), np.transpose([x, x**2]))
        return max(optimizer._loop.step(optimizer._history, 1).diagnostics["noise_variance"])

    bounds = [None, (None, 0.5)]
    assert (
        noise(output_bounds=bounds) < 1e-5 < 0.99e-4 < min(noise(), noise(output_bounds=bounds, noisy=True))
    )

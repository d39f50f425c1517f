"""A user's PyTorch model, marginal model, acquisition and optimiser, in the loop."""

import pickle
from dataclasses import dataclass

import jax
import numpy as np
import pytest
import torch
from scipy import stats

import surrobench as sb
from surrobench.bo_loop.acquisition.blocks import BlockScorer
from surrobench.bo_loop.acquisition.goals import BestValue
from surrobench.bo_loop.acquisition.scoring import CompiledScorer
from surrobench.bo_loop.settings import LoopSettings
from surrobench.surrogates.marginal import spacing

RNG = np.random.default_rng(0)
X = RNG.random((12, 2))
Y = np.sin(5 * X[:, :1]) + X[:, 1:]
SQUARE = sb.Space({"a": sb.Real(0, 1), "b": sb.Real(0, 1)})
MIXED = sb.Space({"a": sb.Real(0, 1), "n": sb.Integer(1, 30), "kind": sb.Categorical(["p", "q", "r"])})
SHORT = {"draws": 64, "raw_samples": 80, "restarts": 3, "iterations": 15}
FIXED_GP = {"length_scale": 0.3, "output_scale": 1.0, "noise_variance": 1e-3, "mean": 0.0}


def matern(a, b):
    r = (5 * ((a[:, None] - b) ** 2).sum(dim=2) + 1e-30).sqrt() / 0.3
    return (1 + r + r**2 / 3) * torch.exp(-r)


class TorchGP(sb.TorchSurrogate):
    def root(self, covariance):
        return torch.linalg.cholesky(covariance)

    def fit_tensors(self, x, y, rng):
        inverse = torch.linalg.inv(matern(x, x) + 1e-3 * torch.eye(len(x)))

        def draw(x_new, n_draws, rng):
            cross = matern(x_new, x)
            covariance = matern(x_new, x_new) - cross @ inverse @ cross.T + 1e-9 * torch.eye(len(x_new))
            return (
                cross @ inverse @ y
                + self.root(covariance) @ torch.randn(n_draws, len(x_new), y.shape[1]).double()
            )

        return draw


class Marginals(sb.MarginalSurrogate):
    def fit_marginals(self, x, y, rng):
        return sb.surrogate("gp", **FIXED_GP).fit_model(x, y, rng).moments


def scorer_of(model, acquisition, fixed=X[:0], kind=BlockScorer, draws=4096):
    def build(fixed_draws):
        return acquisition.function(BestValue(Y, 0), fixed_draws)

    return kind(model, build, fixed, 1, sb.BaseSamples(draws, len(fixed) + 1, 1, seed=0))


def search(optimizer, steps, batch=1):
    for _ in range(steps):
        points = optimizer.ask(batch)
        rows = np.array([optimizer._history.given_space.to_unit(point) for point in points])
        values = np.column_stack([((rows - 0.3) ** 2).sum(axis=1), ((rows - 0.6) ** 2).sum(axis=1)])
        optimizer.tell(points, values[:, : len(optimizer._history.signs)])
    return optimizer


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.mark.parametrize("surrogate", [TorchGP(), Marginals()])
def test_expected_improvement_is_the_closed_form(surrogate, x64):
    x = np.random.default_rng(1).random((6, 2))
    mean, variance = sb.surrogate("gp", **FIXED_GP).fit_model(X, Y, RNG).moments(x)
    z, spread = (mean[:, 0] - Y.max()) / variance[:, 0] ** 0.5, variance[:, 0] ** 0.5
    exact = spread * (z * stats.norm.cdf(z) + stats.norm.pdf(z))
    scorer = scorer_of(surrogate.fit_model(X, Y, RNG), LoopSettings(acquisition="ei").built_acquisition)
    assert exact.max() > 0.02
    assert scorer(x[:, None]) == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("name", ["torch", "botorch"])
def test_the_gradient_through_pytorch_is_that_of_finite_differences(name, x64):
    model = (TorchGP() if name == "torch" else sb.surrogate("botorch")).fit_model(
        X, Y, np.random.default_rng(0)
    )
    scorer = scorer_of(model, LoopSettings(acquisition="ucb").built_acquisition, fixed=X[:2] + 0.05, draws=64)
    x = np.array([[[0.3, 0.9]], [[0.4, 0.8]]])
    scores, gradients = scorer.with_gradient(x)
    steps = 1e-6 * np.eye(2)
    differences = np.array([(scorer(x + step) - scorer(x - step)) / 2e-6 for step in steps]).T
    assert scores == pytest.approx(scorer(x)) and np.abs(gradients).max() > 0.1
    assert gradients[:, 0] == pytest.approx(differences, abs=1e-3)
    assert not model.diagnostics.rescues


@pytest.mark.parametrize(
    ("space", "directions", "loop"),
    [
        (SQUARE, 1, {}),
        (SQUARE, 1, {"batching": "joint", "acquisition": "ei"}),
        (SQUARE, 2, {"acquisition": "log_nei"}),
        (MIXED, 1, {"acquisition": "ucb"}),
        (MIXED, 1, {"discrete": "rounding", "trust_region": True}),
    ],
)
def test_a_pytorch_model_is_searched_by_gradient(space, directions, loop):
    optimizer = sb.Optimizer(
        space, TorchGP, directions=["minimize"] * directions, initial=6, loop=SHORT | loop
    )
    found = search(search(optimizer, 1, 6), 1, 2).diagnostics
    assert (found["search"], found["rescues"]) == ("gradient", {})


def test_draws_that_move_with_the_candidate_are_on_the_record():
    class Eigen(TorchGP):
        def root(self, covariance):
            values, vectors = torch.linalg.eigh(covariance)
            return vectors * values.clamp(min=1e-12).sqrt()

    optimizer = search(search(sb.Optimizer(SQUARE, Eigen, initial=4, loop=SHORT), 1, 4), 1, 2)
    assert optimizer.diagnostics["rescues"]["fixed_draws_moved"]


def test_draws_without_a_gradient_are_refused():
    class Detached(TorchGP):
        def fit_tensors(self, x, y, rng):
            draw = super().fit_tensors(x, y, rng)
            return lambda x_new, n_draws, rng: draw(x_new.detach(), n_draws, rng)

    with pytest.raises(sb.SurrobenchError, match="no gradient by x_new"):
        search(sb.Optimizer(SQUARE, Detached, initial=2, loop=SHORT), 3)


def test_marginals_are_joined_by_the_stated_correlation():
    model, length = Marginals().fit_model(X, Y, RNG), spacing(X)
    x = np.array([[0.5, 0.1], [0.5 + length, 0.1]])
    stated = (1 + 5**0.5 + 5 / 3) * np.exp(-(5**0.5))
    assert np.corrcoef(model.sample(x, 20_000, RNG)[:, :, 0].T)[0, 1] == pytest.approx(stated, abs=0.02)
    fixed, own, _ = model.block_draws(x[:1], x[1:, None], sb.BaseSamples(4096, 2, 1, 0), False)
    assert np.corrcoef(fixed.ravel(), own.ravel())[0, 1] == pytest.approx(stated, abs=0.02)
    assert own.var() == pytest.approx(model.moments(x[1:])[1].item(), rel=0.02)


def test_a_marginal_models_batch_spreads_out():
    optimizer = search(sb.Optimizer(SQUARE, Marginals, initial=8, loop=SHORT), 1, 8)
    batch = SQUARE.encode(optimizer.ask(4))
    assert spacing(batch) > 0.02 and optimizer.diagnostics["search"] == "gradient_free"


class OwnEI(sb.Acquisition):
    def score(self, draws, best):
        return (draws[:, :, 0].max(axis=1) - best[0]).clip(0).mean()


class InNumPy(sb.Acquisition):
    def score(self, draws, best):
        return np.maximum(np.asarray(draws)[:, :, 0].max(axis=1) - best[0], 0).mean()


class InTorch(sb.Acquisition):
    library = "torch"

    def score(self, draws, best):
        return torch.relu(draws[:, :, 0].amax(dim=1) - best[0]).mean()


@pytest.mark.parametrize("own", [OwnEI(), InNumPy(), InTorch()])
def test_an_acquisition_of_ones_own_has_the_values_and_gradients_of_the_built_in_one(own, x64):
    model, x = sb.surrogate("gp", **FIXED_GP).fit_model(X, Y, RNG), np.array([[[0.3, 0.9]], [[0.4, 0.99]]])
    built_in = scorer_of(
        model, LoopSettings(acquisition="ei").built_acquisition, kind=CompiledScorer, draws=64
    )
    scores, gradients = built_in.with_gradient(x)
    scorer = scorer_of(model, own, draws=64)
    assert scores.min() > 0 and scorer(x) == pytest.approx(scores)
    assert own.has_gradients(1) == (not isinstance(own, InNumPy))
    if own.has_gradients(1):
        assert scorer.with_gradient(x)[1] == pytest.approx(gradients)


@pytest.mark.parametrize(
    ("surrogate", "own", "kind"),
    [
        ("gp", OwnEI, "gradient"),
        ("gp", InNumPy, "gradient_free"),
        (TorchGP, InTorch(), "gradient"),
        (Marginals, {"type": OwnEI}, "gradient_free"),
    ],
)
def test_an_acquisition_of_ones_own_fills_a_batch(surrogate, own, kind):
    optimizer = search(sb.Optimizer(SQUARE, surrogate, initial=6, loop=SHORT | {"acquisition": own}), 1, 6)
    assert spacing(SQUARE.encode(optimizer.ask(2))) > 0.01 and optimizer.diagnostics["search"] == kind


def test_a_score_for_each_draw_is_refused():
    class Unaveraged(sb.Acquisition):
        def score(self, draws, best):
            return draws[:, -1, 0]

    with pytest.raises(sb.SurrobenchError, match=r"Unaveraged\.score returned the shape \(64,\)"):
        search(sb.Optimizer(SQUARE, initial=2, loop=SHORT | {"acquisition": Unaveraged}), 3)


@dataclass
class Walk(sb.Baseline):
    """Everything that it has been told sways its next point."""

    stride: float = 0.2

    def start(self, space, objectives, seed):
        self.space, self.rng, self.heard = space, np.random.default_rng(seed), []

    def ask(self):
        sway = sum(at * (1 if losses is None else losses[0]) for at, (_, losses, _) in enumerate(self.heard))
        return self.space.from_unit((sway + self.stride * self.rng.random(len(self.space.parameters))) % 1)

    def tell(self, point, losses, ask):
        self.heard.append((point, losses, ask))


def heard(optimizer):
    return optimizer._loop._memo.kept._optimiser.heard


class BoundedWalk(Walk):
    takes_constraints = True


@pytest.mark.parametrize("transform", [None, "log"])
def test_an_optimiser_that_takes_constraints_is_told_how_far_each_bound_is_broken(transform):
    terms = {"directions": [None, "maximize", None], "output_bounds": [(1, 4), None, (None, 2)]}
    told = {}
    for kind in (Walk, BoundedWalk):
        optimizer = sb.Optimizer(SQUARE, kind, initial=4, transform=transform, **terms)
        optimizer.tell(optimizer.ask(4), [[4, 5, 1], [0.5, 7, 8], [2, np.nan, 1], [np.nan, 5, 1]])
        optimizer.ask()
        told[kind] = [losses for _, losses, _ in heard(optimizer)]
    f = np.log if transform else float
    feasible, broken, failed, blank = told[BoundedWalk]
    assert feasible == pytest.approx([-f(5), f(1) - f(4), 0, f(1) - f(2)], abs=1e-5)
    assert broken == pytest.approx([-f(7), f(1) - f(0.5), f(0.5) - f(4), f(8) - f(2)], abs=1e-5)
    assert feasible[2] == 0 and failed is None and blank is None
    assert told[Walk] == [feasible[0], None, None, None]


def test_an_optimiser_is_told_the_shared_design_as_losses_and_then_its_own_asks():
    optimizer = sb.Optimizer(SQUARE, Walk, directions=[None, "maximize"], initial=2)
    design = optimizer.ask(2)
    assert design == sb.Optimizer(SQUARE, initial=2).ask(2)
    optimizer.tell(design, [[0, 5.0], [0, np.nan]])
    first, second = optimizer.ask(2)
    optimizer.tell([second, first], [[0, 1.0], [0, 2.0]])
    optimizer.ask()
    told = [
        (point, None if losses is None else losses.tolist(), ask) for point, losses, ask in heard(optimizer)
    ]
    assert told == [(design[0], [-5], None), (design[1], None, None), (second, [-1], 1), (first, [-2], 0)]


def test_a_repeated_point_is_answered_from_the_history_and_costs_nothing():
    space = sb.Space({"n": sb.Integer(1, 12)})
    optimizer = search(sb.Optimizer(space, Walk(1.0), initial=2), 6, 2)
    assert len(set(optimizer._history.keys)) == 12 and optimizer.ask() == []
    asks = [ask for _, _, ask in heard(optimizer) if ask is not None]
    assert len(asks) == len(set(asks)) > 10


class Drifting(sb.ArraySurrogate):
    """Its optimum counts the fits since the last cold one."""

    def fit_arrays(self, x, y, rng, previous=None):
        def draw(x_new, n_draws, rng):
            mean = -((x_new - draw.fits / 4 - 0.1 * y.max()) ** 2).sum(axis=1, keepdims=True)
            return mean + 5 + 0.01 * rng.standard_normal((n_draws, 1, 1))

        draw.fits = previous.fits + 1 if previous else 0
        return draw


@pytest.mark.parametrize(
    ("method", "loop"),
    [
        (Walk, {}),
        (Drifting, {"warm_start": 3}),
        ("gp", {"warm_start": True}),
        (Drifting, {"warm_start": 4, "trust_region": True}),
    ],
)
def test_state_that_is_lost_at_any_step_is_rebuilt_exactly(method, loop):
    unbroken, broken = (sb.Optimizer(SQUARE, method, initial=2, loop=SHORT | loop) for _ in range(2))
    for _ in range(7):
        search(unbroken, 1, 2)
        broken = search(pickle.loads(pickle.dumps(broken)), 1, 2)
        assert (broken._history.keys, broken.diagnostics) == (unbroken._history.keys, unbroken.diagnostics)


def test_fits_start_cold_at_the_stated_steps_and_a_model_without_warm_starts_always_does():
    for method, expected in ((Drifting, [False, True, True] * 2), (Marginals, [False] * 6)):
        optimizer = search(sb.Optimizer(SQUARE, method, initial=2, loop=SHORT | {"warm_start": 3}), 1, 2)
        assert [search(optimizer, 1).diagnostics["warm"] for _ in range(6)] == expected


def test_an_optimiser_that_does_not_repeat_itself_is_on_the_record(monkeypatch):
    optimizer = pickle.loads(pickle.dumps(search(sb.Optimizer(SQUARE, Walk, initial=2), 3, 2)))
    monkeypatch.setattr(optimizer._loop.method, "stride", 0.5)
    assert search(optimizer, 1).diagnostics["rescues"] == {"replay_differed": 2}

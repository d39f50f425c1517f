import subprocess
import sys
import warnings

import numpy as np
import pytest
import torch
from botorch import fit_gpytorch_mll, models
from botorch.exceptions import OptimizationWarning
from botorch.models.deterministic import GenericDeterministicModel
from botorch.models.ensemble import EnsembleModel
from botorch.models.fully_bayesian import SaasFullyBayesianSingleTaskGP
from botorch.models.transforms import Bilog, Normalize
from botorch.optim.fit import fit_gpytorch_mll_scipy
from gpytorch.mlls import ExactMarginalLogLikelihood

import surrobench as sb
from surrobench.surrogates import botorch_draws

RNG = np.random.default_rng(0)
X, NEW = RNG.random((12, 2)), RNG.random((5, 2))
Y = np.stack([np.sin(5 * X[:, 0]), X[:, 1] ** 2], axis=1) + 0.1 * RNG.standard_normal((12, 2))
Y = (Y - Y.mean(axis=0)) / Y.std(axis=0, ddof=1)
DRAWS = 20_000


def adapted(y=Y, seed=0, **settings):
    return sb.surrogate("botorch", **settings).fit_model(X, y, np.random.default_rng(seed))


def fitted_gp(x, y):
    model = models.SingleTaskGP(x, y)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


def model_list(x, y):
    return models.ModelListGP(*(models.SingleTaskGP(x, y[:, [i]]) for i in range(y.shape[1])))


def kept(factory, into):
    def build(x, y):
        into.append(factory(x, y))
        return into[-1]

    return build


def assert_draws_follow(model, mean, covariance, column=0):
    draws = model.sample(NEW, DRAWS, np.random.default_rng(1))[:, :, column]
    centred = draws - mean
    products = centred[:, :, None] * centred[:, None]
    assert (abs(centred.mean(axis=0)) < 5 * draws.std(axis=0) / DRAWS**0.5).all()
    assert (abs(products.mean(axis=0) - covariance) < 5 * products.std(axis=0) / DRAWS**0.5).all()


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"model": model_list}, {"per_output": True}, {"model": fitted_gp}])
def test_exact_gps_have_botorchs_own_latent_posterior(settings):
    model = adapted(**settings)
    mean, variance = model.moments(NEW)
    for column in range(2):
        own = fitted_gp(torch.tensor(X), torch.tensor(Y[:, [column]]))
        with torch.no_grad():
            posterior = own.posterior(torch.tensor(NEW)).mvn
            np.testing.assert_allclose(mean[:, column], posterior.mean, atol=1e-3)
            np.testing.assert_allclose(variance[:, column], posterior.variance, rtol=1e-2)
            np.testing.assert_allclose(model.noise_variance[column], own.likelihood.noise.item(), rtol=1e-2)
            assert_draws_follow(model, posterior.mean.numpy(), posterior.covariance_matrix.numpy(), column)


@pytest.mark.slow
def test_a_fully_bayesian_model_is_the_mixture_of_its_samples():
    built = []
    model = adapted(
        Y[:, :1],
        model=kept(SaasFullyBayesianSingleTaskGP, built),
        fit_options={"warmup_steps": 16, "num_samples": 16, "thinning": 4, "max_tree_depth": 3},
    )
    with torch.no_grad():
        own = built[0].posterior(torch.tensor(NEW))
        assert own.mean.shape == (4, 5, 1)
        np.testing.assert_allclose(model.moments(NEW), [own.mixture_mean, own.mixture_variance], atol=1e-10)
        assert_draws_follow(
            model, own.mixture_mean[:, 0].numpy(), own.mixture_covariance_matrix.to_dense().numpy()
        )


def test_a_fully_bayesian_class_gets_one_output_at_a_time():
    targets = []

    def fit(model):
        targets.append(model.train_targets.numpy())
        ones = torch.ones(3, dtype=torch.float64)
        model.load_mcmc_samples(
            {"mean": 0 * ones, "outputscale": ones, "noise": 0.1 * ones, "lengthscale": ones.repeat(2, 1).T}
        )

    model = adapted(model="botorch.models.fully_bayesian:SaasFullyBayesianSingleTaskGP", fit=fit)
    np.testing.assert_allclose(np.transpose(targets), Y)
    assert model.sample(NEW, 3, np.random.default_rng(0)).shape == (3, 5, 2)


@pytest.mark.slow
def test_a_variational_gp_is_trained():
    mean, _ = adapted(Y[:, :1], model=models.SingleTaskVariationalGP).moments(X)
    assert np.sqrt(np.mean((mean - Y[:, :1]) ** 2)) < 0.4


class Lines(EnsembleModel):
    _num_outputs = 1

    def forward(self, X):
        return torch.stack([slope * X[..., :1] for slope in (1, 2, 3)], dim=-3)


def test_an_ensembles_draws_are_its_members():
    draws = adapted(Y[:, :1], model=lambda x, y: Lines(), fit="none").sample(NEW, 50, RNG)
    slopes = draws[:, :, 0] / NEW[:, 0]
    assert {tuple(row) for row in slopes.round(9)} == {(1,) * 5, (2,) * 5, (3,) * 5}


def test_a_transformed_posterior_has_moments_from_its_draws():
    built = []
    factory = kept(lambda x, y: models.SingleTaskGP(x, y, outcome_transform=Bilog()), built)
    mean, variance = adapted(Y[:, :1], model=factory).moments(NEW)
    with torch.no_grad(), torch.random.fork_rng():
        torch.manual_seed(0)
        draws = built[0].posterior(torch.tensor(NEW)).rsample(torch.Size([DRAWS])).numpy()
    assert (abs(mean - draws.mean(axis=0)) < 5 * np.sqrt(variance / 1024)).all()
    np.testing.assert_allclose(variance, draws.var(axis=0), rtol=0.3)


@pytest.mark.parametrize("ready", ["setting", "evaluation mode", "function"])
def test_a_model_that_is_ready_is_not_fitted_again(ready):
    def set_scale(model, scale):
        model.covar_module.lengthscale = scale

    def factory(x, y):
        model = models.SingleTaskGP(x, y)
        set_scale(model, 1.0 if ready == "function" else 0.75)
        return model.eval() if ready == "evaluation mode" else model

    built = []
    settings = {"setting": {"fit": "none"}, "function": {"fit": set_scale, "fit_options": {"scale": 0.75}}}
    adapted(model=kept(factory, built), **settings.get(ready, {}))
    np.testing.assert_allclose(built[0].covar_module.lengthscale.detach(), 0.75)


def test_a_factory_in_a_file_gets_its_options(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import torch, botorch\n"
        "def known_noise(x, y, noise):\n"
        "    return botorch.models.SingleTaskGP(x, y, torch.full_like(y, noise))\n"
    )
    model = adapted(model=f"{tmp_path}/mine.py:known_noise", options={"noise": 0.25})
    np.testing.assert_allclose(model.noise_variance, 0.25)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("failures", "rescues"), [(1, {"fit_restart": 1}), (5, {"fit_restart": 5, "fit_failed": 1})]
)
def test_failed_fits_are_recorded(failures, rescues):
    attempts = []

    def optimizer(mll, closure):
        attempts.append(mll)
        if len(attempts) <= failures:
            warnings.warn("ABNORMAL", OptimizationWarning, stacklevel=1)
        return fit_gpytorch_mll_scipy(mll, closure=closure)

    state = torch.get_rng_state()
    model = adapted(Y[:, :1], fit_options={"optimizer": optimizer})
    assert model.diagnostics.rescues == rescues
    assert np.isfinite(model.sample(NEW, 2, RNG)).all()
    assert torch.equal(state, torch.get_rng_state())  # though a restart draws from the priors


def test_jitter_is_recorded_and_other_warnings_get_through():
    def factory(x, y):
        warnings.warn("mine", UserWarning, stacklevel=1)
        return models.SingleTaskGP(x, y)

    with pytest.warns(UserWarning) as caught:
        model = adapted(model=factory)
        model.sample(NEW.repeat(20, axis=0), 2, RNG)
    assert [str(warning.message) for warning in caught] == ["mine"]
    assert model.diagnostics.rescues["jitter"] >= 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"options": {"likelyhood": None}}, "unexpected keyword argument 'likelyhood'"),
        ({"model": "botorch.models:MultiTaskGP"}, "missing a required argument: 'task_feature'"),
        ({"model": "botorch.models:SingleTaskGp"}, 'Did you mean "SingleTaskGP"'),
        ({"fit": lambda model: None, "fit_options": {"steps": 1}}, "Change fit_options"),
        ({"fit": "none", "fit_options": {"steps": 1}}, "Remove one"),
    ],
)
def test_bad_settings_are_refused_before_any_fit(settings, message):
    with pytest.raises(sb.InputError, match=message):
        sb.surrogate("botorch", **settings)


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (lambda x, y: None, "Return a BoTorch model"),
        (lambda x, y: GenericDeterministicModel(abs), "how to fit"),
    ],
)
def test_a_model_that_cannot_be_used_is_named(factory, message):
    with pytest.raises(sb.InputError, match=message):
        adapted(model=factory)


def fully_bayesian(x, y):
    model, ones = SaasFullyBayesianSingleTaskGP(x, y), torch.ones(3, dtype=torch.float64)
    scales = torch.tensor([[0.5, 0.7], [0.6, 0.6], [0.8, 0.5]], dtype=torch.float64)
    model.load_mcmc_samples(
        {"mean": 0 * ones, "outputscale": ones, "noise": 1e-3 * ones, "lengthscale": scales}
    )
    return model.eval()


class Bowls(EnsembleModel):
    _num_outputs = 1

    def forward(self, X):
        members = [2 - 20 * ((X - centre) ** 2).sum(dim=-1, keepdim=True) for centre in (0.28, 0.3, 0.32)]
        return torch.stack(members, dim=-3)


class BowlsInNumPy(Bowls):
    def forward(self, X):
        return super().forward(torch.tensor(X.detach().numpy()))


def mixed_list(x, y):
    return models.ModelList(models.SingleTaskGP(x, y[:, :1]), BowlsInNumPy().eval())


KINDS = {
    "several outputs": (2, {}, "gradient"),
    "list": (2, {"model": model_list}, "gradient"),
    "per output": (2, {"per_output": True}, "gradient"),
    "multi-task": (2, {"model": models.KroneckerMultiTaskGP, "fit": "none"}, "gradient"),
    "fully Bayesian": (1, {"model": fully_bayesian}, "gradient"),
    "ensemble": (1, {"model": lambda x, y: Bowls(), "fit": "none"}, "gradient"),
    "transformed": (
        1,
        {"model": lambda x, y: models.SingleTaskGP(x, y, outcome_transform=Bilog())},
        "gradient",
    ),
    "no gradient": (1, {"model": lambda x, y: BowlsInNumPy(), "fit": "none"}, "gradient_free"),
    "part with no gradient": (2, {"model": mixed_list}, "gradient_free"),
    "gradients off": (1, {"gradients": False}, "gradient_free"),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_model_finds_the_bottom_of_a_bowl(kind):
    outputs, settings, search = KINDS[kind]
    space = sb.Space({"a": sb.Real(0, 1), "b": sb.Real(0, 1)})
    loop = {"draws": 32, "raw_samples": 32, "restarts": 2, "iterations": 10, "population": 32}
    directions, surrogate = ["minimize", None][:outputs], sb.surrogate("botorch", **settings)
    optimizer = sb.Optimizer(space, surrogate, directions=directions, initial=16, loop=loop)
    grid = np.stack(np.meshgrid(*[[0.1, 0.5, 0.7, 0.9]] * 2), axis=-1).reshape(-1, 2)
    optimizer.tell(grid, np.c_[((grid - 0.3) ** 2).sum(axis=1), grid[:, 0]][:, :outputs])
    batch = space.encode(optimizer.ask(2))
    assert abs(batch[0] - 0.3).max() < 0.12 and abs(batch[0] - batch[1]).max() > 1e-3
    assert optimizer.diagnostics["search"] == search
    assert optimizer.diagnostics["rescues"].keys() <= {"jitter", "fit_restart"}


def test_the_parts_of_a_list_are_drawn_independently_and_alike_for_each_block():
    def three(x, y):
        return models.ModelList(*[models.SingleTaskGP(x, y[:, :1]) for _ in range(2)], Bowls())

    model, base = adapted(Y[:, [0, 0, 0]], model=three, fit="none"), sb.BaseSamples(512, 2, 3, seed=0)
    fixed, own, _ = model.block_draws(NEW[:1], NEW[1:, None], base, gradients=False)
    assert abs(np.corrcoef(own[0, :, 0].T)[np.triu_indices(3, 1)]).max() < 0.15
    assert np.ptp(fixed, axis=0).max() < 1e-9 and len(np.unique(own[0, :, 0, 2])) == 3
    np.testing.assert_allclose(model.block_draws(NEW[:1], NEW[2:3, None], base, False).own[0], own[1])


WIDE_KINDS = {
    "plain": (1, {}, True),
    "per output": (2, {"per_output": True}, True),
    "normalised": (1, {"options": {"input_transform": Normalize(20)}}, True),
    "several outputs": (2, {}, False),
    "list": (2, {"model": model_list}, False),
    "transformed": (1, {"options": {"outcome_transform": Bilog()}}, False),
    "ensemble": (1, {"model": lambda x, y: Bowls()}, False),
}


@pytest.mark.parametrize("known", [0, 3])
@pytest.mark.parametrize("kind", WIDE_KINDS)
def test_on_wide_inputs_draws_and_gradients_are_those_of_botorchs_batch(kind, known, monkeypatch):
    outputs, settings, shared = WIDE_KINDS[kind]
    surrogate, found = sb.surrogate("botorch", fit="none", **settings), []
    rng, base = np.random.default_rng(0), sb.BaseSamples(16, known + 1, outputs, seed=0)
    x, fixed, blocks = rng.random((12, 20)), rng.random((known, 20)), rng.random((5, 1, 20))
    slopes = rng.standard_normal((5, 16, 1, outputs))
    for wide, unused in [(np.inf, "_as_marginals"), (20, "_as_batch" if shared else "_as_marginals")]:
        with monkeypatch.context() as patch:
            patch.setattr(botorch_draws, "WIDE", wide)
            patch.delattr(botorch_draws, unused)
            draws = surrogate.fit_model(x, Y[:, :outputs], rng).block_draws(fixed, blocks, base, True)
        found.append([draws.fixed, draws.own, draws.pull_back(slopes)])
    for batch, cut in zip(*found, strict=True):
        np.testing.assert_allclose(cut, batch, atol=1e-10)


def warm_after(**settings):
    """The models of a fit to most of the points, and of a warm fit to them all."""
    surrogate = sb.surrogate("botorch", **settings)
    earlier = surrogate.fit_model(X[:8], Y[:8], RNG)
    return earlier.state[0], surrogate.fit_model(X, Y, RNG, previous=earlier).state[0]


def test_a_warm_fit_starts_from_a_copy_of_the_trained_parameters():
    def grow(model):
        model.covar_module.lengthscale = 2 * model.covar_module.lengthscale.detach()

    earlier, warm = warm_after(fit=grow)
    np.testing.assert_allclose(
        warm.covar_module.lengthscale.detach(), 2 * earlier.covar_module.lengthscale.detach()
    )


@pytest.mark.parametrize("ready", ["setting", "evaluation mode", "frozen"])
def test_a_warm_start_leaves_alone_what_is_not_trained(ready):
    def factory(x, y):
        model = models.SingleTaskGP(x, y)
        model.covar_module.lengthscale = len(x) / 10
        model.covar_module.requires_grad_(ready != "frozen")
        return model.eval() if ready == "evaluation mode" else model

    _, warm = warm_after(model=factory, fit="none" if ready == "setting" else "auto")
    np.testing.assert_allclose(warm.covar_module.lengthscale.detach(), 1.2, rtol=1e-6)


def test_length_scales_are_given_only_if_they_are_those_of_the_inputs():
    def transformed(x, y):
        return models.SingleTaskGP(x, y, input_transform=Normalize(2))

    scales = adapted(Y[:, :1], model=fully_bayesian).length_scales
    np.testing.assert_allclose(scales, np.cbrt([0.5 * 0.6 * 0.8, 0.7 * 0.6 * 0.5]))
    assert adapted(model=model_list, fit="none").length_scales.shape == (2,)
    assert adapted(model=transformed, fit="none").length_scales is None
    assert adapted(Y[:, :1], model=lambda x, y: Lines(), fit="none").length_scales is None


def test_without_torch_it_is_listed_and_a_study_does_not_start(tmp_path):
    script = """
import sys
import surrobench as sb

class Hide:
    def find_spec(self, name, *rest):
        if name in ("torch", "botorch"):
            raise ModuleNotFoundError(f"No module named {name!r}")

sys.meta_path.insert(0, Hide())
print(sb.available().set_index("name").settings["botorch"]["model"])
try:
    sb.run({"objectives": ["branin"], "surrogates": ["botorch"]}, "out")
except sb.InputError as error:
    print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.startswith("botorch.models:SingleTaskGP\n")
    assert "botorch extra. Run: " in printed
    assert not (tmp_path / "out").exists()

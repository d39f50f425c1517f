import functools

import numpy as np
import pytest
from scipy import optimize

import surrobench as sb
from surrobench.surrogates.gp import negative_log_posterior


def cube(dim):
    return sb.Space({f"x{index}": sb.Real(0, 1) for index in range(dim)})


RNG = np.random.default_rng(0)
SPACE, X, NEW = cube(5), RNG.random((30, 5)), RNG.random((7, 5))
Y = 40 + 9 * (np.sin(5 * X[:, 0]) + X[:, 1] ** 2 + 0.1 * RNG.standard_normal(30))


@pytest.fixture(scope="module", params=["modern", "paper"])
def pair(request):
    """Our posterior, and BoTorch's model with its marginal likelihood, each fitted by its own library."""
    pytest.importorskip("botorch")
    import torch
    from botorch import fit_gpytorch_mll, models
    from botorch.models.utils import gpytorch_modules as modules
    from gpytorch import ExactMarginalLogLikelihood

    if request.param == "modern":
        parts = {"covar_module": modules.get_covar_module_with_dim_scaled_prior(5, use_rbf_kernel=False)}
    else:
        parts = {
            "covar_module": modules.get_matern_kernel_with_gamma_prior(5),
            "likelihood": modules.get_gaussian_likelihood_with_gamma_prior(),
        }
    peer = models.SingleTaskGP(torch.tensor(X), torch.tensor(Y[:, None]), **parts)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(peer.likelihood, peer))
    peer.requires_grad_(False)
    return sb.surrogate("gp", protocol=request.param).fit(SPACE, X, Y), peer, torch.tensor


def hyperparameters(peer):
    kernel = peer.covar_module
    return {
        "length_scale": getattr(kernel, "base_kernel", kernel).lengthscale[0].tolist(),
        "output_scale": float(getattr(kernel, "outputscale", 1)),
        "noise_variance": peer.likelihood.noise.item(),
        "mean": peer.mean_module.constant.item(),
    }


def test_map_hyperparameters_match_botorch(pair):
    ours, peer, _ = pair
    for name, expected in hyperparameters(peer).items():
        tolerance = {"abs": 0.01} if name == "mean" else {"rel": 0.02}  # the mean is near 0
        assert ours.diagnostics[name][0] == pytest.approx(expected, **tolerance), name
    assert not ours.diagnostics["rescues"]


def test_at_equal_hyperparameters_posterior_and_evidence_match_botorch(pair):
    _, peer, tensor = pair
    ours = sb.surrogate("gp", **hyperparameters(peer)).fit(SPACE, X, Y)
    points = np.concatenate([NEW, X[:3]])
    expected = peer.posterior(tensor(points))
    np.testing.assert_allclose(ours.predict(points), (expected.mean, expected.variance), rtol=1e-8)

    covariance = expected.distribution.covariance_matrix.numpy()
    error = np.cov(ours.sample(points, 40_000)[:, :, 0].T) - covariance
    assert np.abs(error / np.sqrt(np.outer(*[covariance.diagonal()] * 2))).max() < 0.03

    evidence = peer.likelihood(peer.forward(tensor(X))).log_prob(peer.train_targets).item()
    assert ours.diagnostics["log_evidence"] == pytest.approx(evidence, rel=1e-8)


@pytest.mark.parametrize("priors", ["modern", "paper"])
@pytest.mark.parametrize("seed", range(3))
def test_the_written_out_gradient_matches_finite_differences(priors, seed):
    rng = np.random.default_rng(seed)
    x = np.concatenate([X[:10], X[:2]])  # with zero distances off the diagonal too
    loss = functools.partial(negative_log_posterior, x=x, y=rng.standard_normal(12), priors=priors)
    at = rng.standard_normal(8) - [0, 0, 2, 0, 0, 0, 0, 0]
    differences = [(loss(at + step)[0] - loss(at - step)[0]) / 2e-5 for step in 1e-5 * np.eye(8)]
    np.testing.assert_allclose(loss(at)[1], differences, rtol=1e-5, atol=1e-8)


def test_fixing_some_hyperparameters_leaves_the_rest_at_their_best():
    found = sb.surrogate("gp", length_scale=0.5, mean=0.25).fit(SPACE, X, Y).diagnostics
    assert (found["length_scale"], found["mean"], found["output_scale"]) == ([[0.5] * 5], [0.25], [1.0])
    y = (Y - Y.mean()) / Y.std(ddof=1)
    best = optimize.minimize_scalar(
        lambda noise: negative_log_posterior(np.array([0.25, 0, noise, *np.log([0.5] * 5)]), X, y, "modern")[
            0
        ],
        bounds=(-9, 2),
    )
    assert found["noise_variance"][0] == pytest.approx(np.exp(best.x), rel=0.01)


def test_in_400_dimensions_the_length_scales_find_the_inputs_that_matter():
    space, x = cube(400), np.random.default_rng(0).random((160, 400))
    y = x[:, 0] + x[:, 1]
    posterior = sb.surrogate("gp").fit(space, x[:120], y[:120])
    assert np.std(posterior.predict(x[120:])[0][:, 0] - y[120:]) < 0.3 * y.std()
    assert not posterior.diagnostics["rescues"]


def test_several_outputs_are_fitted_apart():
    columns = [Y, 1e-6 * X[:, 4]]
    both = sb.surrogate("gp").fit(SPACE, X, np.column_stack(columns))
    alone = [sb.surrogate("gp").fit(SPACE, X, column).predict(NEW) for column in columns]
    np.testing.assert_allclose(both.predict(NEW), np.concatenate(alone, axis=-1), rtol=1e-4)
    assert abs(np.corrcoef(both.sample(NEW[:1], 10_000)[:, 0].T)[0, 1]) < 0.04


def test_duplicates_meet_the_noise_floor_and_without_it_recorded_jitter():
    x, y = X[[0, 0, 0, 1, 2, 3, 4, 5]], Y[[0, 0, 0, 1, 2, 3, 4, 5]]
    floored = sb.surrogate("gp", protocol="paper").fit(SPACE, x, y).diagnostics
    assert floored["noise_variance"] == pytest.approx([1e-4])
    assert not floored["rescues"]

    exact = sb.surrogate("gp", noise_variance=1e-30, length_scale=0.5, mean=0).fit(SPACE, x, y)
    assert exact.diagnostics["rescues"] == {"jitter": 1}
    np.testing.assert_allclose(exact.predict(x)[0][:, 0], y, rtol=1e-6)


def test_the_wrong_number_of_length_scales_is_refused():
    with pytest.raises(sb.InputError, match="2 length scales, but the space is encoded in 5"):
        sb.surrogate("gp", length_scale=[1, 2]).fit(SPACE, X, Y)

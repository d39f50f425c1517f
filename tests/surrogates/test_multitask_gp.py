import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.gaussian_process.kernels import Matern

import surrobench as sb
from surrobench.surrogates.multitask_gp import negative_log_posterior, split

RNG = np.random.default_rng(0)
X, NEW = RNG.random((14, 2)), RNG.random((5, 2))
Y = np.column_stack([np.sin(5 * X[:, 0]), X[:, 1] - np.sin(5 * X[:, 0]), X.prod(axis=1)])


def dense_log_posterior(parameters):
    means, log_noise, factor, log_scales = split(parameters, 3)
    coupling = factor @ factor.T
    covariance = np.kron(Matern(np.exp(log_scales), nu=2.5)(X), coupling) + np.diag(
        np.tile(np.exp(log_noise), 14)
    )
    return (
        stats.multivariate_normal(np.tile(means, 14), covariance).logpdf(Y.ravel())
        + stats.gamma(3, scale=1 / 6).logpdf(np.exp(log_scales)).sum()
        + stats.gamma(1.1, scale=20).logpdf(np.exp(log_noise)).sum()
        + stats.wishart(6, np.eye(3) / 2).logpdf(coupling)
    )


def test_the_kronecker_evidence_and_its_gradient_equal_the_dense_ones():
    first, second = np.random.default_rng(1).normal(-0.5, 0.5, (2, 14))
    (value, gradient), (other, _) = (negative_log_posterior(p, X, Y, "paper") for p in (first, second))
    assert Y.size * (other - value) == pytest.approx(dense_log_posterior(first) - dense_log_posterior(second))
    numeric = optimize.approx_fprime(first, dense_log_posterior, 1e-7)
    np.testing.assert_allclose(-Y.size * gradient, numeric, rtol=1e-4, atol=1e-4)


def test_the_posterior_is_the_dense_formula_at_the_fitted_hyperparameters():
    model = sb.surrogate("multitask_gp").fit_model(X, Y, np.random.default_rng(0))
    found = model.diagnostics.values

    def kernel(left, right):
        return np.kron(Matern(found["length_scale"], nu=2.5)(left, right), found["output_covariance"])

    gain = np.linalg.solve(kernel(X, X) + np.diag(np.tile(model.noise_variance, 14)), kernel(X, NEW)).T
    covariance = kernel(NEW, NEW) - gain @ kernel(X, NEW)
    mean, variance = model.moments(NEW)
    np.testing.assert_allclose(
        mean, found["mean"] + (gain @ (Y - found["mean"]).ravel()).reshape(5, 3), atol=1e-8
    )
    np.testing.assert_allclose(variance.ravel(), covariance.diagonal(), atol=1e-8)
    draws = model.sample(NEW, 40_000, np.random.default_rng(0)).reshape(-1, 15)
    np.testing.assert_allclose(np.cov(draws.T), covariance, atol=0.03 * covariance.max())


def test_opposite_outputs_are_found_to_be_anticorrelated():
    space = sb.Space({"a": sb.Real(0, 1), "b": sb.Real(0, 1)})
    posterior = sb.surrogate("multitask_gp").fit(space, X, np.column_stack([Y[:, 0], -3 * Y[:, 0]]))
    (first, between), (_, second) = posterior.diagnostics["output_covariance"]
    assert between / np.sqrt(first * second) < -0.95

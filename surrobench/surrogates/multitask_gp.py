"""`multitask_gp`: outputs that share one Matérn kernel, and so inform each other (Bonilla et al. 2007)."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from surrobench.surrogates.base import Surrogate
from surrobench.surrogates.gaussian import hyperpriors
from surrobench.surrogates.gaussian.evidence import minimise
from surrobench.surrogates.gaussian.hyperpriors import LENGTH_SCALE_BOUNDS, Learnable, Protocol, log_bounds
from surrobench.surrogates.gaussian.matern import MaternPrior, gram_and_chain_rule
from surrobench.surrogates.gaussian.model import CONDITIONING_MATRICES, GaussianModel, summarised
from surrobench.surrogates.gaussian.prior import Prior
from surrobench.surrogates.memory import DataSize, Need, gram_matrices, least_memory, within_memory
from surrobench.surrogates.model import Diagnostics, Model
from surrobench.surrogates.shapes import pytree
from surrobench.surrogates.time_hints import StepTime, gaussian_time, step_time

FACTOR_BOUNDS = (-30.0, 30.0)
LOG_DIAGONAL_BOUNDS = (-4.0, 3.4)


@dataclass(frozen=True, kw_only=True)
class MultiTaskGP(Surrogate):
    """One Gaussian process for all outputs: a Matérn-5/2 kernel times a learned covariance between them.

    Args:
        priors: The priors on the length scales and the noise, as for `gp`.
        noise_variance: The variance of the observation noise. If learned, each output has its own.
    """

    priors: Protocol = "modern"
    noise_variance: Learnable = "learn"

    protocols: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {"priors": "paper"}}

    @within_memory
    def fit_model(
        self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator, previous: Model | None = None
    ) -> GaussianModel:
        dim, outputs, diagnostics = x.shape[1], y.shape[1], Diagnostics()
        parts = [  # each one's start, bounds and number, in the order of `split`
            (0.0, hyperpriors.MEAN_BOUNDS, outputs),
            (hyperpriors.NOISE_START, log_bounds(self.noise_variance, hyperpriors.NOISE_BOUNDS), outputs),
            (0.0, LOG_DIAGONAL_BOUNDS, outputs),
            (0.0, FACTOR_BOUNDS, outputs * (outputs - 1) // 2),
            (hyperpriors.length_scale_prior("modern", dim).log_mode, np.log(LENGTH_SCALE_BOUNDS), dim),
        ]
        starts, bounds, counts = zip(*parts, strict=True)
        loss = functools.partial(negative_log_posterior, x=x, y=y, priors=self.priors)
        start = previous.state if previous else np.repeat(starts, counts)
        fitted = minimise(loss, start, np.repeat(bounds, counts, axis=0), rng, diagnostics)
        means, log_noise, factor, log_scales = split(fitted, outputs)
        scales, coupling = np.exp(log_scales), factor @ factor.T
        diagnostics.record(length_scale=summarised(scales), output_covariance=coupling, mean=means)
        prior = KroneckerPrior(MaternPrior(scales, np.ones(()), np.zeros(())), coupling, means)
        model = GaussianModel([prior], x, y, np.exp(log_noise), diagnostics)
        model.state, model.length_scales = fitted, scales
        return model


@pytree
class KroneckerPrior(Prior):
    """cov(f_a(x), f_b(x')) = k(x, x') × coupling[a, b]."""

    inner: MaternPrior
    coupling: Any
    constants: Any

    @property
    def outputs(self) -> int:
        return len(self.constants)

    def features(self, x: Array) -> Array:
        return self.inner.features(x)

    def mean(self, features: Array) -> Array:
        return jnp.tile(self.constants, len(features))

    def covariance(self, left: Array, right: Array) -> Array:
        return jnp.kron(self.inner.covariance(left, right), self.coupling)


def split(parameters: np.ndarray, outputs: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The means, the log noise variances, the coupling's Cholesky factor, and the log length scales."""
    below = np.tril_indices(outputs, -1)
    means, log_noise, log_diagonal, entries, log_scales = np.split(
        parameters, np.cumsum([outputs, outputs, outputs, len(below[0])])
    )
    factor = np.diag(np.exp(log_diagonal))
    factor[below] = entries
    return means, log_noise, factor, log_scales


def negative_log_posterior(
    parameters: np.ndarray, x: np.ndarray, y: np.ndarray, priors: Protocol
) -> tuple[float, np.ndarray]:
    """Per observation and up to a constant, with its gradient.

    With K = U Λ Uᵀ, and W such that Wᵀ noise W = I and Wᵀ B W = S for the coupling B, the covariance
    K ⊗ B + I ⊗ noise is diagonal in the basis U ⊗ W. The prior on B is det(B) exp(-tr B), whose mode is I.
    """
    means, log_noise, factor, log_scales = split(parameters, y.shape[1])
    coupling, noise_std = factor @ factor.T, np.exp(log_noise / 2)
    gram, by_log_scales = gram_and_chain_rule(x, log_scales, 0.0)
    lam, u = np.linalg.eigh(gram)
    s, w = np.linalg.eigh(coupling / np.outer(noise_std, noise_std))
    w /= noise_std[:, None]
    precision = 1 / (np.outer(np.maximum(lam, 0), s) + 1)
    rotated = u.T @ (y - means) @ w
    alpha = u @ (rotated * precision) @ w.T

    scale_prior = hyperpriors.length_scale_prior(priors, x.shape[1])
    noise_prior = hyperpriors.NOISE_PRIORS[priors]
    value = (np.log(precision).sum() - np.vdot(rotated**2, precision) - len(x) * log_noise.sum()) / 2
    value += scale_prior.log_density(log_scales).sum() + noise_prior.log_density(log_noise).sum()
    value += 2 * np.log(factor.diagonal()).sum() - coupling.trace()

    by_gram = (alpha @ coupling @ alpha.T - (u * (precision @ s)) @ u.T) / 2
    by_factor = (alpha.T @ gram @ alpha - (w * (lam @ precision)) @ w.T) @ factor - 2 * factor
    by_noise = (np.square(alpha).sum(axis=0) - w**2 @ precision.sum(axis=0)) / 2
    gradient = [
        alpha.sum(axis=0),
        noise_std**2 * by_noise + noise_prior.slope(log_noise),
        by_factor.diagonal() * factor.diagonal() + 2,
        by_factor[np.tril_indices(len(factor), -1)],
        by_log_scales(by_gram) + scale_prior.slope(log_scales),
    ]
    return -value / y.size, -np.concatenate(gradient) / y.size


@least_memory.register
def _memory(surrogate: MultiTaskGP, data: DataSize) -> Need:
    return gram_matrices(CONDITIONING_MATRICES + 1, data.count, data.outputs)


@step_time.register
def _time(surrogate: MultiTaskGP, data: DataSize) -> StepTime:
    return gaussian_time(data, likelihoods=80 / data.outputs**0.5)

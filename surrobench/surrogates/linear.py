"""`linear`: Bayesian linear regression on a sphere, for high dimensions (Doumont et al. 2025)."""

import functools
import math
from dataclasses import dataclass
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from surrobench.surrogates.base import Surrogate
from surrobench.surrogates.gaussian import hyperpriors
from surrobench.surrogates.gaussian.evidence import log_evidence_and_slope, minimise_each
from surrobench.surrogates.gaussian.hyperpriors import Learnable, log_bounds
from surrobench.surrogates.gaussian.model import (
    GaussianModel,
    exact_memory,
    summarised,
)
from surrobench.surrogates.gaussian.prior import Prior
from surrobench.surrogates.memory import DataSize, least_memory, within_memory
from surrobench.surrogates.model import Diagnostics, Model
from surrobench.surrogates.shapes import pytree
from surrobench.surrogates.time_hints import StepTime, gaussian_time, step_time

SCALE_PRIOR = hyperpriors.length_scale_prior("modern", 1)
"""It does not grow with the dimension, since the radius does."""
NOISE_PRIOR = hyperpriors.NOISE_PRIORS["modern"]
RADIUS_BOUNDS = (0.03, 1.0)
SHARE_BOUNDS = (0.1, 1.0)
"""The floors of both keep flat data from ending the search."""


@dataclass(frozen=True, kw_only=True)
class SphericalLinear(Surrogate):
    """A Bayesian linear model of inputs that are projected onto a sphere, for high dimensions.

    The inputs are centred and scaled, z = (x − ½) / (ℓ r ‖½ / ℓ‖), and mapped by the inverse stereographic
    projection P(z) = (2z, ‖z‖² − 1) / (‖z‖² + 1). The kernel is 1 − b + b P(z)·P(z′). All points then have
    one prior variance, so the search is not drawn to the corners, as that of a plain linear model is. Each
    output has its own MAP hyperparameters (Doumont et al. 2025, arXiv 2512.00170).

    Args:
        length_scales: `learn` fits ℓ for each encoded column. `equal` is much faster, but weighs all alike.
        radius: r, the distance from the centre that is mapped to the equator, where a corner's is 1.
        noise_variance: The variance of the observation noise. A learned one is at least 10⁻⁴.
        mean: The constant prior mean.
    """

    length_scales: Literal["learn", "equal"] = "learn"
    radius: Learnable = "learn"
    noise_variance: Learnable = "learn"
    mean: float | Literal["learn"] = "learn"

    @within_memory
    def fit_model(
        self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator, previous: Model | None = None
    ) -> GaussianModel:
        diagnostics, dim = Diagnostics(), x.shape[1]
        scale = "learn" if self.length_scales == "learn" else math.exp(SCALE_PRIOR.log_mode)
        bounds = np.array(
            [
                hyperpriors.mean_bounds(self.mean),
                log_bounds("learn", SHARE_BOUNDS),
                log_bounds(self.noise_variance, hyperpriors.NOISE_BOUNDS),
                log_bounds(self.radius, RADIUS_BOUNDS),
                *[log_bounds(scale, hyperpriors.LENGTH_SCALE_BOUNDS)] * dim,  # type: ignore[arg-type]
            ]
        )
        half = math.log(0.5)
        cold = np.array([0, half, hyperpriors.NOISE_START, half / 2, *[SCALE_PRIOR.log_mode] * dim])
        loss = functools.partial(negative_log_posterior, centred=x - 0.5)
        fitted = minimise_each(loss, y, previous.state if previous else cold, bounds, rng, diagnostics)
        (share, noise, radius), scales = np.exp(fitted[:, 1:4].T), np.exp(fitted[:, 4:])
        priors = [SpherePrior(_stretch(row), math.exp(row[1]), row[0]) for row in fitted]
        diagnostics.record(
            length_scale=summarised(scales),
            output_scale=share,
            radius=radius,
            mean=fitted[:, 0],
        )
        model = LinearModel(priors, x, y, noise, diagnostics)
        model.state, model.length_scales = fitted, np.exp(fitted[:, 4:].mean(axis=0))
        return model


@pytree
class SpherePrior(Prior):
    """Its features are those of a linear model whose weights are standard normal."""

    stretch: Any
    share: Any
    constant: Any

    def features(self, x: Any, xp: Any = jnp) -> Any:
        z = (x - 0.5) * self.stretch
        squares = xp.sum(z**2, axis=1, keepdims=True)
        factor = xp.sqrt(self.share) / (squares + 1)
        level = xp.full_like(squares, xp.sqrt(1 - self.share))
        return xp.concatenate([2 * factor * z, factor * (squares - 1), level], axis=1)

    def mean(self, features: Array) -> Array:
        return jnp.full(len(features), self.constant)

    def covariance(self, left: Array, right: Array) -> Array:
        return left @ right.T

    def block_covariance(self, features: Array, size: int) -> Array:
        return jnp.ones((len(features), 1, 1)) if size == 1 else super().block_covariance(features, size)


class LinearModel(GaussianModel):
    def sample(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draws weights by Matheron's rule. The covariance of more points than weights would need jitter."""
        assert self.noise_variance is not None
        parts = []
        for process, noise in zip(self._processes, self.noise_variance, strict=True):
            prior, known, whitener, residual = jax.device_get(
                (process.prior, process.features, process.whitener, process.residual)
            )
            weights = rng.standard_normal((count, known.shape[1]))
            imagined = weights @ known.T + math.sqrt(noise) * rng.standard_normal((count, len(known)))
            weights += (residual - imagined @ whitener.T) @ whitener @ known
            parts.append(prior.constant + weights @ prior.features(x, np).T)
        return np.stack(parts, axis=-1)


def _stretch(parameters: np.ndarray) -> np.ndarray:
    """The factors from the centred inputs to z."""
    inverse = np.exp(-parameters[4:])
    return 2 * inverse / (math.exp(parameters[3]) * np.linalg.norm(inverse))


def negative_log_posterior(
    parameters: np.ndarray, centred: np.ndarray, y: np.ndarray
) -> tuple[float, np.ndarray]:
    """Per observation and up to a constant, with its gradient.

    The parameters are the mean, then the logarithms of b, the noise variance, r and the length scales. Since
    P(z)·P(z′) = 1 − 2 ‖z − z′‖² / ((1 + ‖z‖²)(1 + ‖z′‖²)), all but two products are of size n × n.
    """
    mean, log_share, log_noise, _, log_scales = *parameters[:4], parameters[4:]
    share, noise, stretch = math.exp(log_share), math.exp(log_noise), _stretch(parameters)
    z = centred * stretch
    products = z @ z.T
    squares = products.diagonal()
    shrink = 1 / (1 + squares)
    pair = 2 * share * np.outer(shrink, shrink)
    drop = pair * (squares[:, None] + squares - 2 * products)
    value, slope, alpha = log_evidence_and_slope(1 - drop, noise, y - mean)

    weights, by_drop = slope * pair, (slope * drop).sum(axis=1)
    weights.flat[:: len(y) + 1] += shrink * by_drop - weights.sum(axis=1)
    by_log_stretch = 4 * np.einsum("ij,ij->j", z, weights @ z)
    total = by_log_stretch.sum()
    by_log_scales = total * stretch**2 / (stretch @ stretch) - by_log_stretch + SCALE_PRIOR.slope(log_scales)

    # Measured from its mode, the prior of thousands of scales does not swamp the test of convergence.
    value += (SCALE_PRIOR.log_density(log_scales) - SCALE_PRIOR.log_density(SCALE_PRIOR.log_mode)).sum()
    value += NOISE_PRIOR.log_density(log_noise)
    gradient = [alpha.sum(), -by_drop.sum(), noise * slope.trace() + NOISE_PRIOR.slope(log_noise), -total]
    return -value / len(y), -np.concatenate([gradient, by_log_scales]) / len(y)


least_memory.register(SphericalLinear, exact_memory)


@step_time.register
def _time(surrogate: SphericalLinear, data: DataSize) -> StepTime:
    return gaussian_time(data, likelihoods=40 if surrogate.length_scales == "learn" else 20)

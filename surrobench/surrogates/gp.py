"""`gp`: the Gaussian process that Bayesian optimisation uses by default."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from surrobench.core.errors import SettingError
from surrobench.core.settings import Positive
from surrobench.surrogates.base import Surrogate
from surrobench.surrogates.gaussian import hyperpriors
from surrobench.surrogates.gaussian.evidence import log_evidence, minimise
from surrobench.surrogates.gaussian.hyperpriors import Learnable, Protocol, log_bounds
from surrobench.surrogates.gaussian.matern import MaternPrior
from surrobench.surrogates.gaussian.model import GaussianModel
from surrobench.surrogates.model import Diagnostics
from surrobench.surrogates.shapes import padded_data

LENGTH_SCALE_BOUNDS = (0.025, 1e4)
OUTPUT_SCALE_BOUNDS = (1e-3, 1e3)


@dataclass(frozen=True, kw_only=True)
class MaternGP(Surrogate):
    """An exact Matérn-5/2 Gaussian process for each output, with MAP hyperparameters.

    A number in place of "learn" fixes a hyperparameter, in scaled units. `output_scale` is a variance.
    """

    priors: Protocol = "modern"
    length_scale: Learnable | tuple[Positive, ...] = "learn"
    output_scale: Learnable = 1.0
    noise_variance: Learnable = "learn"
    mean: float | Literal["learn"] = "learn"

    protocols: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {"priors": "paper", "output_scale": "learn"}
    }

    def fit_model(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> GaussianModel:
        diagnostics = Diagnostics()
        fitted = np.array([self._fit_output(x, column, rng, diagnostics) for column in y.T])
        scales, output_scale, noise = np.exp(fitted[:, 3:]), np.exp(fitted[:, 1]), np.exp(fitted[:, 2])
        priors = [MaternPrior(*values) for values in zip(scales, output_scale, fitted[:, 0], strict=True)]
        diagnostics.values.update(
            length_scale=scales if x.shape[1] <= 32 else np.median(scales, axis=1),
            output_scale=output_scale,
            mean=fitted[:, 0],
        )
        return GaussianModel(priors, x, y, noise, diagnostics)

    def _fit_output(
        self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator, diagnostics: Diagnostics
    ) -> np.ndarray:
        """The mean, then the logarithms of the output scale, the noise variance and the length scales."""
        dim = x.shape[1]
        scales = self.length_scale if isinstance(self.length_scale, tuple) else [self.length_scale] * dim
        if len(scales) != dim:
            raise SettingError(
                f"gp has {len(scales)} length scales, but the space is encoded in {dim} columns. "
                "Give one for each, or one number for all.",
                "length_scale",
            )
        bounds = [
            hyperpriors.mean_bounds(self.mean),
            log_bounds(self.output_scale, OUTPUT_SCALE_BOUNDS),
            log_bounds(self.noise_variance, hyperpriors.NOISE_BOUNDS),
            *(log_bounds(scale, LENGTH_SCALE_BOUNDS) for scale in scales),
        ]
        # Whatever the prior, start at a scale that grows with √dim; from less, the gradient vanishes.
        start = [
            0,
            0,
            hyperpriors.NOISE_START,
            *[hyperpriors.length_scale_prior("modern", dim).log_mode] * dim,
        ]
        with jax.enable_x64(True):
            data = jax.device_put(padded_data(x, y))

            def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
                both = np.asarray(_loss_and_gradient(parameters, *data, self.priors))
                return both[0], both[1:]

            return minimise(loss, np.array(start, dtype=float), np.array(bounds), rng, diagnostics)


def _loss(parameters: Array, x: Array, y: Array, mask: Array, priors: Protocol) -> Array:
    mean, log_output_scale, log_noise, log_scales = *parameters[:3], parameters[3:]
    prior = MaternPrior(jnp.exp(log_scales), jnp.exp(log_output_scale), mean)
    features = prior.features(x)
    log_posterior = (
        log_evidence(prior.covariance(features, features), y - mean, jnp.exp(log_noise), mask)
        + hyperpriors.length_scale_prior(priors, x.shape[1]).log_density(log_scales).sum()
        + hyperpriors.OUTPUT_SCALE_PRIOR.log_density(log_output_scale)
        + hyperpriors.NOISE_PRIORS[priors].log_density(log_noise)
    )
    return -log_posterior / mask.sum()


@functools.partial(jax.jit, static_argnames="priors")
def _loss_and_gradient(parameters: Array, x: Array, y: Array, mask: Array, priors: Protocol) -> Array:
    value, gradient = jax.value_and_grad(_loss)(parameters, x, y, mask, priors)
    return jnp.append(value, gradient)

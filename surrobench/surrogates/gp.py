"""`gp`: the Gaussian process that Bayesian optimisation uses by default."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from surrobench.core.errors import SettingError
from surrobench.core.settings import Positive
from surrobench.core.space import SearchSpace
from surrobench.surrogates.base import Surrogate, under_exact_bounds
from surrobench.surrogates.gaussian import hyperpriors
from surrobench.surrogates.gaussian.evidence import log_evidence_and_slope, minimise
from surrobench.surrogates.gaussian.hyperpriors import Learnable, Protocol, log_bounds
from surrobench.surrogates.gaussian.matern import MaternPrior, gram_and_chain_rule
from surrobench.surrogates.gaussian.model import (
    GaussianModel,
    exact_memory,
    summarised,
)
from surrobench.surrogates.memory import DataSize, least_memory, within_memory
from surrobench.surrogates.model import Diagnostics, Model
from surrobench.surrogates.time_hints import StepTime, gaussian_time, step_time

WIDE_NOISE_PRIOR, WIDE_NOISE_BOUNDS = hyperpriors.LogNormal(-4.0, 3.0), (1e-6, 10.0)


@dataclass(frozen=True, kw_only=True)
class MaternGP(Surrogate):
    """An exact Matérn-5/2 Gaussian process for each output, with MAP hyperparameters.

    A number in place of "learn" fixes a hyperparameter, in scaled units.

    Args:
        priors: The priors on the hyperparameters. The modern length scales grow with the number of inputs.
        length_scale: One number for all encoded columns, or a list with one for each.
        output_scale: The kernel's variance.
        noise_variance: The variance of the observation noise. A learned one is at least 10⁻⁴.
        noise_prior: `wide` lets a learned noise variance fall to 10⁻⁶, so that a search can come closer to a
            bound on an output. `auto` does so on a problem that has such bounds and is not noisy.
        mean: The constant prior mean.
        tolerance: The search for hyperparameters ends once a step gains less than this in log posterior
            density. Null searches until it has converged.
    """

    priors: Protocol = "modern"
    length_scale: Learnable | tuple[Positive, ...] = "learn"
    output_scale: Learnable = 1.0
    noise_variance: Learnable = "learn"
    mean: float | Literal["learn"] = "learn"
    tolerance: Positive | None = None
    noise_prior: Literal["auto", "usual", "wide"] = "auto"

    added_settings: ClassVar[Mapping[str, Any]] = {"tolerance": None, "noise_prior": "auto"}
    protocols: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "fast": {"tolerance": 0.05},
        "paper": {"priors": "paper", "output_scale": "learn"},
    }

    def check_space(self, space: SearchSpace) -> None:
        if isinstance(self.length_scale, tuple) and len(self.length_scale) != space.dim:
            raise SettingError(
                f"gp has {len(self.length_scale)} length scales, but the space is encoded in {space.dim} "
                "columns. Give one for each, or one number for all.",
                "length_scale",
            )

    @within_memory
    def fit_model(
        self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator, previous: Model | None = None
    ) -> GaussianModel:
        diagnostics = Diagnostics()
        starts = previous.state if previous else [None] * y.shape[1]
        fitted = np.array(
            [self._fit_output(x, *pair, rng, diagnostics) for pair in zip(y.T, starts, strict=True)]
        )
        scales, output_scale, noise = np.exp(fitted[:, 3:]), np.exp(fitted[:, 1]), np.exp(fitted[:, 2])
        priors = [MaternPrior(*values) for values in zip(scales, output_scale, fitted[:, 0], strict=True)]
        diagnostics.record(
            length_scale=summarised(scales),
            output_scale=output_scale,
            mean=fitted[:, 0],
        )
        model = GaussianModel(priors, x, y, noise, diagnostics)
        model.state, model.length_scales = fitted, np.exp(fitted[:, 3:].mean(axis=0))
        return model

    def _fit_output(
        self,
        x: np.ndarray,
        y: np.ndarray,
        warm: np.ndarray | None,
        rng: np.random.Generator,
        diagnostics: Diagnostics,
    ) -> np.ndarray:
        """The mean, then the logarithms of the output scale, the noise variance and the length scales."""
        dim, wide = x.shape[1], self.noise_prior == "wide"
        scales = self.length_scale if isinstance(self.length_scale, tuple) else [self.length_scale] * dim
        bounds = [
            hyperpriors.mean_bounds(self.mean),
            log_bounds(self.output_scale, hyperpriors.OUTPUT_SCALE_BOUNDS),
            log_bounds(self.noise_variance, WIDE_NOISE_BOUNDS if wide else hyperpriors.NOISE_BOUNDS),
            *(log_bounds(scale, hyperpriors.LENGTH_SCALE_BOUNDS) for scale in scales),
        ]
        # Whatever the prior, start at a scale that grows with √dim; from less, the gradient vanishes.
        start = [
            0,
            0,
            hyperpriors.NOISE_START,
            *[hyperpriors.length_scale_prior("modern", dim).log_mode] * dim,
        ]
        loss = functools.partial(negative_log_posterior, x=x, y=y, priors=self.priors, wide=wide)
        origin = np.array(start if warm is None else warm, dtype=float)
        tolerance = self.tolerance and self.tolerance / len(x)
        return minimise(loss, origin, np.array(bounds), rng, diagnostics, tolerance)


def negative_log_posterior(
    parameters: np.ndarray, x: np.ndarray, y: np.ndarray, priors: Protocol, wide: bool = False
) -> tuple[float, np.ndarray]:
    """Per observation and up to a constant, with its gradient.

    In NumPy, since LAPACK's symmetric inverse, no padding and no compilation make it several times faster
    than the same in JAX.
    """
    mean, log_output_scale, log_noise, log_scales = *parameters[:3], parameters[3:]
    noise = math.exp(log_noise)
    gram, by_log_scales = gram_and_chain_rule(x, log_scales, log_output_scale)
    value, slope, alpha = log_evidence_and_slope(gram, noise, y - mean)
    scale_slopes = by_log_scales(slope)

    scale_prior, noise_prior = (
        hyperpriors.length_scale_prior(priors, x.shape[1]),
        WIDE_NOISE_PRIOR if wide else hyperpriors.NOISE_PRIORS[priors],
    )
    value += scale_prior.log_density(log_scales).sum() + noise_prior.log_density(log_noise)
    value += hyperpriors.OUTPUT_SCALE_PRIOR.log_density(log_output_scale)
    gradient = [
        alpha.sum(),
        np.vdot(slope, gram) + hyperpriors.OUTPUT_SCALE_PRIOR.slope(log_output_scale),
        noise * slope.trace() + noise_prior.slope(log_noise),
    ]
    return -value / len(x), -np.concatenate([gradient, scale_slopes + scale_prior.slope(log_scales)]) / len(x)


@under_exact_bounds.register
def _sharpened(surrogate: MaternGP) -> Surrogate:
    """A user's subclass may have a constructor of its own, so it is left as it is."""
    usual = type(surrogate) is not MaternGP or surrogate.noise_prior != "auto" or surrogate.priors == "paper"
    return surrogate if usual else replace(surrogate, noise_prior="wide")


least_memory.register(MaternGP, exact_memory)


@step_time.register
def _time(surrogate: MaternGP, data: DataSize) -> StepTime:
    """More length scales take more iterations to fit."""
    return gaussian_time(data, likelihoods=25 * min(1 + data.dim / 150, 4))

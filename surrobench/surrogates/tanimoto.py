"""`tanimoto`: a Gaussian process on molecules' fingerprints."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import expit

from surrobench.core.space import Codes, SearchSpace
from surrobench.core.space.pool import Pool
from surrobench.core.space.vector import Space
from surrobench.surrogates.base import Surrogate
from surrobench.surrogates.gaussian import hyperpriors
from surrobench.surrogates.gaussian.evidence import log_evidence_and_slope, minimise_each
from surrobench.surrogates.gaussian.hyperpriors import Learnable, log_bounds
from surrobench.surrogates.gaussian.matern import gram_and_chain_rule, matern, squared_distances
from surrobench.surrogates.gaussian.model import (
    GaussianModel,
    exact_memory,
    summarised,
)
from surrobench.surrogates.gaussian.prior import Prior
from surrobench.surrogates.labelled import labels_of, with_labels
from surrobench.surrogates.memory import DataSize, least_memory, within_memory
from surrobench.surrogates.model import Diagnostics, Model
from surrobench.surrogates.shapes import pytree
from surrobench.surrogates.time_hints import StepTime, gaussian_time, step_time

EMPTY = 1e-9
"""It is added above and below, so that two empty fingerprints are alike."""
WEIGHT_SPREAD, WEIGHT_BOUNDS = 2.0, (-12.0, 12.0)
"""Of the logit of a fingerprint's weight, which is normal about 0."""
NOISE_PRIOR = hyperpriors.NOISE_PRIORS["modern"]


@dataclass(frozen=True, kw_only=True)
class TanimotoGP(Surrogate):
    """An exact Gaussian process with the Tanimoto kernel on molecules, times Matérn-5/2 on any other inputs.

    Each column of molecules multiplies the covariance by 1 − w + w T, where T = a·b / (a·a + b·b − a·b) for
    the fingerprints a and b. The weight w says how much that molecule matters. With no fingerprint this is
    `gp` with a learned output scale. Each output has its own MAP hyperparameters, and a number in place of
    "learn" fixes one.

    Args:
        weighted: Whether each w is learned. Otherwise it is 1, which gives the plain product of kernels.
        length_scale: For all the other encoded columns. By default each learns its own.
        output_scale: The kernel's variance.
        noise_variance: The variance of the observation noise. A learned one is at least 10⁻⁴.
        mean: The constant prior mean.
    """

    weighted: bool = True
    length_scale: Learnable = "learn"
    output_scale: Learnable = "learn"
    noise_variance: Learnable = "learn"
    mean: float | Literal["learn"] = "learn"

    def model_inputs(self, space: SearchSpace, codes: Codes) -> np.ndarray:
        return with_labels(space, codes, fingerprints(space))

    @within_memory
    def fit_model(
        self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator, previous: Model | None = None
    ) -> GaussianModel:
        diagnostics, labels = Diagnostics(), labels_of(x, "tanimoto")
        others, *blocks = (np.flatnonzero(labels == label) for label in range(labels.max() + 1))
        bounds = np.array(
            [
                hyperpriors.mean_bounds(self.mean),
                log_bounds(self.output_scale, hyperpriors.OUTPUT_SCALE_BOUNDS),
                log_bounds(self.noise_variance, hyperpriors.NOISE_BOUNDS),
                *[WEIGHT_BOUNDS if self.weighted else (40, 40)] * len(blocks),
                *[log_bounds(self.length_scale, hyperpriors.LENGTH_SCALE_BOUNDS)] * len(others),
            ]
        )
        mode = hyperpriors.length_scale_prior("modern", len(others) + len(blocks)).log_mode
        cold = np.array([0, 0, hyperpriors.NOISE_START, *[0] * len(blocks), *[mode] * len(others)])
        similarities = [similarity(x[:, block], x[:, block]) for block in blocks]
        loss = functools.partial(negative_log_posterior, x=x[:, others], similarities=similarities)
        fitted = minimise_each(loss, y, previous.state if previous else cold, bounds, rng, diagnostics)
        (output_scale, noise), mean = np.exp(fitted[:, 1:3].T), fitted[:, 0]
        weights, scales = expit(fitted[:, 3 : 3 + len(blocks)]), np.exp(fitted[:, 3 + len(blocks) :])
        priors = [
            TanimotoPrior(others, tuple(blocks), *values)
            for values in zip(scales, weights, output_scale, mean, strict=True)
        ]
        diagnostics.record(output_scale=output_scale, mean=mean)
        if blocks:
            diagnostics.record(molecule_weight=weights)
        if len(others):
            diagnostics.record(length_scale=summarised(scales))
        model = GaussianModel(priors, x, y, noise, diagnostics)
        model.state, model.length_scales = fitted, np.ones(len(labels))
        model.length_scales[others] = np.exp(np.log(scales).mean(axis=0))
        return model


def fingerprints(space: SearchSpace) -> list[slice]:
    """The columns of each fingerprint in the encoding."""
    space = space.space if isinstance(space, Pool) else space
    if not isinstance(space, Space):
        return []
    ends = zip(
        space.parameters.values(), space.first_columns, [*space.first_columns[1:], space.dim], strict=True
    )
    return [
        slice(first, last) for parameter, first, last in ends if getattr(parameter, "is_fingerprint", False)
    ]


def similarity(left: Any, right: Any) -> Any:
    shared = left @ right.T
    return (shared + EMPTY) / ((left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - shared + EMPTY)


@pytree
class TanimotoPrior(Prior):
    others: Any
    blocks: tuple[Any, ...]
    length_scale: Any
    weights: Any
    output_scale: Any
    constant: Any

    def features(self, x: Array) -> tuple[Array, ...]:
        return (x[:, self.others] - 0.5) / self.length_scale, *(x[:, block] for block in self.blocks)

    def mean(self, features: tuple[Array, ...]) -> Array:
        return jnp.full(len(features[0]), self.constant)

    def covariance(self, left: tuple[Array, ...], right: tuple[Array, ...]) -> Array:
        molecules = zip(self.weights, left[1:], right[1:], strict=True)
        factors = (1 - weight + weight * similarity(a, b) for weight, a, b in molecules)
        return math.prod(factors, start=self.output_scale * matern(squared_distances(left[0], right[0])))


def negative_log_posterior(
    parameters: np.ndarray, x: np.ndarray, similarities: Sequence[np.ndarray], y: np.ndarray
) -> tuple[float, np.ndarray]:
    """Per observation and up to a constant, with its gradient.

    The parameters are the mean, the logarithms of the output scale and the noise variance, the logits of the
    weights, and the logarithms of the length scales.
    """
    mean, log_output_scale, log_noise = parameters[:3]
    logits, log_scales = np.split(parameters[3:], [len(similarities)])
    noise, weights = math.exp(log_noise), expit(logits)
    factors = [1 - weight + weight * each for weight, each in zip(weights, similarities, strict=True)]
    smooth, by_log_scales = gram_and_chain_rule(x, log_scales, log_output_scale)
    product = math.prod(factors, start=np.ones_like(smooth))
    value, slope, alpha = log_evidence_and_slope(gram := smooth * product, noise, y - mean)
    by_weights = [
        np.vdot(slope * gram, (each - 1) / f) for each, f in zip(similarities, factors, strict=True)
    ]

    scale_prior = hyperpriors.length_scale_prior("modern", len(logits) + len(log_scales))
    value += scale_prior.log_density(log_scales).sum() + NOISE_PRIOR.log_density(log_noise)
    value += hyperpriors.OUTPUT_SCALE_PRIOR.log_density(log_output_scale)
    value -= logits @ logits / (2 * WEIGHT_SPREAD**2)
    gradient = [
        alpha.sum(),
        np.vdot(slope, gram) + hyperpriors.OUTPUT_SCALE_PRIOR.slope(log_output_scale),
        noise * slope.trace() + NOISE_PRIOR.slope(log_noise),
        *(weights * (1 - weights) * by_weights - logits / WEIGHT_SPREAD**2),
        *(by_log_scales(slope * product) + scale_prior.slope(log_scales)),
    ]
    return -value / len(x), -np.array(gradient) / len(x)


least_memory.register(TanimotoGP, exact_memory)


@step_time.register
def _time(surrogate: TanimotoGP, data: DataSize) -> StepTime:
    return gaussian_time(data, likelihoods=25)

"""`heat`: a Gaussian process with the heat kernel on categories (Doumont et al. 2025, arXiv 2510.26633)."""

import functools
import math
from dataclasses import dataclass
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from surrobench.core.errors import InputError
from surrobench.core.space import Codes, SearchSpace
from surrobench.core.space.parameters import Categorical, Described
from surrobench.core.space.pool import Pool
from surrobench.core.space.vector import Space
from surrobench.nas_spaces.space import Grammar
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

HALF_SQUARE = 1 / 12
"""Half the mean squared distance between two uniform numbers. A category is fitted as a length scale ℓ, with
ρ = exp(−HALF_SQUARE / ℓ²), so that one prior gives it as much weight as it gives a real input."""
NOISE_PRIOR = hyperpriors.NOISE_PRIORS["modern"]


@dataclass(frozen=True, kw_only=True)
class HeatGP(Surrogate):
    """An exact Gaussian process with the heat kernel on categories, times Matérn-5/2 on any other inputs.

    Each category with g values in which two points differ multiplies their covariance by
    ρ = (1 − e^(−βg)) / (1 + (g − 1) e^(−βg)). So the posterior does not depend on the names or the order of
    the values. Integers, ordinals and the encoding of a grammar's terms are other inputs. With no category
    this is `gp`. Each output has its own MAP hyperparameters, and a number in place of "learn" fixes one.

    Args:
        diffusion: β, for all categories. By default each learns its own.
        length_scale: For all the other encoded columns. By default each learns its own.
        output_scale: The kernel's variance.
        noise_variance: The variance of the observation noise. A learned one is at least 10⁻⁴.
        mean: The constant prior mean.
    """

    diffusion: Learnable = "learn"
    length_scale: Learnable = "learn"
    output_scale: Learnable = 1.0
    noise_variance: Learnable = "learn"
    mean: float | Literal["learn"] = "learn"

    def check_space(self, space: SearchSpace) -> None:
        _categories(space)

    def model_inputs(self, space: SearchSpace, codes: Codes) -> np.ndarray:
        return with_labels(
            space, codes, (slice(first, first + levels) for first, levels in _categories(space))
        )

    @within_memory
    def fit_model(
        self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator, previous: Model | None = None
    ) -> GaussianModel:
        diagnostics, labels = Diagnostics(), labels_of(x, "heat")
        others, one_hot = np.flatnonzero(labels == 0), np.flatnonzero(labels)
        levels = np.bincount(labels)[1:]
        bounds = np.array(
            [
                hyperpriors.mean_bounds(self.mean),
                log_bounds(self.output_scale, hyperpriors.OUTPUT_SCALE_BOUNDS),
                log_bounds(self.noise_variance, hyperpriors.NOISE_BOUNDS),
                *[log_bounds(self.length_scale, hyperpriors.LENGTH_SCALE_BOUNDS)] * len(others),
                *(log_bounds(self._scale_of(count), hyperpriors.LENGTH_SCALE_BOUNDS) for count in levels),
            ]
        )
        inputs = len(others) + len(levels)
        mode = hyperpriors.length_scale_prior("modern", inputs).log_mode
        cold = np.array([0, 0, hyperpriors.NOISE_START, *[mode] * inputs])
        # With the columns sorted by their content, not even rounding errors depend on the order of values.
        owners = labels[one_hot] - 1
        indicators = x[:, one_hot[np.lexsort([*x[:, one_hot], owners])]]
        loss = functools.partial(negative_log_posterior, x=x[:, others], indicators=indicators, owners=owners)
        fitted = minimise_each(loss, y, previous.state if previous else cold, bounds, rng, diagnostics)
        (output_scale, noise), mean = np.exp(fitted[:, 1:3].T), fitted[:, 0]
        scales, by_category = np.hsplit(np.exp(fitted[:, 3:]), [len(others)])
        decays = HALF_SQUARE / by_category**2
        priors = [
            HeatPrior(others, one_hot, *values)
            for values in zip(scales, np.sqrt(decays[:, owners] / 2), output_scale, mean, strict=True)
        ]
        diagnostics.record(output_scale=output_scale, mean=mean)
        if len(others):
            diagnostics.record(length_scale=summarised(scales))
        if len(levels):
            diagnostics.record(category_correlation=summarised(np.exp(-decays)))
        model = GaussianModel(priors, x, y, noise, diagnostics)
        model.state, model.length_scales = fitted, np.empty(len(labels))
        overall = np.exp(fitted[:, 3:].mean(axis=0))
        model.length_scales[others], model.length_scales[one_hot] = (
            overall[: len(others)],
            overall[len(others) + owners],
        )
        return model

    def _scale_of(self, levels: int) -> Learnable:
        """The length scale that stands for `diffusion` in a category with so many values."""
        if self.diffusion == "learn":
            return "learn"
        decay = math.log1p(levels / math.expm1(min(max(self.diffusion * levels, 1e-100), 100)))  # −log ρ
        return math.sqrt(HALF_SQUARE / decay)


def _categories(space: SearchSpace) -> list[tuple[int, int]]:
    """The first column and the number of values of each category that has a choice."""
    if isinstance(space, Pool):
        return _categories(space.space)
    if isinstance(space, Grammar) and (last := space.hyperparameters):
        return [(space.dim - last.dim + first, levels) for first, levels in _categories(last)]
    if not isinstance(space, Space):
        return []
    found, widths = [], np.diff(space.first_columns, append=space.dim)
    for (name, parameter), first, width in zip(
        space.parameters.items(), space.first_columns, widths, strict=True
    ):
        pool = getattr(parameter, "pool", None)
        own = _categories(pool) if pool else []
        if (
            isinstance(parameter, Categorical)
            and not isinstance(parameter, Described)
            and parameter.width > 1
        ):
            own = [(0, parameter.width)]
        if own and width == 1:
            raise InputError(
                f'heat keeps categories unordered, but loop.discrete: rounding puts those of "{name}" on a '
                "line. Set loop.discrete to moves."
            )
        found += [(first + offset, levels) for offset, levels in own]
    return found


@pytree
class HeatPrior(Prior):
    """On one-hot columns, each weighted by √(−log ρ / 2), the heat kernel is exp(−squared distance)."""

    others: Any
    one_hot: Any
    length_scale: Any
    weights: Any
    output_scale: Any
    constant: Any

    def features(self, x: Array) -> tuple[Array, Array]:
        return (x[:, self.others] - 0.5) / self.length_scale, x[:, self.one_hot] * self.weights

    def mean(self, features: tuple[Array, Array]) -> Array:
        return jnp.full(len(features[0]), self.constant)

    def covariance(self, left: tuple[Array, Array], right: tuple[Array, Array]) -> Array:
        by_categories = jnp.exp(-squared_distances(left[1], right[1]))
        return self.output_scale * matern(squared_distances(left[0], right[0])) * by_categories

    def block_covariance(self, features: tuple[Array, Array], size: int) -> Array:
        if size == 1:
            return jnp.full((len(features[0]), 1, 1), self.output_scale)
        return super().block_covariance(features, size)


def negative_log_posterior(
    parameters: np.ndarray, x: np.ndarray, indicators: np.ndarray, owners: np.ndarray, y: np.ndarray
) -> tuple[float, np.ndarray]:
    """Per observation and up to a constant, with its gradient.

    The parameters are the mean, then the logarithms of the output scale, the noise variance, and the length
    scales of `x` and of the categories. `owners` has the category of each of the one-hot `indicators`.
    """
    mean, log_output_scale, log_noise, log_scales = *parameters[:3], parameters[3:]
    noise, decays = math.exp(log_noise), HALF_SQUARE * np.exp(-2 * log_scales[x.shape[1] :])
    by_others, by_log_scales = gram_and_chain_rule(x, log_scales[: x.shape[1]], log_output_scale)
    by_categories = np.exp((indicators * decays[owners]) @ indicators.T - decays.sum())
    gram = by_others * by_categories
    value, slope, alpha = log_evidence_and_slope(gram, noise, y - mean)

    weights = slope * gram
    agreeing = np.bincount(owners, (indicators * (weights @ indicators)).sum(axis=0), len(decays))
    scale_slopes = np.r_[by_log_scales(slope * by_categories), 2 * decays * (weights.sum() - agreeing)]
    scale_prior = hyperpriors.length_scale_prior("modern", len(log_scales))
    value += scale_prior.log_density(log_scales).sum() + NOISE_PRIOR.log_density(log_noise)
    value += hyperpriors.OUTPUT_SCALE_PRIOR.log_density(log_output_scale)
    gradient = [
        alpha.sum(),
        weights.sum() + hyperpriors.OUTPUT_SCALE_PRIOR.slope(log_output_scale),
        noise * slope.trace() + NOISE_PRIOR.slope(log_noise),
    ]
    return -value / len(y), -np.r_[gradient, scale_slopes + scale_prior.slope(log_scales)] / len(y)


least_memory.register(HeatGP, exact_memory)


@step_time.register
def _time(surrogate: HeatGP, data: DataSize) -> StepTime:
    return gaussian_time(data, likelihoods=40)

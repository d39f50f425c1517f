"""Learn a network's prior from the data, by the evidence of the same network at infinite width.

That evidence is a Gaussian process's, so it costs a small part of one finite network's training.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from surrobench.surrogates.compiling import compiled
from surrobench.surrogates.gaussian import hyperpriors
from surrobench.surrogates.gaussian.evidence import minimise
from surrobench.surrogates.gaussian.hyperpriors import log_bounds
from surrobench.surrogates.gaussian.infinite_width import InfiniteWidthPrior
from surrobench.surrogates.gaussian.model import summarised
from surrobench.surrogates.gaussian.traced import log_evidence, padded_covariance
from surrobench.surrogates.model import Diagnostics, Model
from surrobench.surrogates.shapes import bucket, pad, pad_zeros, pytree, static

MOST_POINTS = 256
"""Of more, a random sample is used, so that the cost stops growing."""
TOLERANCE = 0.02
"""In log posterior density."""


class Scales(NamedTuple):
    """The hyperparameters of a network. As settings, each is a number or "learn"."""

    weight_variance: Any
    bias_variance: Any
    output_scale: Any
    noise_variance: Any
    """Once learned, there is one for each output."""
    input_scale: Any
    """Once learned, there is one for each input."""

    @classmethod
    def of(cls, flat: Any, outputs: int) -> "Scales":
        return cls(flat[0], flat[1], flat[2], flat[3 : 3 + outputs], flat[3 + outputs :])

    def flat(self, dim: int, outputs: int) -> np.ndarray:
        """From one number, or pair of numbers, for each field."""
        return np.repeat(np.array(self, dtype=float), [1, 1, 1, outputs, dim], axis=0)


MEDIANS = Scales(3.5, 1.5, 0.4, math.exp(-5), 3.5)
SPREADS = Scales(0.5, 1.0, 1.0, 1.0, 0.8)
"""Of the logarithms, which are normal under the hyperprior. The last is that of one input about the rest."""
COMMON_SPREAD = 0.6
"""Of a term that all input scales share, so that the data of all inputs say how rough the function is."""
BOUNDS = Scales((0.05, 50), (1e-3, 100), (1e-2, 1e3), hyperpriors.NOISE_BOUNDS, (1e-3, 1e3))


@pytree
class InfiniteWidthLimit:
    """A network with weights scaled by fan-in, as its width grows without end."""

    depth: int = static()
    activation: str = static()
    tangent: bool = static()
    centered: bool = static()

    def prior(self, scales: Scales) -> InfiniteWidthPrior:
        """Before it is multiplied by the output scale."""
        inputs = np.float64(0.5 * self.centered), scales.input_scale
        return _StretchedPrior(*scales[:2], self.depth, self.activation, self.tangent, *inputs)

    def learn(
        self,
        given: Scales,
        x: np.ndarray,
        y: np.ndarray,
        rng: np.random.Generator,
        diagnostics: Diagnostics,
        warm: Scales | None = None,
    ) -> Scales:
        """The most probable scales. Those that are `given` as numbers keep them."""
        if len(x) > MOST_POINTS:
            kept = rng.choice(len(x), MOST_POINTS, replace=False)
            x, y = x[kept], y[kept]
        (count, dim), outputs, size = x.shape, y.shape[1], bucket(len(x))
        data = pad(x, size), pad_zeros(y, size, outputs), (np.arange(size) < count).astype(float)
        centre, variance = np.log(MEDIANS.flat(dim, outputs)), SPREADS.flat(dim, outputs) ** 2
        common = COMMON_SPREAD**2 / (variance[-1] + dim * COMMON_SPREAD**2)

        def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
            both, offset = np.asarray(_evidence_and_slope(self, logs, *data)), logs - centre
            pull = offset / variance
            pull[-dim:] -= common * pull[-dim:].sum()
            return (offset @ pull / 2 - both[0]) / count, (pull - both[1:]) / count

        bounds = Scales(*map(log_bounds, given, BOUNDS)).flat(dim, outputs)
        start = centre if warm is None else np.log(np.hstack(warm))
        with jax.enable_x64(True):
            logs = minimise(loss, start, bounds, rng, diagnostics, TOLERANCE / count)
        return Scales.of(np.exp(logs), outputs)


def record_scales(scales: Scales, model: Model) -> None:
    """Put learned scales into a model's diagnostics, and give a trust region their proportions."""
    inputs = scales.input_scale
    model.diagnostics.record(
        prior_variance=float(scales.weight_variance),
        bias_variance=float(scales.bias_variance),
        input_scale=summarised(inputs),
    )
    model.length_scales = (1 if model.length_scales is None else model.length_scales) / inputs


@pytree
class _StretchedPrior(InfiniteWidthPrior):
    centre: Any
    input_scale: Any

    def features(self, x: Array) -> tuple[Array, Array]:
        return super().features((x - self.centre) * self.input_scale)


@compiled
def _evidence_and_slope(limit: InfiniteWidthLimit, logs: Array, x: Array, y: Array, real: Array) -> Array:
    def evidence(logs: Array) -> Array:
        scales = Scales.of(jnp.exp(logs), y.shape[1])
        prior = limit.prior(scales)
        gram = scales.output_scale * prior.covariance(*[prior.features(x)] * 2)
        covariances = [padded_covariance(gram, variance, real) for variance in scales.noise_variance]
        return sum(map(log_evidence, covariances, y.T), jnp.zeros(()))

    value, slope = jax.value_and_grad(evidence)(logs)
    return jnp.concatenate([value[None], slope])

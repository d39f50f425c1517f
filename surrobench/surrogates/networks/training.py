"""Gradient descent, and running one compiled function for each member or chain."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from surrobench.core.errors import NumericalError
from surrobench.surrogates.model import Diagnostics
from surrobench.surrogates.networks.regression import Data, Regression, Unknowns
from surrobench.surrogates.shapes import pytree

T = TypeVar("T")
RETRIES = 4
SHRINK = 0.25
NOISE_TRAVEL, FASTEST_NOISE_RATE = 40.0, 0.3
"""Rate times steps, for the log noise variance: enough to cross its range, however long the training."""


@pytree
class Adam:
    """Full-batch Adam, with a rate that falls to zero along a cosine."""

    steps: Any
    rate: Any

    def minimise(self, loss: Callable[[T], Array], start: T) -> T:
        """The noise of any `Unknowns` in `start` has a rate of its own, and waits for a third of the steps.

        Learned from the first step, it would explain the signal away before the weights had found it.
        """
        # A short memory for the scale: the first gradients are thousands of times the later ones.
        scaling = optax.scale_by_adam(b2=0.95)

        def step(index: Array, state: tuple[T, Any]) -> tuple[T, Any]:
            point, moments = state
            direction, moments = scaling.update(jax.grad(loss)(point), moments)
            share = (1 + jnp.cos(jnp.pi * index / self.steps)) / 2
            noise_rate = (3 * index >= self.steps) * jnp.minimum(
                NOISE_TRAVEL / self.steps, FASTEST_NOISE_RATE
            )

            def move(path: Any, value: Array, towards: Array) -> Array:
                rate = noise_rate if jax.tree_util.GetAttrKey("noise") in path else self.rate
                return value - (share * rate).astype(value.dtype) * towards

            return jax.tree.map_with_path(move, point, direction), moments

        return jax.lax.fori_loop(0, self.steps, step, (start, scaling.init(start)))[0]

    def map_weights(self, regression: Regression, data: Data, start: Unknowns, anchor: Any) -> Unknowns:
        """The MAP weights, with the noise left at its start."""
        weights = self.minimise(
            lambda weights: regression.potential(Unknowns(weights, start.noise), data, anchor), start.weights
        )
        return Unknowns(weights, start.noise)


def until_stable(attempt: Callable[[float], tuple[T, Any]], setting: str, diagnostics: Diagnostics) -> T:
    """The result of `attempt(1)`. If its second part is false, it is repeated with smaller steps."""
    for retry in range(RETRIES + 1):
        diagnostics.rescue("smaller_step", retry > 0)
        result, stable = attempt(SHRINK**retry)
        if np.all(stable):
            return result
    raise NumericalError(
        f"The fit diverged, even at 1/{SHRINK**-RETRIES:.0f} of {setting}. Lower {setting} or "
        "prior_variance, or raise noise_variance."
    )


def all_finite(tree: Any) -> Array:
    return jnp.all(jnp.array([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves(tree)]))


def stack(trees: Sequence[T]) -> T:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def each(function: Callable[[Any], T], stacked: Any) -> T:
    """Map over the first axis. A CPU is fastest with one network in its cache at a time; a GPU, with all."""
    on_cpu = jax.default_backend() == "cpu"
    return jax.lax.map(function, stacked) if on_cpu else jax.vmap(function)(stacked)

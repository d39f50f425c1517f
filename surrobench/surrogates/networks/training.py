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
from surrobench.surrogates.shapes import pytree

T = TypeVar("T")
RETRIES = 4
SHRINK = 0.25


@pytree
class Adam:
    """Full-batch Adam, with a rate that falls to zero along a cosine."""

    steps: Any
    rate: Any

    def minimise(self, loss: Callable[[T], Array], start: T) -> T:
        # A short memory for the scale: the first gradients are thousands of times the later ones.
        scaling = optax.scale_by_adam(b2=0.95)

        def step(index: Array, state: tuple[T, Any]) -> tuple[T, Any]:
            point, moments = state
            direction, moments = scaling.update(jax.grad(loss)(point), moments)
            rate = self.rate * (1 + jnp.cos(jnp.pi * index / self.steps)) / 2
            return jax.tree.map(lambda p, d: p - rate.astype(p.dtype) * d, point, direction), moments

        return jax.lax.fori_loop(0, self.steps, step, (start, scaling.init(start)))[0]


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

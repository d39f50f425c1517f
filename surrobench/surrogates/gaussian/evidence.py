"""The log marginal likelihood, and the search for the hyperparameters that maximise it."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import optimize

from surrobench.surrogates.model import Diagnostics

MAX_ITERATIONS = 500
RESTARTS = 2


def log_evidence(gram: Array, residual: Array, noise_variance: Array, mask: Array) -> Array:
    """log N(residual | 0, gram + noise I) over the rows where `mask` is 1."""
    covariance = gram * (mask[:, None] * mask) + jnp.diag(mask * noise_variance + (1 - mask))
    return _log_density(covariance, residual * mask) - 0.5 * math.log(2 * math.pi) * mask.sum()


@jax.custom_vjp
def _log_density(covariance: Array, residual: Array) -> Array:
    return _forward(covariance, residual)[0]


def _forward(covariance: Array, residual: Array) -> tuple[Array, tuple[Array, Array]]:
    factor = jax.lax.linalg.cholesky(covariance, symmetrize_input=False)
    whitener = jax.lax.linalg.triangular_solve(factor, jnp.eye(len(factor)), left_side=True, lower=True)
    white = whitener @ residual
    return -0.5 * white @ white - jnp.log(factor.diagonal()).sum(), (whitener, white @ whitener)


def _backward(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    # The textbook gradient, (ααᵀ - K⁻¹) / 2, costs a fraction of differentiating through the factorisation.
    whitener, alpha = saved
    return 0.5 * cotangent * (jnp.outer(alpha, alpha) - whitener.T @ whitener), -cotangent * alpha


_log_density.defvjp(_forward, _backward)


def minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    bounds: np.ndarray,
    rng: np.random.Generator,
    diagnostics: Diagnostics,
) -> np.ndarray:
    """Minimise a loss per observation, given with its gradient, within bounds of shape (parameters, 2).

    A search that stops short is repeated from a random start, and the best point met is kept.
    """
    free = bounds[:, 0] < bounds[:, 1]
    start = np.clip(start, *bounds.T)
    if not free.any():
        return start
    best, lowest, broke = start, math.inf, False

    def checked(values: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal best, lowest, broke
        point = start.copy()
        point[free] = values
        value, gradient = loss(point)
        if not (math.isfinite(value) and np.isfinite(gradient).all()):
            broke = True
            return 1e10, np.zeros_like(values)
        if value < lowest:
            best, lowest = point, value
        return value, gradient[free]

    origin, box = start[free], optimize.Bounds(*bounds[free].T)
    options = {"maxiter": MAX_ITERATIONS, "ftol": 1e-7, "gtol": 1e-4, "maxcor": 20}
    for attempt in range(RESTARTS + 1):
        diagnostics.rescue("fit_restart", attempt > 0)
        broke = False
        result = optimize.minimize(checked, origin, jac=True, bounds=box, method="L-BFGS-B", options=options)
        diagnostics.values["fit_evaluations"] = diagnostics.values.get("fit_evaluations", 0) + result.nfev
        if result.success and not broke:
            return best
        origin = np.clip(start + rng.standard_normal(len(start)), *bounds.T)[free]
    diagnostics.rescue("fit_not_converged")
    return best

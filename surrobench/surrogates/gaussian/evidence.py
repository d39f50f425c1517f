"""The log marginal likelihood, and the search for the hyperparameters that maximise it."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import optimize
from scipy.linalg import blas, lapack

from surrobench.core.diagnostics import Rescue
from surrobench.surrogates.gaussian.factor import invert
from surrobench.surrogates.model import Diagnostics

MAX_ITERATIONS = 500
RESTARTS = 2
CURVATURE = 0.05
"""A low guess at that of a loss per observation, in the logarithm of a hyperparameter."""


def log_evidence_and_slope(
    gram: np.ndarray, noise_variance: float | np.ndarray, residual: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """log N(residual | 0, K) for K = gram + noise I, with its gradient and α = K⁻¹ residual.

    The gradient with respect to K, called its slope here, is (ααᵀ - K⁻¹) / 2.
    The value is NaN if K is not positive definite.
    """
    size = len(gram)
    covariance = gram.copy()
    covariance.flat[:: size + 1] += noise_variance
    factor, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed:
        return math.nan, np.zeros_like(gram), np.zeros(size)
    alpha = lapack.dpotrs(factor, residual, lower=True)[0]
    value = -0.5 * (residual @ alpha + size * math.log(2 * math.pi)) - np.log(factor.diagonal()).sum()
    half = lapack.dlauum(invert(factor), lower=True, overwrite_c=True)[0]  # the lower triangle of K⁻¹
    half = blas.dsyr(-1.0, alpha, a=half, lower=True, overwrite_a=True)
    half *= -0.5
    slope = np.add(half, half.T, out=covariance)
    slope.flat[:: size + 1] /= 2
    return value, slope, alpha


def minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    bounds: np.ndarray,
    rng: np.random.Generator,
    diagnostics: Diagnostics,
    tolerance: float | None = None,
) -> np.ndarray:
    """Minimise a loss per observation, given with its gradient, within bounds of shape (parameters, 2).

    A search that stops short is repeated from a random start, and the best point met is kept.
    With `tolerance`, it ends once a step gains less than that, or the slope promises no more.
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
    if tolerance is not None:
        options |= {"ftol": tolerance, "gtol": math.sqrt(2 * CURVATURE * tolerance)}
    for attempt in range(RESTARTS + 1):
        diagnostics.rescue(Rescue.FIT_RESTART, attempt > 0)
        broke = False
        result = optimize.minimize(checked, origin, jac=True, bounds=box, method="L-BFGS-B", options=options)
        diagnostics.known["fit_evaluations"] = diagnostics.known.get("fit_evaluations", 0) + result.nfev
        if result.success and not broke:
            return best
        origin = np.clip(start + rng.standard_normal(len(start)), *bounds.T)[free]
    diagnostics.rescue(Rescue.FIT_NOT_CONVERGED)
    return best


def minimise_each(
    loss: Callable[..., tuple[float, np.ndarray]],
    y: np.ndarray,
    starts: np.ndarray,
    bounds: np.ndarray,
    rng: np.random.Generator,
    diagnostics: Diagnostics,
) -> np.ndarray:
    """A row of parameters for each column of `y`, from one start for all or a row of `starts` for each."""
    pairs = zip(y.T, np.broadcast_to(starts, (y.shape[1], len(bounds))), strict=True)
    return np.array(
        [minimise(partial(loss, y=own), start.copy(), bounds, rng, diagnostics) for own, start in pairs]
    )

"""Projected L-BFGS in the unit cube, for many starts at once.

Each start keeps its own memory and line search, but all share one call of the function per round.
That call's overhead is most of its cost, which is why SciPy's one-start routine is not used here.
"""

from collections.abc import Callable

import numpy as np

MEMORY = 8
FIRST_STEP = 0.05
LONGEST_STEP = 0.5
SHORTEST_STEP = 1e-7
TOLERANCE = 1e-6
"""A start has converged when a full step promises less than this, relative to the value or to 1."""


def maximise(
    function: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], starts: np.ndarray, iterations: int
) -> tuple[np.ndarray, np.ndarray]:
    """Climb from each row of `starts`, given values and gradients by row. Returns the ends and values."""
    count, dim = starts.shape
    x = starts.copy()
    value, gradient = (array.copy() for array in function(x))
    memory = np.zeros((count, MEMORY, 2, dim))  # pairs of a step and the fall in gradient, oldest first
    scale = FIRST_STEP / _steepest(x, gradient)
    taken = np.zeros(count, dtype=int)
    active = accepted = np.isfinite(value)
    direction = np.zeros_like(x)

    while True:
        if accepted.any():
            fresh = _direction(x, gradient, memory, scale)
            promise = np.vecdot(fresh, gradient)
            active = active & ~(accepted & (promise <= TOLERANCE * np.maximum(np.abs(value), 1)))
            np.copyto(direction, fresh, where=accepted[:, None])
        active = active & (taken < iterations) & (np.abs(direction).max(axis=1) > SHORTEST_STEP)
        if not active.any():
            return x, value

        trial = np.minimum(np.maximum(x + direction * active[:, None], 0), 1)
        trial_value, trial_gradient = function(trial)
        step, fall = trial - x, gradient - trial_gradient
        slope, rise = np.vecdot(gradient, step), np.where(active, trial_value, 0) - np.where(active, value, 0)
        accepted = active & (rise > 1e-4 * np.maximum(slope, 0))

        if (active & ~accepted).any():
            direction *= _shrinkage(direction, step, slope, rise)[:, None]

        curvature = np.vecdot(step, fall)
        concave = accepted & (curvature > 0)
        moved_fall = fall * (step != 0)
        scale = np.where(concave, curvature / np.maximum(np.vecdot(moved_fall, moved_fall), 1e-200), scale)
        memory[concave] = np.concatenate([memory[concave, 1:], np.stack([step, fall], 1)[concave, None]], 1)
        if (convex := accepted & ~concave).any():  # no maximum is in sight, so stride further
            memory[convex] = 0
            scale[convex] = (3 * np.abs(step).max(axis=1) / _steepest(trial, trial_gradient))[convex]
        np.copyto(x, trial, where=accepted[:, None])
        np.copyto(value, trial_value, where=accepted)
        np.copyto(gradient, trial_gradient, where=accepted[:, None])
        taken += accepted


def _shrinkage(direction: np.ndarray, step: np.ndarray, slope: np.ndarray, rise: np.ndarray) -> np.ndarray:
    """A rejected step shrinks to the top of the parabola through what it saw, or to the first bound it hit.

    Without that stop, a start can creep towards a bound for ever and never slide along it.
    """
    parabola = np.minimum(np.maximum(slope / np.maximum(2 * (slope - rise), 1e-300), 0.1), 0.5)
    reach = np.divide(step, direction, out=np.ones_like(step), where=step != 0).min(axis=1)
    return np.where(reach < 0.99, np.maximum(reach * (1 + 1e-9), parabola), parabola)


def _free(x: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    return np.where(gradient > 0, x < 1, x > 0)


def _steepest(x: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """The largest slope that a step can follow. One against a bound would make the step too short."""
    return np.maximum(np.abs(gradient * _free(x, gradient)).max(axis=1), 1e-100)


_UPPER = np.triu(np.ones((MEMORY, MEMORY)), 1)
_IDENTITY = np.eye(MEMORY)


def _direction(x: np.ndarray, gradient: np.ndarray, memory: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The quasi-Newton step in the coordinates that no bound holds, in compact form (Byrd et al. 1994)."""
    free = _free(x, gradient)
    steps, falls = memory[:, :, 0] * free[:, None], memory[:, :, 1] * free[:, None]
    curvature = np.vecdot(steps, falls)[:, :, None]
    usable = curvature > 1e-100
    steps, falls, curvature = steps * usable, falls * usable, np.where(usable, curvature, 1)

    g, gamma = (gradient * free)[:, :, None], scale[:, None, None]
    inverse = np.linalg.inv(steps @ falls.mT * _UPPER + curvature * _IDENTITY)
    first = inverse @ (steps @ g)
    corrected = gamma * (g - falls.mT @ first)
    direction = (corrected + steps.mT @ (inverse.mT @ (curvature * first - falls @ corrected)))[:, :, 0]
    return direction * (LONGEST_STEP / np.maximum(np.abs(direction).max(axis=1, keepdims=True), LONGEST_STEP))

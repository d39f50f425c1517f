"""The synthetic weighted lasso of LassoBench (Šehić et al. 2022), rebuilt from its description."""

import functools
import warnings
from typing import Literal

import numpy as np

from surrobench.core.extras import require
from surrobench.core.space import Point
from surrobench.objectives.base import Objective
from surrobench.objectives.boxes import box, coordinates
from surrobench.objectives.instances import Seed, instance_generator
from surrobench.objectives.time_hints import EvaluationTime, evaluation_time

CORRELATION, SPARSITY, KEPT, FOLDS = 0.6, 20, 0.85, 5


class Lasso(Objective):
    """Choose a penalty for each weight of a sparse regression. It needs the extra `suite`. A stand-in.

    The value is the cross-validated squared error, over that of the true weights. One weight in 20 is not 0.

    Args:
        dim: The number of weights. There are half as many rows.
        signal_to_noise: The ratio of their norms. LassoBench's noisy problems have 3.
        instance: The seed of the data.
    """

    directions = ("minimize",)
    output_names = ("relative error",)
    notes = ("This is a stand-in: it follows LassoBench's recipe, but not its data, so values differ.",)

    def __init__(
        self, dim: Literal[60, 100, 300, 1000] = 100, signal_to_noise: Literal[3, 10] = 10, instance: Seed = 0
    ) -> None:
        require("sklearn", "suite", "The objective lasso")
        self.space, self._ratio, self._instance = box(-1, 1, dim), signal_to_noise, instance

    @functools.cached_property
    def _data(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The rows, their targets, and the true weights' error on them."""
        rng, dim = instance_generator(self._instance), self.space.dim
        x = rng.standard_normal((dim // 2, dim))
        for column in range(1, dim):
            x[:, column] = CORRELATION * x[:, column - 1] + np.sqrt(1 - CORRELATION**2) * x[:, column]
        signal, noise = x[:, ::SPARSITY] @ (-1.0) ** np.arange(dim // SPARSITY), rng.standard_normal(len(x))
        noise *= np.linalg.norm(signal) / np.linalg.norm(noise) / self._ratio
        kept = slice(int(KEPT * len(x)))
        return x[kept], (signal + noise)[kept], float(np.mean(noise[kept] ** 2))

    def evaluate(self, point: Point, seed: int = 0) -> np.ndarray:
        from sklearn import exceptions, linear_model

        x, y, least = self._data
        # Dividing a column by its penalty turns the weighted lasso into the plain one.
        scaled = x / (np.abs(x.T @ y).max() / len(y) * 10 ** (coordinates(self.space, point) - 1))
        errors = []
        for held in np.array_split(np.arange(len(y)), FOLDS):
            with warnings.catch_warnings(action="error", category=exceptions.ConvergenceWarning):
                model = linear_model.Lasso(fit_intercept=False, max_iter=100_000)
                model.fit(np.delete(scaled, held, axis=0), np.delete(y, held))
            errors.append(np.mean((scaled[held] @ model.coef_ - y[held]) ** 2))
        return np.array([np.mean(errors) / least])


@evaluation_time.register
def _time(objective: Lasso) -> EvaluationTime:
    return EvaluationTime(1e-4 * objective.space.dim)

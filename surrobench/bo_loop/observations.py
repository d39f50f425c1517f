"""From a history to the data that a surrogate is fitted to."""

from dataclasses import dataclass

import numpy as np

from surrobench.bo_loop.history import History
from surrobench.core.space import Codes
from surrobench.surrogates.scaling import Scaling

LOG_OFFSET = 1e-8


@dataclass(frozen=True)
class Observations:
    """The evaluated points with standardised outputs, where larger is better.

    A failed point counts as the worst value seen in each output, which steers the search away from it.
    It takes no part in the scaling, and is never the best point.
    """

    codes: Codes
    y: np.ndarray
    failed: np.ndarray

    @classmethod
    def of(cls, history: History, transform: str | None) -> "Observations":
        values = np.array([value for value in history.values if value is not None])
        failed = ~np.isfinite(values).all(axis=1)
        good = history.signs * (
            np.log(values[~failed] + LOG_OFFSET) if transform == "log" else values[~failed]
        )
        scaled = Scaling.of(good).apply(good)
        y = np.empty_like(values)
        # When all successes are equal, "the worst" would not tell a failure from them.
        y[~failed], y[failed] = (
            scaled,
            np.minimum(scaled.min(axis=0), np.where(scaled.std(axis=0) > 0.1, 0, -1)),
        )
        return cls(history.codes()[~history.pending()], y, failed)

    def ranked(self, output: int) -> np.ndarray:
        """The rows of the successes, best first."""
        rows = np.argsort(-self.y[:, output], kind="stable")
        return rows[~self.failed[rows]]

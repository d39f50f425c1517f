"""The one place where outputs are scaled. Inputs are scaled by their space."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scaling:
    """Standardises each output: `(value - shift) / scale`."""

    shift: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Scaling":
        """From finite values (points, outputs). An output with no spread comes out as 0."""
        size = np.abs(values).max(axis=0)
        unit = values / np.where(size > 0, size, 1.0)  # so that squaring neither overflows nor underflows
        spread = unit.std(axis=0, ddof=1) if len(values) > 1 else np.zeros_like(size)
        with np.errstate(over="ignore"):
            scale = np.minimum(spread * size, np.finfo(float).max)
        level = np.maximum(1.0, 1e-7 * size)  # keeps the rounding errors of huge values small
        return cls(unit.mean(axis=0) * size, np.where((spread > 1e-14) & (scale > 0), scale, level))

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values / self.scale - self.shift / self.scale

    def undo(self, scaled: np.ndarray) -> np.ndarray:
        return scaled * self.scale + self.shift

"""The simple way to add a surrogate: NumPy arrays in, a function that draws out."""

import contextlib
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from surrobench.core.errors import NumericalError, SurrobenchError, brief
from surrobench.core.seeds import draw_seed, generator
from surrobench.surrogates.base import Surrogate
from surrobench.surrogates.model import Diagnostics, Model

Draw: TypeAlias = Callable[[np.ndarray, int, np.random.Generator], Any]
MOMENT_DRAWS = 1024
CHUNK = 256


class ArraySurrogate(Surrogate):
    """A surrogate in any library. Its settings are its typed constructor keywords."""

    @abstractmethod
    def fit_arrays(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Draw:
        """Fit to inputs (n, d) in the unit cube and standardised outputs (n, m), where larger is better.

        Return `draw(x_new, n_draws, rng)`, which gives joint draws of the latent function with shape
        (n_draws, len(x_new), m). It may carry the attribute `noise_variance`, in standardised units.
        """

    def fit_model(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Model:
        seed = draw_seed(rng)
        return ArrayModel(type(self).__name__, self.fit_arrays(x.copy(), y.copy(), rng), y.shape[1], seed)


class ArrayModel(Model):
    """Checks all that a user's `draw` returns, since a wrong shape would broadcast without a word."""

    def __init__(self, name: str, draw: Draw, outputs: int, seed: int) -> None:
        if not callable(draw):
            raise SurrobenchError(
                f"{name}.fit_arrays returned {brief(draw)}. Return the function draw(x_new, n_draws, rng)."
            )
        self.name, self.draw, self.outputs, self.seed = name, draw, outputs, seed
        self.diagnostics = Diagnostics()
        noise = getattr(draw, "noise_variance", None)
        self.noise_variance = None if noise is None else self._read_noise(noise)

    def _read_noise(self, given: Any) -> np.ndarray:
        noise = _numbers(given, f"{self.name}'s noise_variance is").ravel()
        if len(noise) not in (1, self.outputs) or not (np.isfinite(noise) & (noise >= 0)).all():
            raise SurrobenchError(
                f"{self.name}'s noise_variance is {brief(noise.tolist())}. Give one finite number, 0 or "
                f"more, or one for each of the {self.outputs} output(s)."
            )
        return np.broadcast_to(noise, self.outputs).copy()

    def sample(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        draws = _numbers(self.draw(x.copy(), count, rng), f"{self.name}'s draw returned")
        if draws.shape != (count, len(x), self.outputs):
            raise SurrobenchError(
                f"{self.name}'s draw returned the shape {draws.shape}. "
                f"Return (n_draws, len(x_new), outputs), here {(count, len(x), self.outputs)}."
            )
        if not np.isfinite(draws).all():
            raise NumericalError(
                f"{self.name}'s draw returned NaN or infinity. Look for a division by a zero spread, "
                "or a covariance that needs jitter."
            )
        return draws

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parts = []
        for start in range(0, len(x), CHUNK):
            draws = self.sample(x[start : start + CHUNK], MOMENT_DRAWS, generator(self.seed, "moments"))
            parts.append((draws.mean(axis=0), draws.var(axis=0)))
        mean, variance = np.concatenate(parts, axis=1)
        return mean, variance


def _numbers(given: Any, lead: str) -> np.ndarray:
    """A float64 copy of an array of NumPy, JAX or PyTorch, on whichever device."""
    if given is not None:  # which NumPy would read as NaN
        with contextlib.suppress(TypeError, ValueError, RuntimeError):
            plain = given.detach().cpu().double().numpy() if hasattr(given, "detach") else given
            return np.array(plain, dtype=float)
    raise SurrobenchError(f"{lead} {brief(given)}. Give one array of numbers, from NumPy, JAX or PyTorch.")

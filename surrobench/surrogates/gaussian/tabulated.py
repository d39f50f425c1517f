"""The Gaussian core on a kernel that is computed outside JAX, such as one between graphs.

The training points, and any others that are drawn at jointly, are the *anchors*. What the core sees of
a point is a row: its number among the anchors, then its correlation with each of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import Array

from surrobench.surrogates.gaussian.model import GaussianModel
from surrobench.surrogates.gaussian.prior import Prior
from surrobench.surrogates.model import BaseSamples, Diagnostics, DifferentiableModel, Sampler
from surrobench.surrogates.shapes import bucket, pytree, static

Kernel: TypeAlias = Callable[[np.ndarray], Callable[[np.ndarray], np.ndarray]]
"""Takes the anchors, and then other points, whose correlations (points, anchors) it gives."""
CHUNK = 1024


@dataclass(frozen=True)
class Fitted:
    """One output's Gaussian process."""

    kernel: Kernel
    mean: float
    scale: float
    noise_variance: float


@pytree
class _TabulatedPrior(Prior):
    scale: Any
    constant: Any
    nugget: Any
    output: int = static()
    all_outputs: int = static()

    def features(self, x: Array) -> Array:
        return x.reshape(len(x), self.all_outputs, -1)[:, self.output]

    def mean(self, features: Array) -> Array:
        return jnp.full(len(features), self.constant)

    def covariance(self, left: Array, right: Array) -> Array:
        return self.scale * left[:, 1 + right[:, 0].astype(int)]

    def block_covariance(self, features: Array, size: int) -> Array:
        assert size == 1, "candidates are not anchors, so they are drawn one at a time"
        return jnp.full((len(features), 1, 1), self.scale * (1 + self.nugget))


def shortfall(gram: np.ndarray) -> float:
    """What must be added to the diagonal of an indefinite Gram matrix to make it a covariance."""
    lowest = float(np.linalg.eigvalsh(gram)[0])
    return -1.01 * lowest if lowest < -1e-9 else 0.0


class TabulatedModel(DifferentiableModel):
    """Its draws compile, but have no gradient by the points."""

    gaussian = True

    def __init__(
        self,
        outputs: Sequence[Fitted],
        x: np.ndarray,
        y: np.ndarray,
        definite: bool,
        diagnostics: Diagnostics,
    ) -> None:
        """Unless the kernel is known to be `definite`, each Gram matrix is mended on the record."""
        self._outputs, self._x, self._y, self._definite = outputs, x, y, definite
        self.diagnostics = diagnostics
        self.noise_variance = np.array([output.noise_variance for output in outputs])
        self._alone = self._latest = self._anchor(x[:0])

    def _anchor(self, others: np.ndarray) -> "_Anchored":
        anchors = np.concatenate([self._x, others])
        tables, width = [output.kernel(anchors) for output in self._outputs], 1 + bucket(len(anchors))

        def read(x: np.ndarray) -> np.ndarray:
            rows = np.zeros((x.size, len(tables), width))
            for output, table in enumerate(tables):
                rows[:, output, 1 : 1 + len(anchors)] = table(x.reshape(-1, 1))
            return rows.reshape(*x.shape[:-1], -1)

        rows, numbers = read(anchors), np.arange(len(anchors))
        priors = []
        for number, own in enumerate(rows.reshape(len(anchors), -1, width).swapaxes(0, 1)):
            own[:, 0], output = numbers, self._outputs[number]
            if nugget := 0.0 if self._definite else shortfall(own[:, 1 : 1 + len(anchors)]):
                own[numbers, 1 + numbers] += nugget
                self.diagnostics.rescue("indefinite_kernel")
                self.diagnostics.largest("indefinite_kernel", nugget)
            scale, mean, nugget = np.array([output.scale, output.mean, nugget])
            priors.append(_TabulatedPrior(scale, mean, nugget, number, len(tables)))
        model = GaussianModel(priors, rows[: len(self._x)], self._y, self.noise_variance, self.diagnostics)
        return _Anchored(others, rows[len(self._x) :], read, model)

    def _beside(self, others: np.ndarray) -> "_Anchored":
        if not np.array_equal(others, self._latest.others):
            self._latest = self._anchor(others) if len(others) else self._alone
        return self._latest

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        model, read = self._alone.model, self._alone.read
        mean, variance = np.concatenate(
            [model.moments(read(x[at : at + CHUNK])) for at in range(0, len(x), CHUNK)], axis=1
        )
        return mean, variance

    def sample(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        anchored = self._beside(x)
        return anchored.model.sample(anchored.rows, count, rng)

    def sampler(self, fixed: np.ndarray, size: int, base: BaseSamples) -> tuple[Sampler, np.ndarray]:
        anchored = self._beside(fixed)
        return anchored.model.sampler(anchored.rows, size, base)

    def reader(self, fixed: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        return self._beside(fixed).read


@dataclass(frozen=True)
class _Anchored:
    others: np.ndarray
    """The anchors besides the training points."""
    rows: np.ndarray
    """Theirs."""
    read: Callable[[np.ndarray], np.ndarray]
    model: GaussianModel

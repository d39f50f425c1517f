"""Draws from Gaussian processes: the model that every kernel surrogate returns."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from surrobench.surrogates.gaussian.factor import invert
from surrobench.surrogates.gaussian.prior import Prior
from surrobench.surrogates.gaussian.process import VARIANCE_FLOOR, Process, condition, factored, marginals
from surrobench.surrogates.memory import DataSize, Need, gram_matrices
from surrobench.surrogates.model import BaseSamples, Diagnostics, DifferentiableModel, Sampler
from surrobench.surrogates.shapes import bucket, in_chunks, on_device, pad_zeros, pytree

BLOCK_NUGGET = 1e-10
"""Times the prior variance. Keeps a block factorable when two of its candidates coincide."""
CONDITIONING_MATRICES = 4
"""Held at once while a process is conditioned, besides the whitener that each process keeps."""


class GaussianModel(DifferentiableModel):
    """Independent exact Gaussian processes. Each models the next `prior.outputs` of the outputs."""

    gaussian = True

    def __init__(
        self,
        priors: Sequence[Prior],
        x: np.ndarray,
        y: np.ndarray,
        noise_variance: Any,
        diagnostics: Diagnostics,
    ) -> None:
        self.diagnostics = diagnostics
        self.outputs = y.shape[1]
        self.noise_variance = noise = np.broadcast_to(noise_variance, self.outputs).astype(float)
        ends = np.cumsum([prior.outputs for prior in priors])
        self._columns = [slice(end - prior.outputs, end) for prior, end in zip(priors, ends, strict=True)]
        with jax.enable_x64(True):
            fitted = [
                condition(prior, x, y[:, columns], noise[columns], diagnostics)
                for prior, columns in zip(priors, self._columns, strict=True)
            ]
        self._processes = [process for process, _ in fitted]
        diagnostics.record(log_evidence=sum(evidence for _, evidence in fitted), noise_variance=noise)

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with jax.enable_x64(True):
            parts = [in_chunks(functools.partial(marginals, p), x, 128) for p in self._processes]
        both = np.concatenate(parts, axis=-1)
        return both[:, 0], both[:, 1]

    def sample(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        parts = []
        for process in self._processes:
            with jax.enable_x64(True):
                _, _, mean, factor = factored(process, x, bucket(len(x)), self.diagnostics)
            parts.append(
                (mean + rng.standard_normal((count, len(mean))) @ factor.T).reshape(count, len(x), -1)
            )
        return np.concatenate(parts, axis=-1)

    def sampler(self, fixed: np.ndarray, size: int, base: BaseSamples) -> tuple[Sampler, np.ndarray]:
        return self.sampler_from(fixed, size, base.normal)

    def sampler_from(self, fixed: np.ndarray, size: int, normals: np.ndarray) -> tuple[Sampler, np.ndarray]:
        """`sampler`, given its standard normal numbers, of shape (draws, slots, outputs)."""
        parts, fixed_draws = [], np.empty((len(normals), len(fixed), self.outputs))
        with jax.enable_x64(True):
            for process, columns in zip(self._processes, self._columns, strict=True):
                normal = normals[:, :, columns]
                given = None
                if len(fixed):
                    given, fixed_draws[:, :, columns] = self._fix(process, fixed, normal)
                own = normal[:, len(fixed) : len(fixed) + size].reshape(len(normals), -1)
                parts.append(_ProcessSampler(process, given, on_device(own)))
        return _GaussianSampler(tuple(parts)), fixed_draws

    def _fix(self, process: Process, fixed: np.ndarray, normal: np.ndarray) -> tuple["_Fixed", np.ndarray]:
        draws, slots, _ = normal.shape
        features, v, mean, factor = factored(process, fixed, bucket(slots - 1), self.diagnostics)
        used = normal[:, : len(fixed)].reshape(draws, -1)
        arrays = on_device((pad_zeros(invert(factor), len(v), len(v)), pad_zeros(used.T, len(v), draws)))
        return _Fixed(features, v, *arrays), (mean + used @ factor.T).reshape(draws, len(fixed), -1)


@pytree
class _Fixed:
    """Points whose draws are settled. The whitener inverts the factor of their posterior covariance."""

    features: Any
    v: Array
    whitener: Array
    normal: Array


@pytree
class _ProcessSampler(Sampler):
    """Adds a block's rows to the Cholesky factor of the fixed points, which is never recomputed."""

    process: Process
    fixed: _Fixed | None
    normal: Array

    def draw(self, x: Array) -> Array:
        blocks, size, _ = x.shape
        prior, rows = self.process.prior, self.normal.shape[1]
        features, mean, v = self.process.project(x.reshape(blocks * size, -1))
        centre, explained = mean[:, None], [v]
        if self.fixed is not None:
            cross = prior.covariance(features, self.fixed.features) - v @ self.fixed.v.T
            u = cross @ self.fixed.whitener.T
            centre, explained = centre + u @ self.fixed.normal, [v, u]

        gram = prior.block_covariance(features, size)
        if rows == 1:
            variance = gram[:, 0] - sum(jnp.sum(part**2, axis=1, keepdims=True) for part in explained)
            draws = (
                centre + jnp.sqrt(jnp.maximum(variance, VARIANCE_FLOOR * gram[:, 0] + 1e-200)) * self.normal.T
            )
            return draws[:, :, None, None]
        by_block = [part.reshape(blocks, rows, -1) for part in explained]
        covariance = gram - sum(part @ part.mT for part in by_block) + BLOCK_NUGGET * gram * jnp.eye(rows)
        draws = centre.reshape(blocks, rows, -1) + jnp.linalg.cholesky(covariance) @ self.normal.T
        return draws.mT.reshape(blocks, -1, size, prior.outputs)


@pytree
class _GaussianSampler(Sampler):
    parts: tuple[_ProcessSampler, ...]

    def draw(self, x: Array) -> Array:
        return jnp.concatenate([part.draw(x) for part in self.parts], axis=-1)


def exact_memory(surrogate: object, data: DataSize) -> Need:
    return gram_matrices(CONDITIONING_MATRICES + data.outputs, data.count)


def summarised(scales: np.ndarray) -> np.ndarray:
    """For the diagnostics: a scale for each input, or their median if they are many."""
    return scales if scales.shape[-1] <= 32 else np.median(scales, axis=-1)

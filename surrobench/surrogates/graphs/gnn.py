"""`gnn`: a graph network over a term's graph and its folds, under a Gaussian process.

Each view and layer gives one block of pooled states. The blocks are standardised, so that the network cannot
gain evidence by shrinking them, and each view counts alike.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from surrobench.core.errors import NumericalError
from surrobench.core.settings import Positive
from surrobench.surrogates.gaussian.evidence import log_evidence_and_slope
from surrobench.surrogates.gaussian.hyperpriors import Learnable
from surrobench.surrogates.gaussian.model import CONDITIONING_MATRICES
from surrobench.surrogates.gaussian.scaled import Spectrum
from surrobench.surrogates.gaussian.tabulated import FittedOutput, TabulatedModel
from surrobench.surrogates.graphs import messages
from surrobench.surrogates.graphs.base import GraphSurrogate, derivations_of, values_of
from surrobench.surrogates.graphs.messages import Layer, Weights
from surrobench.surrogates.memory import DataSize, Need, gram_matrices, least_memory, within_memory
from surrobench.surrogates.model import Diagnostics
from surrobench.surrogates.time_hints import StepTime, gaussian_time, step_time

SPREAD = 0.6
"""The root mean square of the features, in length scales. Learned, it shrinks, and so do the intervals."""
CHUNK = 256


class Graphs(NamedTuple):
    layers: list[Layer]
    others: np.ndarray
    """The encoded hyperparameters, a row for each term."""

    @classmethod
    def of(cls, x: np.ndarray, depth: int) -> "Graphs":
        space = x[0, 0].space
        others = space.hyperparameters.embed(values_of(x)) if space.hyperparameters else np.zeros((len(x), 0))
        return cls(messages.layers_of(space.ordered_graphs, derivations_of(x), depth), others)


@dataclass(frozen=True, kw_only=True)
class GraphNetwork(GraphSurrogate):
    """A message-passing network on a term's graph and folds, under a Matérn-5/2 Gaussian process.

    For each output, the weights are drawn from their prior, and then trained on the process's evidence.

    Args:
        depth: The rounds in which nodes hear from their successors and predecessors.
        width: The size of a node's state.
        training_steps: Steps of full-batch Adam.
        learning_rate: Adam's rate, in units of the weights' prior standard deviation.
        noise_variance: The variance of the observation noise.
    """

    depth: Annotated[int, Field(ge=0, le=8)] = 2
    width: Annotated[int, Field(ge=1, le=1024)] = 64
    training_steps: Annotated[int, Field(ge=0, le=100_000)] = 5
    learning_rate: Positive = 0.03
    noise_variance: Learnable = "learn"

    name: ClassVar[str] = "gnn"

    @within_memory
    def fit_model(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> TabulatedModel:
        graphs, diagnostics = Graphs.of(x, self.depth), Diagnostics()
        outputs = [self._fit_output(x, graphs, column, rng, diagnostics) for column in y.T]
        diagnostics.record(mean=[o.mean for o in outputs], output_scale=[o.scale for o in outputs])
        return TabulatedModel(outputs, x, y, diagnostics)

    def _fit_output(
        self, x: np.ndarray, graphs: Graphs, y: np.ndarray, rng: np.random.Generator, diagnostics: Diagnostics
    ) -> FittedOutput:
        start = messages.initial_weights(graphs.layers[0].gather.shape[1], self.width, self.depth, rng)
        weights = [own.copy() for own in start]
        adam, embedded = _Adam(weights, self.learning_rate), Embedded.of(graphs, weights)
        # Fitted to trained features, the noise would vanish, and the intervals would be far too narrow.
        head = Spectrum.of(correlation(embedded.features, embedded.features)).fit(
            y,
            rng,
            diagnostics,
            mean="learn",
            scale="learn",
            noise_variance=self.noise_variance,
            priors="modern",
        )
        for _ in range(self.training_steps):
            slopes = evidence_and_gradient(embedded, y, head)[1]
            # The prior is centred where each weight started, as in an anchored ensemble.
            adam.ascend([own - now + first for own, now, first in zip(slopes, weights, start, strict=True)])
            embedded = Embedded.of(graphs, weights)
        # The model keeps these, and not the states of the training graphs.
        known, centre, factors, _ = embedded

        def features(others: np.ndarray) -> np.ndarray:
            chunks = (Graphs.of(others[at : at + CHUNK], self.depth) for at in range(0, len(others), CHUNK))
            return np.vstack([known[:0], *((_pooled(own, weights)[0] - centre) * factors for own in chunks)])

        def kernel(anchors: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
            anchored = np.vstack([known, features(anchors[len(x) :])])  # The training terms come first.
            return lambda others: correlation(anchored if others is anchors else features(others), anchored)

        return FittedOutput(kernel, *head)


def _pooled(graphs: Graphs, weights: Weights) -> tuple[np.ndarray, Callable[[np.ndarray], Weights]]:
    states, backward = messages.forward(graphs.layers, weights)
    flat = states.reshape(len(graphs.others), -1)

    def from_slope(slope: np.ndarray) -> Weights:
        return backward(slope[:, : flat.shape[1]].reshape(states.shape).astype(states.dtype))

    return np.hstack([flat, graphs.others]), from_slope


class Embedded(NamedTuple):
    features: np.ndarray
    """The pooled states, less the `centre`, times the `factors`."""
    centre: np.ndarray
    factors: np.ndarray
    gradient: Callable[[np.ndarray], Weights]
    """From a slope in the features to that in the weights."""

    @classmethod
    def of(cls, graphs: Graphs, weights: Weights) -> "Embedded":
        pooled, backward = _pooled(graphs, weights)
        width, others = weights[0].shape[1], graphs.others.shape[1]
        sizes = np.array([width] * ((pooled.shape[1] - others) // width) + [1] * others)
        blocks, centred = np.repeat(np.arange(len(sizes)), sizes), pooled - pooled.mean(axis=0)
        # The floor keeps a block in which the observed terms agree from being blown up.
        variances = np.bincount(blocks, centred.var(axis=0)) + 0.01 * sizes
        factors = SPREAD / np.sqrt(len(sizes) * variances)[blocks]
        features = centred * factors

        def gradient(slope: np.ndarray) -> Weights:
            by_variances = np.bincount(blocks, (slope * features).sum(axis=0)) / variances
            return backward(slope * factors - by_variances[blocks] * centred / len(centred))

        return cls(features, pooled.mean(axis=0), factors, gradient)


def _distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Times √5, as the kernel has them."""
    squares = np.square(left).sum(axis=1)[:, None] + np.square(right).sum(axis=1) - 2 * left @ right.T
    return np.sqrt(5 * np.maximum(squares, 0))


def correlation(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    r = _distances(left, right)
    return (1 + r + r**2 / 3) * np.exp(-r)


def evidence_and_gradient(
    embedded: Embedded, y: np.ndarray, head: tuple[float, float, float]
) -> tuple[float, Weights]:
    (mean, scale, noise), features = head, embedded.features
    value, slope, _ = log_evidence_and_slope(scale * correlation(features, features), noise, y - mean)
    if not np.isfinite(value):
        raise NumericalError(
            "The graph network's evidence is not finite. Lower learning_rate, or raise noise_variance."
        )
    r = _distances(features, features)
    by_squares = -5 / 6 * scale * slope * (1 + r) * np.exp(-r)
    return value, embedded.gradient(4 * (by_squares.sum(axis=1)[:, None] * features - by_squares @ features))


class _Adam:
    """It changes the arrays in place."""

    def __init__(self, arrays: Weights, rate: float) -> None:
        self._arrays, self._rate, self._steps = arrays, rate, 0
        self._moments = [np.zeros((2, *own.shape)) for own in arrays]

    def ascend(self, gradients: Weights) -> None:
        self._steps += 1
        correction = (1 - 0.99**self._steps) ** 0.5 / (1 - 0.8**self._steps)
        for own, (first, second), gradient in zip(self._arrays, self._moments, gradients, strict=True):
            first += 0.2 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            own += self._rate * correction * first / (second**0.5 + 1e-8)


@least_memory.register
def _memory(surrogate: GraphNetwork, data: DataSize) -> Need:
    return gram_matrices(CONDITIONING_MATRICES + 2 * data.outputs + 1, data.count)


@step_time.register
def _time(surrogate: GraphNetwork, data: DataSize) -> StepTime:
    return gaussian_time(data._replace(dim=0), likelihoods=15 * surrogate.training_steps)

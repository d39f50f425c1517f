"""A message-passing network on all the views of many terms at once, with its gradient.

Nodes with equal labels and equal neighbourhoods have equal states, so each layer computes one state for each
such class. It runs in NumPy, since no two batches of graphs have one shape for JAX to compile.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from surrobench.nas_spaces.graphs.builder import GraphBuilder
from surrobench.nas_spaces.graphs.features import mix

Weights = list[np.ndarray]
"""The labels' embeddings, then each layer's maps of a node, its successors and its predecessors."""


class Layer(NamedTuple):
    gather: sparse.csr_array
    """For each class, how many of each message of the layer before it sums."""
    pool: sparse.csr_array
    """For each term and view, how many of its nodes are in each class, over the root of their number."""


def layers_of(builder: GraphBuilder, derivations: Sequence[str], depth: int) -> list[Layer]:
    graphs, views = builder.labelled(derivations), len(builder.views)
    owners = np.concatenate([own.nodes.graphs * views + view for view, own in enumerate(graphs)])
    shares = (np.bincount(owners) ** -0.5).astype(np.float32)[owners]
    following = sparse.block_diag([own.adjacency() for own in graphs], format="csr")
    sides = following, following.T.tocsr()

    def marking(columns: np.ndarray, width: int) -> sparse.csr_array:
        rows = np.arange(len(columns) + 1)
        return sparse.csr_array((np.ones(len(columns), np.float32), columns, rows), (len(columns), width))

    def layer(hashes: np.ndarray, gather: Callable[[np.ndarray], sparse.csr_array]) -> np.ndarray:
        _, firsts, classes = np.unique(hashes, return_index=True, return_inverse=True)
        pool = sparse.csr_array((shares, (owners, classes)), (views * len(derivations), len(firsts)))
        layers.append(Layer(gather(firsts).astype(np.float32), pool))
        return classes

    labels, settings = (
        np.concatenate([getattr(own.nodes, name) for own in graphs]) for name in ("labels", "settings")
    )
    known, layers = len(builder.templates.names), list[Layer]()
    hashes = mix(mix(builder.templates.hashes[labels]) + builder.templates.hashes[settings])
    classes = layer(
        hashes,
        lambda at: marking(labels[at], known) + marking(settings[at], known).multiply(settings[at, None] > 0),
    )
    for _ in range(depth):
        own, after, before = (marking(3 * classes + kind, 3 * layers[-1].pool.shape[1]) for kind in range(3))
        hashes = mix(mix(mix(hashes) + sides[0] @ hashes) + sides[1] @ hashes)
        classes = layer(hashes, lambda at: own[at] + sides[0][at] @ after + sides[1][at] @ before)  # noqa: B023
    return layers


def initial_weights(labels: int, width: int, depth: int, rng: np.random.Generator) -> Weights:
    """They are standard normal, and `forward` scales them."""
    shapes = [(labels, width), *[(width, 3 * width)] * depth]
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def forward(layers: list[Layer], weights: Weights) -> tuple[np.ndarray, Callable[[np.ndarray], Weights]]:
    """The pooled states (terms × views, layers, width), and a map from their slope to the weights'."""
    width = weights[0].shape[1]
    gain, states = np.float32((2 / (3 * width)) ** 0.5), [layers[0].gather @ weights[0]]
    for layer, own in zip(layers[1:], weights[1:], strict=True):
        summed = layer.gather @ (states[-1] @ (gain * own)).reshape(-1, width)
        states.append(np.tanh(summed, out=summed))

    def backward(slopes: np.ndarray) -> Weights:
        gradients, carried = [], np.float32(0)
        for at in range(len(layers) - 1, 0, -1):
            inner = layers[at].pool.T @ slopes[:, at]
            inner += carried
            inner *= 1 - states[at] ** 2
            messages = gain * (layers[at].gather.T @ inner).reshape(-1, 3 * width)
            gradients.append(states[at - 1].T @ messages)
            carried = messages @ weights[at].T
        return [layers[0].gather.T @ (layers[0].pool.T @ slopes[:, 0] + carried), *reversed(gradients)]

    return np.stack([layer.pool @ own for layer, own in zip(layers, states, strict=True)], axis=1), backward

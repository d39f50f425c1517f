"""The program that trains the teacher: it reads one .npz of digits, and writes another of weights."""

import sys

import jax
import numpy as np
import optax

from surrobench.objectives.distillation.networks import TEACHER, enlarge
from surrobench.objectives.instances import instance_generator

EPOCHS = 10
BATCH = 50
OPTIMISER = optax.adam(1e-3)


def train(images: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """In float64, so that other processors, which round differently, end up with nearly equal weights."""
    rng = instance_generator(0)
    images, weights = enlarge(images), TEACHER.initial_weights(rng)
    with jax.enable_x64(True):
        state = OPTIMISER.init(weights)
        for _ in range(EPOCHS):
            for batch in np.split(rng.permutation(len(images)), range(BATCH, len(images), BATCH)):
                weights, state = _step(weights, state, images[batch], labels[batch].astype(int))
        return np.asarray(weights)


def _loss(weights: jax.Array, images: jax.Array, labels: jax.Array) -> jax.Array:
    logits = jax.vmap(TEACHER.logits, in_axes=(None, 0))(weights, images)
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()


@jax.jit
def _step(
    weights: jax.Array, state: optax.OptState, images: jax.Array, labels: jax.Array
) -> tuple[jax.Array, optax.OptState]:
    updates, state = OPTIMISER.update(jax.grad(_loss)(weights, images, labels), state)
    return weights + updates, state


if __name__ == "__main__":
    with np.load(sys.argv[1]) as digits:
        np.savez(sys.argv[2], weights=train(digits["images"], digits["labels"]))

"""The student and the teacher, as functions of one flat vector of weights."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

SIDE = 32
IMAGES_AT_ONCE = 10  # few enough that their activations stay in the processor's cache


@dataclass(frozen=True)
class Network:
    """Convolutions, each activated and pooled over 2 × 2, then dense layers.

    The vector holds each layer's weights, in one of `shapes`, and then its biases. Shapes are
    (out, in, rows, columns) or (out, in), and maps are flattened by (channel, row, column).
    """

    shapes: tuple[tuple[int, ...], ...]
    activation: Callable[[jax.Array], jax.Array]
    pool: Callable[..., jax.Array]

    def initial_weights(self, rng: np.random.RandomState) -> np.ndarray:
        """Uniform within ±1/√fan-in."""
        return np.concatenate(
            [
                rng.uniform(-1, 1, math.prod(shape) + shape[0]) / math.sqrt(math.prod(shape[1:]))
                for shape in self.shapes
            ]
        )

    def logits(self, weights: jax.Array, image: jax.Array) -> jax.Array:
        """The ten class scores of one image."""
        x = image[:, :, None]
        for shape in self.shapes:
            kernel, bias, weights = jnp.split(weights, [math.prod(shape), math.prod(shape) + shape[0]])
            kernel = kernel.reshape(shape)
            if kernel.ndim == 4:
                x = self.pool(_squares(self.activation(_convolve(x, kernel) + bias)), axis=(1, 3))
            else:
                x = kernel @ jnp.moveaxis(x, -1, 0).ravel() + bias
                x = self.activation(x) if weights.size else x
        return x

    def log_probabilities(self, weights: np.ndarray, images: np.ndarray) -> np.ndarray:
        """Of shape (images, 10), in float64."""
        with jax.enable_x64(True):
            return np.asarray(_log_probabilities(self, weights.astype(float), images))


STUDENT = Network(((16, 1, 3, 3), (12, 16, 3, 3), (10, 432)), jax.nn.relu, jnp.max)

# LeNet-5. Its third convolution covers the whole of its input, which makes it a dense layer.
TEACHER = Network(((6, 1, 5, 5), (16, 6, 5, 5), (120, 400), (84, 120), (10, 84)), jnp.tanh, jnp.mean)


def enlarge(images: np.ndarray) -> np.ndarray:
    """Square images of bytes, resized bilinearly to 32 × 32 and scaled to [0, 1]."""
    side = images.shape[-1]
    centres = (np.arange(SIDE) + 0.5) * side / SIDE - 0.5
    blend = np.array([np.interp(centres, np.arange(side), pixel) for pixel in np.eye(side)])
    return blend.T @ (images / 255) @ blend


@functools.partial(jax.jit, static_argnums=0)
def _log_probabilities(network: Network, weights: jax.Array, images: jax.Array) -> jax.Array:
    logits = jax.lax.map(functools.partial(network.logits, weights), images, batch_size=IMAGES_AT_ONCE)
    return jax.nn.log_softmax(logits)


def _convolve(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """As one product of bands of rows with a banded matrix: XLA's own convolution is slow in float64."""
    height, width = kernel.shape[2:]
    rows, columns = x.shape[0] - height + 1, x.shape[1] - width + 1
    bands = jnp.concatenate([x[top : top + rows].reshape(rows, -1) for top in range(height)], axis=1)
    slides = np.array([np.eye(x.shape[1], columns, -left) for left in range(width)])
    matrix = jnp.einsum("oihw,wxc->hxico", kernel, slides).reshape(bands.shape[1], -1)
    return (bands @ matrix).reshape(rows, columns, -1)


def _squares(x: jax.Array) -> jax.Array:
    """From (rows, columns, channels) to (rows / 2, 2, columns / 2, 2, channels). Odd ones are dropped."""
    rows, columns = x.shape[0] // 2, x.shape[1] // 2
    return x[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2, -1)

"""A compiled forward-Euler solver for the Brusselator's equations."""

import jax
import jax.numpy as jnp
import numpy as np


def integrate(start: np.ndarray, constants: np.ndarray, time_step: float, steps: int) -> np.ndarray:
    """Advance the fields (u, v), of shape (2, rows, columns), under the constants (a, b, Du, Dv).

        ∂u/∂t = Du ∇²u + a − (b + 1) u + u² v
        ∂v/∂t = Dv ∇²v + b u − u² v

    Cells are a unit apart, ∇² is the five-point stencil, and nothing flows through the edges.
    """
    with jax.enable_x64(True):
        return np.asarray(_integrate(start.astype(float), constants.astype(float), time_step, steps))


@jax.jit
def _integrate(start: jax.Array, constants: jax.Array, time_step: float, steps: int) -> jax.Array:
    # A field is one flat row, with its first and last rows repeated at the ends. The stencil is then
    # five contiguous slices, which compile to a loop over twice as fast as one on a padded square.
    a, b, du, dv = constants
    row, cells = start.shape[2], start[0].size
    column = np.arange(cells) % row
    has_left, has_right = (column > 0).astype(float), (column < row - 1).astype(float)

    def extend(field: jax.Array) -> jax.Array:
        return jnp.concatenate([field[:row], field, field[-row:]])

    def laplacian(extended: jax.Array) -> jax.Array:
        up, left, here, right, down = (
            extended[at : at + cells] for at in (0, row - 1, row, row + 1, 2 * row)
        )
        return up + down - 2 * here + has_left * (left - here) + has_right * (right - here)

    def step(_: int, fields: list[jax.Array]) -> list[jax.Array]:
        u, v = (field[row:-row] for field in fields)
        reaction = u * u * v - b * u
        return [
            extend(u + time_step * (du * laplacian(fields[0]) + a - u + reaction)),
            extend(v + time_step * (dv * laplacian(fields[1]) - reaction)),
        ]

    def two_steps(index: int, fields: list[jax.Array]) -> list[jax.Array]:
        # The second step writes over what the first read. One at a time, each would be copied back.
        return step(index, jax.lax.optimization_barrier(step(index, fields)))

    fields = jax.lax.fori_loop(0, steps // 2, two_steps, [extend(field.ravel()) for field in start])
    fields = jax.lax.fori_loop(0, steps % 2, step, fields)
    return jnp.stack(fields)[:, row:-row].reshape(start.shape)

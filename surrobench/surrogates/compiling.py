"""`jax.jit`, with the XLA options that suit small functions on a CPU."""

from collections.abc import Callable
from typing import Any

import jax

# These options are why pyproject.toml caps JAX's version: XLA refuses a name that it has dropped.
XLA_OPTIONS = {
    # Leave only matrix products to the YNNPACK library, whose float64 reductions are ten times slower.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_DOT",
    # The older code generator, in one piece and with few passes, compiles in half the time and runs as fast.
    "xla_cpu_use_fusion_emitters": False,
    "xla_cpu_parallel_codegen_split_count": 1,
    "xla_backend_optimization_level": 1,
    "xla_cpu_prefer_vector_width": 512,
}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """For an outermost function only: JAX takes no options on one that is traced inside another."""
    return jax.jit(function, compiler_options=XLA_OPTIONS)

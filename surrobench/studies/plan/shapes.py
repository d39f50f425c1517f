"""Note, while a study is planned, the kind and sizes of each problem, on which time and memory depend."""

import re
from collections.abc import Sequence

from surrobench.bo_loop.loop import searched_space
from surrobench.core.reference import count_optimised
from surrobench.core.space import SearchSpace
from surrobench.core.space.parameters import Real
from surrobench.core.space.pool import Pool
from surrobench.core.space.vector import Space
from surrobench.studies.plan import ProblemShape, RunConfig

SAMPLED_TERMS = 8
TYPICAL_ITERATIONS = 50


def traits_of(space: SearchSpace) -> dict[str, str | int]:
    if isinstance(space, Pool):
        return traits_of(space.space) | {"kind": "listed"}
    if not isinstance(space, Space):
        return {"kind": "grammar"}
    real = {isinstance(parameter, Real) for parameter in space.parameters.values()}
    kind = "mixed" if len(real) > 1 else "continuous" if all(real) else "discrete"
    return {"kind": kind, "inputs": len(space.parameters)}


def shape_of(space: SearchSpace, directions: Sequence[str | None], config: RunConfig) -> ProblemShape:
    outputs, optimised = len(directions), count_optimised(directions)
    if config.method.kind == "baseline":
        return ProblemShape(0, outputs, optimised)
    space, loop = searched_space(space, config.loop), config.loop
    symbols = 0
    if space.listed or (space.size and space.size <= 4 * loop.raw_samples and loop.discrete == "moves"):
        candidates = space.size or 0
    elif space.evolves:
        symbols = sum(len(re.findall(r"\w+", term)) for term in space.sample(SAMPLED_TERMS)) // SAMPLED_TERMS
        # The last factor is empirical: a search takes longer per term as terms grow.
        candidates = int(loop.population * (loop.generations + 1) * min(1 + symbols / 50, 4.5))
    else:
        # A gradient costs three values, and a round of moves costs one for each neighbour.
        each = 3 if len(space.free_columns) and loop.search == "auto" else max(space.dim // 5, 8)
        candidates = loop.raw_samples + min(loop.iterations, TYPICAL_ITERATIONS) * loop.restarts * each
    return ProblemShape(space.dim, outputs, optimised, candidates, loop.draws_for(optimised), symbols)

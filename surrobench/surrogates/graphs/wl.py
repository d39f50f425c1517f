"""`wl` and `hwl`: the Weisfeiler-Lehman subtree kernel on a term's graph, and on each of its folds too.

With φ_r(G) the label counts of round r, k(G, G') = Σ_{r ≤ h} ⟨φ_r(G), φ_r(G')⟩, normalised so that
k(G, G) = 1. hWL is a weighted mean of these over the folds (Schrodi et al. 2023, Eq. 7).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from surrobench.nas_spaces.graphs.features import GROUP_SHIFT, MAX_ROUNDS, ROUND_SLOTS, Counts
from surrobench.nas_spaces.space import Grammar
from surrobench.surrogates.graphs.base import GraphGP, Mixture, Table

MOST_DENSE = 4_000_000
"""Entries up to which the anchors' features are held densely, which multiplies several times faster."""


@dataclass(frozen=True, kw_only=True)
class WL(GraphGP):
    """A Gaussian process on the Weisfeiler-Lehman kernel of the full graph, as in NASBOWL.

    `rounds` is the number of relabellings; "learn" chooses from 0 to 4 by the marginal likelihood.
    """

    rounds: Annotated[int, Field(ge=0, le=MAX_ROUNDS)] | Literal["learn"] = "learn"

    name: ClassVar[str] = "wl"
    option_name: ClassVar[str] = "rounds"

    def options(self, space: Grammar) -> dict[Any, Sequence[int]]:  # type: ignore[override]
        rounds = (2, 1, 0, 3, 4) if self.rounds == "learn" else (self.rounds,)
        return {view.name: rounds for view in space.graphs.views if view.level is None}

    def against(self, space: Grammar, mixture: Mixture, anchors: Sequence[str]) -> Table:
        rounds, weights = np.array([mixture.get(view.name, (-1, 0.0)) for view in space.graphs.views]).T
        used = np.arange(ROUND_SLOTS) <= rounds[:, None]
        keys, values, starts = _weighted(space.graphs.counts(anchors), used, weights)
        vocabulary, columns = np.unique(keys, return_inverse=True)
        known = sparse.csr_array((values, columns, starts), shape=(len(anchors), len(vocabulary))).T
        known = known.toarray(order="C") if np.prod(known.shape) <= MOST_DENSE else known.tocsr()

        def table(derivations: Sequence[str]) -> np.ndarray:
            keys, values, starts = _weighted(space.graphs.counts(derivations), used, weights)
            columns = np.minimum(np.searchsorted(vocabulary, keys), len(vocabulary) - 1)
            met = np.flatnonzero(vocabulary[columns] == keys)
            rows = (values[met], columns[met], np.searchsorted(met, starts))
            product = sparse.csr_array(rows, shape=(len(derivations), len(vocabulary))) @ known
            return product.toarray() if sparse.issparse(product) else product

        return table


@dataclass(frozen=True, kw_only=True)
class HierarchicalWL(WL):
    """A Gaussian process on the hierarchical Weisfeiler-Lehman kernel, as in BOHNAS.

    `rounds` is that of the full graph. The levels' `weights` maximise the marginal likelihood, or are equal.
    """

    weights: Literal["learn", "equal"] = "learn"

    name: ClassVar[str] = "hwl"

    @property
    def learns_weights(self) -> bool:
        return self.weights == "learn"

    def options(self, space: Grammar) -> dict[Any, Sequence[int]]:  # type: ignore[override]
        full = super().options(space)
        return {view.name: full.get(view.name, (view.rounds,)) for view in space.graphs.views}


def _weighted(features: list[Counts], used: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Sparse rows whose inner products are the kernel: their keys, their values, and where each starts."""
    keys, counts, squares = zip(*features, strict=True)
    starts = np.cumsum([0, *map(len, keys)])
    every = np.concatenate(keys)
    groups = (every >> GROUP_SHIFT).astype(np.intp)
    kept = np.flatnonzero(used.ravel()[groups])
    starts = np.searchsorted(kept, starts)
    factors = np.sqrt(weights / np.maximum((np.array(squares) * used).sum(axis=2), 1))
    places = np.repeat(np.arange(len(features)) * len(weights), np.diff(starts)) + groups[kept] // ROUND_SLOTS
    return every[kept], np.concatenate(counts)[kept] * factors.ravel()[places], starts

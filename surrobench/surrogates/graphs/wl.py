"""`wl` and `hwl`: the Weisfeiler-Lehman subtree kernel on a term's graph, and on each of its folds too.

With φ_r(G) the label counts of round r, k(G, G') = Σ_{r ≤ h} ⟨φ_r(G), φ_r(G')⟩, normalised so that
k(G, G) = 1. hWL is a weighted mean of these over the folds (Schrodi et al. 2023, Eq. 7).
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from surrobench.nas_spaces.graphs.features import MAX_ROUNDS, ROUND_SLOTS
from surrobench.nas_spaces.space import Grammar
from surrobench.surrogates.base import idle_settings
from surrobench.surrogates.graphs.base import GraphGP, Mixture, Table
from surrobench.surrogates.graphs.index import LabelIndex


@dataclass(frozen=True, kw_only=True)
class WL(GraphGP):
    """A Gaussian process on the Weisfeiler-Lehman kernel of the full graph, as in NASBOWL.

    Args:
        rounds: The relabellings of the full graph. `learn` chooses from 0 to 4 by the marginal likelihood.
        argument_order: Whether the operands of a grammar's `ordered` primitives are told apart.
    """

    rounds: Annotated[int, Field(ge=0, le=MAX_ROUNDS)] | Literal["learn"] = "learn"
    argument_order: bool = True

    _idle_on_some_spaces = True
    added_settings: ClassVar[Mapping[str, Any]] = {"argument_order": False}
    protocols: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {**GraphGP.protocols["paper"], "argument_order": False}
    }
    name: ClassVar[str] = "wl"
    option_name: ClassVar = "rounds"

    def options(self, space: Grammar) -> dict[Any, Sequence[int]]:  # type: ignore[override]
        rounds = (2, 1, 0, 3, 4) if self.rounds == "learn" else (self.rounds,)
        return {view.name: rounds for view in space.graphs.views if view.level is None}

    def against(self, space: Grammar, mixture: Mixture, anchors: Sequence[str]) -> Table:
        rounds, weights = np.array([mixture.get(view.name, (-1, 0.0)) for view in space.graphs.views]).T
        used = np.arange(ROUND_SLOTS) <= rounds[:, None]
        graphs = space.ordered_graphs if self.argument_order else space.graphs
        counts = functools.partial(graphs.counts, rounds=rounds.max())
        index = LabelIndex(counts(anchors), used, weights)
        return lambda derivations: index.products(counts(derivations))


@dataclass(frozen=True, kw_only=True)
class HierarchicalWL(WL):
    """A Gaussian process on the hierarchical Weisfeiler-Lehman kernel, as in BOHNAS.

    Args:
        weights: The weights of the full graph and its folds. `learn` maximises the marginal likelihood.
    """

    weights: Literal["learn", "equal"] = "learn"

    name: ClassVar[str] = "hwl"

    @property
    def learns_weights(self) -> bool:
        return self.weights == "learn"

    def options(self, space: Grammar) -> dict[Any, Sequence[int]]:  # type: ignore[override]
        full = super().options(space)
        return {view.name: full.get(view.name, (view.rounds,)) for view in space.graphs.views}


@idle_settings.register
def _idle(surrogate: WL, space: Grammar) -> dict[str, Any]:
    return (
        {"argument_order": False} if surrogate.argument_order and space.ordered_graphs is space.graphs else {}
    )

"""The directed, node-labelled graphs that kernels compare, many at a time.

Each edge of a network is a node. An arc runs from p to q where p ends and q begins, or where only
identities lie between. Kernels list no arcs: sums over successors go through the network's vertices.
"""

from typing import TYPE_CHECKING

import numpy as np

from surrobench.nas_spaces.graphs.forest import segments
from surrobench.nas_spaces.graphs.spans import Expansion

if TYPE_CHECKING:
    from scipy import sparse

Links = tuple[np.ndarray, np.ndarray]


class LabelledGraphs:
    def __init__(
        self, expansion: Expansion, level: int | None, finer: "LabelledGraphs | None" = None
    ) -> None:
        """`finer` is a deeper fold of the same expansion, whose work may be reused."""
        self.nodes, skips = expansion.fold(level)
        self._vertices, self._skips = expansion.vertices, len(skips.sources)
        same = finer is not None and finer._skips == self._skips
        self._joined: Links = (
            finer._joined if finer and same else _closure(skips.sources, skips.sinks, self._vertices)
        )

    def over_successors(self, values: np.ndarray) -> np.ndarray:
        """For each node, the sum of its successors' values."""
        return self._sum(values, self.nodes.sources, self.nodes.sinks, *self._joined)

    def over_predecessors(self, values: np.ndarray) -> np.ndarray:
        return self._sum(values, self.nodes.sinks, self.nodes.sources, *self._joined[::-1])

    def _sum(
        self, values: np.ndarray, put: np.ndarray, read: np.ndarray, near: np.ndarray, far: np.ndarray
    ) -> np.ndarray:
        totals = np.zeros(self._vertices, dtype=values.dtype)
        np.add.at(totals, put, values)
        np.add.at(totals, near, totals[far])
        return totals[read]

    def adjacency(self) -> "sparse.csr_array":
        """The arcs as a matrix, with a row for each node and a column for each of its successors."""
        from scipy import sparse

        def matrix(rows: np.ndarray, columns: np.ndarray, height: int) -> sparse.csr_array:
            return sparse.csr_array(
                (np.ones(len(rows), np.uint64), (rows, columns)), (height, self._vertices)
            )

        nodes = np.arange(len(self.nodes.labels))
        ends, starts = (matrix(nodes, own, len(nodes)) for own in (self.nodes.sinks, self.nodes.sources))
        return (ends + ends @ matrix(*self._joined, self._vertices)) @ starts.T

    def arcs(self) -> list[tuple[int, int]]:
        """List the arcs, in the order by which a `Graph` has its nodes."""
        leaving: dict[int, list[int]] = {}
        for node, vertex in enumerate(self.nodes.sources.tolist()):
            leaving.setdefault(vertex, []).append(node)
        reached = {vertex: list(nodes) for vertex, nodes in leaving.items()}
        for near, far in zip(*(side.tolist() for side in self._joined), strict=True):
            reached.setdefault(near, []).extend(leaving.get(far, ()))
        return [(p, q) for p, vertex in enumerate(self.nodes.sinks.tolist()) for q in reached.get(vertex, ())]


def _closure(sources: np.ndarray, sinks: np.ndarray, vertices: int) -> Links:
    """Each pair of vertices that a chain of these edges joins, once."""
    if not len(sources):
        return sources, sinks
    edges = _distinct(sources * vertices + sinks)
    starts, ends = np.divmod(edges, vertices)
    counts = np.bincount(starts, minlength=vertices)
    firsts, found = np.cumsum(counts) - counts, [edges]
    while len(found[-1]):
        near, far = np.divmod(found[-1], vertices)
        owners, places = segments(counts[far])
        found.append(_distinct(near[owners] * vertices + ends[firsts[far][owners] + places]))
    return np.divmod(_distinct(np.concatenate(found)), vertices)


def _distinct(numbers: np.ndarray) -> np.ndarray:
    ordered = np.sort(numbers)  # several times faster than np.unique, which hashes
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])

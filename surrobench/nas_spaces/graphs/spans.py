"""Expand and prune many terms at once.

Every subterm that is alive *spans* two vertices of its network. The spans of primitives are the
network's edges. A fold is the spans that stand at one level, so all folds come from one expansion.
"""

import functools
from typing import NamedTuple

import numpy as np

from surrobench.nas_spaces.graphs.forest import Forest, segments
from surrobench.nas_spaces.graphs.templates import (
    IDENTITY_LABEL,
    INPUT,
    NOTHING,
    OUTPUT,
    ZERO_LABEL,
    Templates,
)
from surrobench.nas_spaces.language.operators import MAX_EDGES


class Spans(NamedTuple):
    """Edges of networks, as parallel arrays. A span is one subterm between two vertices."""

    graphs: np.ndarray
    sources: np.ndarray
    sinks: np.ndarray
    levels: np.ndarray
    """The root is at level 1."""
    labels: np.ndarray
    settings: np.ndarray
    """For the value of a primitive's setting, the setting's label."""
    symbols: np.ndarray
    """Its place in the forest."""

    def where(self, chosen: np.ndarray) -> "Spans":
        places = np.flatnonzero(chosen)
        return Spans(*(column[places] for column in self))

    @classmethod
    def joined(cls, parts: list["Spans"]) -> "Spans":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Expansion:
    """Graph g runs from vertex 4g + 1 to 4g + 2. Spans named input and output lie before and after those."""

    def __init__(
        self, forest: Forest, roots: np.ndarray, templates: Templates, closed: np.ndarray | None = None
    ) -> None:
        """`closed` marks productions whose subterms stay one span, as if they were primitives."""
        self.forest, self.templates = forest, templates
        self._alive, conducts = self._prune()
        self._opens = templates.arities > 0 if closed is None else (templates.arities > 0) & ~closed
        self.vertices = 4 * len(roots)
        graphs = np.arange(len(roots))
        zeros = np.zeros_like(graphs)

        def whole(start: int, labels: np.ndarray) -> Spans:
            return Spans(graphs, 4 * graphs + start, 4 * graphs + start + 1, zeros + 1, labels, zeros, roots)

        leaves, operators = [whole(0, zeros + INPUT), whole(2, zeros + OUTPUT)], list[Spans]()
        spans = whole(1, templates.labels[forest.productions[roots]]).where(conducts[roots])
        opens = self._opens[forest.productions[spans.symbols]]
        while len(opens) or not operators:
            leaves.append(spans.where(~opens))
            operators.append(spans.where(opens))
            spans, opens = self._open(operators[-1])
        self.leaves, self._operators = Spans.joined(leaves), Spans.joined(operators)

    def _edges(self, symbols: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each edge of these operators: its owner among them, its bit, and its row in the templates."""
        productions = self.forest.productions[symbols]
        owners, bits = segments(self.templates.edge_counts[productions])
        return owners, bits, self.templates.first_edges[productions][owners] + bits

    def _prune(self) -> tuple[np.ndarray, np.ndarray]:
        """For each symbol: its edges that lie on a path through it, as bits, and whether it has a path."""
        forest, templates = self.forest, self.templates
        labels, counts = templates.labels[forest.productions], templates.edge_counts[forest.productions]
        conducts, alive = labels != ZERO_LABEL, (1 << counts) - 1
        parents = np.repeat(np.arange(len(labels)), templates.arities[forest.productions])
        selects = (
            np.bincount(segments(templates.edge_counts)[0], templates.conditions, len(templates.labels)) > 0
        )
        doubtful = selects[forest.productions]
        while True:
            doubtful[parents[~conducts[forest.children]]] = True
            symbols = np.flatnonzero(doubtful)
            if not len(symbols):
                return alive, conducts
            owners, bits, rows = self._edges(symbols)
            slots = forest.first[symbols][owners] + templates.arguments[rows]
            present = conducts[forest.children[slots]] | (templates.fixed + templates.settings > 0)[rows]
            chosen = np.flatnonzero(templates.conditions[rows])
            present[chosen] &= (
                labels[forest.children[slots[chosen] + 1]] == templates.conditions[rows[chosen]]
            )
            masks = np.add.reduceat(present.astype(np.int64) << bits, np.flatnonzero(bits == 0))
            kinds, inverse = np.unique(forest.productions[symbols] << MAX_EDGES | masks, return_inverse=True)
            found = [templates.alive(*divmod(kind, 1 << MAX_EDGES)) for kind in kinds.tolist()]
            alive[symbols] = np.array(found)[inverse]
            cut = symbols[(alive[symbols] == 0) & conducts[symbols]]
            if not len(cut):
                return alive, conducts
            conducts[cut] = False  # which its parent has yet to learn

    def _open(self, operators: Spans) -> tuple[Spans, np.ndarray]:
        """The spans of their edges, and which of those are operators in turn."""
        forest, templates, symbols = self.forest, self.templates, operators.symbols
        productions = forest.productions[symbols]
        owners, bits, rows = self._edges(symbols)
        kept = np.flatnonzero(self._alive[symbols][owners] >> bits & 1)
        owners, rows = owners[kept], rows[kept]

        inner = templates.inner_nodes[productions]
        before = (self.vertices + np.cumsum(inner) - inner - 1)[owners]
        self.vertices += int(inner.sum())
        sources, sinks = templates.sources[rows], templates.sinks[rows]
        children = forest.children[forest.first[symbols][owners] + templates.arguments[rows]]
        fixed, made = templates.fixed[rows], forest.productions[children]
        spans = Spans(
            graphs=operators.graphs[owners],
            sources=np.where(sources == 0, operators.sources[owners], before + sources),
            sinks=np.where(sinks < 0, operators.sinks[owners], before + sinks),
            levels=(operators.levels + templates.levels[productions])[owners],
            labels=np.where(fixed, fixed, templates.labels[made]),
            settings=templates.settings[rows],
            symbols=children,
        )
        opens = self._opens[made] & (fixed == NOTHING)
        if templates.marks is None:
            return spans, opens
        spans = self._marked(spans, templates.marks, sources != 0, sinks >= 0)
        return spans, np.pad(opens, (0, len(spans.labels) - len(opens)))

    def _marked(self, spans: Spans, marks: np.ndarray, leaves: np.ndarray, enters: np.ndarray) -> Spans:
        """Add a span after each operand of an ordered primitive but the first, to say which it is.

        The masks are of the spans that leave, and that enter, one of their operator's inner nodes.
        """
        readers = np.zeros(self.vertices, dtype=int)
        ordered = leaves & marks[spans.labels].any(axis=1)
        readers[spans.sources[ordered]] = spans.labels[ordered]
        operands = np.flatnonzero(enters & (readers[spans.sinks] != NOTHING))
        operands = operands[np.argsort(spans.sinks[operands], kind="stable")]
        positions = np.arange(len(operands)) - np.searchsorted(spans.sinks[operands], spans.sinks[operands])
        later, positions = operands[positions > 0], positions[positions > 0]
        marking, between = Spans(*(column[later] for column in spans)), self.vertices + np.arange(len(later))
        self.vertices += len(later)
        spans.sinks[later] = between
        labels = marks[readers[marking.sinks], positions]
        return Spans.joined([spans, marking._replace(sources=between, labels=labels)])

    @functools.cached_property
    def _nodes_and_skips(self) -> tuple[Spans, Spans]:
        skips = (self.leaves.labels == IDENTITY_LABEL) & (self.leaves.settings == NOTHING)
        return self.leaves.where(~skips), self.leaves.where(skips)

    @functools.cached_property
    def _opening_levels(self) -> np.ndarray:
        return (
            self._operators.levels + self.templates.levels[self.forest.productions[self._operators.symbols]]
        )

    def fold(self, level: int | None) -> tuple[Spans, Spans]:
        """The edges when operators at this level stay closed, with the identities apart. None opens all."""
        if level is None:
            return self._nodes_and_skips
        nodes, skips = (spans.where(spans.levels <= level) for spans in self._nodes_and_skips)
        closed = self._operators.where((self._operators.levels <= level) & (self._opening_levels > level))
        labels = self.templates.folded[self.forest.productions[closed.symbols], level - closed.levels]
        return Spans.joined([nodes, closed._replace(labels=labels)]), skips

"""Each production's edges, as tables that a whole forest can be looked up in."""

import functools
import hashlib
import itertools
from collections.abc import Collection

import numpy as np

from surrobench.nas_spaces.language.operators import IDENTITY, ZERO, Edge
from surrobench.nas_spaces.language.rules import Production, Rules

NOTHING, ZERO_LABEL, IDENTITY_LABEL, INPUT, OUTPUT = range(5)


class Templates:
    """An edge that chooses its source is listed once for each choice, with the condition for that one."""

    def __init__(self, rules: Rules, ordered: Collection[str] = ()) -> None:
        """The operands of the `ordered` primitives are to be told apart."""
        self.names = ["", ZERO, IDENTITY, "input", "output"]
        self._numbers = {ZERO: ZERO_LABEL, IDENTITY: IDENTITY_LABEL}
        productions = rules.productions
        self.arities = np.array([len(p.arguments) for p in productions])
        self.labels = np.array([self._label(p.symbol) for p in productions])
        self.inner_nodes = np.array([len(p.operator.nodes) - 2 if p.operator else 0 for p in productions])
        self.has_settings = np.array(
            [bool(p.operator and p.operator.kind == "primitive") for p in productions]
        )
        self.levels = np.array([len(p.path) for p in productions])
        self.folded = np.zeros((len(productions), self.levels.max()), dtype=int)
        """The label that an operator has when it is folded at each of its levels."""
        for p in productions:
            for level, (name, made) in enumerate(zip(p.path, (*p.path[1:], p.symbol), strict=True)):
                self.folded[p.number, level] = self._label(f"{name}:{made}") if p.operator else NOTHING

        rows = [[row for edge in _edges(p) for row in self._rows(p, edge, rules)] for p in productions]
        self.edge_counts = np.array([len(own) for own in rows])
        self.first_edges = np.cumsum(self.edge_counts) - self.edge_counts
        table = np.array([row for own in rows for row in own], dtype=int).reshape(-1, 6).T.copy()
        self.sources, self.sinks, self.arguments, self.fixed, self.settings, self.conditions = table
        self.marks = np.zeros((len(self.names), self.edge_counts.max()), dtype=int) if ordered else None
        """By the label of an ordered primitive and an operand's position, the label that marks it."""
        for name, position in itertools.product(ordered, range(1, self.edge_counts.max())):
            self.marks[self._label(name), position] = self._label(f"{name} #{position + 1}")  # type: ignore[index]
        digests = [
            hashlib.blake2b(f"{min(i, 5)}{name}".encode(), digest_size=8) for i, name in enumerate(self.names)
        ]
        self.hashes = np.frombuffer(b"".join(digest.digest() for digest in digests), dtype="<u8")
        self.alive = functools.lru_cache(maxsize=65536)(self._alive)

    def _label(self, name: str) -> int:
        if name not in self._numbers:
            self._numbers[name] = len(self.names)
            self.names.append(name)
        return self._numbers[name]

    def _rows(self, production: Production, edge: Edge, rules: Rules) -> list[tuple[int, ...]]:
        """Source, sink, argument, fixed label, setting and condition. The output node is -1."""
        operator = production.operator
        assert operator is not None
        sink = -1 if edge.sink == len(operator.nodes) - 1 else edge.sink
        if edge.argument is None:
            return [(edge.source or 0, sink, 0, self._label(edge.label), NOTHING, NOTHING)]
        if edge.source is not None:
            setting = (
                self._label(f"{operator.name}.{edge.label}") if operator.kind == "primitive" else NOTHING
            )
            return [(edge.source, sink, edge.argument, NOTHING, setting, NOTHING)]
        choices = [p.symbol for p in rules.nonterminals[production.arguments[edge.argument + 1]].productions]
        return [
            (operator.nodes.index(c), sink, edge.argument, NOTHING, NOTHING, self._label(c)) for c in choices
        ]

    def _alive(self, production: int, present: int) -> int:
        """Of the edges present, as bits, those on a path from the input to the output."""
        first = self.first_edges[production]
        edges = [
            (self.sources[first + k], self.sinks[first + k], k)
            for k in range(self.edge_counts[production])
            if present >> k & 1
        ]
        edges.sort()
        reached, leading = {0}, {-1}
        for source, sink, _ in edges:
            reached |= {sink} if source in reached else set()
        for source, sink, _ in reversed(edges):
            leading |= {source} if sink in leading else set()
        return sum(1 << k for source, sink, k in edges if source in reached and sink in leading)


def _edges(production: Production) -> tuple[Edge, ...]:
    return production.operator.edges if production.operator else ()

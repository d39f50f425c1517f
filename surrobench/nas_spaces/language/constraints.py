"""Constraints on an operator's arguments.

Each is an automaton that reads the arguments' outermost symbols one at a time. That one form serves
to check a term, to look ahead while sampling, and to count exactly.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any

from surrobench.nas_spaces.language.operators import ZERO, Operator


class Constraint(ABC):
    start: Hashable
    fault: str
    """What is wrong with a term that breaks it."""
    symbol: str = ZERO
    """The one that it tells from all others."""

    @abstractmethod
    def step(self, state: Any, argument: int, symbol: str) -> Hashable | None:
        """The next state, or None if the constraint is already broken."""

    @abstractmethod
    def accepts(self, state: Any) -> bool: ...


def reading_order(operator: Operator) -> tuple[int, ...]:
    """The arguments by their edges' sinks, so that all edges into a node are read before those out of it."""
    edges = sorted(operator.edges, key=lambda edge: edge.sink)
    return tuple(
        edge.argument + extra
        for edge in edges
        if edge.argument is not None
        for extra in range(2 if edge.source is None else 1)
    )


class _OnEdges(Constraint):
    def __init__(self, operator: Operator) -> None:
        ends = [(e.argument, (1 << (e.source or 0), 1 << e.sink)) for e in operator.edges]
        self._ends = dict(ends)
        self._fixed = sorted(bits for argument, bits in ends if argument is None)
        self._output = 1 << (len(operator.nodes) - 1)


class Connected(_OnEdges):
    """The state is the set of nodes reached, as bits."""

    fault = "has no path from its input to its output"

    def __init__(self, operator: Operator) -> None:
        super().__init__(operator)
        self.start = self._spread(1)

    def _spread(self, reached: int) -> int:
        for source, sink in self._fixed:
            reached |= sink if reached & source else 0
        return reached

    def step(self, state: int, argument: int, symbol: str) -> int:
        source, sink = self._ends[argument]
        return self._spread(state | sink) if symbol != ZERO and state & source else state

    def accepts(self, state: int) -> bool:
        return bool(state & self._output)


class Complete(_OnEdges):
    """The state is the nodes that an edge leaves, and those that one enters, as bits."""

    fault = "has a node with no edge into it, or none out of it"

    def __init__(self, operator: Operator) -> None:
        super().__init__(operator)
        self.start = sum({bits[0] for bits in self._fixed}), sum({bits[1] for bits in self._fixed})

    def step(self, state: tuple[int, int], argument: int, symbol: str) -> tuple[int, int]:
        source, sink = self._ends[argument]
        return state if symbol == ZERO else (state[0] | source, state[1] | sink)

    def accepts(self, state: tuple[int, int]) -> bool:
        return state == (self._output - 1, 2 * self._output - 2)


class Count(Constraint):
    start = 0

    def __init__(self, symbol: str, low: int, high: int, fault: str) -> None:
        self.symbol, self.low, self.high, self.fault = symbol, low, high, fault

    def step(self, state: int, argument: int, symbol: str) -> int | None:
        count = state + (symbol == self.symbol)
        return count if count <= self.high else None

    def accepts(self, state: int) -> bool:
        return state >= self.low


class DistinctSources(Constraint):
    """Edges that choose their source and share a sink have no order, so a term lists them by source."""

    fault = "gives one node the same input twice"
    start, symbol = (0, 0), ""

    def __init__(self, operator: Operator) -> None:
        self._nodes = operator.nodes
        self._sinks = {(e.argument or 0) + 1: e.sink for e in operator.edges if e.source is None}

    def step(self, state: tuple[int, int], argument: int, symbol: str) -> tuple[int, int] | None:
        if argument not in self._sinks:
            return state
        link = self._sinks[argument], self._nodes.index(symbol)
        return link if link > state else None

    def accepts(self, state: tuple[int, int]) -> bool:
        return True

"""Topological operators: small graphs whose edges are the operator's arguments."""

import heapq
import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from surrobench.nas_spaces.notation import Source

MAX_EDGES = 48
"""Which edges conduct is held as the bits of one integer."""
ZERO, IDENTITY = "zero", "id"
CONCAT = "Concat"
"""An operator, and the label of its last edge. The node that such an edge leaves concatenates what enters."""

BUILT_IN = {
    "Residual": "1-2, 1-3, 2-3",
    "Residual2": "1-2, 1-3, 2-3",
    "Residual3": "1-2, 2-3, 1-4, 3-4",
    "Diamond": "1-2, 1-3, 2-4, 3-4",
    "Diamond2": "1-2, 1-3, 2-4, 3-4",
    "Diamond3": "1-2, 1-3, 2-4, 3-5, 4-6, 5-6",
    "Cell": "1-2, 1-3, 2-3, 1-4, 2-4, 3-4",
}
SEQUENTIAL = re.compile("Sequential([1-9][0-9]?)?")
_EDGE = re.compile(r"(\w+|\?)\s*(?:->?|→|–)\s*(\w+)(?:\s*:\s*(\w+))?")


class Edge(NamedTuple):
    source: int | None
    """None if the argument after `argument` names it."""
    sink: int
    argument: int | None
    label: str = ""
    """The primitive on an edge that takes no argument, or the name of a setting."""


@dataclass(frozen=True)
class Operator:
    name: str
    nodes: tuple[str, ...]
    """In topological order, from the input to the output."""
    edges: tuple[Edge, ...]
    arity: int
    kind: Literal["graph", "primitive", "separate"] = "graph"
    """A primitive's arguments are its settings. Those of `separate` are graphs with no link between them."""

    @property
    def selects(self) -> bool:
        return any(edge.source is None for edge in self.edges)


def chain(
    name: str, labels: list[str], kind: Literal["graph", "primitive", "separate"] = "graph"
) -> Operator:
    edges = tuple(Edge(index, index + 1, index, label) for index, label in enumerate(labels))
    return Operator(name, tuple(map(str, range(1, len(labels) + 2))), edges, len(labels), kind)


def built_in(name: str, arguments: int) -> Operator | None:
    """`Concat`, and `Sequential` with no number, take as many arguments as they are given."""
    if name == CONCAT and 0 < arguments < MAX_EDGES // 2:
        # Each argument ends in a node of its own, so that its own branches are still summed.
        text = ", ".join(
            [*(f"in-{at}, {at}-all: {IDENTITY}" for at in range(arguments)), f"all-out: {CONCAT}"]
        )
        return read_edges(name, Source(name, text), 0, len(text))
    if name in BUILT_IN:
        return read_edges(name, Source(name, BUILT_IN[name]), 0, len(BUILT_IN[name]))
    if found := SEQUENTIAL.fullmatch(name):
        return chain(name, [""] * int(found[1] or max(arguments, 1)))
    return None


def read_edges(name: str, source: Source, start: int, end: int) -> Operator:
    """From a list such as `1-2, 1-3: id, ?-3`."""
    written, at = [], start
    for text in source.text[start:end].split(","):
        if not (found := _EDGE.fullmatch(text.strip())):
            place = at + len(text) - len(text.lstrip()) if text.strip() else at
            raise source.error(place, "Expected an edge such as 1-2. Separate edges with commas.")
        if found[1] == "?" and found[3]:
            raise source.error(at, 'An edge from "?" takes its primitive as an argument. Drop the label.')
        if found[3] == ZERO:
            raise source.error(at, "An edge that is always zero does nothing. Remove it.")
        written.append((found[1], found[2], found[3] or ""))
        at += len(text) + 1
    if len(written) > MAX_EDGES:
        raise source.error(start, f"An operator has at most {MAX_EDGES} edges. Split {name} in two.")
    nodes = _in_order(name, [edge[:2] for edge in written], source, start)
    edges, arity = [], 0
    for tail, head, label in written:
        first = None if tail == "?" else nodes.index(tail)
        edges.append(Edge(first, nodes.index(head), None if label else arity, label))
        arity += 0 if label else 2 if first is None else 1
    if not arity:
        raise source.error(start, f"{name} takes no arguments. Leave at least one edge without a label.")
    return Operator(name, nodes, tuple(edges), arity)


def _in_order(name: str, links: list[tuple[str, str]], source: Source, at: int) -> tuple[str, ...]:
    """A topological order that keeps to the order of writing where it can."""
    nodes = list(dict.fromkeys(node for link in links for node in link if node != "?"))
    waiting = {node: [tail for tail, head in links if head == node and tail != "?"] for node in nodes}
    entered = {head for _, head in links}
    ready = [(node in entered, index) for index, node in enumerate(nodes) if not waiting[node]]
    heapq.heapify(ready)
    order: list[str] = []
    while ready:
        order.append(nodes[heapq.heappop(ready)[1]])
        for index, node in enumerate(nodes):
            if order[-1] in waiting[node] and set(waiting[node]) <= set(order):
                heapq.heappush(ready, (True, index))
    if len(order) < len(nodes):
        raise source.error(at, f"The edges of {name} form a cycle. Make each lead towards the output.")
    selectable = order[: max((order.index(head) for tail, head in links if tail == "?"), default=0)]
    for end, word, used in (("input", "into", entered), ("output", "out of", {*dict(links), *selectable})):
        if len(loose := [node for node in order if node not in used]) != 1:
            fault = (
                f"no edge leads {word} {' or '.join(loose)}" if loose else f"an edge leads {word} every node"
            )
            raise source.error(at, f"{name} needs exactly one {end}, but {fault}.")
    return tuple(order)

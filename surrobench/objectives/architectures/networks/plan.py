"""A term's operations in a canonical order, and the shapes that flow through them."""

import graphlib
import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from surrobench.core.errors import InputError
from surrobench.nas_spaces.graphs.builder import Operation
from surrobench.nas_spaces.language.operators import CONCAT, IDENTITY, ZERO
from surrobench.nas_spaces.space import Grammar


class Shape(NamedTuple):
    """Of one input. A text has its features as channels, the height 1, and its length as width."""

    channels: int
    height: int
    width: int

    def __str__(self) -> str:
        return " × ".join(map(str, self))

    def halved(self, channels: int) -> "Shape":
        """Odd sides round up."""
        if min(self.height, self.width) < 2:
            raise InputError(
                f"The image is too small for this network: it is down to {self.height} × {self.width} "
                "pixels, and is to be halved again. Set a larger resolution."
            )
        return Shape(channels, (self.height + 1) // 2, (self.width + 1) // 2)


@dataclass(frozen=True)
class Plan:
    """Edges sorted by their sinks. Vertex 0 is the input, and the highest is the output."""

    edges: tuple[Operation, ...]

    @property
    def output(self) -> int:
        return self.edges[-1].sink

    @property
    def joining(self) -> set[int]:
        """The vertices that concatenate what enters them."""
        return _joining(self.edges)

    def __str__(self) -> str:
        return ", ".join(f"{edge.source}-{edge.sink}: {_label(edge)}" for edge in self.edges)

    def trace(
        self, shape: Shape, step: Callable[[Operation, Shape], Shape], joining: Container[int] = ()
    ) -> Shape:
        """The output's shape. `step` is told of each edge in turn, and says what it makes of its input."""
        shapes = {0: shape}
        for edge in self.edges:
            made = step(edge, shapes[edge.source])
            if edge.sink in joining and edge.sink in shapes and shapes[edge.sink][1:] == made[1:]:
                shapes[edge.sink] = made._replace(channels=made.channels + shapes[edge.sink].channels)
            elif shapes.setdefault(edge.sink, made) != made:
                verb = "concatenated" if edge.sink in joining else "summed"
                raise InputError(
                    f"Two branches cannot be {verb}: one gives {shapes[edge.sink]} (channels × height × "
                    f"width), and the one that ends in {edge.primitive} gives {made}. Make all branches "
                    "between two nodes change the shape alike."
                )
        return shapes[self.output]


def plan_of(space: Grammar, term: str, part: str = "") -> Plan:
    """With no path from input to output, the plan is one zero."""
    edges: Sequence[Operation] = space.operations(term, part)
    if not edges:
        return Plan((Operation(0, 1, ZERO, {}),))
    if space.network != "darts":  # whose identities may reduce, or be concatenated
        edges = _contracted(edges) or [Operation(0, 1, IDENTITY, {})]
    return Plan(_ordered(edges))


def image_step(start: Shape, edge: Operation, shape: Shape) -> Shape:
    """What a built-in primitive of an image network makes of a shape, if the term began with `start`."""
    if edge.primitive == "project":
        while start.height > shape.height:
            start = start.halved(2 * start.channels)
        return shape._replace(channels=start.channels)
    if edge.primitive == "instance" and shape.height * shape.width == 1:
        raise InputError(
            "The image is too small for this network: it is down to one pixel, which instance norm would "
            "erase. Set a larger resolution."
        )
    return shape.halved(2 * shape.channels) if edge.primitive == "down" else shape


def _joining(edges: Sequence[Operation]) -> set[int]:
    return {edge.source for edge in edges if edge.primitive == CONCAT}


def _label(edge: Operation) -> str:
    settings = " ".join(f"{name}={value}" for name, value in edge.settings.items())
    return f"{edge.primitive}({settings})" if settings else edge.primitive


def _contracted(edges: Sequence[Operation]) -> list[Operation]:
    """An identity's ends are merged if nothing else leaves the first, or nothing else enters the second."""
    leaving, entering = Counter(e.source for e in edges), Counter(e.sink for e in edges)
    merged: dict[int, int] = {}

    def vertex(number: int) -> int:
        while number in merged:
            number = merged[number]
        return number

    kept, joining = [], _joining(edges)
    for edge in edges:  # one pass will do, since merging lowers no vertex's count of edges
        source, sink = vertex(edge.source), vertex(edge.sink)
        if edge.primitive == IDENTITY and 1 in (leaving[source], entering[sink]) and sink not in joining:
            merged[sink] = source
            leaving[source] += leaving[sink] - 1
            entering[source] += entering[sink] - 1
        else:
            kept.append(edge)
    return [edge._replace(source=vertex(edge.source), sink=vertex(edge.sink)) for edge in kept]


def _ordered(edges: Sequence[Operation]) -> tuple[Operation, ...]:
    """Vertices are numbered by what lies before and after them, so the order of writing has no say."""
    before = _histories([(edge.source, edge.sink, _label(edge)) for edge in edges])
    after = _histories([(edge.sink, edge.source, _label(edge)) for edge in edges])
    ranks = {v: rank for rank, v in enumerate(sorted(before, key=lambda v: (before[v], after[v])))}
    renumbered = (edge._replace(source=ranks[edge.source], sink=ranks[edge.sink]) for edge in edges)
    return tuple(sorted(renumbered, key=lambda edge: (edge.sink, edge.source, _label(edge))))


def _histories(arcs: list[tuple[int, int, str]]) -> dict[int, tuple[int, str]]:
    """For each vertex: the length of the longest path into it, and a hash of all that leads there."""
    into, sorter = defaultdict(list), graphlib.TopologicalSorter[int]()
    for source, sink, label in arcs:
        into[sink].append((source, label))
        sorter.add(sink, source)
    found: dict[int, tuple[int, str]] = {}
    for vertex in sorter.static_order():
        earlier = sorted((*found[source], label) for source, label in into[vertex])
        length = earlier[-1][0] + 1 if earlier else 0
        found[vertex] = length, hashlib.sha256(repr(earlier).encode()).hexdigest()
    return found

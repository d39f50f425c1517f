"""A grammar's terms as graphs: one at a time to look at, or their features by the hundred."""

import functools
import graphlib
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from surrobench.nas_spaces.graphs.features import (
    MAX_ROUNDS,
    USUAL_ROUNDS,
    Cache,
    Counts,
    Profile,
    View,
    count_labels,
    list_profiles,
)
from surrobench.nas_spaces.graphs.forest import forest_of
from surrobench.nas_spaces.graphs.labelled import LabelledGraphs
from surrobench.nas_spaces.graphs.spans import Expansion
from surrobench.nas_spaces.graphs.templates import INPUT, OUTPUT, Templates
from surrobench.nas_spaces.language.checks import leaves
from surrobench.nas_spaces.language.rules import Rules

DEEPEST_FOLD = 8


class Graph(NamedTuple):
    """What a kernel sees. Nodes are in topological order, from `input` to `output`."""

    labels: tuple[str, ...]
    arcs: tuple[tuple[int, int], ...]


class Operation(NamedTuple):
    """An edge of a network. It reads one vertex and adds to another; the input is 0 and the output 1."""

    source: int
    sink: int
    primitive: str
    settings: Mapping[str, str]


class GraphBuilder:
    """Builds graphs and their features from derivations whose shared variables have been substituted."""

    def __init__(self, rules: Rules, ordered: Collection[str] = ()) -> None:
        self._rules, self.templates = rules, Templates(rules, ordered)
        start = rules.nonterminals[rules.parts[0].nonterminal].productions[0]
        self._separate = start.operator if start.operator and start.operator.kind == "separate" else None
        self.parts = tuple(edge.label for edge in self._separate.edges) if self._separate else ("",)
        """The names of a term's separate graphs."""
        tops = start.arguments if self._separate else (rules.parts[0].nonterminal,)
        self._deepest = functools.cache(self._deepest_level)
        self.views = tuple(
            View(part, level, f"{self.parts[part]} {f'F{level}' if level else 'full'}".strip())
            for part, top in enumerate(tops)
            for level in (
                None,
                *range(min(self._deepest(top, rules.depth - bool(self._separate)), DEEPEST_FOLD), 1, -1),
            )
        )
        """For each part the full graph, then its folds from the finest to the coarsest."""
        self._counts = {
            most: Cache(functools.partial(self._count, most)) for most in (USUAL_ROUNDS, MAX_ROUNDS)
        }
        self.profiles: Cache[Profile] = Cache(self._profiles)

    def _deepest_level(self, nonterminal: int, room: int) -> int:
        """The deepest level at which an operator can stand, or 0 if there is none."""
        found = 0
        for production in self._rules.nonterminals[nonterminal].productions:
            for own in (
                leaves(self._rules.parts[production.variable].nonterminal, self._rules)
                if production.variable
                else (production,)
            ):
                left = self._rules.depth if production.variable else room
                if own.arguments and left > 1:
                    found = max(found, len(own.path) + max(self._deepest(a, left - 1) for a in own.arguments))
        return found

    def _expand(self, derivations: Sequence[str], closed: np.ndarray | None = None) -> list[Expansion]:
        forest = forest_of(derivations, self.templates.arities)
        roots = [forest.roots]
        if self._separate:
            roots = [forest.children[forest.first[forest.roots] + part] for part in range(len(self.parts))]
        return [Expansion(forest, own, self.templates, closed) for own in roots]

    def counts(self, derivations: Sequence[str], rounds: int = MAX_ROUNDS) -> list[Counts]:
        """Label counts for at least `rounds` rounds. Later rounds are costly, and most fits need none."""
        return self._counts[USUAL_ROUNDS if rounds <= USUAL_ROUNDS else MAX_ROUNDS](derivations)

    def labelled(self, derivations: Sequence[str]) -> list[LabelledGraphs]:
        """The graphs of all these terms, for each view."""
        expansions, graphs = self._expand(derivations), list[LabelledGraphs]()
        for view in self.views:
            graphs.append(
                LabelledGraphs(expansions[view.part], view.level, graphs[-1] if view.level else None)
            )
        return graphs

    def _count(self, rounds: int, derivations: list[str]) -> list[Counts]:
        graphs = self.labelled(derivations)
        return count_labels(graphs, self.views, self.templates.hashes, len(derivations), rounds)

    def _profiles(self, derivations: list[str]) -> list[Profile]:
        return list_profiles(
            [LabelledGraphs(own, None) for own in self._expand(derivations)], len(derivations)
        )

    def graph(self, derivation: str, level: int | None, part: int) -> Graph:
        return self._graph(LabelledGraphs(self._expand([derivation])[part], level), {})

    def outline(self, derivation: str, part: int, closed: np.ndarray) -> tuple[Graph, dict[str, Graph]]:
        """The graph with the subterms of some productions as blocks #1, #2, ..., and their graphs."""
        expansion = self._expand([derivation], closed)[part]
        labelled, forest = LabelledGraphs(expansion, None), expansion.forest
        numbers: dict[tuple[str, Graph], int] = {}
        names = {}
        for node in np.argsort(labelled.nodes.symbols).tolist():
            at, own = (
                labelled.nodes.symbols[node],
                self._rules.productions[forest.productions[labelled.nodes.symbols[node]]],
            )
            if closed[own.number] and self.templates.labels[own.number] == labelled.nodes.labels[node]:
                inside = self._graph(
                    LabelledGraphs(Expansion(forest, np.array([at]), self.templates), None), {}
                )
                names[node] = f"#{numbers.setdefault((own.symbol, inside), len(numbers) + 1)}"
        return self._graph(labelled, names), {
            f"{n}  {symbol}": inside for (symbol, inside), n in numbers.items()
        }

    def _graph(self, labelled: LabelledGraphs, renamed: Mapping[int, str]) -> Graph:
        nodes, arcs, names = labelled.nodes, labelled.arcs(), self.templates.names
        labels = [
            f"{names[setting].partition('.')[2]}={names[label]}" if setting else names[label]
            for label, setting in zip(nodes.labels, nodes.settings, strict=True)
        ]
        inner = [node for node in _in_order(len(labels), arcs) if node > 1]
        order = [0, *inner, 1]
        places = {node: place for place, node in enumerate(order)}
        return Graph(
            tuple(renamed.get(node, labels[node]) for node in order),
            tuple(sorted((places[p], places[q]) for p, q in arcs)),
        )

    def operations(self, derivation: str, part: int) -> tuple[Operation, ...]:
        expansion = self._expand([derivation], self.templates.has_settings)[part]
        spans = expansion.leaves.where(~np.isin(expansion.leaves.labels, (INPUT, OUTPUT)))
        links = list(zip(spans.sources.tolist(), spans.sinks.tolist(), strict=True))
        ranks = {vertex: rank for rank, vertex in enumerate(_in_order(expansion.vertices, links))}
        numbers, found = {1: 0, 2: 1}, []
        for edge in sorted(range(len(links)), key=lambda edge: (ranks[links[edge][1]], spans.symbols[edge])):
            source, sink = (numbers.setdefault(vertex, len(numbers)) for vertex in links[edge])
            name, at = self.templates.names[spans.labels[edge]], spans.symbols[edge]
            own = self._rules.productions[ord(derivation[at])]
            settings = own.operator.edges if own.operator and own.symbol == name else ()
            values = (self._rules.productions[ord(character)].symbol for character in derivation[at + 1 :])
            found.append(
                Operation(source, sink, name, dict(zip((s.label for s in settings), values, strict=False)))
            )
        return tuple(found)


def _in_order(count: int, links: list[tuple[int, int]]) -> list[int]:
    sorter = graphlib.TopologicalSorter(dict.fromkeys(range(count), ()))
    for source, sink in links:
        sorter.add(sink, source)
    return list(sorter.static_order())

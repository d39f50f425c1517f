"""Random grammars, with a slow and plain reading of the paper's definitions to check ours against."""

import functools
import itertools
import json
import random
import re

import pytest

import surrobench as sb
from surrobench.nas_spaces.space import Grammar

EDGES = {
    "Sequential2": [(1, 2), (2, 3)],
    "Residual2": [(1, 2), (1, 3), (2, 3)],
    "Twin": [(1, 2), (1, 2)],
    "Backwards": [(2, 3), (1, 3), (1, 2)],
    "Wrap": [(1, 2)],
}


def _reached(edges, start):
    found = {start}
    for _ in edges:
        found |= {sink for source, sink in edges if source in found}
    return found


class Toy:
    """A term is a primitive, or a tuple of its nonterminal, its operator and its arguments."""

    def __init__(self, seed):
        rng, names = random.Random(seed), "SAB"
        self.depth, self.connected, self.most_convs = (
            rng.randint(2, 3),
            rng.random() < 0.6,
            rng.choice([1, 3]),
        )
        self.rules = {
            name: [
                (primitive, ()) for primitive in rng.sample(["zero", "id", "conv", "pool"], rng.randint(1, 2))
            ]
            + [
                (op, tuple(rng.choices(names, k=len(EDGES[op]))))
                for op in rng.sample(list(EDGES), rng.randint(name == "S", 2))
            ]
            for name in names
        }
        lines = [f"operator {op} = {', '.join(f'{a}-{b}' for a, b in edges)}" for op, edges in EDGES.items()]
        for name, rule in self.rules.items():
            written = [f"{op}({', '.join(below)})" if below else op for op, below in rule]
            lines.append(f"{name} ::= " + " | ".join(f"{text} @{rng.randint(1, 4)}" for text in written))
        lines += [f"depth {self.depth}", *["require connected"] * self.connected]
        inside = {
            name for rule in self.rules.values() for op, below in rule if op == "Residual2" for name in below
        }
        if any(("conv", ()) in self.rules[name] for name in inside):
            lines.append(f"require at most {self.most_convs} conv in Residual2")
        self.source, self.every = "\n".join(lines), functools.cache(self._every)

    def _every(self, name="S", room=None):
        if room is None:
            return [term for term in self.every("S", self.depth) if term != "zero" or not self.connected]
        terms = [op for op, below in self.rules[name] if not below]
        for op, below in self.rules[name] if room > 1 else ():
            for arguments in (
                itertools.product(*(self.every(inner, room - 1) for inner in below)) if below else ()
            ):
                present = [edge for edge, own in zip(EDGES[op], arguments, strict=True) if own != "zero"]
                if self.connected and max(map(max, EDGES[op])) not in _reached(present, 1):
                    continue
                if op != "Residual2" or arguments.count("conv") <= self.most_convs:
                    terms.append((name, op, arguments))
        return terms

    def text(self, term):
        return term if isinstance(term, str) else f"{term[1]}({', '.join(map(self.text, term[2]))})"

    def edges(self, term, fold=None):
        """The pruned network's edges, as (source, sink, label). The input is "in" and the output "out"."""

        def expand(term, source, sink, place):
            if isinstance(term, str):
                return [(source, sink, term, place)] * (term != "zero")
            ends = {1: source, max(map(max, EDGES[term[1]])): sink}
            label = f"{term[0]}:{term[1]}"
            owners[place] = source, sink, label
            return [
                edge
                for k, ((a, b), inner) in enumerate(zip(EDGES[term[1]], term[2], strict=True))
                for edge in expand(inner, ends.get(a, (place, a)), ends.get(b, (place, b)), (*place, k))
            ]

        owners = {}
        edges = expand(term, "in", "out", ())
        forwards, backwards = (
            _reached([e[:2] for e in edges], "in"),
            _reached([e[1::-1] for e in edges], "out"),
        )
        alive = [edge for edge in edges if edge[0] in forwards and edge[1] in backwards]
        closed = {edge[3][: fold - 1] for edge in alive if fold and len(edge[3]) >= fold}
        return [edge[:3] for edge in alive if not fold or len(edge[3]) < fold] + [owners[p] for p in closed]

    def graph(self, term, fold=None):
        edges = [("before", "in", "input"), *self.edges(term, fold), ("out", "after", "output")]
        skips, nodes = [e[:2] for e in edges if e[2] == "id"], [e for e in edges if e[2] != "id"]
        pairs = itertools.product(enumerate(nodes), repeat=2)
        return [e[2] for e in nodes], [(i, j) for (i, p), (j, q) in pairs if q[0] in _reached(skips, p[1])]


@pytest.fixture(scope="session")
def toys():
    """Pairs of a random grammar and its space, for those that have 1 to 3,000 terms."""
    found = []
    for toy in map(Toy, range(60)):
        try:
            space = Grammar("toy", toy.source)
        except sb.InputError as error:
            assert "No term of S" in str(error) and not toy.every()
            continue
        found += [(toy, space)] * (space.size <= 3000)
    assert len(found) > 40
    return found


@pytest.fixture
def read():
    return lambda text, **settings: Grammar(
        "my.grammar", re.sub(r"(?m)^ {8}", "", text).lstrip("\n"), **settings
    )


@pytest.fixture
def reference(shared):
    return json.loads((shared / "facts" / "nas_values.json").read_text())

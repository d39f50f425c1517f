"""Mutation, crossover and self-crossover of one derivation, as the NAS paper defines them.

Each returns a valid derivation that differs from its first parent, or None if it found none.
"""

import functools
import random
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from surrobench.nas_spaces.census import Census
from surrobench.nas_spaces.language.rules import Production

TRIES = 50


@dataclass(frozen=True)
class Tree:
    """A derivation, with the relations between its symbols by position."""

    derivation: str
    productions: list[Production]
    parents: list[int]
    depths: list[int]
    ends: list[int]
    swappable: list[int]
    """The positions whose nonterminal has a choice."""
    kin: dict[int, list[int]]
    """The same, by nonterminal."""

    def subtree(self, at: int) -> str:
        return self.derivation[at : self.ends[at]]

    def height(self, at: int) -> int:
        return max(self.depths[at : self.ends[at]]) - self.depths[at] + 1

    def children(self, at: int) -> list[int]:
        found = [at + 1]
        while self.ends[found[-1]] < self.ends[at]:
            found.append(self.ends[found[-1]])
        return found


class Variation:
    def __init__(self, census: Census) -> None:
        self._census, self._rules = census, census.rules
        self._tree = functools.lru_cache(maxsize=256)(self._lay_out)

    def _lay_out(self, derivation: str) -> Tree:
        productions = [self._rules.productions[ord(character)] for character in derivation]
        parents, depths, ends = [], [], list(range(1, len(derivation) + 1))
        slots, kin = [(-1, 1)], defaultdict(list)
        for at, production in enumerate(productions):
            parent, depth = slots.pop()
            parents.append(parent)
            depths.append(depth)
            slots += [(at, depth + 1)] * len(production.arguments)
            if len(self._rules.nonterminals[production.nonterminal].productions) > 1:
                kin[production.nonterminal].append(at)
        for at in range(len(derivation) - 1, 0, -1):
            ends[parents[at]] = max(ends[parents[at]], ends[at])
        swappable = sorted(at for group in kin.values() for at in group)
        return Tree(derivation, productions, parents, depths, ends, swappable, dict(kin))

    def mutate(self, derivation: str, part: int, rng: random.Random) -> str | None:
        """Draw one subtree afresh."""
        tree = self._tree(derivation)
        for _ in range(TRIES if tree.swappable else 0):
            at = _any(tree.swappable, rng)
            room = self._rules.depth - tree.depths[at] + 1
            choice = (
                self._census.free(tree.productions[at].nonterminal, room) if at else self._census.wholes[part]
            )
            assert choice is not None
            for _ in range(TRIES if choice.terms > 1 else 0):
                if child := self._grafted(tree, {at: self._census.sample(choice, room, rng)}):
                    return child
        return None

    def cross(self, first: str, second: str, rng: random.Random) -> str | None:
        """Replace a subtree of the first by one of the second that has the same nonterminal."""
        tree, other = self._tree(first), self._tree(second)
        for _ in range(TRIES if tree.swappable else 0):
            at = _any(tree.swappable, rng)
            donors = other.kin.get(tree.productions[at].nonterminal)
            if at and donors and self._has_room(tree, at, other, donor := _any(donors, rng)):  # noqa: SIM102
                if child := self._grafted(tree, {at: other.subtree(donor)}):
                    return child
        return None

    def self_cross(self, derivation: str, rng: random.Random) -> str | None:
        """Let two subtrees that have the same nonterminal trade places."""
        tree = self._tree(derivation)
        for _ in range(TRIES if tree.swappable else 0):
            at = _any(tree.swappable, rng)
            left, right = sorted((at, _any(tree.kin[tree.productions[at].nonterminal], rng)))
            apart = tree.ends[left] <= right
            if apart and self._has_room(tree, left, tree, right) and self._has_room(tree, right, tree, left):  # noqa: SIM102
                if child := self._grafted(tree, {left: tree.subtree(right), right: tree.subtree(left)}):
                    return child
        return None

    def _has_room(self, tree: Tree, at: int, donor: Tree, taken: int) -> bool:
        return tree.depths[at] + donor.height(taken) - 1 <= self._rules.depth

    def _grafted(self, tree: Tree, grafts: Mapping[int, str]) -> str | None:
        """With new subtrees at some positions, if that changes it and keeps to the parents' constraints."""
        heads = {at: self._rules.productions[ord(graft[0])] for at, graft in grafts.items()}
        derivation = tree.derivation
        for at in sorted(grafts, reverse=True):
            if at and (parent := tree.productions[tree.parents[at]]).constraints:
                siblings = tree.children(tree.parents[at])
                if parent.fault([heads.get(child, tree.productions[child]).symbol for child in siblings]):
                    return None
            derivation = derivation[:at] + grafts[at] + derivation[tree.ends[at] :]
        return None if derivation == tree.derivation else derivation


def _any(positions: list[int], rng: random.Random) -> int:
    # Only `random()` is promised to give the same numbers in every version of Python.
    return positions[int(rng.random() * len(positions))]

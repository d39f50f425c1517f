"""A cell of NAS-Bench-101 (Ying et al. 2019), pruned, and how it shares out its channels. No torch."""

from typing import NamedTuple

from surrobench.core.errors import InputError
from surrobench.nas_spaces.language.operators import IDENTITY, ZERO
from surrobench.nas_spaces.term import Term

INNER = 5


class Cell(NamedTuple):
    """Node 0 is the input. The nodes keep their written order, on which the share of channels depends."""

    operations: tuple[Term, ...]
    sources: tuple[tuple[int, ...], ...]
    """For each inner node and then the output, the nodes that it reads."""

    def channels(self, total: int) -> list[int]:
        """Each inner node's. Those that the output concatenates share the total, and the rest follow them."""
        pieces = [node for node in self.sources[-1] if node]
        if total < len(pieces):
            raise InputError(
                f"This cell concatenates {len(pieces)} nodes, so its width must be at least that."
            )
        found = {node: (total + len(pieces) - 1 - at) // len(pieces) for at, node in enumerate(pieces)}
        for node in reversed(range(1, len(self.sources))):
            if node not in found:
                found[node] = max(
                    found[at] for at, own in enumerate(self.sources[:-1], start=1) if node in own
                )
        return [found[node] for node in range(1, len(self.sources))]


def cell_of(term: Term) -> Cell:
    pairs = [(source, sink) for sink in range(1, INNER + 2) for source in range(sink)]
    links, operations = term.arguments[: len(pairs)], term.arguments[len(pairs) :]
    if len(operations) != INNER or not set(links) <= {IDENTITY, ZERO} or {IDENTITY, ZERO} & set(operations):
        raise InputError(
            f"A network of the kind nb101 needs {len(pairs)} links that are id or zero, and then {INNER} "
            "operations that are neither. Model the grammar on the built-in nb101."
        )
    present = [pair for pair, link in zip(pairs, links, strict=True) if link == IDENTITY]
    reached, leading = {0}, {INNER + 1}
    for (source, sink), (earlier, later) in zip(present, reversed(present), strict=True):
        reached |= {sink} if source in reached else set()
        leading |= {earlier} if later in leading else set()
    kept = sorted(reached & leading | {0, INNER + 1})
    return Cell(
        tuple(operations[node - 1] for node in kept[1:-1]),
        tuple(tuple(at for at, own in enumerate(kept) if (own, node) in present) for node in kept[1:]),
    )

"""Refuse a grammar whose networks would sum branches of different resolutions."""

from surrobench.nas_spaces.language.operators import ZERO, Edge
from surrobench.nas_spaces.language.rules import Production, Rules
from surrobench.nas_spaces.language.statements import Statements


def check_resolutions(order: list[Production], rules: Rules, statements: Statements) -> None:
    """All terms of a nonterminal, and all paths to a node, must halve the resolution equally often."""
    halving, error = {name.symbol for name in statements.halving}, statements.source.error
    known: dict[int, int] = {}

    def halvings(production: Production) -> int | None:
        operator = production.operator
        if production.variable:
            return known.get(rules.parts[production.variable].nonterminal)
        if operator is None or operator.kind == "primitive":
            return None if production.symbol == ZERO else int(production.symbol in halving)
        nodes = {0: 0}
        for edge in sorted(operator.edges, key=lambda edge: edge.sink):
            own = (
                int(edge.label in halving)
                if edge.argument is None
                else known.get(production.arguments[edge.argument])
            )
            for source in _sources(production, edge, rules):
                if own is None or source not in nodes:
                    continue
                if nodes.setdefault(edge.sink, total := nodes[source] + own) != total:
                    raise error(
                        production.at,
                        f"Paths that halve the resolution {nodes[edge.sink]} and {total} time(s) meet at "
                        f"node {operator.nodes[edge.sink]} of {operator.name}, and cannot be summed. "
                        "Make them equal.",
                    )
        return nodes.get(len(operator.nodes) - 1)

    for production in order * 2:  # a nonterminal first met as zero is known only in the second pass
        count = halvings(production)
        if count is not None and known.setdefault(production.nonterminal, count) != count:
            raise error(
                production.at,
                f"This alternative of {rules.nonterminals[production.nonterminal].name} halves the "
                f"resolution {count} time(s), but another {known[production.nonterminal]}. "
                "Give each count its own nonterminal.",
            )


def _sources(production: Production, edge: Edge, rules: Rules) -> list[int]:
    if edge.source is not None or production.operator is None:
        return [edge.source or 0]
    choices = rules.nonterminals[production.arguments[(edge.argument or 0) + 1]].productions
    return [production.operator.nodes.index(choice.symbol) for choice in choices]

"""Refuse rules that make no term, endless or ambiguous terms, or networks whose branches cannot be summed."""

import graphlib
import itertools
from collections import defaultdict
from collections.abc import Iterator

from surrobench.nas_spaces.language.operators import MAX_EDGES, ZERO
from surrobench.nas_spaces.language.rules import Production, Rules
from surrobench.nas_spaces.language.statements import Statements
from surrobench.nas_spaces.notation import MAX_DEPTH

_SHOWN = 120


def check_rules(rules: Rules, statements: Statements) -> None:
    order = _by_productivity(rules, statements)
    _check_recursion(rules, statements)
    for production in rules.productions:
        _check_arguments(production, rules, statements)
    _check_unambiguous(rules, statements)
    if statements.halving:
        _check_resolutions(order, rules, statements)


def needs(production: Production, rules: Rules) -> tuple[int, ...]:
    """The nonterminals directly beneath it, once variables are substituted."""
    return (
        production.arguments
        if production.variable is None
        else (rules.parts[production.variable].nonterminal,)
    )


def reachable(rules: Rules, *starts: int) -> set[int]:
    found, waiting = set(starts), list(starts)
    while waiting:
        below = {n for p in rules.nonterminals[waiting.pop()].productions for n in needs(p, rules)}
        waiting += below - found
        found |= below
    return found


def _by_productivity(rules: Rules, statements: Statements) -> list[Production]:
    """The productions, each after one for every nonterminal that it needs."""
    lacking = {p: set(needs(p, rules)) for p in rules.productions}
    users = defaultdict(list)
    for production, needed in lacking.items():
        for nonterminal in needed:
            users[nonterminal].append(production)
    order, productive = [p for p in rules.productions if not lacking[p]], set()
    for production in order:  # which grows on the way
        productive.add(production.nonterminal)
        for user in users.pop(production.nonterminal, ()):
            lacking[user].remove(production.nonterminal)
            order += [] if lacking[user] else [user]
    barren = [n for n in range(len(statements.rules)) if n not in productive]
    if barren:
        # Blame one that leads only to others like it, not one that merely uses it.
        name, _, at = rules.nonterminals[min(barren[:200], key=lambda n: len(reachable(rules, n)))]
        raise statements.source.error(
            at, f"{name} is unproductive: none of its alternatives ever ends. Add one such as a primitive."
        )
    return order


def _check_recursion(rules: Rules, statements: Statements) -> None:
    for production in rules.productions:
        if production.variable and production.nonterminal in reachable(rules, *needs(production, rules)):
            raise statements.source.error(
                production.at, f"{production.symbol} would be part of its own term. Use a nonterminal here."
            )
    below = {
        n: {a for p in rule.productions for a in p.arguments} for n, rule in enumerate(rules.nonterminals)
    }
    if statements.depth is not None:
        return
    depths: dict[int, int] = {}
    try:
        for n in graphlib.TopologicalSorter(below).static_order():
            depths[n] = 1 + max((depths[inner] for inner in below[n]), default=0)
    except graphlib.CycleError as cycle:
        name, _, at = rules.nonterminals[min(cycle.args[1])]
        raise statements.source.error(
            at, f'{name} is recursive, so terms could be nested for ever. Add a limit, such as "depth 4".'
        ) from None
    if max(depths.values()) > MAX_DEPTH:
        name, _, at = rules.nonterminals[max(depths, key=depths.__getitem__)]
        raise statements.source.error(at, f"Terms of {name} are nested over {MAX_DEPTH} deep. Flatten them.")


def leaves(nonterminal: int, rules: Rules) -> Iterator[Production]:
    """Its productions, with each variable's in the place of that variable."""
    waiting, seen = [nonterminal], {nonterminal}
    while waiting:
        for production in rules.nonterminals[waiting.pop()].productions:
            if production.variable is None:
                yield production
            elif (inner := rules.parts[production.variable].nonterminal) not in seen:
                seen.add(inner)
                waiting.append(inner)


def _check_arguments(production: Production, rules: Rules, statements: Statements) -> None:
    operator, error = production.operator, statements.source.error
    if operator is None:
        return
    if operator.kind == "separate":
        start = rules.parts[0].nonterminal
        nested = start in reachable(rules, *production.arguments)
        if nested or rules.nonterminals[start].productions != (production,):
            raise error(
                production.at, f"{operator.name} is separate, so it must be the start's only alternative."
            )
    edges = 0
    for edge in operator.edges:
        argument = edge.argument or 0
        if operator.kind == "primitive":
            for value in leaves(production.arguments[argument], rules):
                if value.arguments:
                    raise error(
                        value.at, f"The setting {edge.label} of {operator.name} must be a word or a number."
                    )
        sources = (
            ()
            if edge.source is not None
            else rules.nonterminals[production.arguments[argument + 1]].productions
        )
        edges += len(sources) or 1
        for source in sources:
            if source.arguments or source.variable or source.symbol not in operator.nodes[: edge.sink]:
                raise error(
                    source.at,
                    f"{source.symbol} is the source of an edge into node {operator.nodes[edge.sink]} of "
                    f"{operator.name}, so it must name an earlier node: "
                    f"{', '.join(operator.nodes[: edge.sink])}.",
                )
    if edges > MAX_EDGES:
        raise error(
            production.at, f'{operator.name} has over {MAX_EDGES} edges, counting each choice of a "?".'
        )


def _check_unambiguous(rules: Rules, statements: Statements) -> None:
    """Sizes count derivations and folds are read off them, so no term may have two."""

    def alike(first: int, second: int) -> list[tuple[Production, Production]]:
        shapes = defaultdict(list)
        for q in rules.nonterminals[second].productions:
            shapes[q.symbol, len(q.arguments)].append(q)
        return [
            (p, q) for p in rules.nonterminals[first].productions for q in shapes[p.symbol, len(p.arguments)]
        ]

    def below(p: Production, q: Production) -> list[tuple[int, int]]:
        return list(zip(p.arguments, q.arguments, strict=True))

    rivals = [(p, q) for n in range(len(rules.nonterminals)) for p, q in alike(n, n) if p.number < q.number]
    pairs: dict[tuple[int, int], list[tuple[Production, Production]]] = {}
    waiting = [pair for rival in rivals for pair in below(*rival)]
    while waiting:
        if (pair := waiting.pop()) not in pairs:
            pairs[pair] = alike(*pair)
            waiting += [inner for both in pairs[pair] for inner in below(*both)]

    common: dict[tuple[int, int], str] = {}

    def example(p: Production, q: Production) -> str | None:
        if not all(pair in common for pair in below(p, q)):
            return None
        text = f"{p.symbol}({', '.join(common[pair] for pair in below(p, q))})" if p.arguments else p.symbol
        return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."

    for _ in range(rules.depth - 1):
        found = {
            pair: next(filter(None, itertools.starmap(example, pairs[pair])), None)
            for pair in pairs.keys() - common
        }
        if not any(found.values()):
            break
        common |= {pair: text for pair, text in found.items() if text}
    for p, q in rivals:
        if text := example(p, q):
            line = statements.source.text.count("\n", 0, p.at) + 1
            raise statements.source.error(
                q.at,
                f"{rules.nonterminals[p.nonterminal].name} can make {text} both here and by an "
                f"alternative on line {line}, so it would be counted twice. Keep one of them.",
            )


def _check_resolutions(order: list[Production], rules: Rules, statements: Statements) -> None:
    """All terms of a nonterminal, and all paths to a node, must halve the resolution equally often."""
    halving, error = {name.symbol for name in statements.halving}, statements.source.error
    known: dict[int, int] = {}

    def halvings(production: Production) -> int | None:
        operator = production.operator
        if production.variable:
            return known.get(needs(production, rules)[0])
        if operator is None or operator.kind == "primitive":
            return None if production.symbol == ZERO else int(production.symbol in halving)
        nodes = {0: 0}
        for edge in sorted(operator.edges, key=lambda edge: edge.sink):
            own = (
                int(edge.label in halving)
                if edge.argument is None
                else known.get(production.arguments[edge.argument])
            )
            if own is None or (edge.source or 0) not in nodes:
                continue
            total = nodes[edge.source or 0] + own
            if nodes.setdefault(edge.sink, total) != total:
                raise error(
                    production.at,
                    f"Paths that halve the resolution {nodes[edge.sink]} and {total} time(s) meet at node "
                    f"{operator.nodes[edge.sink]} of {operator.name}, and cannot be summed. Make them equal.",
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

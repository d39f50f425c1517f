"""Refuse rules that make no term or endless ones, or whose operators are given what they cannot take."""

import graphlib
from collections import defaultdict
from collections.abc import Iterator

from surrobench.nas_spaces.language.ambiguity import check_unambiguous
from surrobench.nas_spaces.language.operators import MAX_EDGES, ZERO
from surrobench.nas_spaces.language.resolutions import check_resolutions
from surrobench.nas_spaces.language.rules import Production, Rules
from surrobench.nas_spaces.language.statements import Statements
from surrobench.nas_spaces.notation import MAX_DEPTH


def check_rules(rules: Rules, statements: Statements) -> None:
    order = _by_productivity(rules, statements)
    _check_recursion(rules, statements)
    _check_variables(rules, statements)
    for production in rules.productions:
        _check_arguments(production, rules, statements)
    check_unambiguous(rules, statements)
    if statements.halving:
        check_resolutions(order, rules, statements)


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


def _check_variables(rules: Rules, statements: Statements) -> None:
    start, error = rules.parts[0].nonterminal, statements.source.error
    used = {p.symbol for n in reachable(rules, start) for p in rules.nonterminals[n].productions}
    for name in statements.variables:
        if name not in used:
            raise error(statements.places[name], f"No term uses the variable {name}. Use it, or remove it.")
    # A part is counted and sampled by itself, so no constraint on another may depend on its term.
    watched = {(a, c.symbol) for p in rules.productions for c in p.constraints for a in p.arguments}
    for nonterminal, symbol in sorted(watched | ({(start, ZERO)} if rules.connected else set())):
        for p in rules.nonterminals[nonterminal].productions:
            if p.variable and any(own.symbol == symbol for own in leaves(needs(p, rules)[0], rules)):
                raise error(
                    p.at,
                    f"The variable {p.symbol} can be {symbol}, which a constraint here would have to see. "
                    f"Take {symbol} out of its rule, and offer it beside the variable.",
                )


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
    edges, kinds = 0, dict[int, tuple[int, ...]]()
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
        own = production.arguments[argument : argument + 2]
        if sources and kinds.setdefault(edge.sink, own) != own:
            raise error(
                production.at,
                f'The edges from "?" into node {operator.nodes[edge.sink]} of {operator.name} have no order, '
                "so give them the same two nonterminals.",
            )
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

"""Refuse a grammar that can make one term in two ways."""

import itertools
from collections import defaultdict

from surrobench.nas_spaces.language.rules import Production, Rules
from surrobench.nas_spaces.language.statements import Statements

_SHOWN = 120


def check_unambiguous(rules: Rules, statements: Statements) -> None:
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

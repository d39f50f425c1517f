"""Resolve each name of a grammar's statements to a nonterminal, an operator, a variable or a primitive."""

import functools
from collections.abc import Iterator

from surrobench.core.errors import suggest
from surrobench.nas_spaces.language import operators
from surrobench.nas_spaces.language.constraints import (
    Complete,
    Connected,
    Constraint,
    Count,
    DistinctSources,
    reading_order,
)
from surrobench.nas_spaces.language.operators import MAX_EDGES, ZERO, Operator
from surrobench.nas_spaces.language.rules import Nonterminal, Part, Production, Rules
from surrobench.nas_spaces.language.statements import Statements
from surrobench.nas_spaces.notation import MAX_DEPTH, Expression

MAX_PRODUCTIONS = 20_000
Alternatives = list[tuple[Expression, float]]


def resolve(statements: Statements) -> Rules:
    return _Resolver(statements).rules()


class _Resolver:
    def __init__(self, statements: Statements) -> None:
        self.statements, self.error = statements, statements.source.error
        self.numbers = {name: number for number, name in enumerate(statements.rules)}
        # An argument that is not a nonterminal gets one of its own, with that single alternative.
        self.waiting = [(name, rule, statements.places[name]) for name, rule in statements.rules.items()]
        self.literals: dict[tuple[str, str], int] = {}
        self.productions: list[Production] = []
        self.operator = functools.cache(self._operator)
        self.constraints = functools.cache(self._constraints)

    def rules(self) -> Rules:
        given = self.statements
        parts = [Part("", self._named(given.start) if given.start else 0)]
        parts += [Part(name, self._named(rule)) for name, rule in given.variables.items()]
        nonterminals = []
        for number, (name, alternatives, at) in enumerate(self.waiting):  # which grows on the way
            found = tuple(self._production(number, *flat) for flat in self._flat(alternatives, (name,), 1.0))
            nonterminals.append(Nonterminal(name, found, at))
        self._check_mentions(nonterminals)
        depth = given.depth or MAX_DEPTH
        return Rules(tuple(nonterminals), tuple(self.productions), tuple(parts), depth, given.connected)

    def _named(self, name: Expression) -> int:
        if name.symbol not in self.numbers:
            raise self._undefined(name)
        return self.numbers[name.symbol]

    def _undefined(self, name: Expression) -> Exception:
        hint = suggest(name.symbol, [*self.numbers, *self.statements.variables])
        return self.error(
            name.at,
            f"{name.symbol} is not defined. {hint} Or give it a rule: {name.symbol} ::= ... "
            "Only primitives, whose names start in lower case, need none.",
        )

    def _flat(
        self, alternatives: Alternatives, path: tuple[str, ...], share: float
    ) -> Iterator[tuple[Expression, tuple[str, ...], float]]:
        """Alternatives that are nonterminals give way to their own. One listed twice weighs double."""
        merged: dict[str, tuple[Expression, float]] = {}
        for expression, weight in alternatives:
            first, before = merged.get(str(expression), (expression, 0.0))
            merged[str(expression)] = first, before + weight
        total = sum(weight for _, weight in alternatives)
        for expression, weight in merged.values():
            name = expression.symbol
            if name not in self.numbers or expression.arguments:
                yield expression, path, share * weight / total
            elif name in path or len(path) == MAX_DEPTH:
                circle = " ::= ".join([*path[:8], name])
                raise self.error(
                    expression.at, f"{circle} goes round without making a symbol. Remove a step."
                )
            else:
                yield from self._flat(self.statements.rules[name], (*path, name), share * weight / total)

    def _production(
        self, nonterminal: int, written: Expression, path: tuple[str, ...], weight: float
    ) -> Production:
        name, given, variables = written.symbol, len(written.arguments), list(self.statements.variables)
        if len(self.productions) == MAX_PRODUCTIONS:
            raise self.error(written.at, f"A grammar has at most {MAX_PRODUCTIONS:,} productions.")
        if given and (name in self.numbers or name in variables):
            raise self.error(written.at, f"{name} stands for a term, and takes no arguments. Remove them.")
        operator = None if name in variables else self.operator(name, given)
        if operator is None and given:
            known = [*self.statements.operators, *operators.BUILT_IN, "Sequential", operators.CONCAT]
            raise self.error(
                written.at,
                f"The operator {name} is not defined. {suggest(name, known)} "
                f"Or list its edges: operator {name} = 1-2, 2-3",
            )
        if operator is None and name not in variables and name[0].isupper():
            raise self._undefined(written)
        if operator is not None and operator.arity != given:
            raise self.error(written.at, f"{name} takes {operator.arity} argument(s), but is given {given}.")
        if given > MAX_EDGES:
            raise self.error(written.at, f"An operator takes at most {MAX_EDGES} arguments. Nest two.")
        production = Production(
            number=len(self.productions),
            nonterminal=nonterminal,
            symbol=name,
            arguments=tuple(self._argument(argument, path[-1]) for argument in written.arguments),
            operator=operator,
            variable=variables.index(name) + 1 if name in variables else None,
            path=path,
            weight=max(weight, 1e-100),
            constraints=self.constraints(operator) if operator else (),
            order=reading_order(operator) if operator else (),
            at=written.at,
        )
        self.productions.append(production)
        return production

    def _argument(self, written: Expression, owner: str) -> int:
        if written.symbol in self.numbers and not written.arguments:
            return self.numbers[written.symbol]
        key = owner, str(written)
        if key not in self.literals:
            self.literals[key] = len(self.waiting)
            self.waiting.append((owner, [(written, 1.0)], written.at))
        return self.literals[key]

    def _operator(self, name: str, given: int) -> Operator | None:
        if name in self.statements.operators:
            return self.statements.operators[name] or operators.chain(name, [""] * max(given, 1))
        return operators.built_in(name, given)

    def _constraints(self, operator: Operator) -> tuple[Constraint, ...]:
        found: list[Constraint] = [DistinctSources(operator)] if operator.selects else []
        if self.statements.connected and operator.kind == "graph":
            found.append(Connected(self._fixed(operator, self.statements.places["require connected"])))
        if self.statements.connected and operator.kind == "separate":
            found.append(Count(ZERO, 0, 0, "has a part with no path from its input to its output"))
        for wanted in self.statements.requirements:
            if wanted.operator.symbol != operator.name:
                continue
            if wanted.symbol is None:
                found.append(Complete(self._fixed(operator, wanted.operator.at)))
            else:
                fault = f"must have {wanted.words} {wanted.symbol} among its arguments"
                found.append(Count(wanted.symbol.symbol, wanted.low, wanted.high, fault))
        return tuple(found)

    def _fixed(self, operator: Operator, at: int) -> Operator:
        if operator.selects:
            raise self.error(at, f'This constraint needs fixed edges, but {operator.name} has some from "?".')
        return operator

    def _check_mentions(self, nonterminals: list[Nonterminal]) -> None:
        """A statement about a symbol that no rule makes is a slip, and would do nothing."""
        given, symbols = self.statements, {production.symbol for production in self.productions}
        symbols |= {edge.label for p in self.productions if p.operator for edge in p.operator.edges}
        for name in [
            *(wanted.operator for wanted in given.requirements),
            *given.halving,
            *given.ordered,
            *given.aliases.values(),
        ]:
            if name.symbol not in symbols:
                raise self.error(name.at, f"No rule makes {name}. {suggest(name, sorted(symbols - {''}))}")
        for operator, symbol, *_ in given.requirements:
            arguments = {a for p in self.productions if p.symbol == operator.symbol for a in p.arguments}
            heads = sorted(
                {p.symbol for a in arguments for p in nonterminals[a].productions if not p.variable}
            )
            if not arguments:
                raise self.error(operator.at, f"{operator} has no arguments to constrain.")
            if symbol is not None and symbol.symbol not in heads:
                raise self.error(
                    symbol.at,
                    f"No argument of {operator} starts with the primitive or operator {symbol}, and only "
                    f"those are counted. {suggest(symbol, heads)}",
                )

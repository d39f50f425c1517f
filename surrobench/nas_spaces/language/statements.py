"""Read a grammar file's statements, without cross-checking them. See `docs/reference/grammars.md`."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

from surrobench.core.errors import InputError, suggest
from surrobench.core.space.parameters import Categorical, Integer, Ordinal, Parameter, Real, is_number
from surrobench.nas_spaces.language.operators import MAX_EDGES, Operator, chain, read_edges
from surrobench.nas_spaces.notation import MAX_DEPTH, Expression, Reader, Source
from surrobench.nas_spaces.term import read_value

Network = Literal[
    "image",
    "nb201",
    "nb101",
    "hierarchical_cell",
    "mobilenet",
    "activation",
    "darts",
    "nanogpt",
    "sentiment",
    "none",
]
MAX_SEPARATE = 4

_KEYWORDS = ["start", "depth", "network", "operator", "primitive", "separate", "let", "require", "halves"]
_KEYWORDS += ["ordered", "hyperparameter", "alias"]
# Comments, and the spaces and invisible marks that come with text from a PDF or a web page, outside quotes.
_BLANKED = re.compile(r'("(?:[^"\\\n]|\\.)*")|#.*|[^\S \t\n]|[\u200b-\u200f\u202a-\u202e\u2060\ufeff]')
_RULE = r"\w+[ \t]*(?:::=|->|→)"
_OPENING = re.compile(rf"^[ \t]*(?:{_RULE}|(?:{'|'.join(_KEYWORDS)})[ \t]+\w)", re.MULTILINE)
_EDGE_LINE = re.compile(r"(?:,|(?<!:)=)\s*\n(?=[ \t]*\w+[ \t]*(?:->|→))")
_BOUNDS = {"at most": (0, None), "at least": (None, MAX_EDGES), "exactly": (None, None)}


class Requirement(NamedTuple):
    """`complete` if it has no symbol, or else a count of that symbol among the operator's arguments."""

    operator: Expression
    symbol: Expression | None = None
    low: int = 0
    high: int = 0
    words: str = ""


@dataclass
class Statements:
    source: Source
    rules: dict[str, list[tuple[Expression, float]]] = field(default_factory=dict)
    """Each nonterminal's alternatives, with their weights."""
    places: dict[str, int] = field(default_factory=dict)
    """Where each name, or each statement that may stand only once, is declared."""
    operators: dict[str, Operator | None] = field(default_factory=dict)
    """None for another name of `Sequential`."""
    variables: dict[str, Expression] = field(default_factory=dict)
    hyperparameters: dict[str, Parameter] = field(default_factory=dict)
    requirements: list[Requirement] = field(default_factory=list)
    halving: list[Expression] = field(default_factory=list)
    ordered: list[Expression] = field(default_factory=list)
    aliases: dict[str, Expression] = field(default_factory=dict)
    start: Expression | None = None
    depth: int | None = None
    network: str = "image"
    connected: bool = False


def read_statements(name: str, text: str) -> Statements:
    """A statement starts a line, and runs on until the next one does."""
    source = Source(name, _BLANKED.sub(lambda found: found[1] or " " * len(found[0]), text))
    statements = Statements(source)
    going_on = {found.end() for found in _EDGE_LINE.finditer(source.text)}
    starts = sorted({0, *(found.start() for found in _OPENING.finditer(source.text))} - going_on)
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        reader = Reader(source, start, end)
        if reader.token:
            _StatementReader(statements, reader, end).read()
    if not statements.rules:
        raise source.error(
            0, "The grammar has no rules. Write one such as: S ::= Sequential(conv, conv) | conv"
        )
    return statements


class _StatementReader:
    def __init__(self, statements: Statements, reader: Reader, end: int) -> None:
        self.into, self.reader, self.end, self.error = statements, reader, end, reader.source.error

    def read(self) -> None:
        head = self.reader.word()
        if self.reader.skip("::=", "->", "→"):
            self._rule(head)
        elif head.symbol in _KEYWORDS:
            if head.symbol in ("start", "depth", "network"):
                self._declare(Expression(f'The statement "{head.symbol}"', at=head.at))
            getattr(self, f"_{head.symbol}")()
        else:
            raise self.reader.unexpected(f'"::=" after {head.symbol}')

    def _declare(self, name: Expression) -> str:
        if name.symbol in self.into.places:
            line = self.into.source.text.count("\n", 0, self.into.places[name.symbol]) + 1
            raise self.error(name.at, f"{name.symbol} is already declared on line {line}. Keep one.")
        self.into.places[name.symbol] = name.at
        return name.symbol

    def _finish(self, wanted: str = "nothing more") -> None:
        """What is left on a later line is a statement that was not recognised."""
        reader, text = self.reader, self.into.source.text
        if reader.token.isidentifier() and not text[text.rfind("\n", 0, reader.at) + 1 : reader.at].strip():
            raise self.error(
                reader.at,
                f'"{reader.token}" starts no statement. A rule is NAME ::= ..., and its later lines start '
                f'with "|". Or is it a keyword? {suggest(reader.token, _KEYWORDS)}',
            )
        reader.finish(wanted)

    def _rule(self, head: Expression) -> None:
        if head.symbol not in self.into.rules:
            self.into.rules[self._declare(head)] = []
        self.reader.skip("|")
        while True:
            expression, weight = self.reader.expression(), 1.0
            if self.reader.skip("@"):
                at, weight = self.reader.at, read_value(self.reader)
                if not (is_number(weight) and 1e-6 <= weight <= 1e6):
                    raise self.error(at, "A weight is a number from 1e-6 to 1e6, as in: conv @2")
            self.into.rules[head.symbol].append((expression, weight))
            if not self.reader.skip("|"):
                break
        self._finish('"|" or the end of the rule')

    def _start(self) -> None:
        self.into.start = self.reader.word()
        self._finish()

    def _depth(self) -> None:
        self.into.depth = self.reader.whole_number(1, MAX_DEPTH)
        self._finish()

    def _network(self) -> None:
        word = self.reader.word()
        if word.symbol not in get_args(Network):
            raise self.error(word.at, f'There is no network "{word}". {suggest(word, get_args(Network))}')
        self.into.network = word.symbol
        self._finish()

    def _operator(self) -> None:
        name = self._declare(self.reader.word())
        self.reader.expect("=")
        if self.reader.skip("Sequential"):
            self.into.operators[name] = None
            self._finish()
        else:
            self.into.operators[name] = read_edges(name, self.into.source, self.reader.at, self.end)

    def _primitive(self) -> None:
        self._named_arguments("primitive", MAX_EDGES, "Conv(kernel, activation)")

    def _separate(self) -> None:
        self._named_arguments("separate", MAX_SEPARATE, "Cells(normal, reduction)")

    def _named_arguments(self, kind: Literal["primitive", "separate"], most: int, example: str) -> None:
        written = self.reader.expression()
        names = [str(argument) for argument in written.arguments]
        if not 1 <= len(set(names)) == len(names) <= most or not all(map(str.isidentifier, names)):
            raise self.error(
                written.at, f"Give {written.symbol} 1 to {most} distinct names: {kind} {example}"
            )
        self.into.operators[self._declare(written)] = chain(written.symbol, names, kind)
        self._finish()

    def _let(self) -> None:
        name = self._declare(self.reader.word())
        self.reader.expect("=")
        self.into.variables[name] = self.reader.word()
        self._finish()

    def _require(self) -> None:
        reader, at = self.reader, self.reader.at
        words = reader.take()
        words += f" {reader.take()}" if words == "at" else ""
        if words == "connected":
            self.into.connected = True
            self.into.places["require connected"] = at
        elif words == "complete":
            self.into.requirements.append(Requirement(reader.word()))
        elif words in _BOUNDS:
            count, symbol = reader.whole_number(0, MAX_EDGES), reader.word()
            reader.expect("in")
            low, high = (count if bound is None else bound for bound in _BOUNDS[words])
            self.into.requirements.append(Requirement(reader.word(), symbol, low, high, f"{words} {count}"))
        else:
            known = ["connected", "complete", *_BOUNDS]
            raise self.error(at, f'There is no constraint "{words}". {suggest(words, known)}')
        self._finish()

    def _halves(self) -> None:
        self._names(self.into.halving)

    def _ordered(self) -> None:
        self._names(self.into.ordered)

    def _names(self, names: list[Expression]) -> None:
        names.append(self.reader.word())
        while self.reader.skip(","):
            names.append(self.reader.word())
        self._finish()

    def _alias(self) -> None:
        spelling = self.reader.expression()
        self.reader.expect("=")
        self.into.aliases[str(spelling)] = self.reader.word()
        self._finish()

    def _hyperparameter(self) -> None:
        name = self._declare(self.reader.word())
        self.reader.expect("=")
        kind = self.reader.word()
        self.reader.expect("(")
        values = [read_value(self.reader)]
        while self.reader.skip(","):
            values.append(read_value(self.reader))
        self.reader.expect(")")
        self._finish()
        try:
            self.into.hyperparameters[name] = _parameter(kind.symbol, values)
        except InputError as error:
            raise self.error(kind.at, str(error)) from None


def _parameter(kind: str, values: list[Any]) -> Parameter:
    match kind, values:
        case "Real", [low, high] | [low, high, "log"]:
            return Real(low, high, log=len(values) == 3)
        case "Integer", [low, high] | [low, high, "log"]:
            return Integer(low, high, log=len(values) == 3)
        case "Ordinal", _:
            return Ordinal(values)
        case "Categorical", _:
            return Categorical(values)
    raise InputError(
        "A hyperparameter is Real(low, high), Real(low, high, log), Integer(low, high), "
        "Integer(low, high, log), Ordinal(a, b, ...) or Categorical(a, b, ...)."
    )

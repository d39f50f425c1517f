"""The notation that terms and grammar files share: `Residual2(conv, id, conv)`.

Reading uses no recursion and limits the nesting, so that all later code may recurse.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from surrobench.core.errors import InputError, brief

MAX_DEPTH = 64
MAX_SYMBOLS = 100_000

_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_WORD = re.compile(rf"{_NUMBER}(?![\w.])|[a-z]\w*[0-9]×[0-9]\w*|\w+")  # conv3×3 is a name, and OP×6 is not
_TOKEN = re.compile(rf'{_WORD.pattern}|"(?:[^"\\\n]|\\.)*"|::=|->|\S')
_REPEAT = ("*", "×")


@dataclass(frozen=True)
class Source:
    """Some text, and what to call it in a message."""

    name: str
    text: str

    def error(self, at: int, message: str) -> InputError:
        line, column = self.text.count("\n", 0, at) + 1, at - self.text.rfind("\n", 0, at)
        return InputError(f"{self.name}, line {line}, column {column}: {message}")


class Expression(NamedTuple):
    symbol: str
    arguments: tuple["Expression", ...] = ()
    at: int = 0
    """Its offset in the source."""

    def __str__(self) -> str:
        return f"{self.symbol}({', '.join(map(str, self.arguments))})" if self.arguments else self.symbol


class Reader:
    """The tokens of a stretch of a source, taken one at a time. The end is an empty token."""

    def __init__(self, source: Source, start: int = 0, end: int | None = None) -> None:
        self.source = source
        self._matches = _TOKEN.finditer(source.text, start, len(source.text) if end is None else end)
        self.token, self.at = "", start
        self._symbols = 0
        self.take()

    def take(self) -> str:
        taken, found = self.token, next(self._matches, None)
        self.token, self.at = (found[0], found.start()) if found else ("", self.at + len(taken))
        return taken

    def skip(self, *tokens: str) -> bool:
        """Take the next token if it is one of these."""
        return self.token in tokens and bool(self.take())

    def unexpected(self, wanted: str) -> InputError:
        if self.token == ")" and not wanted.startswith("a name"):
            return self.source.error(self.at, 'This ")" closes no bracket. Remove it, or add its "(".')
        got = brief(self.token) if self.token else "nothing"
        spelling = self.token in ("-", "<", "'", ".") or (
            self.token.isidentifier() and wanted.startswith('"')
        )
        hint = " A name has only letters, digits and _." * spelling
        return self.source.error(self.at, f"Expected {wanted}, but found {got}.{hint}")

    def expect(self, token: str) -> None:
        if not self.skip(token):
            raise self.unexpected(f'"{token}"')

    def finish(self, wanted: str = "nothing more") -> None:
        if self.token:
            raise self.unexpected(wanted)

    def word(self) -> Expression:
        if not _WORD.fullmatch(self.token):
            raise self.unexpected("a name or a number")
        at = self.at
        return Expression(self.take().replace("×", "x"), at=at)

    def whole_number(self, low: int, high: int) -> int:
        if not (re.fullmatch("[0-9]{1,9}", self.token) and low <= int(self.token) <= high):
            raise self.unexpected(f"a whole number from {low} to {high:,}")
        return int(self.take())

    def expression(self) -> Expression:
        """A symbol with any arguments. `X*3` among arguments stands for `X, X, X`."""
        open_: list[tuple[Expression, list[Expression], int, int]] = []
        while True:
            if open_ and self.token in ("", "|"):
                raise self._unclosed(*open_[-1])
            before, done = self._symbols, self.word()
            self._count(1)
            if self.token == "(":
                if len(open_) == MAX_DEPTH - 1:
                    raise self.source.error(self.at, f"Terms may be nested at most {MAX_DEPTH} deep.")
                open_.append((done, [], self.at, before))
                self.take()
                continue
            while open_:
                head, arguments, _, start = open_[-1]
                copies = self.whole_number(1, 1000) if self.skip(*_REPEAT) else 1
                self._count((copies - 1) * (self._symbols - before))
                arguments += [done] * copies
                if self.skip(","):
                    break
                if self.token in ("", "|"):
                    raise self._unclosed(*open_[-1])
                if not self.skip(")"):
                    raise self.unexpected('"," or ")"')
                open_.pop()
                before, done = start, Expression(head.symbol, tuple(arguments), head.at)
            else:
                return done

    def _count(self, symbols: int) -> None:
        self._symbols += symbols
        if self._symbols > MAX_SYMBOLS:
            raise self.source.error(self.at, f"A term may have at most {MAX_SYMBOLS:,} symbols.")

    def _unclosed(self, head: Expression, _: object, bracket: int, __: int) -> InputError:
        return self.source.error(bracket, f'The "(" after {head.symbol} is never closed. Add its ")".')

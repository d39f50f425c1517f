"""One input of a campaign as a parameter: as stated or listed, or else as the table has seen it."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np

from surrobench.campaigns.file import blamed
from surrobench.core.errors import InputError
from surrobench.core.space.parameters import (
    Categorical,
    Described,
    Lattice,
    Parameter,
    Real,
    Stepped,
    is_number,
    past_value,
)
from surrobench.core.space.written import read_parameter
from surrobench.objectives.table.cells import Column, quote
from surrobench.objectives.table.descriptors import Describer, blaming
from surrobench.objectives.table.designs import MAX_LEVELS, levels_of
from surrobench.objectives.table.molecules import scaled
from surrobench.objectives.table.numerals import read_number
from surrobench.objectives.table.shorthand import NONE
from surrobench.reporting.wording.phrases import some_of
from surrobench.studies.plan.file.tree import Node


class Input:
    """`rows` has its value in each row of the table, and `listed` in each candidate.

    Categories are text, and take the table's spelling wherever else they are written. Otherwise a finished
    experiment would pass for a new one.
    """

    def __init__(
        self,
        name: str,
        sources: Sequence[tuple[Column, Sequence[Any]]],
        node: Node | None,
        describer: Describer,
        declared: bool,
    ) -> None:
        """The first source is the table, and any second is the file of candidates."""
        self._name, self._describer = name, describer
        self._node = node if node and node.value is not None else None
        self._blame = blaming(
            [column for column, _ in sources], self._node.error if self._node else InputError
        )
        self._items = self._stated_list()
        words = any(isinstance(value, str) for _, values in sources for value in values)
        words |= any(not is_number(item.value) for item in self._items)
        self._is_numeric = not (words or declared or name in describer)
        self._had_numbers = not declared and any(map(is_number, sources[0][1]))
        self.rows, *others = (self._values(*source) for source in sources)
        self._respell = _speller(levels_of(self.rows), exact=describer.is_molecule(name))
        self.listed = [self._respell(value) for values in others for value in values]

    def _values(self, column: Column, values: Sequence[Any]) -> list[Any]:
        if self._is_numeric:
            return [float(f"{value:.15g}") for value in values]  # A spreadsheet's 0.1 + 0.2 is 0.3.
        written = dict(zip(reversed(values), map(str, reversed(column.cells)), strict=True))
        return [value if isinstance(value, str) else written[value] for value in values]

    def _stated_list(self) -> list[Node]:
        node = self._node and (self._node.get("ordered") or self._node)
        if node is None or isinstance(node.value, dict):
            return []
        items = node.listed()
        with blamed(node, f"Input {quote(self._name)}: "):
            if not items or any(isinstance(item.value, list | dict) for item in items):
                raise InputError("expected a list of numbers or of words, such as [water, THF].")
            if len({item.value for item in items}) < len(items):
                raise InputError("a value is listed twice. Remove one, and write decimals with a point.")
            # That refuses infinities, and two numbers that could be meant as a range.
            read_parameter(self._node.plain() if self._node and items[1:] else [items[0].value])
        return items

    def parameter(self, is_pool: bool, notes: list[str]) -> Parameter:
        """`is_pool` is whether the candidates are whole experiments."""
        if self.listed and not is_pool:
            if self._node:
                raise self._node.error(
                    f"The candidates already say what {quote(self._name)} may be. Remove it here."
                )
            return self._choice(levels_of(self.listed), notes)
        if self._node:
            return self._choice(self._offered(self._node), notes) if self._items else self._range(self._node)
        if not (seen := [*self.rows, *self.listed]):
            raise InputError(
                f"There is no row yet to show what {quote(self._name)} may be. Under inputs, give it a "
                "range, as in {low: 20, high: 80}, or a list of values. Or add it to the table's ignore."
            )
        if not self._is_numeric or min(seen) == max(seen):
            return self._choice(levels_of(seen), notes)
        if is_pool:
            return Real(min(seen), max(seen))
        step = default_step(seen)
        low = float(math.ceil(Decimal(repr(min(seen))) / step) * step)
        return Stepped(Real(low, max(seen), step=float(step))).spanning(seen, inside=True)

    def _range(self, node: Node) -> Parameter:
        seen, given = (
            [*self.rows, *self.listed],
            {str(key).strip().lower(): v for key, v in node.plain().items()},
        )
        if not self._is_numeric:
            for word in (value for value in seen if _number(value) is None):
                raise self._blame(word, "is no number, though the input is a range of them. Correct it.")
            raise node.error(
                f"The table's settings make {quote(self._name)} a category. Give it a list of values."
            )
        with blamed(node, f"Input {quote(self._name)}: "):
            parameter: Any = read_parameter(({"low": min(seen), "high": max(seen)} if seen else {}) | given)
        if parameter.low == parameter.high:
            return self._choice([float(parameter.low)], [])
        if isinstance(parameter, Real):
            step = parameter.step or _step_of(parameter)
            parameter = Stepped(Real(parameter.low, parameter.high, log=parameter.log, step=step))
        assert isinstance(parameter, Lattice)
        for value in (min(seen), max(seen)) if seen else ():
            try:
                past_value(parameter, value)
            except InputError:
                raise self._blame(
                    value, "is too far outside the input's range, or has no logarithm. Correct it."
                ) from None
        return parameter.spanning(seen, inside=False)

    def _offered(self, node: Node) -> list[Any]:
        if self._is_numeric:
            return [float(item.value) for item in self._items]
        texts = [NONE if item.value is None else item.written or str(item.value) for item in self._items]
        if self._had_numbers and all(_number(text) is None for text in texts):
            raise node.error(
                f"Column {quote(self._name)} holds numbers, but {quote(texts[0])} is none. Write a range as "
                "{low: 20, high: 80}, and a list with commas."
            )
        return list(dict.fromkeys(map(self._respell, texts)))

    def _choice(self, offered: list[Any], notes: list[str]) -> Categorical:
        """Only the offered values are proposed. The others that were seen still inform the model."""
        offered = sorted(offered) if self._is_numeric else offered
        self.listed = list(map(_speller(offered, exact=self._describer.is_molecule(self._name)), self.listed))
        others = sorted({*self.rows, *self.listed} - set(offered))
        every = [*offered, *others]
        if self._is_numeric:
            return Described(every, scaled(np.array(every)[:, None])).offering(len(offered))
        if self._node and self._node.get("ordered"):
            for value in others:
                raise self._blame(
                    value, "has no place in the ordered list. Add it, or make the list a plain one."
                )
            return Described(every, scaled(np.arange(len(every))[:, None]))
        if len(every) > MAX_LEVELS and self._name not in self._describer:
            raise self._blame(
                every[-1], f"is one of over {MAX_LEVELS:,} categories. Add the column to ignore."
            )
        if retired := sorted(set(others) & set(self.rows)):
            notes.append(
                f"In column {quote(self._name)}, learned from but not proposed: {some_of(retired, 'value')}."
            )
        return self._describer.parameter(self._name, every, self._blame).offering(len(offered))


def _number(text: str) -> float | None:
    return found if (found := read_number(text, ".")) is not None else read_number(text, ",")


def _speller(known: Sequence[Any], exact: bool) -> Callable[[Any], Any]:
    """Gives the known category that a text stands for, by its number or in another case, if any."""
    if exact or not known or not isinstance(known[0], str):
        return lambda value: value
    category, found = Categorical(known), {text: text for text in known}
    numbers = {number: text for text in known if (number := _number(text)) is not None}

    def respell(text: str) -> str:
        if text not in found:
            found[text] = numbers.get(_number(text), text)  # type: ignore[arg-type]
            with suppress(InputError):
                found[text] = category.check(found[text])
        return found[text]

    return respell


def default_step(values: Sequence[float]) -> Decimal:
    """Their last decimal place, unless that makes over 1,000 steps."""
    return max(_resolution(values), _fine_step(max(values) - min(values)))


def _step_of(real: Real) -> float:
    """Nobody can weigh out sixteen digits, and a step lets an equality hold as it is printed."""
    fine = 10 * _fine_step(real.low) if real.log else _fine_step(real.high - real.low)
    finest = _fine_step(max(abs(real.low), abs(real.high))) / 10**8
    return float(max(min(fine, _resolution([real.low, real.high])), finest))


def _resolution(values: Sequence[float]) -> Decimal:
    exponents = (int(Decimal(repr(value)).normalize().as_tuple().exponent) for value in values)
    return Decimal(10) ** min(0, *exponents)


def _fine_step(width: float) -> Decimal:
    """The power of ten that parts a width into 100 to 1,000 steps."""
    return Decimal(10) ** (math.floor(math.log10(width or 1) + 1e-9) - 2)

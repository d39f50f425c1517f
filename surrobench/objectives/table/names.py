"""Match the names in the settings to a table's header."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import TypeAlias

from surrobench.core.errors import SettingError, suggest
from surrobench.objectives.table.cells import Row, quote, tidy
from surrobench.objectives.table.numerals import is_numeral, read_number

Name: TypeAlias = str | int | float
"""YAML reads a name such as 450 or 1.50 as a number."""

Names: TypeAlias = Name | list[Name] | None

DIRECTIONS = ("maximize", "minimize")
MEASURED = (*DIRECTIONS, "cost")
"""The settings that name what an experiment gave, as against what was chosen for it."""


def spellings(asked: Name, names: Iterable[str]) -> list[str]:
    """The distinct names that `asked` may mean: its exact self, or else those that differ only in form."""
    known, text = dict.fromkeys(names), tidy(str(asked))
    if text in known:
        return [text] if text else []
    if isinstance(asked, str):
        return [name for name in known if name.casefold() == text.casefold()]
    return [name for name in known if asked in (read_number(name, "."), read_number(name, ","))]


@dataclass(frozen=True)
class Request:
    """The columns that the settings name, each with the setting that names it."""

    named: Sequence[tuple[str, Name]]

    @classmethod
    def of(cls, **settings: Names) -> "Request":
        named: list[tuple[str, Name]] = []
        for setting, given in settings.items():
            if given is not None:
                named += [(setting, name) for name in (given if isinstance(given, list) else [given])]
        request = cls(named)
        if not request.results:
            raise SettingError("A table needs the name of its result column. Set maximize or minimize.")
        return request

    @property
    def results(self) -> list[Name]:
        return [name for setting, name in self.named if setting in DIRECTIONS]

    def header(self, rows: Sequence[Row]) -> Row | None:
        """The widest row that names a result column. A title may name one too, but is narrower."""
        if rows and any(is_numeral(str(name)) for name in self.results):
            # Such a name may well recur as a value, so look no further than the table's first full row.
            usual = median_low(row.span for row in rows)
            rows = rows[: 1 + next(index for index, row in enumerate(rows) if row.span >= usual)]
        found = (row for row in rows if any(spellings(name, map(str, row.cells)) for name in self.results))
        return max(found, key=lambda row: row.span, default=None)

    def roles(self, names: Sequence[str], place: str) -> dict[str, str]:
        """For each column that is named, the setting that names it. A result may be the cost too."""
        roles: dict[str, str] = {}
        for setting, asked in self.named:
            found = spellings(asked, names)
            if not found:
                hint = suggest(asked, (name[:80] for name in names))
                raise SettingError(
                    f"{place}: {setting} names {quote(asked)}, which is no column. {hint}", setting
                )
            if len(found) > 1:
                raise SettingError(
                    f"{place}: {setting} names {quote(asked)}, which could be {quote(found[0])} or "
                    f"{quote(found[1])}. Write it exactly, in quotes.",
                    setting,
                )
            role = roles.setdefault(found[0], setting)
            if role != setting and not (setting == "cost" and role in DIRECTIONS):
                raise SettingError(
                    f"{place}: {quote(found[0])} is under both {role} and {setting}. Remove one.",
                    setting,
                )
        return roles

"""`compare`: objectives that share a measure become the arms of one comparison."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from surrobench.studies.rules import Rules


class Cell(NamedTuple):
    objective: str
    method: str
    swept: Collection[str]
    """The swept settings, keyed as in `RunGroup.swept`."""
    measure: str
    """What names a comparison that has no other name."""


def arms(rules: Rules, cells: Iterable[Cell]) -> dict[tuple[str, str], tuple[str, str]]:
    """The problem and the arm that each objective and method is shown as, if it is compared.

    `compare` has entries' labels and swept settings. Whatever else an objective's label has is its problem.
    """
    found, measure, compare = {}, "", rules.compare
    for cell in cells:
        base, shown = split_label(cell.objective, settings_of(cell.swept, of_method=False))
        differing = [f"{name}={shown.pop(name)}" for name in list(shown) if name in compare]
        if base in compare:
            rest = ",".join(f"{name}={value}" for name, value in shown.items())
            measure = measure or cell.measure
            found[cell.objective, cell.method] = rest or measure, " ".join([base, *differing])
        elif differing:
            found[cell.objective, cell.method] = joined_label(base, shown), ",".join(differing)
    if not rules.several_methods and len({method for _, method in found}) == 1:
        return found
    return {key: (problem, f"{key[1]} with {arm}") for key, (problem, arm) in found.items()}


def settings_of(swept: Iterable[str], of_method: bool) -> list[str]:
    return [name.partition(".")[2] for name in swept if name.startswith("method.") == of_method]


def split_label(label: str, settings: Sequence[str]) -> tuple[str, dict[str, str]]:
    """From `ibnn[depth=3,activation=relu]`: `ibnn`, and each swept setting's value as it is shown."""
    if not settings:
        return label, {}
    suffix = ",".join(f"{re.escape(name)}=(.*)" for name in settings)
    match = re.fullmatch(rf"(.*)\[{suffix}\]", label, re.DOTALL)
    assert match, "a swept entry's label ends in its settings"
    base, *values = match.groups()
    return base, dict(zip(settings, values, strict=True))


def joined_label(base: str, shown: Mapping[str, str]) -> str:
    return f"{base}[{','.join(f'{name}={value}' for name, value in shown.items())}]" if shown else base

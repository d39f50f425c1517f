"""Display names and a chosen order, applied to scores that have been read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from surrobench.core.errors import InputError, brief
from surrobench.reporting.statistics.scores import ObjectiveScores
from surrobench.studies.rules import MAX_LABEL, Display

Names: TypeAlias = Mapping[str, str] | Sequence[str] | None
"""Display names by label, or texts `LABEL=NAME`."""
Order: TypeAlias = Sequence[str] | None
_COMMA = re.compile(r",(?![^\[]*\])")


def read_display(names: Names, order: Order, labels: Sequence[str]) -> Display:
    """Read what a caller asked for. A label may hold commas and equals signs, so known ones are sought."""
    pairs = list(names.items()) if isinstance(names, Mapping) else [_split(t, labels) for t in _texts(names)]
    for label, name in pairs:
        if not (isinstance(name, str) and name.strip() and len(name) <= MAX_LABEL and isinstance(label, str)):
            raise InputError(
                f"A display name is text of 1 to {MAX_LABEL} characters, given by a label, as in "
                f'"gp=Matérn GP"; got {brief(name)} for {brief(label)}.'
            )
    parts = (part for text in _texts(order) for part in ([text] if text in labels else _COMMA.split(text)))
    display = Display({label: name.strip() for label, name in pairs}, [part.strip() for part in parts])
    if strays := display.strays(labels):
        raise InputError("\n".join(strays))
    return display


def _texts(given: object) -> list[str]:
    texts = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise InputError(f'Expected a list of texts, such as ["hmc", "gp"]; got {brief(given)}.')
    return list(texts)


def _split(text: str, labels: Sequence[str]) -> tuple[str, str]:
    known = [label for label in labels if text.startswith(f"{label}=")]
    label = max(known, key=len, default=text.partition("=")[0])
    return label.strip(), text[len(label) + 1 :]


def displayed(objectives: Sequence[ObjectiveScores], display: Display) -> list[ObjectiveScores]:
    display.check_distinct(scores.objective.label for scores in objectives)
    display.check_distinct(dict.fromkeys(method.label for scores in objectives for method in scores.methods))
    shown = []
    for scores in sorted(objectives, key=lambda scores: display.place(scores.objective.label)):
        methods = tuple(
            replace(m, group=replace(m.group, method=display.name(m.label), shown_for=m.label))
            for m in sorted(scores.methods, key=lambda method: display.place(method.label))
        )
        label, groups = scores.objective.label, tuple(method.group for method in methods)
        objective = replace(scores.objective, label=display.name(label), shown_for=label, groups=groups)
        shown.append(replace(scores, objective=objective, methods=methods))
    return shown

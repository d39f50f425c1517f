"""Refuse, before any run starts, what could never be built."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from surrobench.core.errors import InputError, SettingError, suggest
from surrobench.core.space.parameters import is_number
from surrobench.nas_spaces.language.operators import CONCAT, IDENTITY, ZERO
from surrobench.nas_spaces.space import Grammar
from surrobench.nas_spaces.term import Term
from surrobench.objectives.architectures.datasets import describe
from surrobench.objectives.architectures.networks.formula import COMMUTATIVE, formula_of
from surrobench.objectives.architectures.networks.kinds import BLOCK, BLOCK_ACTIVATIONS, SEARCHABLE, kind_of
from surrobench.objectives.architectures.networks.nb101 import cell_of
from surrobench.objectives.architectures.networks.own import (
    Factory,
    Primitives,
    read_primitives,
    read_setting,
)
from surrobench.objectives.architectures.networks.plan import Shape, image_step, plan_of
from surrobench.objectives.architectures.networks.size import Size
from surrobench.objectives.architectures.task import Task

TRIED_TERMS = 9
DARTS_JOINTS = ("input1", "input2", "add")
_Choice = tuple[str, Callable[[Any], bool]]


def _among(*words: Any) -> _Choice:
    return f"one of {', '.join(map(str, words))}", lambda value: value in words


_POSITIVE: _Choice = "a positive number", lambda value: is_number(value) and value > 0
_SHARE: _Choice = "from 0 to below 1", lambda value: is_number(value) and 0 <= value < 1
_SETTINGS: dict[str, dict[str, _Choice]] = {
    BLOCK: {
        "heads": ("a whole number", lambda value: isinstance(value, int) and value > 0),
        "ratio": _POSITIVE,
        "activation": _among(*BLOCK_ACTIVATIONS),
    },
    "Dropout": {"rate": _SHARE},
    "Block": {
        "conv": _among("conv", "dconv", "mbconv"),
        "kernel": _among(1, 3, 5, 7),
        "se_ratio": _SHARE,
        "skip": _among("pooling", "id_residual", "no_skip"),
        "filters": _POSITIVE,
        "layers": ("a whole number", lambda value: isinstance(value, int)),
    },
}
"""The built-in primitives that take settings."""


def check(space: Grammar, task: Task, size: Size | None = None, primitives: Primitives | None = None) -> None:
    """Raise InputError if the settings do not fit each other, or if most of a few random terms fail.

    It is quick, and imports no torch. So it calls no primitive of the user's.
    """
    size, own = size or Size(), read_primitives(primitives)
    check_settings(space, task, size, own)
    failures = []
    for term in space.sample(TRIED_TERMS, seed=0):
        try:
            _try(space, term, task, kind_of(space).resolve(size, term.hyperparameters), own)
        except InputError as error:
            failures.append(error)
    if 2 * len(failures) > TRIED_TERMS:
        raise InputError(f"Most terms of {space.name} cannot be built. {failures[0]}")


def check_settings(space: Grammar, task: Task, size: Size, own: Mapping[str, Factory]) -> None:
    """What holds or fails for all terms alike."""
    kind = kind_of(space)
    if task.kind != (wanted := describe(kind.dataset).kind):
        raise SettingError(
            f"The networks of {space.name} read {wanted}, but this data set holds {task.kind}. "
            f"Choose one such as {kind.dataset}.",
            "dataset",
        )
    _check_parts(space)
    _check_size(space, size)
    _check_own(space, own)
    _check_built_in(space, own)


def _try(space: Grammar, term: Term, task: Task, size: Size, own: Mapping[str, Factory]) -> None:
    if space.network == "activation":
        formula_of(term)
    if space.network == "nb101":
        cell_of(term).channels(size.width or 1)
    if task.kind != "images":
        return
    shape = Shape(size.width or 1, *task.shape[1:])
    if space.network != "image":
        for _ in range(min(2, size.depth or 2) if space.network == "darts" else 2):
            shape = shape.halved(shape.channels)
    elif not own:
        plan = plan_of(space, term)
        plan.trace(shape, functools.partial(image_step, shape), plan.joining)


def _check_parts(space: Grammar) -> None:
    parts = len(space.graphs.parts)
    if space.network == "darts" and not (parts == 2 and {"input1", "input2"} <= set(space.primitives)):
        raise SettingError(
            f"A darts network needs a normal and a reduction cell, whose first edges are input1 and input2. "
            f"Model {space.name} on the built-in grammar darts.",
            "grammar",
        )
    if space.network != "darts" and space.graphs.parts != ("",):
        raise SettingError(
            f'A network of the kind {space.network} is one graph. Remove "separate" from {space.name}.',
            "grammar",
        )


def _check_size(space: Grammar, size: Size) -> None:
    kind = kind_of(space)
    searched = [n for n in SEARCHABLE if space.hyperparameters and n in space.hyperparameters.parameters]
    for name in [*size.given(), *searched]:
        if name not in kind.paper.given():
            raise SettingError(
                f"{name} does nothing for the networks of {space.name}, which are of the kind "
                f"{space.network}. Remove it.",
                name,
            )
        if name in searched and name in size.given() and not (name == "width" and kind.scales_width):
            raise SettingError(f"Each term of {space.name} has its own {name}. Remove the setting.", name)


def _check_own(space: Grammar, own: Mapping[str, Factory]) -> None:
    # Pruning and the canonical form rely on what these mean.
    fixed = {
        IDENTITY,
        ZERO,
        CONCAT,
        *{"activation": COMMUTATIVE, "darts": DARTS_JOINTS}.get(space.network, ()),
    }
    for name in own:
        if name in fixed:
            raise SettingError(f"{name} cannot be replaced. Give your primitive another name.", "primitives")
        if name not in space.primitives:
            raise SettingError(
                f'No rule of {space.name} makes your primitive "{name}". {suggest(name, space.primitives)}',
                "primitives",
            )


def _check_built_in(space: Grammar, own: Mapping[str, Factory]) -> None:
    known = kind_of(space).primitives
    for name in space.primitives:
        if name not in own and name not in known:
            raise SettingError(
                f'{space.name} uses "{name}", which is no primitive of {space.network} networks. '
                f"{suggest(name, known)} Or define it yourself, with the setting primitives.",
                "primitives",
            )
    for name, choices in _settings(space):
        if name in own and space.network in ("nb101", "hierarchical_cell"):
            raise SettingError(
                f"In a network of the kind {space.network}, a primitive takes no settings. Give each variant "
                f"of {name} a name of its own.",
                "grammar",
            )
        if name in own or name not in known:
            continue
        if name in _SETTINGS:
            _check_choices(space, name, choices)
        elif choices:
            raise SettingError(
                f"The built-in {name} takes no settings. Remove them from {space.name}.", "grammar"
            )


def _settings(space: Grammar) -> Iterator[tuple[str, dict[str, list[str]]]]:
    """For each production of a primitive with settings: its name, and each setting's choices."""
    for production in space.rules.productions:
        if production.operator and production.symbol in space.primitives and production.symbol != CONCAT:
            rules = (space.rules.nonterminals[number] for number in production.arguments)
            choices = ([choice.symbol for choice in rule.productions] for rule in rules)
            names = (edge.label for edge in production.operator.edges)
            yield production.symbol, dict(zip(names, choices, strict=False))


def _check_choices(space: Grammar, name: str, choices: dict[str, list[str]]) -> None:
    wanted = _SETTINGS[name]
    if choices.keys() != wanted.keys() or not all(
        wanted[setting][1](read_setting(text)) for setting, texts in choices.items() for text in texts
    ):
        meanings = "; ".join(f"{setting} is {words}" for setting, (words, _) in wanted.items())
        raise SettingError(
            f"In {space.name}, write {name}({', '.join(wanted)}), where {meanings}.", "grammar"
        )

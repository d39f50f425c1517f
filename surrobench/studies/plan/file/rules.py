"""Read the keys that shape the verdict and the report: `seeds`, `margin`, `focus` and `display`."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from surrobench.core.errors import InputError, brief, match, suggest
from surrobench.core.settings import Setting
from surrobench.studies.plan.file import typo_hints
from surrobench.studies.plan.file.entries import read_label
from surrobench.studies.plan.file.mistakes import Mistakes
from surrobench.studies.plan.file.tree import Node, fields
from surrobench.studies.rules import LOOKS, MARGIN, Display

MAX_RUNS = 1_000_000
_SEED_COUNT = Setting("seeds", Annotated[int, Field(ge=1, le=MAX_RUNS)])
_SEED = Setting("seed", Annotated[int, Field(ge=0, lt=2**32)])
_UNTIL = Setting("until", Literal["decided"])
_MOST = Setting("max", Annotated[int, Field(ge=1, le=LOOKS[-1])])
_MARGIN = Setting("margin", Annotated[float, Field(ge=0, lt=0.5)])
_SEEDS = "seeds is a count, a list of seeds, or {until: decided, max: 100}"


def read_seeds(node: Node, mistakes: Mistakes) -> tuple[tuple[int, ...], int | None]:
    """Return the seeds, and the most that a sequential study may take. Its seeds are its first round's."""
    if isinstance(node.value, dict):
        if not any(match(str(key), ("until", "max")) for key in node.value):
            raise node.error(f"{_SEEDS}; got {brief(node.plain())}.")
        given = _fields(node, "seeds", ("until", "max"), mistakes)
        if missing := [key for key in ("until", "max") if key not in given]:
            raise node.error(f"{_SEEDS}. Add {' and '.join(missing)}.")
        _read(_UNTIL, given["until"], _SEEDS)
        most = _read(_MOST, given["max"], _SEEDS)
        return tuple(range(min(most, LOOKS[0]))), most
    if not isinstance(node.value, list):
        return tuple(range(_read(_SEED_COUNT, node, _SEEDS))), None
    if not node.value:
        raise node.error("seeds lists no seeds. Give at least one, or a count.")
    seeds: dict[int, None] = {}
    for item in node.value:
        if (seed := _read(_SEED, item, _SEEDS)) in seeds:
            raise item.error(f"seeds lists {seed} twice, which would count one run as two. Remove one.")
        seeds[seed] = None
    return tuple(sorted(seeds)), None  # the store keeps no order, and `merge` must deal shards as `run` did


def read_margin(node: Node | None) -> float:
    meaning = "margin is a share of runs, so 0.1 calls methods equal if each wins 40% to 60% of the time"
    return MARGIN if node is None or node.value is None else _read(_MARGIN, node, meaning)


def read_focus(node: Node | None, methods: Collection[str]) -> str | None:
    if node is None or node.value is None:
        return None
    word = read_label(node, "focus")
    if label := match(word, methods):
        return label
    if variants := [label for label in methods if label.startswith(f"{word}[")]:
        raise node.error(
            f'focus is one method, but {word} is a sweep. Name a variant, as in "{variants[0]}".'
        )
    raise node.error(f"focus: no method is labelled {brief(word)}. {suggest(word, methods)}")


def read_display(node: Node | None, mistakes: Mistakes) -> Display:
    if node is None or node.value is None:
        return Display()
    shape = "display is written as {names: {gp: Matérn GP}, order: [hmc, gp]}"
    if not isinstance(node.value, dict):
        raise node.error(f"{shape}; got {brief(node.plain())}.")
    given, nothing = _fields(node, "display", ("names", "order"), mistakes), Node(None, node.place)
    names = given.get("names", nothing)
    if not isinstance(names.value, dict | None):
        raise names.error(f"{shape}; got the names {brief(names.plain())}.")
    return Display(
        {
            read_label(Node(key, name.place), "A label"): read_label(name, "A display name")
            for key, name in (names.value or {}).items()
        },
        [read_label(label, "A label") for label in given.get("order", nothing).listed()],
    )


def _fields(node: Node, owner: str, keys: tuple[str, ...], mistakes: Mistakes) -> Mapping[str, Node]:
    def unknown(word: str) -> str:
        advice = "It belongs at the top level." if match(word, ["margin", "focus"]) else suggest(word, keys)
        return f'{owner} has no key "{word}". {advice}'

    return fields(node, keys, unknown, mistakes)


def _read(setting: Setting, node: Node, meaning: str) -> Any:
    try:
        return setting.read(node.plain(), Path())
    except InputError as error:
        raise node.error(f"{meaning}: {error}{typo_hints.in_value(node.value)}") from None

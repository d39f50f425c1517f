"""Read the entries under `objectives`, `surrogates` and `baselines`."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Literal

from surrobench.core import plugins
from surrobench.core.errors import InputError, brief, match, suggest
from surrobench.core.settings import Setting
from surrobench.studies.plan import REGISTRIES
from surrobench.studies.plan.file import typo_hints
from surrobench.studies.plan.file.choices import LOOP, RUN_KEYS, Layer, LayerReader, blamed
from surrobench.studies.plan.file.mistakes import Mistakes
from surrobench.studies.plan.file.tree import Node, composed, fields
from surrobench.studies.rules import MAX_LABEL

Kind = Literal["objective", "surrogate", "baseline"]
SECTIONS: dict[str, Kind] = {"objectives": "objective", "surrogates": "surrogate", "baselines": "baseline"}
STUDY_KEYS = ("name", "seeds", *RUN_KEYS, *SECTIONS, "cluster", "margin", "focus", "compare", "display")
_EXAMPLES = {"objectives": "ackley, dim: 5", "surrogates": "ibnn, depth: 2", "baselines": "random"}


@dataclass(frozen=True, eq=False)
class Entry:
    section: str
    type: str
    label: str
    """Before sweeps add to it."""
    settings: dict[str, Setting]
    """Those that its class takes."""
    layer: Layer
    overrides: Node | None
    node: Node
    only: Node | None = None
    """The objectives to which a method is limited."""

    @property
    def kind(self) -> Kind:
        return SECTIONS[self.section]


def read_entry(given: Node, section: str, folder: Path, mistakes: Mistakes) -> Entry:
    node = spelled_out(given)
    type_, cls = _find(node, section, folder)
    label = _label(node, type_)
    owner = f"{section}.{label}"
    with blamed(node, owner):
        settings = REGISTRIES[SECTIONS[section]].settings(cls)
    own_keys: tuple[str, ...] = (
        ("type", "label", "overrides") if section == "objectives" else ("type", "label", "only")
    )
    if "only" in map(str.lower, settings):  # A class's own setting keeps its meaning.
        own_keys = tuple(key for key in own_keys if key != "only")
    found = entry_fields(node, owner, [*settings, *RUN_KEYS, *own_keys], mistakes)
    values = {key: child for key, child in found.items() if key not in own_keys}
    layer = LayerReader(owner, settings, folder, mistakes).read(values)
    only = found.get("only") if "only" in own_keys else None
    return Entry(section, type_, label, settings, layer, found.get("overrides"), node, only)


def entry_fields(node: Node, owner: str, known: Collection[str], mistakes: Mistakes) -> dict[str, Node]:
    def unknown(word: str) -> str:
        return f'{owner} has no setting "{word}". {where_it_belongs(word) or suggest(word, known)}'

    return fields(node, known, unknown, mistakes)


def where_it_belongs(word: str) -> str | None:
    """Advice for a key that exists, but elsewhere."""
    if name := match(word.removeprefix("loop."), LOOP):
        return f"It belongs under loop, as in loop: {{{name}: ...}}."
    if match(word, ["overrides"]):
        return "It belongs in an objective's entry."
    if match(word, ["only"]):
        return "It belongs in a method's entry, and lists objectives."
    if match(word, ["name"]):
        return 'Did you mean "label"?'
    if match(word, ["seeds", "cluster", "margin", "focus", "compare", "display", *SECTIONS]):
        return "It belongs at the top level, with no indentation."
    return None


def spelled_out(entry: Node) -> Node:
    """`gp` as `{type: gp}`."""
    return entry if isinstance(entry.value, dict) else Node({"type": entry}, entry.place)


def label_of(entry: Node, section: str, folder: Path) -> str:
    """An entry's label, before sweeps add to it."""
    return _label(entry, _find(entry, section, folder)[0])


def _label(entry: Node, type_: str) -> str:
    if given := entry.get("label"):
        return read_label(given, "A label")
    path = entry.get("path")
    if type_ == "table" and path and isinstance(path.value, str) and path.value.strip():
        stem = PureWindowsPath(path.value).stem  # which splits at either kind of slash
        return read_label(Node(stem or type_, path.place), "A table's label, by default its file's name,")
    return type_.rpartition(":")[2].strip()


def read_label(node: Node, what: str) -> str:
    if node.value is None:
        raise node.error(f"{what} is empty. Give it a value, or remove the key.")
    if isinstance(node.value, list | dict):
        raise node.error(f"{what} is one piece of text; got {brief(node.plain())}.")
    label = composed(node.written or str(node.value)).strip()
    if not 1 <= len(label) <= MAX_LABEL:
        raise node.error(f"{what} has 1 to {MAX_LABEL} characters; got {len(label):,}.")
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in label):
        raise node.error(f"{what} is one line with no control characters; got {brief(label)}.")
    return label


def _find(entry: Node, section: str, folder: Path) -> tuple[str, type]:
    """The entry's type, in its known spelling, and its class."""
    node = entry.get("type")
    if node is None:
        raise entry.error(
            f"An entry of {section} needs a type, as in {{type: {_EXAMPLES[section]}}}; got the keys "
            f"{brief(list(entry.value))}. In a block, only an entry's first line has a hyphen."
        )
    if not isinstance(node.value, str):
        raise node.error(
            f"An entry of {section} has one type, a name or file.py:Class; got {brief(node.plain())}."
        )
    given, registry = node.value.strip(), REGISTRIES[SECTIONS[section]]
    try:
        with blamed(node, section):
            name, cls = registry.find(given, folder)
    except InputError as error:
        for home, kind in SECTIONS.items():
            if home != section and match(given, REGISTRIES[kind].names()):
                raise node.error(f'"{given}" belongs under {home}, not {section}. Move it there.') from None
        # module:Class looks just like a pair that lacks its space.
        slip = "" if ":" in given and not given.lower().startswith("type:") else typo_hints.in_value(given)
        raise InputError(f"{error}{slip}") from None
    if not plugins.is_reference(given):
        return name, cls
    return next((name for name, home in registry.built_in.items() if home == given), given), cls

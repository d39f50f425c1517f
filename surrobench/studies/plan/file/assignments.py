"""Apply `--set KEY=VALUE` and `--set SECTION+=ENTRY` to the tree of a study."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from surrobench.core.errors import InputError, brief, match, suggest
from surrobench.studies.plan.file import from_python, from_yaml
from surrobench.studies.plan.file.entries import SECTIONS, label_of, spelled_out
from surrobench.studies.plan.file.mistakes import Mistakes, gathered
from surrobench.studies.plan.file.tree import MAX_DEPTH, Node, composed

# A swept label holds dots and equals signs of its own, inside its brackets.
_PART = r"(?:[^.=\[]|\[[^\]]*\])+"
_KEY = re.compile(rf"{_PART}(?:\.{_PART}){{0,{MAX_DEPTH}}}")


def assign(
    root: Node, assignments: Sequence[str] | Mapping[str, Any], folder: Path, mistakes: Mistakes
) -> Node:
    """The tree with each assignment made, in order. Aliases share nodes, so none is changed in place."""
    for given in [assignments] if isinstance(assignments, str) else assignments:
        with mistakes.noted():
            if isinstance(assignments, Mapping):
                key, value = given, from_python.convert(assignments[given], f"--set {given}")
            else:
                key, value = _split(given)
            if not (isinstance(key, str) and _KEY.fullmatch(key)):
                raise value.error("A key is words with dots between them, as in loop.restarts.")
            root = _assign(root, [part.strip() for part in re.findall(_PART, key)], value, folder)
    return root


def read_settings(assignments: Sequence[str] | Mapping[str, Any]) -> dict[str, Any]:
    """A class's settings, from `KEY=VALUE` texts. A value is YAML, and dots in a key nest."""
    with gathered() as mistakes:
        return assign(Node({}, "--set"), assignments, Path.cwd(), mistakes).plain()


def _split(assignment: str) -> tuple[str, Node]:
    key = _KEY.match(assignment) if isinstance(assignment, str) else None
    if key is None or not assignment.startswith("=", key.end()):
        raise InputError(f"--set takes KEY=VALUE, as in --set loop.restarts=4; got {brief(assignment)}.")
    place = f"--set {assignment if len(assignment) <= 100 else assignment[:100] + '...'}"
    return key[0], from_yaml.parse(assignment[key.end() + 1 :], lambda line: place)


def _assign(root: Node, path: list[str], value: Node, folder: Path) -> Node:
    if len(path) == 1 and path[0].endswith("+"):
        return _append(root, path[0].removesuffix("+").strip(), value)
    section = match(path[0], SECTIONS)
    if section is None or len(path) == 1:
        replaced = _set(root, path, value)
        return replaced if section in (None, "objectives") else _without_orphans(root, replaced, folder)
    listing = root.get(section) or Node(None, root.place)
    entries = [spelled_out(entry) for entry in listing.listed()]
    labels = [label_of(entry, section, folder) for entry in entries]
    label, keys = _find_label(path[1:], labels, section, value)
    if len(keys) > 3 and match(keys[0], ["overrides"]):  # the method's label may hold dots too
        tail = 2 if match(keys[-2], ["loop"]) else 1
        keys = [keys[0], ".".join(keys[1:-tail]), *keys[-tail:]]
    changed = [_set(e, keys, value) if own == label else e for e, own in zip(entries, labels, strict=True)]
    return _set(root, [section], replace(listing, value=changed))


def _append(root: Node, key: str, value: Node) -> Node:
    section = match(key, SECTIONS)
    if section is None:
        raise value.error(
            f"+= adds entries to objectives, surrogates or baselines. To set {key}, write {key}=."
        )
    listing = root.get(section) or Node(None, root.place)
    return _set(root, [section], replace(listing, value=[*listing.listed(), *value.listed()]))


def _without_orphans(before: Node, after: Node, folder: Path) -> Node:
    """Drop the overrides of the methods that an assignment removed, so that a study can be run in part."""
    objectives = after.get("objectives")
    if not objectives or not any(entry.get("overrides") for entry in objectives.listed()):
        return after
    gone = _method_labels(before, folder) - _method_labels(after, folder)

    def pruned(entry: Node) -> Node:
        overrides = entry.get("overrides")
        if not overrides or not isinstance(overrides.value, dict):
            return entry
        kept = {
            label: node
            for label, node in overrides.value.items()
            if not (match(str(label), gone) or match(str(label).partition("[")[0], gone))
        }
        return _set(entry, ["overrides"], replace(overrides, value=kept))

    return _set(after, ["objectives"], replace(objectives, value=list(map(pruned, objectives.listed()))))


def _method_labels(root: Node, folder: Path) -> set[str]:
    listings = {section: root.get(section) for section in ("surrogates", "baselines")}
    return {
        label_of(spelled_out(entry), section, folder)
        for section, listing in listings.items()
        for entry in (listing.listed() if listing else ())
    }


def _find_label(path: list[str], labels: list[str], section: str, value: Node) -> tuple[str, list[str]]:
    """The longest label that the path starts with, and the keys after it."""
    for length in range(len(path) - 1, 0, -1):
        if label := match(composed(".".join(path[:length])), dict.fromkeys(labels)):
            return label, path[length:]
    if label := match(".".join(path), labels):
        raise value.error(f"Name one of the entry's keys, as in {section}.{label}.budget=30.")
    raise value.error(f'No entry of {section} is labelled "{path[0]}". {suggest(path[0], labels)}')


def _set(node: Node | None, path: list[str], value: Node) -> Node:
    if not path:
        return value
    if node is None or not isinstance(node.value, dict):
        node = Node({}, value.place)
    spellings = {str(key): key for key in node.value}
    key = spellings.get(match(path[0], spellings) or "", path[0])
    return replace(node, value=node.value | {key: _set(node.value.get(key), path[1:], value)})

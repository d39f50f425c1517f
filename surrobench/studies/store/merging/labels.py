"""Unite the folders' studies: their labels, budgets and seeds."""

import bisect
import functools
import json
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from surrobench.core.errors import brief
from surrobench.core.terminal import counted
from surrobench.studies.plan.identity import run_hash
from surrobench.studies.rules import LOOKS, Display, Rules
from surrobench.studies.store.merging.conflicts import MergeConflicts
from surrobench.studies.store.merging.rules import united_display, united_rules
from surrobench.studies.store.outline import read_rules, read_seeds

_GROUPS = """
    SELECT objective, method, budget, details, facts,
           (SELECT identity FROM members m JOIN runs USING (run) WHERE m.cell = c.cell LIMIT 1),
           (SELECT json_group_object(CAST(m.seed AS TEXT), hash)
            FROM members m JOIN runs USING (run) WHERE m.cell = c.cell)
    FROM cells c JOIN objectives ON label = objective ORDER BY cell
"""
_MOST_DIFFERENCES = 3


@dataclass(frozen=True)
class GroupEntry:
    """One method on one objective, as a folder has it. The last four fields are JSON."""

    folder: Path
    objective: str
    method: str
    budget: int
    details: str
    facts: str
    identity: str
    hashes: str
    """The hashes of its runs, by seed."""

    @property
    def key(self) -> tuple[str, str]:
        return self.objective, self.method

    @property
    def settings(self) -> dict[str, Any]:
        return json.loads(self.identity)


@dataclass(frozen=True)
class StudyLayout:
    """A study as a store keeps it. Each entry has all its seeds, unless it has a count of its own."""

    name: str
    entries: tuple[GroupEntry, ...]
    seeds: tuple[int, ...]
    rules: Rules = field(default_factory=Rules)
    display: Display = field(default_factory=Display)
    counts: Mapping[str, int] = field(default_factory=dict)

    def runs(self) -> Iterator[tuple[int, int, str]]:
        """Yield each run's group, seed and hash, in the study's order."""
        for group, entry in enumerate(self.entries):
            settings, stored = entry.settings, json.loads(entry.hashes)
            for seed in self.seeds[: self.counts.get(entry.method)]:
                yield group, seed, stored.get(str(seed)) or run_hash(settings, seed)


def read_layout(connection: sqlite3.Connection, folder: Path) -> StudyLayout | None:
    if not (named := connection.execute("SELECT name FROM study").fetchone()):
        return None
    entries = tuple(
        GroupEntry(
            folder, objective, method, budget, *map(sys.intern, texts)
        )  # every shard has the same texts
        for objective, method, budget, *texts in connection.execute(_GROUPS)
    )
    return StudyLayout(named[0], entries, read_seeds(connection), *read_rules(connection))


def write_layout(connection: sqlite3.Connection, layout: StudyLayout) -> None:
    """Store the study. A run that no folder had planned is stored empty, for `run` to make later."""
    entries = layout.entries
    details = {"rules": asdict(layout.rules), "display": asdict(layout.display)}
    connection.execute("INSERT INTO study VALUES (?, ?)", (layout.name, json.dumps(details)))
    connection.executemany(
        "INSERT OR IGNORE INTO objectives (label, facts) VALUES (?, ?)",
        ((entry.objective, entry.facts) for entry in entries),
    )
    connection.executemany(
        "INSERT INTO cells VALUES (?, ?, ?, ?, ?)",
        ((group, *entry.key, entry.budget, entry.details) for group, entry in enumerate(entries)),
    )
    for group, seed, digest in layout.runs():
        plan = "INSERT OR IGNORE INTO runs (hash, seed, identity) VALUES (?, ?, ?)"
        connection.execute(plan, (digest, seed, entries[group].identity))
        connection.execute(
            "INSERT INTO members SELECT ?, seed, run FROM runs WHERE hash = ?", (group, digest)
        )


def unite(layouts: Sequence[StudyLayout], name: str, conflicts: MergeConflicts) -> StudyLayout:
    """Make one study that has every label once, with its largest budget, and every seed."""
    given = [entry for layout in layouts for entry in layout.entries]
    union = _Union(conflicts)
    accepted = {entry for entry in sorted(given, key=lambda e: conflicts.rank(e.folder)) if union.add(entry)}
    seeds = {seed for layout in layouts if not accepted.isdisjoint(layout.entries) for seed in layout.seeds}
    entries, ordered = _in_order(union.groups.values(), given), tuple(sorted(seeds))
    ranked = sorted(layouts, key=lambda layout: conflicts.rank(layout.entries[0].folder))
    rules = united_rules([layout.rules for layout in ranked], {e.method for e in entries}, conflicts.notes)
    counts: dict[str, int] = {}
    for entry in entries if rules.sequential else ():
        count = bisect.bisect(ordered, max(map(int, json.loads(entry.hashes))))
        counts[entry.method] = max(count, counts.get(entry.method, LOOKS[0]))
    display = united_display([layout.display for layout in ranked], [e.key for e in entries], conflicts.notes)
    united = StudyLayout(name, entries, ordered, rules, display, counts)

    shorter = {entry.key for entry in accepted if entry.budget < union.groups[entry.key].budget}
    if shorter:
        conflicts.notes.append(
            f"Budgets differ for {counted(len(shorter), 'pair')} of method and objective. The largest is "
            "kept, and a run that is shorter counts as unfinished."
        )
    conflicts.notes += [*_on_overrides(united, layouts), *_on_duplicates(united, layouts)]
    return united


class _Union:
    """The groups accepted so far. A label keeps the settings of the first entry that had it."""

    def __init__(self, conflicts: MergeConflicts) -> None:
        self.groups: dict[tuple[str, str], GroupEntry] = {}
        self._objectives: dict[str, GroupEntry] = {}
        self._methods: dict[str, GroupEntry] = {}
        self._conflicts = conflicts

    def add(self, entry: GroupEntry) -> bool:
        objective = self._objectives.get(entry.objective, entry)
        method, group = self._methods.get(entry.method, entry), self.groups.get(entry.key, entry)
        if (
            self._clash(f'The objective "{entry.objective}"', objective, entry, lambda s: s["objective"])
            or self._clash(f'The method "{entry.method}"', method, entry, lambda s: s["method"]["type"])
            or self._clash(f'The method "{entry.method}" on "{entry.objective}"', group, entry, lambda s: s)
        ):
            return False
        if entry.facts != objective.facts:
            self._conflicts.notes.append(
                f'"{entry.objective}" is reported as {objective.folder} describes it, not {entry.folder} '
                f"({_differences(json.loads(objective.facts), json.loads(entry.facts))})."
            )
        self._objectives[entry.objective], self._methods[entry.method] = objective, method
        budget, hashes = max(group.budget, entry.budget), json.loads(entry.hashes) | json.loads(group.hashes)
        self.groups[entry.key] = replace(
            group, budget=budget, facts=objective.facts, hashes=json.dumps(hashes)
        )
        return True

    def _clash(
        self, label: str, first: GroupEntry, other: GroupEntry, part: Callable[[dict[str, Any]], Any]
    ) -> bool:
        if first.identity == other.identity:
            return False
        if found := _differences(part(first.settings), part(other.settings)):
            what = f"{label} means one thing in {first.folder} and another in {other.folder} ({found})."
            self._conflicts.conflict(what, first.folder, other.folder, of_label=True)
        return bool(found)


def _in_order(groups: Iterable[GroupEntry], given: Sequence[GroupEntry]) -> tuple[GroupEntry, ...]:
    """Baselines come last. The report's pooled tests need the same order of methods on every objective."""
    objectives = {label: at for at, label in enumerate(dict.fromkeys(entry.objective for entry in given))}
    methods = {label: at for at, label in enumerate(dict.fromkeys(entry.method for entry in given))}

    def place(entry: GroupEntry) -> tuple[int, bool, int]:
        is_baseline = json.loads(entry.details)["kind"] == "baseline"
        return objectives[entry.objective], is_baseline, methods[entry.method]

    return tuple(sorted(groups, key=place))


def _on_overrides(united: StudyLayout, layouts: Sequence[StudyLayout]) -> Iterator[str]:
    """Warn of a method whose settings differ between objectives, unless one study planned it so."""
    planned = _pairings(layouts)
    firsts: dict[str, GroupEntry] = {}
    for entry in united.entries:
        first = firsts.setdefault(entry.method, entry)
        parts = ({key: each.settings.get(key) for key in ("method", "loop")} for each in (first, entry))
        if not planned(first, entry) and (found := _differences(*parts)):
            yield (
                f'"{entry.method}" has other settings on "{first.objective}" than on "{entry.objective}" '
                f"({found}). The verdict takes it for one method."
            )


def _on_duplicates(united: StudyLayout, layouts: Sequence[StudyLayout]) -> Iterator[str]:
    """Warn of two labels with the same settings, unless one study planned it so."""
    planned = _pairings(layouts)
    firsts: dict[str, GroupEntry] = {}
    for entry in united.entries:
        first = firsts.setdefault(run_hash(entry.settings, 0), entry)
        if not planned(first, entry):
            side = int(first.objective == entry.objective)
            yield (
                f'"{first.key[side]}" and "{entry.key[side]}" have the same settings, so the report shows '
                "the same runs under both labels."
            )


def _pairings(layouts: Sequence[StudyLayout]) -> Callable[[GroupEntry, GroupEntry], bool]:
    """Make a test of whether any one folder's study had both of two entries, with their settings here."""
    settings = functools.cache(lambda identity: _text(json.loads(identity)))

    def meaning(entry: GroupEntry) -> tuple[str, str, str]:
        return *entry.key, settings(entry.identity)

    studies = {frozenset(map(meaning, layout.entries)) for layout in layouts}
    return lambda one, other: any({meaning(one), meaning(other)} <= study for study in studies)


def _differences(ours: Any, theirs: Any) -> str:
    """List differing settings, as in `method.depth: 3 against 5`. It is empty only if they hash alike."""
    if _text(ours) == _text(theirs):
        return ""
    one, other = dict(_leaves(ours)), dict(_leaves(theirs))
    found = [
        f"{'.'.join(key for key in path if key != 'settings') or 'type'}: "
        f"{brief(one.get(path))} against {brief(other.get(path))}"
        for path in one | other
        if _text(one.get(path)) != _text(other.get(path))
    ]
    more = ["and more"] * (len(found) > _MOST_DIFFERENCES)
    return "; ".join(found[:_MOST_DIFFERENCES] + more) or "they name different settings"


def _leaves(value: Any, *path: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, *path, key)
    else:
        yield path, value


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)

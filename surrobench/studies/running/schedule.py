"""Which runs a study needs, and how far each has got."""

import copy
import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from surrobench.core.tracking import SILENT, Tracker
from surrobench.studies.plan import ObjectiveFacts, RunGroup, Study
from surrobench.studies.plan.dependencies import DIRECTIONS, OptionalInput, name_of
from surrobench.studies.plan.identity import Identities, helper_digests, run_hash
from surrobench.studies.store.records import RunProgress


@dataclass(eq=False)
class Task:
    """A run. The coordinator keeps `evaluations` and `ending` up to date."""

    digest: str
    group: RunGroup
    seed: int
    identity: dict[str, Any]
    evaluations: int
    """Those within the budget."""
    seconds: float
    """What its stored steps and evaluations took, in all."""
    ending: str | None
    inputs: tuple[OptionalInput, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.group.method} on {self.group.objective}, seed {self.seed}"

    @property
    def left(self) -> int:
        """Evaluations still to make. A failed run is tried again by the next `run`."""
        return 0 if self.ending in ("exhausted", "out_of_time") else self.group.budget - self.evaluations

    @property
    def width(self) -> int:
        """The most workers that what is left can keep busy."""
        return min(self.group.config.width, self.left)


class Schedule:
    def __init__(self, study: Study, tracker: Tracker = SILENT) -> None:
        self.study = study
        identities = Identities()
        groups = tracker.over(study.groups, len(study.groups), "Resolving settings")
        self.identities = [identities.of(group.config, group.time_limit) for group in groups]
        self.hashes = self._hashes(tracker)
        self._parts = {repr(part): part for group in study.groups for part in group.config.components}
        inputs = {key: OptionalInput.all_of(part) for key, part in self._parts.items()}
        self.inputs = [
            tuple(each for part in group.config.components for each in inputs[repr(part)])
            for group in study.groups
        ]

    def _hashes(self, tracker: Tracker) -> dict[tuple[int, int], str]:
        seeds = [self.study.seeds_of(group) for group in self.study.groups]
        runs = ((position, seed) for position, own in enumerate(seeds) for seed in own)
        return {
            (position, seed): run_hash(self.identities[position], seed)
            for position, seed in tracker.over(runs, sum(map(len, seeds)), "Planning runs")
        }

    def with_counts(self, counts: Mapping[str, int]) -> "Schedule":
        """The same runs for other numbers of seeds. No file is read again, so no identity can change."""
        schedule = copy.copy(self)
        schedule.study = self.study.with_counts(counts)
        schedule.hashes = schedule._hashes(SILENT)
        return schedule

    @functools.cached_property
    def dependencies(self) -> list[dict[str, str]]:
        """What each group's runs depend on beyond their hashes, as it is stored with them."""
        helpers = {key: helper_digests(part) for key, part in self._parts.items()}
        return [
            {DIRECTIONS: _goal(self.study.objectives[group.objective])}
            | {each.name: each.digest for each in inputs}
            | {
                name_of(part.kind, name): digest
                for part in group.config.components
                for name, digest in helpers[repr(part)].items()
            }
            for group, inputs in zip(self.study.groups, self.inputs, strict=True)
        ]

    def tasks(self, progress: Mapping[str, RunProgress]) -> list[Task]:
        """One for each group and seed, in the study's order."""
        tasks = []
        for (position, seed), digest in self.hashes.items():
            at, group = progress.get(digest, RunProgress()), self.study.groups[position]
            done = at.within(group.budget)
            identity, inputs = self.identities[position], self.inputs[position]
            tasks.append(Task(digest, group, seed, identity, done, at.seconds, at.ending, inputs))
        return tasks

    def missing(self, progress: Mapping[str, RunProgress]) -> list[Task]:
        """What is left to run, an objective at a time and seed by seed."""
        by_budget = sorted(self.tasks(progress), key=lambda task: task.group.budget)
        longest = {task.digest: task for task in by_budget}  # groups with equal settings share a run
        order = {label: position for position, label in enumerate(self.study.objectives)}
        needed = (task for task in longest.values() if task.left)
        return sorted(needed, key=lambda task: (order[task.group.objective], task.seed))


def _goal(facts: ObjectiveFacts) -> str:
    """A plug-in's bounds are in no hash, and an earlier version may have run it without them."""
    return json.dumps([facts.directions, facts.output_bounds] if facts.output_bounds else facts.directions)

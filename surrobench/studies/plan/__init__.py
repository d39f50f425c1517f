"""What a study asks for, once its file has been read and checked."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from surrobench.bo_loop.acquisition import ACQUISITIONS
from surrobench.bo_loop.baselines import BASELINES
from surrobench.bo_loop.settings import LoopSettings
from surrobench.core.lookup import Recipe
from surrobench.core.output_bounds import Pairs
from surrobench.core.space import Point
from surrobench.objectives import OBJECTIVES
from surrobench.studies.arms import Cell, arms
from surrobench.studies.plan.cluster import Cluster
from surrobench.studies.rules import Display, Rules
from surrobench.surrogates import SURROGATES

MAX_FAILURES = 50
REGISTRIES = {registry.kind: registry for registry in (OBJECTIVES, SURROGATES, BASELINES, ACQUISITIONS)}


@dataclass(frozen=True)
class Component:
    """A part of a run that varies, in plain data, from which any process can build it.

    Every kind is found and checked by its `Registry`, hashed by `Identities`, and sent by `FileBundle`.
    """

    kind: Literal["objective", "surrogate", "baseline", "acquisition"]
    type: str
    """A name, `file.py:Class` or `package.module:Class`."""
    settings: dict[str, Any]
    """As the user gave them, with sweeps and overrides applied."""
    protocol: str
    folder: Path
    """Where relative paths start."""
    pinned: dict[str, Any] = field(default_factory=dict)
    """The parts of its identity that were settled when its study was read: see `identity.pinned`."""

    def recipe(self) -> Recipe:
        return REGISTRIES[self.kind].recipe(self.type, self.settings, self.protocol, self.folder)


@dataclass(frozen=True)
class RunConfig:
    """Everything but the seed that decides what a run does."""

    objective: Component
    method: Component
    initial: int | list[Point]
    """The size of the initial design, or its points in canonical form."""
    batch: int
    loop: LoopSettings
    concurrency: int = 1
    """Batches in flight."""
    evaluation_timeout: float | None = None
    """Seconds after which one evaluation counts as failed."""
    clock: str = "rounds"
    """What decides which evaluations a step has seen: `rounds`, `simulated` or `real`."""
    held_out: int | None = None
    """The points on which each step's predictions are scored; None leaves it to the objective.

    It changes no proposal, so it is no part of a run's identity.
    """
    step_timeout: float | None = None
    """Seconds after which a worker that is not evaluating counts as hung. No part of the identity either."""
    max_failures: int | None = MAX_FAILURES
    """The failed evaluations in a row after which an outage is looked for. No part of the identity."""
    acquisition: Component | None = None
    """None for a baseline. Left out for a surrogate, it is the one that `loop` names."""

    def __post_init__(self) -> None:
        if self.acquisition is None and self.method.kind == "surrogate":
            named = self.loop.acquisition, self.loop.acquisition_settings
            acquisition = Component("acquisition", *named, self.method.protocol, self.method.folder)
            object.__setattr__(self, "acquisition", acquisition)

    @property
    def components(self) -> list[Component]:
        return [part for part in (self.objective, self.method, self.acquisition) if part]

    def with_components(self, change: Callable[[Component], Component]) -> "RunConfig":
        acquisition = self.acquisition and change(self.acquisition)
        objective, method = change(self.objective), change(self.method)
        return replace(self, objective=objective, method=method, acquisition=acquisition)

    @property
    def width(self) -> int:
        """The most workers that one run can keep busy."""
        return self.concurrency * self.batch if self.clock == "real" else 1

    @property
    def design_size(self) -> int:
        return self.initial if isinstance(self.initial, int) else len(self.initial)


@dataclass(frozen=True)
class ProblemShape:
    """What the time of a step depends on in a problem, as the loop searches it."""

    dim: int = 10
    """Columns of the encoding, or 0 if the method reads none."""
    outputs: int = 1
    optimised: int = 1
    candidates: int = 0
    """About how many the search scores for each point that it proposes."""
    draws: int = 0
    """Those that the acquisition averages over at each candidate."""
    symbols: int = 0
    """The length of a typical term, if the space is a grammar."""


@dataclass(frozen=True)
class RunGroup:
    """One method on one objective, to be run for each of the study's seeds."""

    objective: str
    method: str
    config: RunConfig
    budget: int
    time_limit: float | None
    """Seconds for one run."""
    swept: dict[str, Any]
    """The value here of each swept setting, keyed as `study.batch`, `objective.dim` or `method.depth`."""
    trains: bool = False
    """Whether its objective needs its worker's GPU."""
    shape: ProblemShape = field(default=ProblemShape(), compare=False)
    """Only for estimates of time."""
    space: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The `kind` of its objective's space and the number of `inputs`, by which a report sorts problems."""


@dataclass(frozen=True)
class ObjectiveFacts:
    """What a report needs to know of an objective, so that it never has to build one."""

    directions: tuple[str | None, ...]
    output_names: tuple[str, ...]
    optimum: float | None
    reference_point: tuple[float, ...] | None
    noisy: bool
    size: int | None
    """The number of points in its space, if finite and at most 2**53."""
    notes: tuple[str, ...] = ()
    """What the objective wants its user to know, such as the rows that a table left out."""
    transform: str | None = None
    grammar: str | None = None
    """The full text of its space's grammar, if it has one."""
    output_bounds: Pairs | None = None
    constraints: tuple[str, ...] = ()
    """Those on its inputs."""

    def stored(self) -> dict[str, Any]:
        """Without constraints it is what earlier versions stored, so that a merge finds no difference."""
        facts = asdict(self)
        return {
            name: facts[name] for name in facts if facts[name] or name not in ("output_bounds", "constraints")
        }


@dataclass(frozen=True)
class Study:
    name: str
    seeds: tuple[int, ...]
    objectives: dict[str, ObjectiveFacts]
    """By label, in the order of the file."""
    groups: tuple[RunGroup, ...]
    """By objective, then surrogates and baselines, in the order of the file."""
    cluster: Cluster | None = None
    source: str | None = field(default=None, compare=False)
    """The file or the shipped study, as the user named it."""
    rules: Rules = field(default_factory=Rules)
    display: Display = field(default_factory=Display)
    counts: Mapping[str, int] = field(default_factory=dict)
    """In a sequential study, how many of the seeds a method takes. One that is left out takes all."""

    def seeds_of(self, group: RunGroup) -> tuple[int, ...]:
        return self.seeds[: self.counts.get(group.method)]

    def shown(self) -> dict[tuple[str, str], tuple[str, str]]:
        """For each objective and method, the labels that the report has for them, before display names."""
        cells = [
            Cell(own.objective, own.method, own.swept, self.objectives[own.objective].output_names[0])
            for own in self.groups
        ]
        return {cell[:2]: cell[:2] for cell in cells} | arms(self.rules, cells)

    def with_counts(self, counts: Mapping[str, int]) -> "Study":
        return replace(self, seeds=tuple(range(max(counts.values()))), counts=counts)

    def runs(self) -> Iterator[tuple[RunGroup, int]]:
        return ((group, seed) for group in self.groups for seed in self.seeds_of(group))

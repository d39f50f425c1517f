"""Pair each objective with each method, building both once so that no run starts on a mistake."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from surrobench.bo_loop.loop import searched_space
from surrobench.bo_loop.settings import LoopSettings
from surrobench.core.errors import InputError, SettingError, describe, match
from surrobench.core.output_bounds import could_be_bounds
from surrobench.core.outputs import read_directions
from surrobench.core.reference import count_optimised
from surrobench.core.space import Point, SearchSpace
from surrobench.core.space.vector import Space
from surrobench.objectives import build_objective
from surrobench.objectives.base import bounds_of, names_of
from surrobench.studies.plan import Component, ObjectiveFacts, RunConfig, RunGroup
from surrobench.studies.plan.file.choices import (
    ACQUISITION,
    LOOP,
    RUN,
    SCHEDULING,
    Choice,
    OwnAcquisition,
    blamed,
    is_setting,
)
from surrobench.studies.plan.file.sweeps import Variant
from surrobench.studies.plan.file.tree import Node
from surrobench.studies.plan.shapes import shape_of, traits_of

Choices: TypeAlias = Mapping[str, Choice]
T = TypeVar("T")
MAX_STATED_SIZE = 2**53
"""A grammar's size can have thousands of digits, which neither a float nor JSON will take."""
_DEFAULTS = {key: s.default for key, s in RUN.items()} | {
    f"loop.{k}": s.default for k, s in SCHEDULING.items()
}
_LOOP_KEYS = {f"loop.{name}": name for name in LOOP if name not in SCHEDULING}


class UnsuitedError(InputError):
    """A method has refused an objective, for the reason that is this error's cause."""


@contextmanager
def _suiting(method: Variant, verb: str, objective: Variant) -> Iterator[None]:
    try:
        with blamed(method.entry.node, f"{method.owner} cannot {verb} {objective.owner}"):
            yield
    except InputError as error:
        if isinstance(error.__cause__, InputError):
            raise UnsuitedError(str(error)) from error.__cause__
        raise


@dataclass(frozen=True, eq=False)
class Problem:
    """What planning keeps of a built objective."""

    component: Component
    space: SearchSpace
    facts: ObjectiveFacts
    clock: str
    trains: bool
    hooks: tuple[str, ...]
    """The methods that it has of those that some baselines call."""


@dataclass
class Planner:
    folder: Path
    _known: dict[Hashable, Any] = field(default_factory=dict)

    def problem(self, objective: Variant) -> Problem:
        """The objective follows its own protocol, never a method's, so all methods meet the same one."""
        key, component = self._component(objective, objective.choices)
        return self._once(key, lambda: _build_problem(component, objective))

    def group(self, objective: Variant, problem: Problem, method: Variant, override: Choices) -> RunGroup:
        inherited = {key: choice for key, choice in objective.choices.items() if not is_setting(key)}
        choices = {**inherited, **method.choices, **override}
        clock, held_out = _value(choices, "loop.clock"), _value(choices, "loop.held_out")
        config = RunConfig(
            objective=problem.component,
            method=self._method(method, choices, objective, problem),
            initial=self._initial(choices, objective, problem),
            batch=_value(choices, "batch"),
            loop=self._loop(choices),
            concurrency=_value(choices, "loop.concurrency"),
            evaluation_timeout=_value(choices, "loop.evaluation_timeout"),
            step_timeout=_value(choices, "loop.step_timeout"),
            max_failures=_value(choices, "loop.max_failures"),
            clock=problem.clock if clock == "auto" else clock,
            held_out=None if held_out == "auto" else held_out,
            acquisition=self._acquisition(choices) if method.entry.kind == "surrogate" else None,
        )
        if config.method.kind == "surrogate":
            with _suiting(method, "optimise", objective):
                config.loop.check_problem(problem.space, count_optimised(problem.facts.directions))
                if problem.facts.output_bounds and config.acquisition:
                    config.acquisition.recipe().build().check_bounds()
        swept = {
            name: _shown((variant.choices if variant is objective and is_setting(key) else choices)[key])
            for variant in (objective, method)
            for name, key in variant.swept.items()
        }
        budget, time_limit = _value(choices, "budget"), _value(choices, "time_limit")
        shape = self._once(
            (problem, config.loop, config.method.kind),
            lambda: shape_of(problem.space, problem.facts.directions, config),
        )
        traits = self._once(problem, lambda: traits_of(problem.space))
        return RunGroup(
            objective.label, method.label, config, budget, time_limit, swept, problem.trains, shape, traits
        )

    def _once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gave for this key the first time, be it a value or a mistake."""
        if key not in self._known:
            try:
                self._known[key] = make()
            except InputError as error:
                self._known[key] = error
        if isinstance(self._known[key], InputError):
            raise InputError(str(self._known[key]))
        return self._known[key]

    def _component(self, variant: Variant, choices: Choices) -> tuple[Hashable, Component]:
        entry, protocol = variant.entry, _value(choices, "protocol")
        settings = {name: choice for name, choice in choices.items() if is_setting(name)}
        key = entry.kind, entry.type, protocol, frozenset((name, c.key) for name, c in settings.items())
        values = {name: choice.value for name, choice in settings.items()}
        return key, Component(entry.kind, entry.type, values, protocol, self.folder)

    def _method(self, method: Variant, choices: Choices, objective: Variant, problem: Problem) -> Component:
        key, fresh = self._component(method, choices)

        def build() -> tuple[Component, Any]:
            with _located(method, choices):
                return fresh, fresh.recipe().build()

        component, built = self._once(key, build)
        if component.kind == "surrogate":
            loop = self._loop(choices)
            with _suiting(method, "model", objective):
                built.check_space(searched_space(problem.space, loop))
            from surrobench.surrogates.base import idle_settings

            if idle := idle_settings(built, problem.space):
                kept = {name: value for name, value in component.settings.items() if not match(name, idle)}
                component = replace(component, settings=kept | idle)
        else:
            with _suiting(method, "optimise", objective):
                built.check_problem(problem.space, count_optimised(problem.facts.directions))
        if component.kind == "baseline" and built.needs_proxy and built._hook not in problem.hooks:
            raise UnsuitedError(
                f"{method.entry.node.place}: {method.owner} {built._lacking.format(objective.owner)}"
            ) from InputError(f"It {built._lacking.format('this problem')}")
        return component

    def _acquisition(self, choices: Choices) -> Component | None:
        """The user's own, if there is one. Settings that an outer level gave to another are left out."""
        if ACQUISITION not in choices or not isinstance(own := choices[ACQUISITION].value, OwnAcquisition):
            return None
        settings = {
            key.removeprefix(f"{ACQUISITION}."): choice.value
            for key, choice in choices.items()
            if choice.of == own.type
        } | own.settings
        component = Component("acquisition", own.type, settings, _value(choices, "protocol"), self.folder)

        def build() -> Component:
            with blamed(choices[ACQUISITION].node, ACQUISITION):
                component.recipe().build()
            return component

        return self._once(repr(component), build)

    def _loop(self, choices: Choices) -> LoopSettings:
        given = {
            _LOOP_KEYS[key]: choice
            for key, choice in choices.items()
            if key in _LOOP_KEYS and not isinstance(choice.value, OwnAcquisition)
        }
        values, protocol = {name: choice.value for name, choice in given.items()}, _value(choices, "protocol")

        def read() -> LoopSettings:
            try:
                return LoopSettings.read(values, protocol)
            except SettingError as error:  # two settings clash, and perhaps only the other was written
                culprit = given.get(error.key or "") or given.get("raw_samples") or [*given.values()][-1]
                raise culprit.node.error(str(error)) from None

        return self._once((protocol, frozenset(values.items())), read)

    def _initial(self, choices: Choices, objective: Variant, problem: Problem) -> int | list[Point]:
        if "initial" not in choices:
            return _DEFAULTS["initial"]  # not cut to the budget, so that a larger budget extends the run
        initial, budget = choices["initial"], _value(choices, "budget")
        size = initial.value if isinstance(initial.value, int) else len(initial.value)
        if size > budget:
            origin = f"at {choices['budget'].node.place}" if "budget" in choices else "the default"
            raise initial.node.error(
                f"initial has {size:,} points, but the whole budget is {budget:,} ({origin}). "
                "Lower initial, or raise budget."
            )
        if isinstance(initial.value, int):
            return size
        return self._once((problem, initial), lambda: _points(initial.node, objective, problem))


def _shown(choice: Choice) -> Any:
    return choice.text if isinstance(choice.value, OwnAcquisition) else choice.value


def _value(choices: Choices, key: str) -> Any:
    return choices[key].value if key in choices else _DEFAULTS[key]


def _points(node: Node, objective: Variant, problem: Problem) -> list[Point]:
    points: list[Point] = []
    numbers: dict[str, int] = {}
    for number, given in enumerate(node.listed(), start=1):
        with blamed(given, f"initial point {number} is not in the space of {objective.owner}"):
            points.append(problem.space.point(given.plain()))
        first = numbers.setdefault(problem.space.key(points[-1]), number)
        if first != number and not problem.facts.noisy:  # each method would fill its place in its own way
            raise given.error(
                f"initial point {number} repeats point {first}, but {objective.owner} has no noise. Drop it."
            )
    return points


@contextmanager
def _located(variant: Variant, choices: Choices) -> Iterator[None]:
    """Blame a failure to build on the setting that it names, or else on the entry."""
    try:
        yield
    except Exception as error:
        key = match(error.key, choices) if isinstance(error, SettingError) else None
        node = choices[key].node if key else variant.entry.node
        raise node.error(f"{variant.owner}: {describe(error)}") from error


def _build_problem(component: Component, variant: Variant) -> Problem:
    with _located(variant, variant.choices):
        objective = build_objective(component.recipe())
        directions = read_directions(objective.directions)
        given, bounds = objective.notes, bounds_of(objective)
        notes = [given] if isinstance(given, str) else list(map(str, given or ()))
        if objective.output_bounds is not None and not could_be_bounds(objective.output_bounds):
            notes.append(
                "Its output_bounds is no list with a pair or None for each output, so it bounds nothing."
            )
        corner, size = objective.reference_point, objective.space.size
        facts = ObjectiveFacts(
            directions=directions,
            output_names=names_of(objective),
            optimum=None if objective.optimum is None else float(objective.optimum),
            reference_point=None if corner is None else tuple(map(float, corner)),
            noisy=bool(objective.noisy),
            size=None if size is None or size > MAX_STATED_SIZE else size,
            notes=tuple(notes),
            transform=objective.transform,
            grammar=getattr(objective.space, "source", None),
            output_bounds=bounds.pairs if bounds else None,
            constraints=objective.space.constraints if isinstance(objective.space, Space) else (),
        )
    hooks = tuple(name for name in ("proxy", "one_shot") if callable(getattr(objective, name, None)))
    return Problem(component, objective.space, facts, objective.clock, bool(objective.trains), hooks)

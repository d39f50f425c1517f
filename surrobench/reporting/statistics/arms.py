"""Regroup the scores of objectives that are compared, so that each becomes an arm of one problem."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from surrobench.reporting.statistics.reference import NoReference, Reference
from surrobench.reporting.statistics.scores import MethodScores, ObjectiveScores
from surrobench.studies.arms import Cell, arms
from surrobench.studies.rules import Rules
from surrobench.studies.store.durations import Timing

T = TypeVar("T")


def regrouped(objectives: Sequence[ObjectiveScores], rules: Rules) -> list[ObjectiveScores]:
    """They are left as they are if their measures differ, as those of merged parts may."""
    cells = (
        Cell(s.objective.label, m.label, m.group.details["swept"], s.objective.output_names[0])
        for s in (objectives if rules.compare else ())
        for m in s.methods
    )
    shown, problems = arms(rules, cells), dict[str, list[tuple[ObjectiveScores, MethodScores]]]()
    if not shown:
        return list(objectives)
    for scores in objectives:
        for method in scores.methods:
            problem, arm = shown.get(key := (scores.objective.label, method.label), key)
            # The labels no longer end in their swept settings.
            group = replace(method.group, method=arm, details=method.group.details | {"swept": {}})
            problems.setdefault(problem, []).append(
                (scores, replace(method, group=group, origin=scores.objective))
            )
    if any(_measure(scores) != _measure(own[0][0]) for own in problems.values() for scores, _ in own):
        return list(objectives)
    return [_united(label, parts) for label, parts in problems.items()]


def _measure(scores: ObjectiveScores) -> tuple[object, ...]:
    own = scores.objective
    corner = scores.reference.point if isinstance(scores.reference, Reference) else own.reference_point
    return own.directions, own.output_names, own.bounds and own.bounds.pairs, list(corner or ())


def _united(label: str, parts: list[tuple[ObjectiveScores, MethodScores]]) -> ObjectiveScores:
    sources, methods = [scores for scores, _ in parts], tuple(method for _, method in parts)
    stored = [scores.objective for scores in sources]
    objective = replace(
        stored[0],
        label=label,
        groups=tuple(method.group for method in methods),
        noisy=any(own.noisy for own in stored),
        notes=tuple(dict.fromkeys(note for own in stored for note in own.notes)),
        optimum=_common([own.optimum for own in stored]),
        size=_common([own.size for own in stored]),
        constraints=_common([own.constraints for own in stored]) or (),
    )
    references = [scores.reference for scores in sources]
    reference = next((own for own in references if isinstance(own, NoReference)), references[0])
    return ObjectiveScores(objective, methods, reference, Timing.common(scores.timing for scores in sources))


def _common(values: list[T]) -> T | None:
    return values[0] if len(set(values)) == 1 else None

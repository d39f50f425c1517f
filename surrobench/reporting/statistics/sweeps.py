"""A study's groups, regrouped by the value of each swept setting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from surrobench.reporting.statistics.scores import ObjectiveScores, Summary
from surrobench.studies.arms import joined_label, settings_of, split_label

MAX_OTHERS = 3


@dataclass(frozen=True)
class SweepPoint:
    shown: str
    """The setting's value as the label has it."""
    value: Any
    scores: ObjectiveScores
    summary: Summary


@dataclass(frozen=True)
class Sweep:
    """One setting on one objective, with all else equal along each line."""

    setting: str
    objective: str
    """The objective's label, less the setting if that is the objective's or the study's."""
    of_method: bool
    lines: dict[str, list[SweepPoint]] = field(default_factory=dict)
    """Each line's points, by the method's label, less the setting if that is the method's."""

    @property
    def points(self) -> list[SweepPoint]:
        return [point for line in self.lines.values() for point in line]

    @property
    def others(self) -> list[Summary]:
        """The scored methods that have no such setting; if they are many, the simple baselines alone."""
        swept = {point.summary.method for point in self.points}
        summaries = self.points[0].scores.summaries if self.of_method else []
        others = [summary for summary in summaries if summary.method not in swept and summary.best]
        few = len(others) <= MAX_OTHERS
        return [other for other in others if few or other.method.group.kind == "baseline"]

    @property
    def by_regret(self) -> bool:
        return all(point.scores.has_regret for point in self.points)


def find_sweeps(objectives: Sequence[ObjectiveScores]) -> list[Sweep]:
    """Find the sweeps that have a scored run."""
    sweeps: dict[tuple[str, str, bool], Sweep] = {}
    for scores in objectives:
        for summary in scores.summaries:
            for key, line, point in _places(scores, summary):
                sweeps.setdefault(key, Sweep(*key)).lines.setdefault(line, []).append(point)
    return [sweep for sweep in sweeps.values() if any(point.summary.best for point in sweep.points)]


def _places(
    scores: ObjectiveScores, summary: Summary
) -> Iterator[tuple[tuple[str, str, bool], str, SweepPoint]]:
    swept = summary.method.group.details["swept"]
    for name, value in swept.items():
        scope, _, setting = name.partition(".")
        of_method = scope == "method"
        objective, method = scores.objective.key, summary.method.label
        label = (summary.method.group.shown_for or method) if of_method else objective
        base, values = split_label(label, settings_of(swept, of_method))
        shown = values.pop(setting)
        rest = joined_label(base, values)
        objective, method = (objective, rest) if of_method else (rest, method)
        yield (setting, objective, of_method), method, SweepPoint(shown, value, scores, summary)

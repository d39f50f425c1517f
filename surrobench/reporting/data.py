"""All that a report knows of a study, read from one snapshot of its store."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from surrobench.reporting.display import Names, Order, displayed, read_display
from surrobench.reporting.drawing.styles import Style, assign_styles
from surrobench.reporting.statistics.arms import regrouped
from surrobench.reporting.statistics.comparisons import PairwiseTest
from surrobench.reporting.statistics.decisions import Decision, decide
from surrobench.reporting.statistics.gaps import Targets, read_targets
from surrobench.reporting.statistics.looks import Looks, take_looks
from surrobench.reporting.statistics.problems import Problems, tests_over_problems
from surrobench.reporting.statistics.ranks import Ranking, rank_methods
from surrobench.reporting.statistics.reading import read_scores
from surrobench.reporting.statistics.scores import MethodScores, ObjectiveScores
from surrobench.reporting.statistics.verdict import Verdict
from surrobench.studies.rules import Display, Rules
from surrobench.studies.store import database
from surrobench.studies.store.details import Provenance, read_provenance
from surrobench.studies.store.events import Incidents, read_incidents
from surrobench.studies.store.looks import earlier_rules
from surrobench.studies.store.outline import read_outline

MOST_UNFOLDED = 6
_VIEWS = ("noise_std", "reference_point", "transform")
"""Settings that change how a problem is seen, and do not make it another."""


@dataclass(frozen=True)
class ReportData:
    name: str
    objectives: list[ObjectiveScores]
    """Under their display names, as are the methods, the focus and the targets."""
    provenance: Provenance
    targets: dict[str, list[float]] = field(default_factory=dict)
    """The user's own targets, by the objective's label."""
    incidents: Incidents = field(default_factory=Incidents)
    rules: Rules = field(default_factory=Rules)
    earlier_rules: list[Rules] = field(default_factory=list)
    display: Display = field(default_factory=Display)

    @property
    def groups(self) -> list[MethodScores]:
        """Each method on each objective."""
        return [method for scores in self.objectives for method in scores.methods]

    @property
    def is_large(self) -> bool:
        """Whether the page shows only its opening until asked."""
        return len(self.objectives) > MOST_UNFOLDED

    @cached_property
    def looks(self) -> Looks:
        return take_looks(self.objectives, self.rules)

    @property
    def verdict(self) -> Verdict:
        return self.looks.verdict

    @cached_property
    def decisions(self) -> list[Decision]:
        return decide(self.verdict)

    @cached_property
    def problems(self) -> Problems:
        found = {}
        for scores in self.objectives:
            described = self.provenance.identities[scores.methods[0].group.number]["objective"]
            own = {name: value for name, value in described["settings"].items() if name not in _VIEWS}
            found[scores.objective.label] = json.dumps(described | {"settings": own})
        return found

    @cached_property
    def tests_over_problems(self) -> list[PairwiseTest]:
        return tests_over_problems(self.verdict, self.problems)

    @cached_property
    def ranking(self) -> Ranking | None:
        return rank_methods(self.objectives, self.rules.sequential)

    @cached_property
    def styles(self) -> dict[str, Style]:
        """In the order in which the methods are shown."""
        groups = [method.group for method in self.groups]
        ordered = sorted(groups, key=lambda group: self.display.place(group.shown_for or group.method))
        # They are dealt in the study's order, so that a method keeps its look wherever it is shown.
        styles = assign_styles({own.method: own.kind for own in sorted(groups, key=lambda own: own.number)})
        return {group.method: styles[group.method] for group in ordered} if self.display.order else styles


def read_report_data(
    folder: str | Path, targets: Targets = None, names: Names = None, order: Order = None
) -> ReportData:
    with database.reading(folder) as connection:
        outline = read_outline(connection)
        read = regrouped([read_scores(connection, own) for own in outline.objectives], outline.rules)
        labels = [scores.objective.label for scores in read]
        methods = dict.fromkeys(method.label for scores in read for method in scores.methods)
        display = read_display(names, order, [*labels, *methods]).over(outline.display)
        chosen = {display.name(label): own for label, own in read_targets(targets, labels).items()}
        rules = outline.rules
        return ReportData(
            outline.name,
            displayed(read, display),
            read_provenance(connection),
            chosen,
            read_incidents(connection),
            replace(rules, focus=rules.focus and display.name(rules.focus)),
            earlier_rules(connection, rules, methods),
            display,
        )

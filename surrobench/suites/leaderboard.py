"""The methods' ratings and scores on some of the suite's problems, and one's tests against the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from surrobench.reporting.data import ReportData
from surrobench.reporting.statistics.attainment import share_reached
from surrobench.reporting.statistics.bootstrap import Interval
from surrobench.reporting.statistics.decisions import Decision
from surrobench.reporting.statistics.gaps import measure_gap
from surrobench.reporting.statistics.inference import LEVEL, holm
from surrobench.reporting.statistics.rating import rate
from surrobench.reporting.statistics.scores import ObjectiveScores
from surrobench.reporting.statistics.verdict import pairs_of, tests_of
from surrobench.studies.rules import MARGIN, Rules
from surrobench.studies.store.details import Provenance
from surrobench.suites.definition import Problem
from surrobench.suites.results import Results, median, scores_on


@dataclass(frozen=True)
class Leaderboard:
    problems: Sequence[Problem]
    references: Sequence[Results]
    entrant: Results | None = None

    @property
    def methods(self) -> list[Results]:
        return [own for own in (*self.references, self.entrant) if own and self.met_by(own)]

    def met_by(self, method: Results) -> list[Problem]:
        return [problem for problem in self.problems if problem.label in method.problems]

    @cached_property
    def objectives(self) -> list[ObjectiveScores]:
        return scores_on(self.problems, self.methods)

    @cached_property
    def general(self) -> "Leaderboard":
        """Without the references that run on under half of the problems, whose ratings would say little."""
        kept = [own for own in self.references if 2 * len(self.met_by(own)) >= len(self.problems)]
        return self if len(kept) == len(self.references) else replace(self, references=kept)

    @cached_property
    def families(self) -> dict[str, "Leaderboard"]:
        return {
            family: replace(self, problems=[own for own in self.problems if own.family == family])
            for family in dict.fromkeys(problem.family for problem in self.problems)
        }

    @cached_property
    def ratings(self) -> dict[str, Interval]:
        found = rate(self.objectives, guest=self.entrant.label if self.entrant else None)
        return found.methods if found else {}

    @cached_property
    def shares(self) -> dict[str, dict[str, float]]:
        """By method and problem, the share of the frozen targets that its runs have reached at their end."""
        found: dict[str, dict[str, float]] = {method.label: {} for method in self.methods}
        for scores in self.objectives:
            for method in scores.methods:
                reached = share_reached(measure_gap(scores), scores.objective.sign * method.best[:, -1])
                found[method.label][scores.objective.label] = float(reached.mean())
        return found

    def rows(self) -> list[dict[str, Any]]:
        """From the highest rating. Only a method that met every problem has a score."""
        rows, methods = [], {method.label: method for method in self.methods}
        for label, rating in self.ratings.items():
            method, shares = methods[label], list(self.shares[label].values())
            met = self.met_by(method)
            # The entrant's times are of another machine, so they stay out of the references' column.
            seconds = None if method is self.entrant else self.step_seconds(method)
            rows.append(
                {"method": label, "rating": rating.value, "low": rating.low, "high": rating.high}
                | {"score": float(np.mean(shares)) if len(met) == len(self.problems) else None}
                | {"problems": len(met), "kind": method.kind, "reference_step_seconds": seconds}
                | method.incidents(met)
            )
        return rows

    def step_seconds(self, method: Results) -> float:
        return median([method.step_seconds(problem) for problem in self.met_by(method)])

    def report_data(self, labels: Sequence[str]) -> ReportData:
        """What the report's own figures and tables need, for these methods."""
        methods = {method.label: method for method in self.methods}
        objectives = scores_on(self.problems, [methods[label] for label in labels])
        identities = {
            method.group.number: {"objective": {"type": scores.objective.label, "settings": {}}}
            for scores in objectives
            for method in scores.methods
        }
        return ReportData("", objectives, Provenance(identities, []))


def decisions(boards: Sequence[Leaderboard], focus: str) -> list[list[Decision]]:
    """On each board, the focus against each method, over the problems of both.

    One correction covers all the wins. Each interval has its own 5%, or the suite's seeds could never show
    two methods equal.
    """
    tests = [
        [
            tests_of(board.objectives, pair, Rules(focus=focus), None).pooled
            for pair in pairs_of(board.objectives, focus)
        ]
        for board in boards
    ]
    made = [test for own in tests for test in own if test.pairs]
    decided = {
        test: Decision({"final score": replace(test, p_adjusted=p, p_study=p)}, MARGIN, LEVEL)
        for test, p in zip(made, holm(np.array([test.p_value for test in made])).tolist(), strict=True)
    }
    return [[decided[test] for test in own if test.pairs] for own in tests]

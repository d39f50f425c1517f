"""The page that places one method among the references."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from surrobench.core.terminal import counted
from surrobench.reporting.data import ReportData
from surrobench.reporting.document import Block, Downloads, Notes, Section, Table, Text, records
from surrobench.reporting.drawing.canvas import GREY
from surrobench.reporting.drawing.styles import Style
from surrobench.reporting.sections import main
from surrobench.reporting.statistics.decisions import Decision
from surrobench.reporting.wording.decisions import band
from surrobench.reporting.wording.phrases import MISSING, bracketed, by_name, listed, number, p_value, quoted
from surrobench.studies.rules import Display, Rules
from surrobench.suites import definition, tables
from surrobench.suites.leaderboard import Leaderboard, decisions
from surrobench.suites.results import Results

LEADERS = 4
"""The main figure and table have so many of the highest references, and these."""
USUAL = ("gp", "random")


def outcome(decision: Decision) -> str:
    if decision.winner:
        return "beats" if decision.winner == decision.pair[0] else "loses to"
    return "equals" if decision.outcome == "equal" else "open"


def rivals(found: Sequence[Decision], word: str) -> list[str]:
    return [decision.pair[1] for decision in found if outcome(decision) == word]


def _named(value: object) -> str:
    return getattr(value, "__name__", None) or str(value)


@dataclass(frozen=True)
class Page:
    board: Leaderboard
    entrant: Results
    tier: str
    entry: Mapping[str, Any]
    """The entrant, as a study has it."""

    @cached_property
    def _decisions(self) -> list[Decision]:
        (found,) = decisions([self.board], self.entrant.label)
        return sorted(found, key=lambda decision: decision.win_rate.value)

    @cached_property
    def _main(self) -> ReportData:
        others = [label for label in self.board.general.ratings if label != self.entrant.label]
        shown = [label for label in others if label in (*others[:LEADERS], *USUAL)]
        return replace(
            self.board.report_data([*shown, self.entrant.label]), display=Display(order=[self.entrant.label])
        )

    @cached_property
    def styles(self) -> dict[str, Style]:
        """Those of the main figure, and grey for the other methods."""
        own = tables.styles(self.board)
        return {label: replace(style, colour=GREY) for label, style in own.items()} | self._main.styles

    def verdict(self) -> Iterator[str]:
        name, ratings = quoted(self.entrant.label), self.board.general.ratings
        if (rating := ratings.get(self.entrant.label)) is None:
            yield f"{name} has no run with a value, so it has no rating."
            return
        place = list(ratings).index(self.entrant.label) + 1
        yield f"{name} is rated {bracketed(rating, 0)}, in place {place} of {len(ratings)}."
        for word in ("beats", "loses to"):
            yield f"It {word} {by_name(rivals(self._decisions, word)) or 'none of the references'}."
        if equal := rivals(self._decisions, "equals"):
            yield f"It equals {by_name(equal)}, winning {band(Rules())} of the time."
        if unsettled := rivals(self._decisions, "open"):
            yield f"Nothing is shown against {by_name(unsettled)}."

    def warnings(self) -> Iterator[str]:
        if declined := self.entrant.declined:
            yield (
                f"It declined {len(declined)} of the {len(declined) + len(self.board.problems)} problems: "
                f"{listed(list(declined))}. Every rating and test here is over the rest alone, so the "
                "references' ratings are not the published ones."
            )
        counts = self.entrant.incidents(self.board.met_by(self.entrant))
        if found := [counted(count, name[:-1].replace("_", " ")) for name, count in counts.items() if count]:
            kept = " A run that failed keeps the best value that it had found, or the initial design's."
            where = " `surrobench report` on the results folder explains them, in place of this page."
            yield f"It had {listed(found)}.{kept * bool(counts['failed_runs'])}{where}"

    def sections(self) -> list[Section]:
        return [
            Section(f"{self.entrant.label} on the suite", list(self._opening())),
            Section("Against each reference", [self._rivals_table()] if self._decisions else []),
            Section("By family", list(self._families())),
            Section(
                "Cost and terms", [Notes(list(self._notes())), Downloads([tables.by_problem(self.board)])]
            ),
        ]

    def _opening(self) -> Iterator[Block]:
        board = self.board
        facts = [f"Suite {definition.VERSION}, {self.tier}", counted(len(board.problems), "problem")]
        facts += [counted(definition.seeds(), "seed"), counted(len(board.methods) - 1, "reference")]
        yield Text(" · ".join(facts), "facts")
        headline, *rest = self.verdict()
        yield from (Text(headline, "verdict"), Text(" ".join(rest), "lead"))
        yield from (Text(warning, "warning") for warning in self.warnings())
        yield from (tables.figure(board, self.styles), tables.overall(board))
        failed = self.entrant.incidents(board.problems)["failed_runs"]
        note = f" {counted(failed, 'run')} of {quoted(self.entrant.label)} failed, each scored as it stood."
        for block in (main.figure(self._main), main.table(self._main)):
            yield replace(block, caption=block.caption + note * bool(failed))

    def _rivals_table(self) -> Table:
        data, shown = [], []
        for decision in self._decisions:
            rival, test = decision.pair[1], decision.first
            shared = len(self.board.shares[rival].keys() & self.board.shares[self.entrant.label].keys())
            data.append(
                {"reference": rival, "outcome": outcome(decision), "problems": shared}
                | decision.win_rate.fields("win_rate")
                | {"p_adjusted": test.p_study}
            )
            shown.append(
                {"Outcome": outcome(decision), "Reference": rival, "Problems": str(shared)}
                | {"Win rate": bracketed(decision.win_rate, 2), "Adjusted p": p_value(test.p_study)}
            )
        caption = (
            "Paired tests of the final score over the problems that both met, with Holm's correction at 5%. "
            "The win rate is how often its run ends better than the reference's with the same problem and "
            "seed, a tie counting half. Its 95% intervals, on which “equals” rests, are not corrected."
        )
        return Table("rivals", caption, records(data), shown, labels=2)

    def _families(self) -> Iterator[Block]:
        families, label = self.board.families, self.entrant.label
        data, shown = [], []
        for name, found in zip(families, decisions(list(families.values()), label), strict=True):
            data += [{"family": name, "reference": own.pair[1], "outcome": outcome(own)} for own in found]
            said = [
                f"{word} {by_name(own)}" for word in ("loses to", "beats") if (own := rivals(found, word))
            ]
            ratings = list(families[name].ratings)
            place = f"{ratings.index(label) + 1} of {len(ratings)}" if label in ratings else MISSING
            shown.append({"Family": name.capitalize(), "Place": place, "It": "; ".join(said) or MISSING})
        caption = "The same tests within each family, corrected all together, with a 5% of their own."
        columns = ["family", "reference", "outcome"]
        yield Table("family_tests", caption, records(data, columns), shown, remarks=True)
        yield tables.by_family(self.board)

    def _notes(self) -> Iterator[str]:
        entry = {key: value for key, value in self.entry.items() if key != "label" and value != {}}
        yield f"What was ranked: {json.dumps(entry, default=_named, ensure_ascii=False)}"
        yield (
            f"A step of {quoted(self.entrant.label)} took "
            f"{number(self.board.step_seconds(self.entrant), 2)} s of CPU time, as a median over its "
            "problems. The references were timed on other hardware, so to compare, rank one of them here "
            "too."
        )
        yield (
            "All methods had the same initial designs, budgets and batches, under the protocol fast. The "
            "references were rated among themselves, so no entrant moves them. Those that run on under half "
            "of the problems are rated only within families."
        )
        yield from (f"Declined {label}: {reason}" for label, reason in self.entrant.declined.items())

"""The BNN paper's claims on the whole suite. These rules were committed before any network had run on it.

    python findings/suite.py [--data DIR]      adds the seeds that the open comparisons need

Each question is a sequential study with one focus, and a 5% of its own. Its looks at 10, 12 and 15 seeds use
the shipped results. Further seeds are kept in `summaries/suite/`.
"""

import argparse
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from claims import LEAST_CHANCE
from rules import Verdict, decide

from surrobench.commands.run import carry_out
from surrobench.core.files import write_whole
from surrobench.reporting.statistics import decisions
from surrobench.reporting.statistics.decisions import Decision
from surrobench.reporting.statistics.looks import Looks, take_looks
from surrobench.studies.rules import Rules
from surrobench.suites import definition
from surrobench.suites.entrant import Entrant
from surrobench.suites.results import Results, processor, scores_on, shipped

FURTHER = Path(__file__).parent / "summaries" / "suite"
MOST_SEEDS = 40
NETWORKS = ("ibnn", "dkl", "hmc", "sghmc", "ensemble", "lla", "vbll")


def _all_won_by(side: int, found: list[Decision]) -> Verdict:
    """`side` is 0 for the focus, and 1 for its rivals. A pair that is shown equal speaks against it."""
    against = [each for each in found if each.winner != each.pair[side]]
    return decide(holds=not against, fails=any(each.outcome != "open" for each in against))


_beats_all, _loses_to_all = partial(_all_won_by, 0), partial(_all_won_by, 1)


def _competitive(found: list[Decision]) -> Verdict:
    (only,) = found
    return decide(holds=only.win_rate.low > LEAST_CHANCE, fails=only.win_rate.high < LEAST_CHANCE)


def _loses_to_one(found: list[Decision]) -> Verdict:
    lost = any(each.winner == each.pair[1] for each in found)
    return decide(holds=lost, fails=not lost and all(each.outcome != "open" for each in found))


@dataclass(frozen=True)
class Question:
    text: str
    focus: str
    rivals: tuple[str, ...]
    rule: Callable[[list[Decision]], Verdict]

    def looks(self, results: Mapping[str, Results]) -> Looks | None:
        """None until all of its methods have run on every problem."""
        methods = [results.get(label) for label in (self.focus, *self.rivals)]
        ran = [own for own in methods if own and len(own.problems) == len(definition.problems())]
        if len(ran) < len(methods):
            return None
        return take_looks(scores_on(definition.problems(), ran), Rules(MOST_SEEDS, focus=self.focus))

    def answer(self, results: Mapping[str, Results]) -> tuple[Verdict, list[Decision]]:
        found = decisions.decide(looks.verdict) if (looks := self.looks(results)) else []
        return self.rule(found) if found else "undecided", found


QUESTIONS = (
    Question(
        "`hmc` beats the other fully stochastic networks", "hmc", ("sghmc", "ensemble", "lla"), _beats_all
    ),
    Question(
        "`dkl` is competitive with `hmc`: it wins over a third of the runs", "dkl", ("hmc",), _competitive
    ),
    Question("`ensemble` loses to `gp`, `hmc` and `dkl`", "ensemble", ("gp", "hmc", "dkl"), _loses_to_all),
    Question("Some network beats `gp` over the whole suite", "gp", NETWORKS, _loses_to_one),
)
"""Where a network beats `gp` is asked within each family, at the shipped seeds, with one more 5% for all."""


def all_results() -> dict[str, Results]:
    results = shipped()
    for path in sorted(FURTHER.glob("*.json")):
        further = Results.read(path)
        for label, own in further.problems.items():
            runs = results[further.label].problems[label]
            runs |= {name: runs[name] + own[name] for name in own if name not in ("identity", "machines")}
    return results


def add_seeds(data: Path | None) -> None:
    for question in QUESTIONS:
        while looks := question.looks(results := all_results()):
            had = {label: len(results[label].problems["hartmann6"]["trace"]) for label in looks.wanted}
            if not (short := [label for label, count in looks.wanted.items() if count > had[label]]):
                break
            further, seeds = Results(short[0]), list(range(had[short[0]], looks.wanted[short[0]]))
            with tempfile.TemporaryDirectory() as folder:
                study = Entrant.of(further.label, {}).study(definition.problems(), data) | {"seeds": seeds}
                carry_out(study, folder, None, reported=False)
                further.add(Path(folder), processor())
            FURTHER.mkdir(exist_ok=True)
            write_whole(FURTHER / f"{further.label}-{seeds[0]}.json", further.text().encode())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, help="a folder with the published tables")
    add_seeds(parser.parse_args().data)

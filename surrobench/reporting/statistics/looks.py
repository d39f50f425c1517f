"""A sequential study's looks, replayed from its scores.

Nothing but the scores and the rules enters, so the run that asks for seeds, the report and a merge of shards
all come to the same decisions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from surrobench.reporting.statistics.decisions import Decision, decide
from surrobench.reporting.statistics.scores import ObjectiveScores
from surrobench.reporting.statistics.verdict import Pair, Verdict, assemble, judge, pairs_of, tests_of
from surrobench.studies.rules import LOOKS, Rules


@dataclass(frozen=True)
class Looks:
    verdict: Verdict
    taken: dict[int, list[Decision]] = field(default_factory=dict)
    """What each look found, by its number of seeds."""
    wanted: dict[str, int] = field(default_factory=dict)
    """The seeds that each method needs, for the looks taken and the next."""
    waiting: frozenset[str] = frozenset()
    """The methods of the comparisons that are still open."""


def take_looks(objectives: Sequence[ObjectiveScores], rules: Rules) -> Looks:
    """Test the open pairs at each look for which all their runs have ended. The others keep their tests."""
    if rules.most_seeds is None:
        return Looks(judge(objectives, rules))
    ended: dict[str, int] = {}
    for method in (method for scores in objectives for method in scores.methods):
        ended[method.label] = min(method.ended_seeds, ended.get(method.label, method.ended_seeds))
    wanted = dict.fromkeys(ended, min(rules.most_seeds, LOOKS[0]))
    pending: list[Pair] = pairs_of(objectives, rules.focus)
    tests = {pair: tests_of(objectives, pair, rules, 0) for pair in pending}
    verdict, taken = assemble(objectives, tests, rules), {}
    for seeds in dict.fromkeys([*rules.looks, rules.most_seeds]):
        waiting = frozenset(label for pair in pending for label in pair)
        wanted |= dict.fromkeys(waiting, seeds)
        if not pending or seeds not in LOOKS or any(ended[label] < seeds for label in waiting):
            break
        tests |= {pair: tests_of(objectives, pair, rules, seeds) for pair in pending}
        verdict = assemble(objectives, tests, rules)
        taken[seeds] = decide(verdict)
        # A pair with no scored seed in common has a method that always fails, which seeds will not mend.
        pending = [each.pair for each in taken[seeds] if each.outcome == "open" and each.first.pairs]
    return Looks(verdict, taken, wanted, frozenset(label for pair in pending for label in pair))

"""Who beats whom in one family of tests, in a few words."""

from collections.abc import Iterable, Sequence

from surrobench.reporting.statistics.comparisons import PairwiseTest
from surrobench.reporting.wording.phrases import by_name, quoted, some_of

MAX_LEADERS = 3
"""Of more unbeaten methods than this, only those that beat the most are named."""


def _beaten(tests: Iterable[PairwiseTest], study_wide: bool) -> dict[str, list[str]]:
    beaten: dict[str, list[str]] = {}
    for test in tests:
        if outcome := test.outcome(study_wide=study_wide):
            beaten.setdefault(outcome[0], []).append(outcome[1])
    return beaten


def _tested(tests: Sequence[PairwiseTest]) -> set[str]:
    return {label for test in tests if test.pairs for label in (test.a, test.b)}


def _rivals(tests: Sequence[PairwiseTest]) -> int:
    return len(_tested(tests)) - 1


def untested(tests: Sequence[PairwiseTest]) -> list[str]:
    """The methods that have no scored seed in common with any other."""
    tested, labels = _tested(tests), (label for test in tests for label in (test.a, test.b))
    return [label for label in dict.fromkeys(labels) if label not in tested]


def wins(tests: Iterable[PairwiseTest]) -> str:
    """Say who beats whom after the study-wide correction, with no claim about any other test."""
    winners: dict[tuple[str, ...], list[str]] = {}
    for winner, losers in _beaten(tests, True).items():
        winners.setdefault(tuple(losers), []).append(winner)
    return ", while ".join(_beat(group, losers) for losers, group in winners.items())


def _beat(winners: Sequence[str], losers: Sequence[str]) -> str:
    verb = "beats" if len(winners) == 1 else "each beat"
    return f"{some_of(winners, 'method')} {verb} {some_of(losers, 'method')}"


def outright(tests: Sequence[PairwiseTest], study_wide: bool = True) -> str | None:
    """The method that beats every other that could be tested."""
    rivals = _rivals(tests)
    return next((best for best, losers in _beaten(tests, study_wide).items() if len(losers) == rivals), None)


def finding(tests: Sequence[PairwiseTest], study_wide: bool, *, complete: bool = True) -> str:
    """Sum up a family of tests. `complete` is whether no other test has found anything more."""
    beaten = _beaten(tests, study_wide)
    if not beaten:
        return "no difference is significant"
    if tests[0].focused and outright(tests, study_wide) != tests[0].a:
        focus = tests[0].a
        results = {"beats": beaten.get(focus, []), "loses to": [label for label in beaten if label != focus]}
        found = (f"{verb} {some_of(labels, 'method')}" for verb, labels in results.items() if labels)
        return f"{quoted(focus)} {', and '.join(found)}"
    if (winner := outright(tests, study_wide)) is not None:
        everyone = f"every other method{' tested' * bool(untested(tests))}"
        return f"{quoted(winner)} beats {by_name(beaten[winner]) if _rivals(tests) <= 2 else everyone}"
    all_losers = list(dict.fromkeys(loser for losers in beaten.values() for loser in losers))
    if len(all_losers) <= 2 and all(len(losers) == len(all_losers) for losers in beaten.values()):
        return _beat(list(beaten), all_losers) + ", and no other difference is significant" * complete
    counts = {winner: len(losers) for winner, losers in beaten.items() if winner not in all_losers}
    if not counts:
        return "every method that beats one loses to another"
    if len(counts) > MAX_LEADERS:
        top = [leader for leader, count in counts.items() if count == max(counts.values())]
        most = f"{some_of(top, 'method')} {'each beat' if len(top) > 1 else 'beats'} {counts[top[0]]}"
        return f"no method wins outright, though {most} of the other {_rivals(tests)}"
    share = (
        f"{'at least ' * (len(set(counts.values())) > 1)}{min(counts.values())} of the other {_rivals(tests)}"
    )
    if len(counts) == 1:
        return f"{by_name(counts)} beats {share} and loses to none"
    return f"{by_name(counts)} each beat {share} and lose to none"

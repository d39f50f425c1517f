"""Who beats whom in one family of tests, in a few words."""

from collections.abc import Sequence

from surrobench.studies.report.analysis.comparisons import Contest
from surrobench.studies.report.text.wording import listed, some_of

MAX_LEADERS = 3
"""Of more unbeaten methods than this, only those that beat the most are named."""


def _beaten(tests: Sequence[Contest], study_wide: bool) -> dict[str, list[str]]:
    beaten: dict[str, list[str]] = {}
    for test in tests:
        if outcome := test.outcome(study_wide=study_wide):
            beaten.setdefault(outcome[0], []).append(outcome[1])
    return beaten


def _rivals(tests: Sequence[Contest]) -> int:
    return len({label for test in tests for label in (test.a, test.b)}) - 1


def outright(tests: Sequence[Contest], study_wide: bool = True) -> str | None:
    """The method that beats every other."""
    rivals = _rivals(tests)
    return next((best for best, losers in _beaten(tests, study_wide).items() if len(losers) == rivals), None)


def finding(tests: Sequence[Contest], study_wide: bool) -> str:
    beaten = _beaten(tests, study_wide)
    if not beaten:
        return "no difference is significant"
    if (winner := outright(tests, study_wide)) is not None:
        return f"{winner} beats {listed(beaten[winner]) if _rivals(tests) <= 2 else 'every other method'}"
    all_losers = list(dict.fromkeys(loser for losers in beaten.values() for loser in losers))
    if len(all_losers) <= 2 and all(len(losers) == len(all_losers) for losers in beaten.values()):
        winners = some_of(list(beaten), "method")
        verb = "beats" if len(beaten) == 1 else "each beat"
        return f"{winners} {verb} {listed(all_losers)}, and no other difference is significant"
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
        return f"{listed(list(counts))} beats {share} and loses to none"
    return f"{listed(list(counts))} each beat {share} and lose to none"

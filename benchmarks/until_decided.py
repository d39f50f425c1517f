"""The errors of `seeds: {until: decided}`, and the runs that it saves, on final scores drawn at random.

    python benchmarks/until_decided.py [TRIALS]

Every study has the default margin and at most 100 seeds, and goes through the report's own looks.
"""

import bisect
import functools
import sys

import harness
import numpy as np
from false_winners import draw, scores_of, share
from scipy import optimize

from surrobench.reporting.statistics.decisions import Decision, decide
from surrobench.reporting.statistics.looks import take_looks
from surrobench.reporting.statistics.verdict import judge
from surrobench.studies.rules import MARGIN, Rules

MOST = 100
ERRORS = [  # The kind of scores, the methods and the objectives.
    ("independent", 2, 1),
    ("independent", 4, 3),
    ("ties", 2, 1),
    ("ties", 2, 5),
    ("failures", 2, 5),
    ("shared luck", 2, 10),
]
SAVINGS = [  # The methods, the objectives, the spread of the methods' means, and whether there is a focus.
    (2, 1, 1.0, False),
    (2, 5, 0.5, False),
    (5, 3, 1.0, False),
    (8, 5, 0.5, True),
    (2, 1, None, False),
]


@functools.cache
def lag_at_the_margin(kind: str) -> float:
    """That at which the better method wins just as often as the margin allows."""

    def excess(lag: float) -> float:
        gaps = np.diff(draw(kind, 2, 10**6, np.random.default_rng(0), 1, [0, lag])[0], axis=0)
        return np.nanmean(np.sign(gaps)) / 2 - MARGIN

    return optimize.brentq(excess, 0, 5, xtol=1e-4)


def errors(kind: str, methods: int, objectives: int, trials: int) -> list[str]:
    """First all methods are identical. Then the last is behind the others by the margin."""
    rng, winners, equals, misses = np.random.default_rng(1), [], [], []
    for _ in range(trials):
        for lag in (0, lag_at_the_margin(kind)):
            values = draw(kind, methods, MOST, rng, objectives, [0] * (methods - 1) + [lag])
            verdict = take_looks(scores_of(values), Rules(MOST)).verdict
            found = {each: lag and f"m{methods - 1}" in each.pair for each in decide(verdict)}
            rates = ((each.win_rate, 0.5 + MARGIN * bool(real)) for each, real in found.items())
            misses.append(any(not rate.low <= true <= rate.high for rate, true in rates))
            if lag:
                equals.append(any(each.outcome == "equal" for each, real in found.items() if real))
            else:
                winners.append(verdict.names_a_winner)
    return [share(winners), share(equals), share(misses)]


def savings(methods: int, objectives: int, spread: float | None, focused: bool, trials: int) -> list[str]:
    """The fixed design has the fewest seeds with which it decides as many of the comparisons."""
    rng, focus = np.random.default_rng(2), "m0" if focused else None
    lags = (
        rng.normal(0, spread, (trials, methods))
        if spread
        else [[0, lag_at_the_margin("independent")]] * trials
    )
    studies = [draw("independent", methods, MOST, rng, objectives, own) for own in lags]

    def decided(found: list[list[Decision]]) -> float:
        return float(np.mean([[each.outcome != "open" for each in own] for own in found]))

    def fixed(seeds: int) -> float:
        return decided([decide(judge(scores_of(own[..., :seeds]), Rules(focus=focus))) for own in studies])

    looks = [take_looks(scores_of(values), Rules(MOST, focus=focus)) for values in studies]
    power, used = (
        decided([decide(own.verdict) for own in looks]),
        np.mean([[*own.wanted.values()] for own in looks]),
    )
    seeds = bisect.bisect_left(range(MOST), power, lo=6, key=fixed)
    return [f"{power:.0%}", f"{used:.1f}", f"{seeds}", f"{1 - used / seeds:.0%}"]


def main(trials: int) -> None:
    header = ["Scores", "Methods", "Objectives", "False winner", "Falsely equal", "An interval misses"]
    harness.print_table(header, [[*case, *errors(*case, trials)] for case in ERRORS])
    header = ["Methods", "Objectives", "Spread", "Focus", "Decided", "Seeds a method", "Fixed", "Saved"]
    harness.print_table(header, [[*case, *savings(*case, trials // 2)] for case in SAVINGS])


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)

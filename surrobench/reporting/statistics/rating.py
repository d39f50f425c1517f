"""Ratings on Elo's scale, by maximum likelihood in Bradley and Terry's model.

A game is two methods' runs on one objective and seed, and each objective has the same weight. A method
with the rating R_A beats one with R_B with the chance 1 / (1 + 10^((R_B − R_A) / 400)).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from surrobench.reporting.statistics import bootstrap
from surrobench.reporting.statistics.bootstrap import Interval
from surrobench.reporting.statistics.comparisons import paired_tests
from surrobench.reporting.statistics.scores import ObjectiveScores

ANCHOR = 1000
POINTS = 400 / math.log(10)
"""The rating points in one unit of log odds."""
_CHUNK = 250
_MOST_STEPS = 100


@dataclass(frozen=True)
class Ratings:
    anchor: str
    """The method whose rating is `ANCHOR`: the first simple baseline, or else the first method."""
    methods: dict[str, Interval]
    """From the highest. It has only those that a chain of games joins to the anchor."""


def rate(
    objectives: Sequence[ObjectiveScores], sequential: bool = False, guest: str | None = None
) -> Ratings | None:
    """The intervals are of each rating less the mean of all, so the anchor's doubt is not in every one.

    A `guest` is rated against the others' ratings, and moves none of them.
    """
    games = [
        (scores, test)
        for scores in objectives
        for a, b in combinations(scores.methods, 2)
        if (test := paired_tests(scores, a, b, None, False)[0]).pairs
    ]
    played = {label for _, test in games for label in (test.a, test.b)}
    groups = sorted((m.group for scores in objectives for m in scores.methods), key=lambda own: own.number)
    kinds = {group.method: group.kind for group in groups if group.method in played}
    if not kinds:
        return None
    anchor = min(kinds, key=lambda label: (label == guest, kinds[label] != "baseline"))
    joined = {anchor}
    for _ in kinds:
        joined |= {label for _, t in games if {t.a, t.b} & joined for label in (t.a, t.b)}
    labels = sorted((label for label in kinds if label in joined), key=lambda label: label == guest)
    games, hosts = [game for game in games if game[1].a in joined], len(labels) - (guest in joined)
    seeds = {scores: max(t.pairs for s, t in games if s is scores) for scores in dict(games)}
    prior = _prior_wins(len(labels))
    prior[:, :hosts, :hosts] = _prior_wins(hosts)

    def strengths(rows: slice) -> np.ndarray:
        wins = np.zeros((len(range(bootstrap.RESAMPLES + 1)[rows]), len(labels), len(labels)))
        for scores, test in games:
            most = max(len(method.runs) for method in scores.methods)
            weights = bootstrap.weights(test.key, most)[rows, np.flatnonzero(test.paired)] * most / test.pairs
            a, b = labels.index(test.a), labels.index(test.b)
            wins[:, a, b] += weights @ test.shares
            wins[:, b, a] += weights @ (1 - test.shares)
        wins += prior[rows] * len(seeds) / sum(seeds.values())
        fitted = bradley_terry(wins[:, :hosts, :hosts])
        if hosts == len(labels):
            return fitted
        return np.column_stack([fitted, _against(fitted, wins[:, -1, :-1], wins[:, :-1, -1])])

    chunks = (slice(start, start + _CHUNK) for start in range(0, bootstrap.RESAMPLES + 1, _CHUNK))
    points = POINTS * np.concatenate([strengths(rows) for rows in chunks])
    points = (points + ANCHOR - points[0, labels.index(anchor)]).round(6)
    look = max(seeds.values()) if sequential else None
    found = (bootstrap.interval(own, list(seeds.values()), look) for own in points.T)
    return Ratings(anchor, dict(sorted(zip(labels, found, strict=True), key=lambda item: -item[1].value)))


def _prior_wins(methods: int) -> np.ndarray:
    """Each method also ties one game, shared among its rivals, so that no rating is infinite.

    In the resamples, most of it is drawn from Jeffreys's prior. Otherwise a method that lost every game
    would have a rating without any doubt.
    """
    share = 0.5 / max(methods - 1, 1)
    drawn = np.random.default_rng(0).gamma(share, size=(bootstrap.RESAMPLES + 1, methods, methods))
    drawn[0] = share
    return (0.2 * share + 0.8 * drawn) * (1 - np.eye(methods))


def _against(rivals: np.ndarray, won: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """For each fit, the log strength at which these rivals would be beaten so often, by bisection."""
    strength = np.zeros(len(rivals))
    for step in 32 / 2 ** np.arange(40):
        expected = (won + lost) / (1 + np.exp(rivals - strength[:, None]))
        strength += step * np.sign((won - expected).sum(axis=1))
    return strength


def bradley_terry(wins: np.ndarray) -> np.ndarray:
    """Log strengths (fits, methods) that sum to 0, from how often each row's method beat each column's."""
    games, strengths = wins + wins.swapaxes(1, 2), np.zeros(wins.shape[:2])
    for _ in range(_MOST_STEPS):
        chances = 1 / (1 + np.exp(strengths[:, None] - strengths[:, :, None]))
        gradient, spread = (wins - games * chances).sum(axis=2), games * chances * (1 - chances)
        # Adding 1 throughout fixes the sum, which the likelihood leaves free.
        curvature = spread.sum(axis=2)[:, None] * np.eye(wins.shape[1]) - spread + 1
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        strengths += step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
        if np.abs(step).max() < 1e-9:
            break
    return strengths

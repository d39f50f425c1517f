"""Paired tests of one method against another, from the summaries and by the report's own statistics."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from surrobench.reporting.statistics.bootstrap import Interval, student_quantile
from surrobench.reporting.statistics.comparisons import PairedTest
from surrobench.reporting.statistics.inference import LEVEL, estimate, holm, signed_rank
from surrobench.reporting.statistics.verdict import pool


@dataclass(frozen=True, eq=False)
class Summaries:
    """Of each part that has run, by name: its rows, a search's mean curves, and how it was run."""

    rows: dict[str, pd.DataFrame]
    curves: dict[str, pd.DataFrame]
    about: dict[str, dict]

    @classmethod
    def read(cls, folder: Path) -> "Summaries":
        names = [path.stem for path in sorted(folder.glob("*.json")) if path.with_suffix(".csv").exists()]
        curves = {name: folder / f"{name}.curves.csv" for name in names}
        return cls(
            {name: pd.read_csv(folder / f"{name}.csv") for name in names},
            {name: pd.read_csv(path) for name, path in curves.items() if path.exists()},
            {name: json.loads((folder / f"{name}.json").read_bytes()) for name in names},
        )


@dataclass(frozen=True)
class Score:
    """Where each method's number for each seed is found."""

    label: str
    parts: tuple[str, ...]
    column: str
    objective: str | None = None
    """If the parts have several."""
    halves: bool = False
    """Whether seeds are random halves of one sample, and the question is about what it was drawn from."""

    def rows(self, summaries: Summaries) -> pd.DataFrame:
        frames = [summaries.rows[part] for part in self.parts if part in summaries.rows]
        rows = pd.concat(frames) if frames else pd.DataFrame(columns=["objective", "method"])
        return rows if self.objective is None else rows[rows["objective"] == self.objective]

    @lru_cache(maxsize=64)  # noqa: B019
    def by_seed(self, summaries: Summaries) -> tuple[pd.DataFrame, float]:
        """Seeds by methods, and the sign that makes larger better. A replay's sizes are averaged."""
        rows = self.rows(summaries)
        if rows.empty:
            return pd.DataFrame(), 1.0
        runs = rows.groupby(["seed", "method"])[self.column]
        values = runs.mean().where(runs.count() == runs.size()).unstack()
        return values[rows["method"].unique()], float(rows["sign"].iloc[0]) if "sign" in rows else 1.0


@dataclass(frozen=True)
class Finding:
    """A test of `a` against `b`. One that has not run has no p-value."""

    a: str
    b: str
    where: str
    p_value: float = math.nan
    p_adjusted: float = math.nan
    lean: float = 0
    """Positive if the ranks favour `a`."""
    effect: Interval = Interval()  # noqa: RUF009
    """How much better `a` is on average. If pooled, the chance that a run of `a` is the better."""
    pooled: bool = False
    halves: bool = False

    @property
    def ran(self) -> bool:
        return not math.isnan(self.p_value)

    @property
    def side(self) -> int:
        """1 if `a` is shown to be the better, -1 if `b` is, and otherwise 0."""
        if not self.p_adjusted <= LEVEL:
            return 0
        side = 1 if self.lean > 0 else -1
        return side if not self.halves or min(side * self.effect.low, side * self.effect.high) > 0 else 0


def contrast(summaries: Summaries, a: str, b: str, scores: Sequence[Score], where: str = "") -> Finding:
    """On one problem, or pooled over several as the report's verdict pools them. It waits for them all."""
    where = where or scores[0].label
    tests = [_paired(summaries, a, b, score) for score in scores]
    if None in tests:
        return Finding(a, b, where)
    if len(tests) > 1:
        test = pool(tests)
        return Finding(
            a, b, where, test.p_value, lean=test.ranks.rank_sum, effect=test.improvement, pooled=True
        )
    (test,), halves = tests, scores[0].halves
    effect = beyond_the_table(test.values[0] - test.values[1]) if halves else test.mean_difference
    return Finding(a, b, where, test.p_value, lean=test.ranks.rank_sum, effect=effect, halves=halves)


def _paired(summaries: Summaries, a: str, b: str, score: Score) -> PairedTest | None:
    """A run without a score gets the worst of the two methods, so failing on hard seeds gains nothing."""
    table, sign = score.by_seed(summaries)
    if not {a, b} <= set(table):
        return None
    values = sign * np.array([table[a].to_numpy(float), table[b].to_numpy(float)])
    lost = np.isnan(values)
    values[lost] = 0 if lost.all() else values[~lost].min()
    return PairedTest(
        a=a,
        b=b,
        ranks=signed_rank(*values),
        seeds=len(table),
        objective=score.label,
        key=score.label,
        evaluations=0,
        paired=np.ones(len(table), dtype=bool),
        values=values,
        sign=1.0,
    )


def beyond_the_table(differences: np.ndarray) -> Interval:
    """The 95% interval of a mean over J random halvings of one table, for other tables drawn like it.

    More halvings remove the luck of the split, but never that of the table. A statistic of half of a sample
    varies about the whole sample's as that varies about the population's, so the variance is s² (1/J + 1),
    and not s² / J. This is Nadeau and Bengio's correction. It errs on the wide side for small training sets.
    """
    count, found = len(differences), estimate(differences)
    if count < 2:
        return Interval(found.mean)
    reach = student_quantile(count - 1) * found.error * math.sqrt(1 + count)
    return Interval(found.mean, found.mean - reach, found.mean + reach)


def corrected(family: Sequence[Finding]) -> list[Finding]:
    """By Holm's method. A test yet to run counts with p = 1, so no later part can undo a finding."""
    adjusted = holm(np.array([finding.p_value if finding.ran else 1.0 for finding in family]))
    return [replace(f, p_adjusted=float(p)) if f.ran else f for f, p in zip(family, adjusted, strict=True)]

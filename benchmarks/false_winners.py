"""How often the report's opening verdict names a winner among identical methods, and how often a true one.

    python benchmarks/false_winners.py [TRIALS]

Final scores are drawn at random and given to the report's own tests. A winner is any method said to beat any
other, overall or on one objective. "Uncorrected" takes each objective's own verdict at its word.
"""

import sys

import harness
import numpy as np
import pandas as pd
from scipy import stats

from surrobench.reporting.statistics.scores import MethodScores, ObjectiveScores
from surrobench.reporting.statistics.verdict import Verdict, judge
from surrobench.studies.store.outline import StoredGroup, StoredObjective

OBJECTIVES = 15
NULLS = [
    ("independent", 2, 10),
    ("independent", 2, 20),
    ("independent", 5, 20),
    ("independent", 12, 20),
    ("shared luck", 2, 20),
    ("ties", 2, 20),
    ("failures", 2, 20),
]
EFFECTS = [(OBJECTIVES, 0.1), (OBJECTIVES, 0.2), (OBJECTIVES, 0.3), (OBJECTIVES, 0.5), (1, 1.0), (1, 2.0)]


def draw(
    kind: str,
    methods: int,
    seeds: int,
    rng: np.random.Generator,
    objectives: int = OBJECTIVES,
    lags: object = 0.0,
) -> np.ndarray:
    """Shape (objectives, methods, seeds); smaller is better, and NaN is a run that failed.

    `lags` has how far each method is behind, in standard deviations.
    """
    values = rng.normal(size=(objectives, methods, seeds)) + np.reshape(lags, (-1, 1))
    if kind == "shared luck":  # a method's luck with a seed follows it to every objective
        values += 2 * rng.normal(size=(methods, seeds))
    if kind == "ties":
        values = np.maximum(values.round(), 0)
    if kind == "failures":
        values[rng.random(values.shape) < 0.2] = np.nan
    return values


def scores_of(values: np.ndarray) -> list[ObjectiveScores]:
    runs = pd.DataFrame({"state": ["done"] * values.shape[2], "evaluations": 1, "failed_evaluations": 0})
    groups = tuple(
        StoredGroup(index, f"m{index}", 1, {"clock": "rounds"}) for index in range(values.shape[1])
    )
    return [
        ObjectiveScores(
            StoredObjective(f"f{index}", ("minimize",), ("y",), None, False, None, (), groups),
            tuple(MethodScores(group, runs, row[:, None]) for group, row in zip(groups, rows, strict=True)),
        )
        for index, rows in enumerate(np.exp(values))
    ]


def verdict(values: np.ndarray) -> Verdict:
    return judge(scores_of(values))


def share(outcomes: list[bool]) -> str:
    low, high = stats.binomtest(sum(outcomes), len(outcomes)).proportion_ci()
    return f"{np.mean(outcomes):.1%} [{low:.1%}, {high:.1%}]"


def main(trials: int) -> None:
    rng, rows = np.random.default_rng(0), []
    for kind, methods, seeds in NULLS:
        named, uncorrected = [], []
        for _ in range(trials):
            found = verdict(draw(kind, methods, seeds, rng))
            named.append(found.names_a_winner)
            uncorrected.append(any(test.better for each in found.comparisons for test in each.final))
        rows.append([kind, methods, seeds, len(named), share(named), share(uncorrected)])
    header = ["Scores", "Methods", "Seeds", "Trials", "Names a winner [95% interval]", "Uncorrected"]
    harness.print_table(header, rows)

    rows = []
    for objectives, effect in EFFECTS:
        right, wrong = [], []
        for _ in range(max(1, trials // 10)):
            values = draw("independent", 2, 20, rng)
            values[:objectives, 0] -= effect
            outcomes = {test.outcome(study_wide=True) for test in verdict(values).tests}
            right.append(("m0", "m1") in outcomes)
            wrong.append(("m1", "m0") in outcomes)
        rows.append([objectives, effect, len(right), share(right), share(wrong)])
    print(
        "\nTwo methods and 20 seeds; one is better by some standard deviations, on some of the objectives.\n"
    )
    harness.print_table(["Objectives", "Effect", "Trials", "Names the better", "Names the worse"], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)

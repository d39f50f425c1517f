"""Whether the small preset ranks NB201 cells as their published 200-epoch trainings on CIFAR-10 do.

30 random cells (seed 0) are trained on digits, and on any images that are named. The interval is a percentile
bootstrap over cells. The parameter count, which costs nothing, stands beside them.
"""

import argparse
from pathlib import Path

import harness
import numpy as np
from scipy import stats

import surrobench as sb

CELLS, RESAMPLES = 30, 2000


def correlation(first: list[float], second: list[float]) -> str:
    def spearman(a: np.ndarray, b: np.ndarray) -> float:
        return stats.spearmanr(a, b).statistic

    low, high = stats.bootstrap(
        (first, second), spearman, paired=True, n_resamples=RESAMPLES, method="percentile", rng=0
    ).confidence_interval
    return f"{spearman(first, second):.2f} [{low:.2f}, {high:.2f}]"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", help="names, such as cifar10, or paths of images")
    table = sb.objective("nb201")
    cells = table.space.sample(CELLS, seed=0)
    published = [table.evaluate(cell) for cell in cells]
    errors = [result.values[0] for result in published]
    rows = []
    for dataset in ["digits", *parser.parse_args().datasets]:
        objective = sb.objective("train", grammar="nb201", dataset=dataset)
        results = [objective.evaluate(cell) for cell in cells]
        values, seconds = [result.values[0] for result in results], [result.cost for result in results]
        rows.append(
            [
                f"small, on {Path(dataset).name}",
                correlation(values, errors),
                f"{np.median(values):.1f}",
                f"{np.median(seconds):.1f}",
            ]
        )
    rows.append(
        ["parameters", correlation([-result.extras["parameters"] for result in published], errors), "", ""]
    )
    harness.print_table(
        ["Ranked by", "Spearman's ρ [95% interval]", "Median error (%)", "Median seconds"], rows
    )


if __name__ == "__main__":
    main()

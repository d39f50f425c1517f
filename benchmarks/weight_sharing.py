"""First-order DARTS beside `hwl` and random search, on NB201's cell at the small preset on the digits."""

import harness

import surrobench as sb

STUDY = {
    "protocol": "fast",
    "seeds": 8,
    "budget": 10,
    "initial": 5,
    "objectives": [{"type": "train", "grammar": "nb201"}],
    "surrogates": ["hwl"],
    "baselines": ["random", {"type": "darts", "initial": 0, "budget": 1}],
}


def main() -> None:
    folder = harness.RESULTS / "weight_sharing"
    sb.run(STUDY, folder, workers=1, quiet=True)
    evaluations, rows = sb.load(folder), []
    for method, count in (("darts", 1), ("random", 1), ("random", 3), ("random", 10), ("hwl", 10)):
        runs = evaluations.query("method == @method and evaluation <= @count").groupby("seed")
        best, spent = runs.value.min(), runs[["fit_seconds", "search_seconds", "cost"]].sum().mean()
        error = f"{best.mean():.2f} ± {best.sem():.2f} ({best.median():.2f})"
        rows.append([method, count, error, f"{spent.iloc[:2].sum():.1f}", f"{spent.cost:.1f}"])
    harness.print_table(
        ["Method", "Trainings", "Validation error (median)", "Search (s)", "Training (s)"], rows
    )


if __name__ == "__main__":
    main()

"""`gp` on pest control: local moves beside rounding, 20 + 100 evaluations in batches of 4, seeds 0 to 9."""

import harness

import surrobench as sb

STUDY = {
    "seeds": 10,
    "initial": 20,
    "budget": 120,
    "batch": 4,
    "objectives": ["pest_control"],
    "surrogates": [
        {"type": "gp", "label": "local moves"},
        {"type": "gp", "label": "paper protocol", "protocol": "paper"},
        {"type": "gp", "label": "rounding, all else modern", "loop": {"discrete": "rounding"}},
    ],
}


def main() -> None:
    sb.run(STUDY, harness.RESULTS / "local_moves", quiet=True)
    frame = sb.load(harness.RESULTS / "local_moves")
    best = frame[frame.evaluation == STUDY["budget"]].pivot(index="seed", columns="method", values="best")
    rows = [["local moves", f"{best['local moves'].mean():.2f}", "", ""]]
    for method in best.columns.drop("local moves"):
        rows.append(
            [method, f"{best[method].mean():.2f}", *harness.paired(best[method], best["local moves"])]
        )
    harness.print_table(["Method", "Best cost ↓", *harness.PAIRED], rows)


if __name__ == "__main__":
    main()

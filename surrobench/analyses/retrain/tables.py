"""The final trainings as tables: on the terminal, and as CSV."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from rich.console import Console

from surrobench.analyses.retrain.searches import RetrainCandidate
from surrobench.core.terminal import say, table
from surrobench.objectives.architectures.training.cache import Record
from surrobench.reporting.frames import write_csv

_OF_TRAINING = ["value", "seconds", "epochs", "device", "precision", "checkpoint", "cause", "gradient_check"]
_OF_TRAINING += ["export_cause"]


@dataclass(frozen=True)
class Row:
    objective: str
    candidate: RetrainCandidate
    measure: str
    folder: str
    records: list[Record]
    """Each seed's record."""


def publish(rows: list[Row], folder: Path, console: Console) -> pd.DataFrame:
    """Write `summary.csv` and `trainings.csv`, print the first, and return it."""
    summary = pd.DataFrame(map(_summarised, rows)).astype({"validation": float})
    for name, frame in (("summary", summary), ("trainings", pd.concat(map(_listed, rows)))):
        with (folder / f"{name}.csv").open(
            "w", encoding="utf-8", errors="backslashreplace", newline=""
        ) as file:
            write_csv(frame, file)
    for (objective, measure), part in summary.groupby(["objective", "measure"], sort=False):
        say(console, f"\n{objective}")
        header = ["Architecture", "Validation", f"Test {measure}", "Seeds", "Parameters", "Folder"]
        console.print(table(header, map(_cells, part.to_dict("records"))))
    say(console, f"\nMean ± standard deviation over seeds. Tables, models and drawings: {folder}")
    return summary


def _summarised(row: Row) -> dict[str, object]:
    values = pd.Series([record["value"] for record in row.records if "cause" not in record], dtype=float)
    measured = next((record for record in row.records if "parameters" in record), {})
    return {
        "objective": row.objective,
        "name": row.candidate.name,
        "measure": row.measure,
        "validation": row.candidate.validation,
        "test_mean": values.mean(),
        "test_std": values.std(),
        "seeds": len(values),
        "failed": len(row.records) - len(values),
        "parameters": measured.get("parameters"),
        "operations": measured.get("operations"),
        "folder": row.folder,
        "term": str(row.candidate.term),
    }


def _listed(row: Row) -> pd.DataFrame:
    named = pd.DataFrame(
        {"objective": row.objective, "name": row.candidate.name, "seed": range(len(row.records))}
    )
    return named.join(pd.DataFrame(row.records, columns=_OF_TRAINING).rename(columns={"value": "test"}))


def _cells(row: dict) -> list[str]:
    def shown(name: str, form: str) -> str:
        return "" if pd.isna(row[name]) else form.format(row[name])

    number = "{:.3f}" if row["measure"] == "loss" else "{:.2f}"
    return [
        row["name"],
        shown("validation", number),
        shown("test_mean", number) + shown("test_std", f" ± {number}"),
        f"{row['seeds']} ({row['failed']} failed)" if row["failed"] else str(row["seeds"]),
        shown("parameters", "{:,.0f}"),
        row["folder"],
    ]

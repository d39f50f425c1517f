"""What `status`, `list` and `run --dry-run` print."""

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd
from rich.console import Console
from rich.padding import Padding

from surrobench.studies.terminal import counted, plain, say, table

STATES = ("done", "exhausted", "out_of_time", "failed", "unfinished")
MOST_CAUSES = 20
HEADINGS = {
    "objective": "Objectives",
    "surrogate": "Surrogates",
    "baseline": "Baselines",
    "loop": "Loop",
    "grammar": "Grammars",
    "study": "Studies",
}


def print_runs(console: Console, runs: pd.DataFrame) -> None:
    """A row for each method on each objective, with its seeds by state."""
    rows = []
    for (objective, method), cell in runs.groupby(["objective", "method"], sort=False):
        seeds = {state: cell.seed[cell.state == state].tolist() for state in STATES}
        states = [f"{_word(state)}: {_ranges(found)}" for state, found in seeds.items() if found]
        rows.append(
            (objective, method, f"{cell.evaluations.sum():,} of {cell.budget.sum():,}", "; ".join(states))
        )
    console.print(table(("objective", "method", "evaluations", "seeds"), rows))
    counts = runs.state.value_counts()
    totals = ", ".join(f"{counts[state]:,} {_word(state)}" for state in STATES if state in counts)
    say(console, f"\n{counted(len(runs), 'run')}: {totals}.")


def _word(state: str) -> str:
    return "to do" if state == "unfinished" else state.replace("_", " ")


def _ranges(seeds: Iterable[int]) -> str:
    """0-4, 7 for the seeds 0, 1, 2, 3, 4 and 7."""
    spans: list[list[int]] = []
    for seed in sorted(seeds):
        if spans and spans[-1][1] == seed - 1:
            spans[-1][1] = seed
        else:
            spans.append([seed, seed])
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in spans)


def print_failures(console: Console, runs: pd.DataFrame) -> None:
    """Each cause once, with the runs that it struck."""
    groups = list(runs[runs.cause.notna()].groupby(["objective", "method", "state", "cause"], sort=False))
    for (objective, method, state, cause), struck in groups[:MOST_CAUSES]:
        what = (
            "failed"
            if state == "failed"
            else f"had {counted(struck.failed_evaluations.sum(), 'failed evaluation')}"
        )
        seeds = f"seed{'s' if len(struck) > 1 else ''} {_ranges(struck.seed)}"
        say(console, f"{method} on {objective}, {seeds}, {what}: {cause}")
    if len(groups) > MOST_CAUSES:
        say(console, f"There are {len(groups) - MOST_CAUSES:,} more causes; `sb.status` has them all.")


def any_failed(runs: pd.DataFrame) -> bool:
    """Whether some run failed, or ended with nothing but failed evaluations."""
    fruitless = (runs.state != "unfinished") & (runs.failed_evaluations == runs.evaluations)
    return bool(((runs.state == "failed") | fruitless).any())


def print_catalogue(console: Console, catalogue: pd.DataFrame) -> None:
    for kind, entries in catalogue.groupby("kind", sort=False):
        console.print(HEADINGS[kind], style="bold underline")
        for entry in entries.itertuples():
            title = plain(f"{entry.name}  {entry.summary}")
            title.stylize("bold", 0, len(entry.name))
            console.print(Padding.indent(title, 2))
            for name, default in entry.settings.items():
                others = [word for word in entry.choices.get(name, ()) if word != default]
                line = f"{name}: {_as_yaml(default)}" + (f"  (or {', '.join(others)})" if others else "")
                console.print(Padding.indent(plain(line), 6), style="dim")
        console.print()


def _as_yaml(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)

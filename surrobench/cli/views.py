"""What `status`, `list` and `run --dry-run` print."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import pandas as pd
from rich.console import Console
from rich.padding import Padding

from surrobench.core.terminal import counted, plain, ranges, roughly, say, table

if TYPE_CHECKING:
    from surrobench.studies.dry_run import TimeEstimate

STATES = ("done", "exhausted", "out_of_time", "failed", "unfinished")
MOST_CAUSES = 20
MOST_ROWS = 1000
MOST_LABELS = 8
SOURCES = {
    "stored runs": ("*", "At the pace of the runs already in the results folder: {}."),
    "settings": (
        "",
        "Guessed from settings, for another machine, so perhaps out by a factor of two or more: {}.",
    ),
    "a probe": ("~", "Timed just now on a few trial points, so perhaps out by a factor of two or more: {}."),
    "a placeholder": (
        "?",
        "Nothing is known of the speed of {}. A placeholder stands in; for a real figure, run one seed "
        "first, with --set seeds=1.",
    ),
}
"""For each value of `estimated_from`, its mark in the table and the sentence that explains it."""
HEADINGS = {
    "objective": "Objectives",
    "surrogate": "Surrogates",
    "baseline": "Baselines",
    "acquisition": "Acquisitions",
    "loop": "Loop",
    "grammar": "Grammars",
    "study": "Studies",
}


def print_runs(console: Console, runs: pd.DataFrame) -> None:
    """A row for each method on each objective, with its seeds by state. A dry run's have their time too."""
    estimate, rows = runs.attrs.get("outlook"), []
    groups = runs.groupby(["objective", "method"], sort=False)
    for (objective, method), group in islice(groups, MOST_ROWS):
        numbers, reached = group.seed.to_numpy(), group.state.to_numpy()
        seeds = {state: numbers[reached == state].tolist() for state in STATES}
        states = "; ".join(f"{_word(state)}: {ranges(found)}" for state, found in seeds.items() if found)
        row = [objective, method, f"{group.evaluations.sum():,} of {group.budget.sum():,}", states]
        rows.append([*row, _time_left(group)] if estimate else row)
    header = ["objective", "method", "evaluations", "seeds"]
    console.print(table([*header, "work left"] if estimate else header, rows))
    if groups.ngroups > MOST_ROWS:
        call = "sb.run(..., dry_run=True)" if estimate else "sb.status"
        say(console, f"This leaves out {counted(groups.ngroups - MOST_ROWS, 'row')}; `{call}` has every run.")
    counts = runs.state.value_counts()
    totals = ", ".join(f"{counts[state]:,} {_word(state)}" for state in STATES if state in counts)
    say(console, f"\n{counted(len(runs), 'run')}: {totals}.")
    if estimate and estimate.work:
        for sentence in _describe_estimate(estimate):
            console.print(plain(sentence))


def _time_left(group: pd.DataFrame) -> str:
    if seconds := group.expected_seconds.sum():
        return f"{roughly(seconds)} {SOURCES[group.estimated_from.iloc[0]][0]}".strip()
    return "shared" if (group.state == "unfinished").any() else ""


def _describe_estimate(estimate: "TimeEstimate") -> Iterator[str]:
    from surrobench.studies.running.timing.estimator import GPU_SPEEDUP

    compiling = f", of which {roughly(estimate.compiling)} is compiling" if estimate.compiling else ""
    wall = f"About {roughly(estimate.wall)}" if estimate.wall >= 1 else "Less than a second"
    yield (
        f"\n{wall} on {counted(estimate.workers, 'worker')}: "
        f"{roughly(estimate.work)} of work{' on GPUs' * estimate.on_gpus} in all{compiling}."
    )
    for source, labels in estimate.sources.items():
        mark, sentence = SOURCES[source]
        yield f"{mark} {sentence.format(_some(labels))}".strip()
    by_reason: dict[str, list[str]] = {}
    for label, reason in estimate.not_timed.items():
        by_reason.setdefault(reason, []).append(label)
    for reason, labels in islice(by_reason.items(), MOST_CAUSES):
        yield f"  {_some(labels)}: {reason.rstrip('.')}."
    if estimate.gpu_work is not None:
        rate = f"that a GPU trains {GPU_SPEEDUP} times as fast as one core, which has not been measured"
        if estimate.on_gpus:
            yield f"It assumes {rate}."
        else:
            yield f"No GPU was found. On GPUs: {roughly(estimate.gpu_work)} in all, assuming {rate}."


def _some(labels: list[str]) -> str:
    rest = len(labels) - MOST_LABELS
    return ", ".join(labels[:MOST_LABELS]) + (f" and {rest:,} more" if rest > 0 else "")


def _word(state: str) -> str:
    return "to do" if state == "unfinished" else state.replace("_", " ")


def print_failures(console: Console, runs: pd.DataFrame, *, offer_tracebacks: bool = True) -> None:
    """Each cause once, with the runs that had it."""
    causes = list(runs[runs.cause.notna()].groupby(["objective", "method", "state", "cause"], sort=False))
    for (objective, method, state, cause), affected in causes[:MOST_CAUSES]:
        what = (
            "failed"
            if state == "failed"
            else f"had {counted(affected.failed_evaluations.sum(), 'failed evaluation')}"
        )
        seeds = f"seed{'s' if len(affected) > 1 else ''} {ranges(affected.seed)}"
        say(console, f"{method} on {objective}, {seeds}, {what}: {cause}")
    if len(causes) > MOST_CAUSES:
        say(console, f"There are {len(causes) - MOST_CAUSES:,} more causes; `sb.status` has them all.")
    if causes and offer_tracebacks:
        say(console, "`surrobench status DIR --tracebacks` shows where each exception was raised.")
    if runs.failed_evaluations.any():
        say(console, "If evaluations failed for an outside reason, `run --retry-failed` makes them again.")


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
                left_out = [default, *entry.refused.get(name, ())]
                others = [word for word in entry.choices.get(name, ()) if word not in left_out]
                line = f"{name}: {_as_yaml(default)}" + (f"  (or {', '.join(others)})" if others else "")
                console.print(Padding.indent(plain(line), 6), style="dim")
        console.print()


def _as_yaml(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)

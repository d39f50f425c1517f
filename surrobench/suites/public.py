"""`sb.rank`: run one method on the suite, and place it among the references."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from surrobench.commands.run import carry_out
from surrobench.core import held
from surrobench.core.errors import InputError
from surrobench.core.terminal import say
from surrobench.reporting import terminal
from surrobench.reporting.formats import exports, files
from surrobench.studies.arguments import results_folder
from surrobench.studies.plan.file.assignments import read_settings
from surrobench.suites import definition, tables
from surrobench.suites.entrant import Entrant
from surrobench.suites.leaderboard import Leaderboard
from surrobench.suites.page import Page
from surrobench.suites.results import Results, references


def rank(
    method: str | type,
    tier: str = "lite",
    out: str | Path | None = None,
    *,
    settings: Mapping[str, Any] | Sequence[str] = (),
    data: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Run one method on the suite, and report it among the references, whose results are shipped.

    The same call again does only what is missing. The page is `report/index.html` in the folder.

    Args:
        method: A surrogate, an acquisition or a whole optimiser: a name, `file.py:Class`, or the class. An
            acquisition runs with `gp`.
        tier: "lite" needs no extra and no download. "full" has all 32 problems, and needs the extra `suite`.
        out: The results folder. By default it is `results/rank-LABEL`.
        settings: The method's own, as `{"depth": 2}` or `["depth=2"]`, with any of `label`, `loop` and
            `cluster`.
        data: A folder with the published tables, which are then not downloaded.
        workers: The number of worker processes, as in `run`.
        scheduler: The address of a Dask cluster to run on.
        quiet: Whether to print nothing.

    Returns:
        The leaderboard, with the columns of `leaderboard.csv`, from the highest rating.

    Raises:
        InputError: If the method or a setting is wrong, it declines every problem, or a table or an extra is
            missing.

    Example:
        >>> import surrobench as sb
        >>> board = sb.rank("sobol", quiet=True).set_index("method")
        >>> bool(board.rating["sobol (yours)"] < board.rating["gp"])
        True
    """
    return rank_with_runs(method, tier, out, settings, data, workers, scheduler, quiet)[0]


@held.scope()
def rank_with_runs(
    method: str | type,
    tier: str,
    out: str | Path | None,
    settings: Mapping[str, Any] | Sequence[str],
    data: str | Path | None,
    workers: int | None,
    scheduler: str | None,
    quiet: bool,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The leaderboard, and a row for each of the entrant's runs."""
    if workers == 0:
        held.allow()
    problems, own = definition.problems(tier), read_settings(settings)
    cluster = {"cluster": own.pop("cluster")} if "cluster" in own else {}
    entrant, source = Entrant.of(method, own), None if data is None else Path(os.path.expanduser(data))  # noqa: PTH111
    label, declined = entrant.declined(problems, source)
    if len(declined) == len(problems):
        advice = " Try --tier full." * (problems != definition.problems())
        raise InputError(f"{label} declines every problem. {declined[problems[0].label]}{advice}")
    problems = [problem for problem in problems if problem.label not in declined]
    study = entrant.study(problems, source)
    folder = results_folder(out, f"rank-{label}")
    runs = carry_out(study | cluster, folder, workers, scheduler=scheduler, quiet=quiet, reported=False)

    results = Results(label + " (yours)" * (label in definition.reference_methods()), declined=declined)
    results.add(folder, None)
    board = Leaderboard(problems, references(problems), results)
    page, table = Page(board, results, tier.strip().lower(), entrant.entry), tables.overall(board)
    files.replace_files(folder / "report", exports.page_files(page.sections(), page.styles))
    console = Console(quiet=quiet)
    console.print(terminal.table([{name: row[name] for name in tables.BRIEF} for row in table.shown]), "")
    if any("*" in row["Step (s)"] for row in table.shown):
        say(console, f"{tables.OTHER_PROCESSOR}\n")
    for line in (" ".join(page.verdict()), *page.warnings(), f"Report: {folder / 'report' / 'index.html'}"):
        say(console, line)
    return table.frame(), runs

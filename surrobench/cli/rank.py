"""`surrobench rank`."""

import os
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from surrobench.core.threads import ONE_THREAD


def rank(
    method: Annotated[
        str, typer.Argument(help="A surrogate, acquisition or optimiser: a name, or file.py:Class.")
    ],
    tier: Annotated[str, typer.Option(metavar="lite|full", help="10 problems, or all 32.")] = "lite",
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The results folder.", show_default="results/rank-LABEL"),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="Its own setting, or label, loop.KEY or cluster.KEY."
        ),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder with the published tables, to download none.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", help="Worker processes, as for run.", show_default="one per core"),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, as in tcp://host:8786.")
    ] = None,
) -> None:
    """Run one method on the suite, and place it among the shipped references."""
    os.environ.update(ONE_THREAD)  # With 0 workers, the bits can then still be those of a worker.
    from surrobench.cli import FAILED, views
    from surrobench.suites.public import rank_with_runs

    _, runs = rank_with_runs(method, tier, out, settings or (), data, workers, scheduler, quiet=False)
    views.print_failures(Console(stderr=True), runs)
    raise typer.Exit(FAILED if views.any_failed(runs) else 0)

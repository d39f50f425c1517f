"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import io
import os
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

import surrobench as sb
from surrobench.cli import campaigns
from surrobench.cli.merge import merge
from surrobench.cli.rank import rank
from surrobench.cli.replay import replay
from surrobench.cli.retrain import retrain
from surrobench.core.errors import InputError, SurrobenchError, brief, match, suggest
from surrobench.core.terminal import say
from surrobench.core.threads import ONE_THREAD

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]


def _version(asked: bool) -> None:
    if asked:
        print(f"surrobench {sb.__version__}")
        raise typer.Exit


@app.callback()
def surrobench(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Find out which surrogate model should drive Bayesian optimisation on your problem, and why."""


@app.command()
def run(
    study: Annotated[str, typer.Argument(help="A study file, or the name of a shipped study.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The results folder.", show_default="results/NAME")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Worker processes. 0 runs in this one, with tracebacks and breakpoint().",
            show_default="one per core, or per GPU when training",
        ),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, as in tcp://host:8786.")
    ] = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Run only share I of N, for merge to combine.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="Change the study, as in budget=30. May be repeated."
        ),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL,...", help="Run only these objectives or methods, with their settings."),
    ] = None,
    retry_failed: Annotated[
        bool,
        typer.Option(
            "--retry-failed", help="Take each run back to its first failed evaluation, and carry on."
        ),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list runs, and estimate the time.")
    ] = False,
) -> None:
    """Run a study, then report. The same command again does only what is missing."""
    if workers == 0:  # NumPy and JAX are not loaded yet, so the bits can still be those of a worker.
        os.environ.update(ONE_THREAD)
    runs = sb.run(
        study,
        out,
        workers=workers,
        scheduler=scheduler,
        shard=shard,
        settings=settings or (),
        only=only or (),
        retry_failed=retry_failed,
        dry_run=dry_run,
    )
    from surrobench.cli import views

    if dry_run:
        views.print_runs(Console(), runs)
        return
    views.print_failures(Console(stderr=True), runs)
    raise typer.Exit(FAILED if views.any_failed(runs) else 0)


@app.command()
def report(
    folder: Folder,
    targets: Annotated[
        list[str] | None,
        typer.Option(
            "--target", metavar="LABEL=VALUE", help="Count the evaluations to reach it. May be repeated."
        ),
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--name", metavar="LABEL=NAME", help="Show it under this name. May be repeated."),
    ] = None,
    order: Annotated[
        list[str] | None, typer.Option(metavar="LABEL,...", help="Show these methods and objectives first.")
    ] = None,
) -> None:
    """Write DIR/report/index.html, with figures and tables beside it."""
    sb.report(folder, targets=targets, names=names, order=order)


@app.command()
def export(folder: Folder) -> None:
    """Print CSV, one row per evaluation."""
    from surrobench.reporting.frames import load, write_csv

    frame = load(folder)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    write_csv(frame, sys.stdout)
    sys.stdout.flush()  # now, while a full disk or a closed pipe can still be reported


@app.command()
def status(
    folder: Folder,
    tracebacks: Annotated[
        bool, typer.Option("--tracebacks", help="Print each distinct traceback of the failures.")
    ] = False,
) -> None:
    """Show progress and failures."""
    from surrobench.cli import views

    runs, console = sb.status(folder, tracebacks=tracebacks), Console()
    views.print_runs(console, runs)
    views.print_failures(console, runs, offer_tracebacks=not tracebacks)
    raise typer.Exit(FAILED if views.any_failed(runs) else 0)


@app.command("list")
def list_(
    name: Annotated[str | None, typer.Argument(help="Show only this one, such as saas or loop.")] = None,
) -> None:
    """List the objectives, surrogates, baselines, grammars and shipped studies, with their settings."""
    from surrobench.cli import views

    catalogue = sb.available()
    if name is not None:
        if (found := match(name, catalogue.name.unique())) is None:
            raise InputError(f"Nothing is called {brief(name)}. {suggest(name, catalogue.name)}")
        catalogue = catalogue[catalogue.name == found]
    views.print_catalogue(Console(), catalogue)


app.command()(campaigns.init)


@app.command()
def check(
    surrogate: Annotated[str, typer.Argument(help="A name, file.py:Class or package.module:Class.")],
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting. May be repeated.")
    ] = None,
) -> None:
    """Run the conformance suite on a surrogate, an acquisition or a whole optimiser."""
    # As in a worker. On a busy machine, PyTorch's threads spend most of their time waiting for each other.
    os.environ.update(ONE_THREAD)
    from surrobench.studies.plan.file.assignments import read_settings

    results = sb.check(surrogate, **read_settings(settings or ()))
    raise typer.Exit(0 if results.passed.all() else FAILED)


@app.command()
def space(
    grammar: Annotated[str, typer.Argument(help="A grammar file, or the name of a built-in grammar.")],
    samples: Annotated[int, typer.Option(metavar="N", min=1, max=10_000, help="Terms to print.")] = 3,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Of the samples.")] = 0,
    term: Annotated[str | None, typer.Option(help="Check and draw this term instead.")] = None,
    fold: Annotated[int | None, typer.Option(metavar="L", min=1, help="Draw this fold.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The drawing: .svg, .pdf or .png.", show_default="NAME.svg"),
    ] = None,
) -> None:
    """Validate a grammar, print its size and samples, and draw one."""
    from surrobench.cli.space import show_space

    show_space(grammar, samples, seed, term, fold, out)


app.command()(campaigns.suggest)
app.command()(rank)
app.command()(merge)
app.command()(replay)
app.command()(retrain)


def main() -> None:
    """Run a command, and exit with the truth: 1 if a run failed, 2 for bad input, 130 after Ctrl-C."""
    interrupts: list[int] = []

    def interrupt(number: int, _: Any) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    def unraisable(event: Any) -> None:
        # Ctrl-C landed in a finaliser, which cannot raise. The store and the workers survive any exit.
        if event.exc_type is KeyboardInterrupt:
            os._exit(INTERRUPTED)
        sys.__unraisablehook__(event)

    signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = unraisable
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # its encoding may lack a label's letters
    try:
        app(prog_name="surrobench")
    except BaseException as error:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if interrupts:  # an import may have turned it into some other error
            print("Interrupted. Nothing stored is lost: the same command carries on.", file=sys.stderr)
            sys.exit(INTERRUPTED)
        if isinstance(error.__context__, BrokenPipeError):  # as after `| head`; typer and rich would exit 1
            sys.exit(BAD_INPUT)
        if not isinstance(error, SurrobenchError | OSError):
            raise
        say(Console(stderr=True), str(error))
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)

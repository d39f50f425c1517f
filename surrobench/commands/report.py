"""`sb.report`: write a folder's report, and print its summary."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console

from surrobench.core.terminal import say


def report(
    folder: str | Path,
    *,
    targets: Mapping[str, float | Sequence[float]] | Sequence[str] | None = None,
    names: Mapping[str, str] | Sequence[str] | None = None,
    order: Sequence[str] | None = None,
    quiet: bool = False,
) -> Path:
    """Write a results folder's report, and print its summary.

    The report is `report/index.html` in the folder, with each figure and table in a file beside it. It covers
    what is stored so far, so it can be made while the study is still running.

    Args:
        folder: A results folder.
        targets: The values for which to count the evaluations needed, in place of the default ones. They are
            given by the objective's label, as `{"branin": [1.0, 0.5]}` or `["branin=0.5"]`.
        names: Display names by label, as `{"gp": "Matérn GP"}` or `["gp=Matérn GP"]`, beside the study's own.
        order: The labels of the methods and objectives that come first.
        quiet: Whether to print nothing.

    Returns:
        The path of the page.

    Raises:
        InputError: If the folder holds no results, or a target or a label is wrong.

    Example:
        >>> import surrobench as sb
        >>> study = {"objectives": ["branin"], "surrogates": [], "seeds": 2, "budget": 5, "initial": 3}
        >>> runs = sb.run(study, "results", workers=1, quiet=True)
        >>> sb.report("results", targets={"branin": 10.0}, quiet=True).as_posix()
        'results/report/index.html'
    """
    from surrobench.reporting.public import write_report

    place = os.path.expanduser(folder)  # noqa: PTH111
    written = write_report(place, targets=targets, names=names, order=order)
    console = Console(quiet=quiet)
    console.print(written.summary())
    say(console, f"Report: {written.path}")
    return written.path

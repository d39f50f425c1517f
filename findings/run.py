"""Run the parts of the design that have no summary yet, and summarise each. `page.py` then judges them.

    python findings/run.py                       # all that is missing, in order of priority
    python findings/run.py evidence --workers 2  # only this part

The same command carries on after an interruption. To repeat a part, delete its summary's CSV.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from design import PARTS, Part

import surrobench as sb
from surrobench.core.errors import suggest
from surrobench.core.files import write_whole
from surrobench.studies.plan.file import read_study
from surrobench.suites.results import processor

SOURCE = Path(__file__).resolve().parent.parent
SUMMARIES = Path("findings/summaries")
TABLE = Path("surrobench/objectives/table/trained_hierarchical.csv")
PACKAGES = ("numpy", "scipy", "jax", "flax", "numpyro", "optax", "torch")


def main(arguments: list[str] | None = None) -> int:
    options = read_options(arguments)
    status = 0
    for part in [PARTS[name] for name in options.parts or PARTS]:
        if (options.into / SUMMARIES / f"{part.name}.csv").exists():
            print(f"{part.name}: has its summary", file=sys.stderr)
        elif part.needs_table and not options.set and not (SOURCE / SUMMARIES / "train_table.csv").exists():
            print(
                f"{part.name}: waits for the table. Run train_table, then start again.",
                file=sys.stderr,
            )
            status = 1
        elif not carry_out(part, options):
            status = 1
    return status


def read_options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default, all")
    parser.add_argument("--workers", type=int, help="by default, one for each core")
    parser.add_argument(
        "--into", type=Path, default=SOURCE, help="the checkout that gets results/findings and the summaries"
    )
    parser.add_argument("--commit", help="the commit of the running code, if it is a copy without .git")
    trial = parser.add_argument_group("For a trial, which needs another --into")
    trial.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="as in surrobench run")
    trial.add_argument("--size", type=int, help="a replay's one training size")
    options = parser.parse_args(arguments)
    for name in options.parts:
        if name not in PARTS:
            parser.error(f'There is no part "{name}". {suggest(name, PARTS)}')
    if (options.set or options.size) and (options.into / "findings/design.py").exists():
        parser.error("--set and --size change the design. Name a scratch folder with --into.")
    if not Path(sb.__file__).resolve().is_relative_to(SOURCE):  # the summary would name the wrong commit
        parser.error(f"surrobench is imported from {Path(sb.__file__).parent}. Set PYTHONPATH={SOURCE}")
    options.commit = options.commit or current_commit()
    if not options.commit:
        parser.error(f"{SOURCE} is no git checkout. Say which commit it holds, with --commit.")
    return options


def current_commit() -> str | None:
    if not (SOURCE / ".git").exists():
        return None
    command = ["git", "-C", str(SOURCE), "describe", "--always", "--dirty", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def carry_out(part: Part, options: argparse.Namespace) -> bool:
    """Run what is missing of a part and write its summary. False if any run or fit failed."""
    import summarise  # here, since every worker imports this file again

    folder, study = options.into / "results/findings" / part.name, {"name": part.name} | part.study()
    part = replace(part, sizes=(options.size,)) if options.size and part.sizes else part
    common = {"workers": options.workers, "settings": options.set}
    with sitting(folder, options.commit) as log:
        if part.kind == "replay":
            fits = sb.replay(study, folder, sizes=part.sizes, held_out=part.held_out, **common)
        else:
            runs = sb.run(study, folder, **common)

    summaries, files = options.into / SUMMARIES, {}
    if part.kind == "replay":
        runs = rows = summarise.of_fits(fits)
    elif (runs["state"] == "unfinished").any() or (part.kind != "search" and (runs["state"] != "done").any()):
        print(
            f"{part.name}: some runs did not finish, so there is no summary. Run it again.", file=sys.stderr
        )
        return False
    elif part.kind == "search":
        rows, curves = summarise.of_searches(folder, read_study(study, options.set))
        files[summaries / f"{part.name}.curves.csv"] = as_csv(curves, digits=7)
    elif part.kind == "table":
        table = summarise.of_trainings(folder)
        files[options.into / TABLE], rows = as_csv(table), table.drop(columns="term")
    else:
        rows = summarise.of_repeats(folder, SOURCE / TABLE)

    about = {"study": study, "sizes": part.sizes, "held_out": part.held_out, "changes": options.set}
    sittings = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]
    files[summaries / f"{part.name}.json"] = json.dumps(about | {"sittings": sittings}, indent=1) + "\n"
    files[summaries / f"{part.name}.csv"] = as_csv(rows)  # last, since it marks the part as done
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, text.encode())
    print(f"{part.name}: summarised in {summaries / part.name}.csv", file=sys.stderr)
    return bool(runs["state"].isin(["done", "exhausted"]).all())


def as_csv(frame: Any, digits: int = 12) -> str:
    return frame.to_csv(index=False, float_format=f"%.{digits}g", lineterminator="\n")


@contextmanager
def sitting(folder: Path, commit: str) -> Iterator[Path]:
    """Log the code, the machine and the CPU time of this call, beside those of earlier calls on the folder.

    Null is unknown: the time after a kill, and the commit too for results that were begun in another way.
    """
    log = folder / "sittings.jsonl"
    entry = {"commit": commit, "hardware": processor(), "versions": versions(), "cpu_seconds": None}
    foreign = json.dumps(entry | {"commit": None}) + "\n" if any(folder.glob("*")) else ""
    earlier = log.read_text(encoding="utf-8") if log.exists() else foreign
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(log, (earlier + json.dumps(entry) + "\n").encode())
    start = sum(os.times()[:4])  # of this process, and of its workers once they have ended
    try:
        yield log
    finally:
        entry["cpu_seconds"] = round(sum(os.times()[:4]) - start)
        write_whole(log, (earlier + json.dumps(entry) + "\n").encode())


def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "surrobench": sb.__version__}
    for name in PACKAGES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


if __name__ == "__main__":
    try:
        sys.exit(main())
    except sb.SurrobenchError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, sb.InputError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)

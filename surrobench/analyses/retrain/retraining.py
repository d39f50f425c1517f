"""Choose what to train, train it, and set the test results side by side."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from rich.console import Console
from rich.status import Status

from surrobench.analyses.retrain import searches, tables
from surrobench.analyses.retrain.searches import RetrainCandidate, Search
from surrobench.core.errors import InputError, brief, match, suggest
from surrobench.core.terminal import counted, duration, plain, say
from surrobench.objectives import OBJECTIVES
from surrobench.objectives.architectures.networks.references import REFERENCES, read_term
from surrobench.objectives.architectures.training.objective import Train
from surrobench.objectives.architectures.training.presets import FINAL
from surrobench.studies.arguments import read_count, results_folder, results_named
from surrobench.studies.plan.file import read_study
from surrobench.studies.plan.file.assignments import read_settings
from surrobench.studies.store import database

if TYPE_CHECKING:
    from surrobench.objectives.architectures.training.trainer import Trainer

BEST = ("method", "run", "none")
MOST_SEEDS = 1000
_OF_SEARCH = ("also", "proxy", "instance", "noise_std", "reference_point", "transform", *searches.LIMITS)

Assignments = Mapping[str, Any] | Sequence[str]


def retrain(
    source: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    terms: str | Sequence[str] | Mapping[str, str] = (),
    best: str = "method",
    seeds: int = 3,
    objective: str | None = None,
    final: Assignments = (),
    settings: Assignments = (),
    quiet: bool = False,
) -> pd.DataFrame:
    """Train architectures on the final training set, several times each, and score them on the test split.

    The table, the drawings, the weights and a model for plain PyTorch go to `retrain/` in the results folder,
    and the same call again does only what is missing. It needs PyTorch.

    Args:
        source: A results folder, or a study as `run` takes one. It must have an objective of type `train`.
        out: With a study, the results folder that it was run into.
        terms: Further architectures, each as its text or as a reference's name, such as "resnet". A mapping
            gives them labels.
        best: Which searched architectures to train: that with the lowest validation value of each "method",
            that of each "run", or "none".
        seeds: How many times to train each architecture.
        objective: The label of one objective. By default all those that train are taken.
        final: Changes to the objective's settings for these trainings, such as `{"epochs": 50}`.
        settings: With a study, the changes that it was run with.
        quiet: Whether to print nothing.

    Returns:
        A row for each architecture, with the columns `objective`, `name`, `measure`, `validation`,
        `test_mean`, `test_std`, `seeds`, `failed`, `parameters`, `operations`, `folder` and `term`. `seeds`
        counts the trainings that succeeded.

    Raises:
        InputError: If no objective trains, a term is not in its grammar, or the study differs from the runs.

    Example:
        >>> import surrobench as sb
        >>> study = {"objectives": [{"type": "train", "grammar": "nb201", "width": 4, "subset": 100}]}
        >>> once = {"best": "none", "seeds": 1, "final": {"steps": 1}, "quiet": True}
        >>> sb.retrain(study, "results", terms=["resnet"], **once)[["name", "seeds", "failed"]]
             name  seeds  failed
        0  resnet      1       0
    """
    seeds = read_count(seeds, "seeds", most=MOST_SEEDS)
    if (scope := match(best, BEST)) is None:
        raise InputError(f"best cannot be {brief(best)}. {suggest(best, BEST)}")
    if scope == "none" and not terms:
        raise InputError("With --best none there is nothing to train. Add a --term.")
    folder, found = _find(source, out, settings)
    changes = _read_changes(final)
    plans = {
        search.label: (search, _finalised(search, changes, folder)) for search in _chosen(found, objective)
    }
    candidates = _given(terms, {label: built for label, (_, built) in plans.items()})
    if scope != "none":
        with database.reading(folder) as connection:
            for label, (search, built) in plans.items():
                winners = searches.winners(connection, search, folder, each_run=scope == "run")
                candidates[label][:0] = [replace(w, term=built.config.space.point(w.term)) for w in winners]

    console, rows = Console(stderr=True, quiet=quiet), []
    for label, (_, built) in plans.items():
        if candidates[label]:
            if built.shrinks:
                side = built.config.preset.resolution
                say(
                    console,
                    f"Warning: the final models of {label} keep the small preset, and so take images of "
                    f"only {side} × {side} pixels. For larger ones, add --final resolution=SIDE. To train "
                    "on all the images at their own size, add --final preset=cifar10.",
                )
            rows += _train(
                label, built.trainer(final=True), candidates[label], seeds, folder / "retrain", console
            )
    return tables.publish(rows, folder / "retrain", Console(quiet=quiet))


def _find(source: Any, out: str | Path | None, settings: Assignments) -> tuple[Path, list[Search]]:
    study_options = out is not None or bool(settings)
    if (folder := results_named(source, study_options=study_options)) is None:
        study = read_study(source, settings)
        return results_folder(out, study.name), searches.of_study(study)
    if study_options:
        raise InputError(
            f"--out and --set go with a study, and {source} is a folder. To change the training, use --final."
        )
    with database.reading(folder) as connection:
        return folder, searches.of_results(connection)


def _chosen(found: list[Search], label: str | None) -> list[Search]:
    if not found:
        raise InputError(
            "No objective here has the type train, so there is nothing to train again. "
            "If it is a subclass of your own, name the study in place of the folder."
        )
    labels = [search.label for search in found]
    if label is not None and match(label, labels) is None:
        raise InputError(f"No objective that trains is labelled {brief(label)}. {suggest(label, labels)}")
    return [search for search in found if label is None or search.label == match(label, labels)]


def _read_changes(final: Assignments) -> dict[str, Any]:
    final = final if isinstance(final, Mapping) else read_settings(final)
    changes = {str(name).strip().lower(): value for name, value in final.items()}
    for name in changes.keys() & _OF_SEARCH:
        raise InputError(f"{name} has no effect on a final training. Remove it from --final.")
    return changes


def _finalised(search: Search, changes: dict[str, Any], folder: Path) -> Train:
    """The search's objective under its final preset, with no time limit, and with the user's changes."""
    if missing := [name for name in search.missing if name not in changes]:
        raise InputError(
            f"The results know the {' and '.join(missing)} of {search.label} by content, not by path. "
            f"Name the study: surrobench retrain STUDY --out {shlex.quote(str(folder))}"
        )
    dropped = {
        *_OF_SEARCH,
        "max_seconds",
        *(("epochs", "steps") if changes.keys() & {"epochs", "steps"} else ()),
    }
    kept = {name: value for name, value in search.settings.items() if name not in dropped}
    if kept.get("preset") in FINAL:
        kept["preset"] = FINAL[kept["preset"]]
    return OBJECTIVES.recipe(search.cls, kept | changes).build()


def _given(
    terms: Sequence[str] | Mapping[str, str], objectives: Mapping[str, Train]
) -> dict[str, list[RetrainCandidate]]:
    """Each term goes to every objective whose grammar has it."""
    if not isinstance(terms, Mapping):
        listed = enumerate([terms] if isinstance(terms, str) else terms, start=1)
        terms = {match(text, REFERENCES) or f"term {number}": text for number, text in listed}
    candidates: dict[str, list[RetrainCandidate]] = {label: [] for label in objectives}
    for name, text in terms.items():
        errors = []
        for label, objective in objectives.items():
            try:
                candidates[label].append(RetrainCandidate(str(name), read_term(objective.config.space, text)))
            except InputError as error:
                errors.append(str(error))
        if len(errors) == len(objectives):
            raise InputError("\n".join(dict.fromkeys(errors)))
    return candidates


def _train(
    label: str,
    trainer: "Trainer",
    candidates: list[RetrainCandidate],
    seeds: int,
    parent: Path,
    console: Console,
) -> list[tables.Row]:
    from surrobench.analyses.retrain.finals import FinalTraining  # which imports torch

    data, preset = trainer.data, trainer.config.preset
    length = counted(preset.steps, "step") if preset.steps else counted(preset.epochs or 0, "epoch")
    say(
        console,
        f"{label}: {counted(len(candidates), 'architecture')} × {counted(seeds, 'seed')}, {length} on "
        f"{len(data.train.inputs):,} {data.task.kind} of {Path(trainer.config.dataset).name}, "
        f"tested on {len(data.held_out.inputs):,} ({trainer.device.name})",
    )
    if trainer.gpu_fault:
        say(console, f"Warning: PyTorch trains on the CPU, though there is a GPU. {trainer.gpu_fault}")
    rows = []
    for candidate in candidates:
        final, records = FinalTraining(trainer, candidate.term, parent), []
        final.describe()
        for seed in range(seeds):
            title = f"{candidate.name}, training {seed + 1}"
            with console.status(plain(title)) as status:
                records.append(final.result(seed, _ticker(status, title)))
            record = records[-1]
            say(
                console,
                f"{title}: "
                + (record.get("cause") or f"{record['value']:.4g}, in {duration(record['seconds'])}"),
            )
            if "cause" not in record and (cause := final.export(seed)):
                records[-1] = record | {"export_cause": cause}
                say(console, f"Warning: its weights are saved, but torch.export failed: {cause}")
        measure = "loss" if data.task.kind == "characters" else "error (%)"
        rows.append(tables.Row(label, candidate, measure, final.folder.name, records))
    return rows


def _ticker(status: Status, title: str) -> Callable[[int, int], None]:
    return lambda done, epochs: status.update(plain(f"{title}: {done:,} of {counted(epochs, 'epoch')}"))

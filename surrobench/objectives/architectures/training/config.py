"""A `train` objective's resolved settings: a preset with its overrides, checked against the grammar."""

import inspect
import math
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from surrobench.core import plugins
from surrobench.core.errors import InputError, SettingError, suggest
from surrobench.core.settings import Count, NonNegative, Positive, Setting
from surrobench.core.space.parameters import Lattice, Parameter, Real
from surrobench.nas_spaces.space import Grammar
from surrobench.objectives.architectures.datasets import DatasetName, describe
from surrobench.objectives.architectures.networks import Size, kind_of
from surrobench.objectives.architectures.networks.own import Factory
from surrobench.objectives.architectures.training.presets import (
    PUBLISHED,
    SMALL,
    OptimizerName,
    Preset,
    ScheduleName,
)

Share = Annotated[float, Field(ge=0, lt=1)]

SEARCHABLE = {
    "optimizer": OptimizerName,
    "schedule": ScheduleName,
    "learning_rate": Positive,
    "weight_decay": NonNegative,
    "momentum": Share,
    "batch_size": Count,
    "epochs": Count,
    "steps": Count,
    "width": Count,
    "depth": Count,
    "dropout": Share,
}
"""The hyperparameters that a grammar may have."""

_OF_SIZE = {field.name for field in fields(Size)}


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """How every term of a space is trained."""

    space: Grammar
    dataset: DatasetName | Path
    folder: Path | None
    preset: Preset
    primitives: dict[str, Factory]
    sources: dict[str, Any]
    """For each of the user's primitives, what its results are cached under."""
    device: str
    precision: str
    max_seconds: float | None

    def preset_of(self, term: str) -> Preset:
        """With the term's hyperparameters. Those of its size are left to the network."""
        own = self.space.point(term).hyperparameters
        return _changed(self.preset, {name: _read(name, own[name]) for name in own.keys() - _OF_SIZE})


def choose(
    space: Grammar, name: str, dataset: DatasetName | Path | None, given: Mapping[str, Any]
) -> tuple[Preset, DatasetName | Path]:
    """The named preset with the `given` settings in place of its own, and the data set."""
    kind = kind_of(space)
    reads = describe(kind.dataset).kind
    if name == "small":
        preset, dataset = SMALL[space.network], dataset or ("digits" if reads == "images" else kind.dataset)
        preset = replace(preset, resolution=None) if dataset == "digits" else preset
    else:
        preset, usual = PUBLISHED[name]
        dataset = dataset or usual
        preset = preset if dataset == usual else replace(preset, validation_share=None)
        if describe(usual).kind != reads or (name.startswith("darts") and space.network != "darts"):
            raise SettingError(
                f"The preset {name} does not suit the networks of {space.name}. Choose another.",
                "preset",
            )
    for key in given.keys() & {"flip", "padding", "cutout"} if reads != "images" else ():
        raise SettingError(f"{key} augments images, and {space.name} reads text. Remove it.", key)
    searched = space.hyperparameters.parameters if space.hyperparameters else {}
    _check_searched(space, searched, given)
    yielded = {key: None for key in _OF_SIZE & searched.keys() if not (key == "width" and kind.scales_width)}
    return _changed(preset, {**yielded, **given}), dataset


def _changed(preset: Preset, values: Mapping[str, Any]) -> Preset:
    size = replace(preset.size, **{name: values[name] for name in values.keys() & _OF_SIZE})
    length: dict[str, Any] = {"epochs": None, "steps": None} if values.keys() & {"epochs", "steps"} else {}
    return replace(preset, size=size, **length | {name: values[name] for name in values.keys() - _OF_SIZE})


def _check_searched(space: Grammar, searched: Mapping[str, Parameter], given: Mapping[str, Any]) -> None:
    for name, parameter in searched.items():
        if name not in SEARCHABLE:
            raise SettingError(
                f'Nothing reads the hyperparameter "{name}" of {space.name}. {suggest(name, SEARCHABLE)}',
                "grammar",
            )
        if name in given and name not in _OF_SIZE:
            raise SettingError(f"Each term of {space.name} has its own {name}. Remove the setting.", name)
        try:
            for value in _extremes(parameter):
                _read(name, value)
        except InputError as error:
            raise SettingError(
                f'The hyperparameter "{name}" of {space.name}: {error} Change its values.', "grammar"
            ) from None
    if {"epochs", "steps"} <= {*searched, *given}:
        raise SettingError("epochs and steps both say how long to train. Remove one.", "steps")


def _extremes(parameter: Parameter) -> list[Any]:
    if isinstance(parameter, Lattice):
        return [parameter.value(level) for level in (0, parameter.levels - 1, min(1, parameter.levels - 1))]
    if isinstance(parameter, Real):  # the last is no whole number, though both bounds may be
        return [parameter.low, parameter.high, parameter.low + (parameter.high - parameter.low) / math.pi]
    return [parameter.value(level) for level in range(parameter.levels)]


def _read(name: str, value: Any) -> Any:
    return Setting(name, SEARCHABLE[name]).read(value, Path())


def source_of(factory: Factory) -> Any:
    """The cache key of a primitive: its name, and the content of its file and of the modules it imports.

    These do not determine a function that was made on the fly or in a notebook, so its results are
    kept apart.
    """
    members = getattr(inspect.getmodule(factory), "__dict__", {})
    names = [name for name, value in members.items() if value is factory]
    digests = plugins.source_digests(None, factory, Path())
    imported = {file for files in plugins.helpers(None, factory, Path()).values() for file in files}
    digests += sorted(map(plugins.source_digest, imported - plugins.source_files(None, factory, Path())))
    # In a script, what a closure holds may come from the command line.
    settled = getattr(factory, "__qualname__", None) in names or members.get("__name__") != "__main__"
    return [names, digests] if names and digests and settled else uuid.uuid4().hex

"""What makes two runs the same run.

A run's hash covers its resolved settings, its seed, each component's `revision`, and the content, never
the path, of each file that it reads. Labels and the budget are left out. So is a setting that a class
lists in `added_settings`, for as long as it has the value given there: that keeps stored runs valid
when a later release adds a setting.
"""

import dataclasses
import functools
import hashlib
import json
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from surrobench.core import paths, plugins
from surrobench.core.errors import InputError
from surrobench.core.files import file_digest, files_under
from surrobench.core.imports import top_name
from surrobench.core.lookup import Recipe
from surrobench.core.settings import settings_of
from surrobench.core.space.parameters import Real
from surrobench.studies.plan import Component, RunConfig, Study

RUN_REVISION = 1
"""Raise it when the initial design, the seeds or the order of a run change."""
_ADDED_SHARED = {"transform": None, "constraints": None, "output_bounds": None}
"""As a class's `added_settings`, for those that all classes of a kind share."""


class Identities:
    """Describes configs, reading each file only once."""

    def __init__(self) -> None:
        self._components: dict[str, dict[str, Any]] = {}

    def of(self, config: RunConfig, time_limit: float | None) -> dict[str, Any]:
        """Everything but the seed, as plain data."""
        identity = {
            "revision": RUN_REVISION,
            "objective": self.component(config.objective),
            "method": self.component(config.method),
            "initial": config.initial,
            "batch": config.batch,
            "concurrency": config.concurrency,
            "clock": None if config.clock == "rounds" else config.clock,
            "evaluation_timeout": config.evaluation_timeout,
            "time_limit": time_limit,
        }
        if config.acquisition:
            loop = _without_added(type(config.loop), dataclasses.asdict(config.loop))
            acquisition = self.component(config.acquisition)
            # A built-in one is fully described by its name and the loop's settings, until it is revised.
            if "source" in acquisition or acquisition["revision"] > 1:
                identity["acquisition"] = acquisition
                loop["acquisition"] = acquisition["type"]
            identity["loop"] = {"revision": config.loop.revision, **loop}
        return {key: value for key, value in identity.items() if value is not None}

    def component(self, component: Component) -> dict[str, Any]:
        key = repr(component)
        if key not in self._components:
            self._components[key] = _describe(component)
        return self._components[key]


def run_hash(identity: Mapping[str, Any], seed: int) -> str:
    return hashlib.sha256(json.dumps([identity, seed], sort_keys=True).encode()).hexdigest()[:32]


def pinned(study: Study) -> Study:
    """Settle the parts of each identity that a worker could not work out.

    An optional input counts as it was written, wherever a worker's copy lies. And where plug-ins mean
    different modules by one name, those modules count, since the plug-ins' own files may be equal.
    """
    components = {repr(part): part for group in study.groups for part in group.config.components}
    found = map(_module_digests, components.values())
    meanings = {(top, digest) for modules in found for top, digests in modules.items() for digest in digests}
    contested = {top for top, count in Counter(top for top, _ in meanings).items() if count > 1}
    components = {key: with_pins(component, contested) for key, component in components.items()}
    groups = tuple(
        dataclasses.replace(group, config=group.config.with_components(lambda part: components[repr(part)]))
        for group in study.groups
    )
    return dataclasses.replace(study, groups=groups)


def with_pins(component: Component, contested: Collection[str]) -> Component:
    modules = _module_digests(component) if contested else {}
    recipe = component.recipe()
    written = recipe.settings | recipe.unanchored
    pins = {
        "settings": {name: _plain(written[name]) for name in recipe.with_optional_inputs(lambda _: "")},
        "inputs": _optional_inputs(recipe, component.folder),
        "helpers": {top: digests for top, digests in modules.items() if top in contested},
    }
    return dataclasses.replace(component, pinned={part: pin for part, pin in pins.items() if pin})


def helper_digests(component: Component) -> dict[str, str]:
    """A digest of each of the user's own modules that a component's plug-ins import, by relative name."""
    code = _code(component)
    hashed = {path for each in code for path in plugins.source_files(*each, component.folder)}
    return {
        file.relative_to(place.parent).as_posix(): plugins.source_digest(file)
        for each in code
        for place, files in plugins.helpers(*each, component.folder).items()
        for file in files
        if file not in hashed
    }


def _module_digests(component: Component) -> dict[str, list[str]]:
    """For each top-level name that a component's plug-ins import, a digest of each module meant by it."""
    digests: dict[str, list[str]] = {}
    for each in _code(component):
        for place, files in plugins.helpers(*each, component.folder).items():
            listing = [[file.relative_to(place).as_posix(), plugins.source_digest(file)] for file in files]
            digests.setdefault(top_name(place), []).append(listing_digest(listing))
    return digests


def _code(component: Component) -> list[tuple[str | None, Any]]:
    """The class, if it is a plug-in, and each function among the settings, with its reference."""
    recipe = component.recipe()
    code: list[tuple[str | None, Any]] = [] if recipe.built_in else [(_reference(component.type), recipe.cls)]
    for written, value in _as_written(component, recipe.settings).values():
        if isinstance(value, Mapping):
            each = written if isinstance(written, Mapping) else dict.fromkeys(value, written)
            code += [
                (_reference(each.get(key)), value[key])
                for key in sorted(value, key=str)
                if callable(value[key])
            ]
        elif callable(value):
            code.append((_reference(written), value))
    return code


def _as_written(component: Component, settings: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    written = {str(key).strip().lower(): value for key, value in component.settings.items()}
    return {name: (written.get(name.lower()), value) for name, value in settings.items()}


def _describe(component: Component) -> dict[str, Any]:
    recipe = component.recipe()
    given = _without_added(
        recipe.cls, recipe.settings | recipe.unanchored | _without(_ADDED_SHARED, recipe.shared)
    )
    for name in getattr(recipe.cls, "unhashed_settings", ()) if recipe.built_in else ():
        del given[name]
    settled = component.pinned.get("settings", {})
    settings = {
        name: settled[name] if name in settled else _setting(written, value, component.folder)
        for name, (written, value) in _as_written(component, given).items()
    }
    for name in getattr(recipe.cls, "_ordered_settings", ()):
        settings[name] = list(settings[name].items())
    described = {"type": recipe.name, "revision": _revision(recipe), "settings": settings}
    if not recipe.built_in:
        described |= _function(component.type, recipe.cls, component.folder)
    if "helpers" in component.pinned:
        described["helpers"] = component.pinned["helpers"]
    return described


def _optional_inputs(recipe: Recipe, folder: Path) -> dict[str, list[Path]]:
    """Each text that may name an input, with the folders in which it is looked for."""
    found: dict[str, list[Path]] = {}

    def note(path: Any, required: bool, folders: list[Path]) -> Any:
        if not required:
            found[str(path)] = folders
        return path

    for name, setting in ({} if recipe.built_in else settings_of(recipe.cls)).items():
        folders = [folder, Path.cwd()] if name in recipe.unanchored else [Path.cwd()]
        value = recipe.unanchored.get(name, recipe.settings[name])
        paths.map_paths(value, setting.annotation, functools.partial(note, folders=folders))
    return found


def _revision(recipe: Recipe) -> int:
    """A built-in class whose mend changed only some of its runs tells them apart by their settings."""
    if recipe.built_in and hasattr(recipe.cls, "revision_for"):
        return recipe.cls.revision_for(recipe.settings)
    return getattr(recipe.cls, "revision", 1)


def _without_added(cls: type, settings: Mapping[str, Any]) -> dict[str, Any]:
    return _without(getattr(cls, "added_settings", {}), settings)


def _without(added: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in added or value != added[name]}


def _setting(written: Any, value: Any, folder: Path) -> Any:
    if isinstance(value, Mapping) and any(map(callable, value.values())):
        each = written if isinstance(written, Mapping) else dict.fromkeys(value, written)
        return {str(key): _setting(each.get(key), item, folder) for key, item in value.items()}
    return _function(written, value, folder) if callable(value) else _plain(value)


def _function(reference: Any, found: Any, folder: Path) -> dict[str, Any]:
    named = _reference(reference)
    name = named.rpartition(":")[2].strip() if named else getattr(found, "__qualname__", type(found).__name__)
    return {"type": name, "source": plugins.source_digests(named, found, folder)}


def _reference(written: Any) -> str | None:
    return written if isinstance(written, str) and plugins.is_reference(written) else None


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return {"content": content_digest(value)}
    if isinstance(value, Real):
        return _without({"step": None}, to_jsonable_python(value))
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=repr)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    # What is left unconverted can only be a constructor's default, which the hash of its file covers.
    return to_jsonable_python(value, fallback=lambda other: type(other).__name__)


def listing_digest(listing: list[list[str]]) -> str:
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()


def content_digest(path: Path) -> str:
    try:
        if path.is_dir():
            return listing_digest(
                [[f.relative_to(path).as_posix(), content_digest(f)] for f in files_under(path)]
            )
        return file_digest(path)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. A setting of type Path names an input, whose content is "
            "part of the run. For any other path, use the type str."
        ) from None

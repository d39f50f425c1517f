"""Keep a folder's runs in use when a release gives a built-in method a better default."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from surrobench.core.errors import match
from surrobench.core.lookup import protocol_defaults
from surrobench.studies.plan import Component, Study
from surrobench.studies.plan.identity import Identities
from surrobench.studies.store import database, retries


def with_former_defaults(study: Study, folder: Path, say: Callable[[str], None]) -> Study:
    """Where the folder has runs from before a setting existed, the study goes on with their behaviour.

    So they are neither made again, nor mixed with runs of the new default under one label.
    """
    methods = {repr(group.config.method): group.config.method for group in study.groups}
    former = {key: settings for key, method in methods.items() if (settings := _former(method))}
    stored: list[Any] = []
    if former:
        with suppress(database.NoResults), database.reading(folder) as connection:
            stored = retries.started_methods(connection)
    if not stored:
        return study
    identities, older = Identities(), {}
    for key, settings in former.items():
        old = replace(methods[key], settings=methods[key].settings | settings)
        # It is settled by the method alone, so that a part of a study decides as the whole would. But where
        # the setting is idle on some spaces, runs on those are no evidence.
        groups, found = list(study.groups), [method for _, method in stored]
        if getattr(old.recipe().cls, "_idle_on_some_spaces", False):
            own = [identities.component(g.config.objective) for g in groups if repr(g.config.method) == key]
            groups = [group for group in groups if identities.component(group.config.objective) in own]
            found = [method for objective, method in stored if objective in own]
        # Runs that another entry asks for by name are that entry's, and are no sign of an older study.
        asked = [identities.component(g.config.method) for g in groups if repr(g.config.method) not in former]
        found = [method for method in found if method not in asked]
        if identities.component(old) in found and identities.component(methods[key]) not in found:
            older[key] = old
    if not older:
        return study
    kept = {
        group.method: former[key] for group in study.groups if (key := repr(group.config.method)) in older
    }
    for label, settings in kept.items():
        written = ", ".join(f"{name}: {str(value).lower()}" for name, value in settings.items())
        say(
            f"{label} keeps {written}, as its stored runs had. For today's default, give the setting in the "
            "study, or use another folder."
        )
    changed = (
        replace(group, config=group.config.with_components(lambda part: older.get(repr(part), part)))
        for group in study.groups
    )
    return replace(study, groups=tuple(changed))


def _former(method: Component) -> dict[str, Any]:
    """The settings that the user left out, and whose default is no longer the behaviour before them."""
    recipe = method.recipe()
    added = getattr(recipe.cls, "added_settings", {}) if recipe.built_in else {}
    # What a protocol sets is no new default. Its runs never lacked the setting.
    chosen = [*method.settings, *protocol_defaults(recipe.cls, method.protocol)]
    left_out = (name for name in added if not match(name, chosen))
    return {name: added[name] for name in left_out if recipe.settings[name] != added[name]}

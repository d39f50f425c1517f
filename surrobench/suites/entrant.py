"""Turn a method of any kind into a study's entry, and find the problems that it declines."""

import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from surrobench.bo_loop.acquisition import ACQUISITIONS
from surrobench.bo_loop.acquisition.own import Acquisition
from surrobench.bo_loop.baselines import BASELINES
from surrobench.bo_loop.baselines.outside import Baseline
from surrobench.core import plugins
from surrobench.core.errors import InputError, match, suggest
from surrobench.objectives import OBJECTIVES
from surrobench.studies.plan.file import read_study
from surrobench.studies.plan.file.choices import RUN, RUN_KEYS, SCHEDULING
from surrobench.suites.definition import Problem, reference_methods, study_of
from surrobench.surrogates import SURROGATES


@dataclass(frozen=True)
class Entrant:
    section: str
    entry: dict[str, Any]

    @classmethod
    def of(cls, method: str | type, settings: Mapping[str, Any]) -> "Entrant":
        """An acquisition runs with `gp`. `settings` are the class's own, and may have `loop` and `label`."""
        if (known := reference_methods().get(str(method))) and known["type"] != method:
            return cls.of(known["type"], {"label": method, "loop": known["loop"]} | dict(settings))
        (section, name), loop = _kind(method), settings.get("loop", {})
        if not isinstance(loop, Mapping):
            raise InputError("loop maps settings to values, as in loop.restarts=4.")
        fixed = [key for key in settings if key != "loop" and match(key, [*RUN_KEYS, "type"])]
        if fixed := fixed + [key for key in loop if match(key, [*SCHEDULING, *RUN, "seeds"])]:
            raise InputError(f"The suite fixes {fixed[0]}, so that all methods meet the same terms. Drop it.")
        own = {key: value for key, value in settings.items() if key not in ("loop", "label")}
        entry = {"label": settings.get("label", name), "loop": loop}
        if section != "acquisitions":
            return cls(section, {"type": method, **own, **entry})
        rule = (
            {"acquisition": {"type": method, **own}}
            if name not in ACQUISITIONS.built_in
            else {"acquisition": name, **own}
        )
        return cls("surrogates", {"type": "gp", **entry, "loop": {**loop, **rule}})

    @classmethod
    def reference(cls, label: str) -> "Entrant":
        entry = {key: value for key, value in reference_methods()[label].items() if key != "only"}
        return cls.of(entry.pop("type"), entry | {"label": label})

    def study(self, problems: Sequence[Problem], data: Path | None) -> dict[str, Any]:
        return study_of(self.section, self.entry, problems, data)

    def declined(self, problems: Sequence[Problem], data: Path | None) -> tuple[str, dict[str, str]]:
        """Its label, and why it declines each problem. A missing file or package raises InputError."""
        for problem in problems:
            OBJECTIVES.recipe(problem.type, problem.settings_for(data)).build().prepare()
        reasons: dict[str, str] = {}
        try:
            labels = {
                group.method for group in read_study(self.study(problems, data), declined=reasons).groups
            }
        except InputError as error:  # The user wrote no study, so its places mean nothing to them.
            cause = re.sub(r"(?m)^study\[\S*\]: (surrogates\.|baselines\.)?", "", str(error))
            cause = re.sub(r"It belongs at the top level.*", "The suite fixes a study's terms.", cause)
            raise InputError(f"{cause}\nGive a method's settings as --set NAME=VALUE.") from error.__cause__
        if len(labels) > 1:
            raise InputError("One method is ranked at a time. Drop the sweep, and rank each variant.")
        return next(iter(labels), str(self.entry["label"])), reasons


def _kind(method: str | type) -> tuple[str, str]:
    """The section of a study that it belongs in, or "acquisitions", and its name."""
    registries = {"surrogates": SURROGATES, "baselines": BASELINES, "acquisitions": ACQUISITIONS}
    if isinstance(method, str) and not plugins.is_reference(method):
        for section, registry in registries.items():
            if name := match(method, registry.names()):
                return section, name
        names = [name for registry in registries.values() for name in registry.names()]
        raise InputError(
            f'There is no method "{method}". Name a class as file.py:Class. {suggest(method, names)}'
        )
    found = plugins.load(method, Path.cwd()) if isinstance(method, str) else method
    bases = inspect.getmro(found) if isinstance(found, type) else ()
    section = "baselines" if Baseline in bases else "acquisitions" if Acquisition in bases else "surrogates"
    return section, registries[section].find(method)[0]

"""The suite's problems, and the study that runs one method on them."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from surrobench.core.errors import InputError, brief, match
from surrobench.objectives import OBJECTIVES
from surrobench.studies.plan.file.choices import RUN_KEYS

VERSION = 1
HOME = Path(__file__).with_name(f"v{VERSION}")
FACTS = HOME / "problems.json"
TIERS = ("lite", "full")


@dataclass(frozen=True, eq=False)
class Problem:
    label: str
    family: str
    real: bool
    lite: bool
    type: str
    settings: dict[str, Any]
    terms: dict[str, Any]
    """Its `initial`, `budget` and `batch`."""

    @property
    def frozen(self) -> dict[str, Any]:
        """Its `facts` and `space` as a store has them, and the `top` and the `start` of its gap."""
        return _frozen()[self.label]

    def settings_for(self, data: Path | None) -> dict[str, Any]:
        takes_folder = data and "folder" in OBJECTIVES.settings(OBJECTIVES.find(self.type)[1])
        return self.settings | ({"folder": data} if takes_folder else {})


@functools.cache
def _definition() -> dict[str, Any]:
    return YAML(typ="safe").load(HOME / "suite.yaml")


@functools.cache
def _frozen() -> dict[str, Any]:
    return json.loads(FACTS.read_bytes())


def seeds() -> int:
    return _definition()["study"]["seeds"]


def reference_methods() -> dict[str, dict[str, Any]]:
    """Each entry, by its label."""
    return _definition()["references"]


def problems(tier: str = "full") -> list[Problem]:
    if (name := match(tier, TIERS)) is None:
        raise InputError(f'The tier is "lite" or "full"; got {brief(tier)}.')
    return [problem for problem in _problems() if problem.lite or name == "full"]


@functools.cache
def _problems() -> list[Problem]:
    found, study = [], _definition()["study"]
    for family, entries in _definition()["families"].items():
        for entry in entries:
            own = {
                key: entry[key] for key in entry if key not in (*RUN_KEYS, "label", "type", "real", "lite")
            }
            terms = {key: entry.get(key, study[key]) for key in ("initial", "budget", "batch")}
            marks = entry.get("real", False), entry.get("lite", False)
            found.append(Problem(entry["label"], family, *marks, entry["type"], own, terms))
    return found


def study_of(
    section: str, method: Mapping[str, Any], chosen: Sequence[Problem], data: Path | None
) -> dict[str, Any]:
    """`method` is an entry of `section`, which is "surrogates" or "baselines"."""
    objectives = [{"type": p.type, "label": p.label, **p.settings_for(data), **p.terms} for p in chosen]
    methods: dict[str, Any] = {"surrogates": [], "baselines": []} | {section: [dict(method)]}
    return _definition()["study"] | {"name": f"suite {VERSION}", "objectives": objectives} | methods

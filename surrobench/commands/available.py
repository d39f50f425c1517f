"""What exists: objectives, surrogates, baselines, the loop's settings, grammars and the shipped studies."""

import functools
import inspect
import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from surrobench.bo_loop.settings import LoopSettings
from surrobench.core.errors import InputError
from surrobench.core.settings import REQUIRED, Setting, settings_of
from surrobench.nas_spaces import GRAMMARS, built_in_file
from surrobench.nas_spaces.language.statements import read_statements
from surrobench.objectives.architectures.datasets import describe
from surrobench.objectives.architectures.networks.kinds import KINDS
from surrobench.studies.plan import REGISTRIES
from surrobench.studies.plan.file import shipped_studies


def available() -> pd.DataFrame:
    """List all that a study can name, installed plug-ins included.

    Returns:
        A row for each objective, surrogate, baseline, grammar and shipped study, and one for the loop. The
        columns are `kind`, `name`, `summary`, `settings`, `choices` and `refused`. `settings` maps each
        setting to its default, or to "(required)". `choices` maps a setting to the words that it reads, and
        `refused` to those of them that it cannot run with, such as a grammar that has no network.

    Example:
        >>> import surrobench as sb
        >>> surrogates = sb.available().query("kind == 'surrogate'").set_index("name")
        >>> surrogates.loc["gp", "settings"]["length_scale"]
        'learn'
    """
    rows = []
    for kind, registry in REGISTRIES.items():
        for name in registry.names():
            try:
                cls = registry.find(name, Path.cwd())[1]
                rows.append(row := _row(kind, name, _summary(cls), registry.settings(cls)))
                if reads := getattr(cls, "network_inputs", None):
                    row["refused"] = {"grammar": [own for own in GRAMMARS if _reads(own) not in reads]}
            except InputError as error:  # one broken installed plug-in must not hide the rest
                rows.append(_row(kind, name, f"Cannot be loaded: {error}", {}))
    rows.append(
        _row("loop", "loop", "How a batch is chosen, given a fitted surrogate.", settings_of(LoopSettings))
    )
    for name in GRAMMARS:
        heading = itertools.takewhile(bool, built_in_file(name).read_text(encoding="utf-8").splitlines())
        limit = [] if _reads(name) else ["It builds no network, so it needs an objective of your own."]
        rows.append(_row("grammar", name, " ".join([*(line.lstrip("# ") for line in heading), *limit]), {}))
    for name, path in shipped_studies().items():
        rows.append(_row("study", name, path.read_text(encoding="utf-8").splitlines()[0].lstrip("# "), {}))
    return pd.DataFrame(rows)


@functools.cache
def _reads(grammar: str) -> str | None:
    """The kind of data that a built-in grammar's networks read, if it has networks."""
    kind = KINDS.get(read_statements(grammar, built_in_file(grammar).read_text(encoding="utf-8")).network)
    return describe(kind.dataset).kind if kind else None


def _summary(cls: type) -> str:
    return inspect.cleandoc(cls.__doc__ or "").split("\n\n")[0].replace("\n", " ")


def _row(kind: str, name: str, summary: str, settings: Mapping[str, Setting]) -> dict[str, Any]:
    return {
        "kind": kind,
        "name": name,
        "summary": summary,
        "settings": {
            key: "(required)" if s.default is REQUIRED else s.default for key, s in settings.items()
        },
        "choices": {key: setting.choices for key, setting in settings.items() if setting.choices},
        "refused": {},
    }

"""A MkDocs hook that writes the parts of the reference that come from the code.

What stands between `<!-- generated: KIND -->` and `<!-- end -->` is for readers of the plain Markdown, and is
replaced by the tables of that kind. `<!-- api: NAME... -->` becomes those public names' docstrings.
"""

import inspect
import json
import re
import runpy
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import griffe
import typer.main
from mkdocs.exceptions import PluginError

import surrobench as sb
from surrobench import cli
from surrobench.bo_loop.settings import LoopSettings
from surrobench.core.diagnostics import MEANINGS
from surrobench.core.lookup import protocol_defaults
from surrobench.core.settings import REQUIRED, settings_of
from surrobench.studies.plan import REGISTRIES

GENERATED = re.compile(r"<!-- generated: (\w+) -->.*?<!-- end -->", re.DOTALL)
API = re.compile(r"<!-- api: (.*?) -->")
TYPE_NAMES = {
    int: "integer",
    float: "number",
    bool: "boolean",
    str: "text",
    Path: "path",
    type(None): "`null`",
}
INTERNAL_ATTRIBUTES = ("evolves", "listed", "unused")
"""These have docstrings, but only the package reads them."""
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def on_page_markdown(markdown: str, **_: Any) -> str:
    listed = [name for names in API.findall(markdown) for name in names.split()]
    if listed and (missing := set(sb.__all__) - set(listed)):
        raise PluginError(f"The API page lacks {', '.join(sorted(missing))}. Add each under its heading.")
    markdown = API.sub(lambda names: "\n\n".join(map(docstring, names[1].split())), markdown)
    return GENERATED.sub(lambda block: "\n\n".join(generated(block[1])), markdown)


def docstring(name: str) -> str:
    """The instruction on which mkdocstrings writes a public name's entry."""
    if name == "analysis":
        return "\n\n".join(f"::: {sb.analysis.__name__}.{each}" for each in sb.analysis.__all__)
    # The tests list the members that are no part of the interface, and require docstrings of the rest.
    tests = runpy.run_path(str(Path(__file__).parents[2] / "tests" / "test_docstrings.py"))
    bases = getattr(getattr(sb, name), "__mro__", ())
    internal = [member for base in bases for member in tests["INTERNAL"].get(base.__name__, "").split()]
    options = {
        "filters": ["!^_", *(f"!^{member}$" for member in (*internal, *INTERNAL_ATTRIBUTES))],
        "merge_init_into_class": name not in tests["MADE_FOR_USERS"],
    }
    return f"::: surrobench.{name}\n    options: {json.dumps(options)}"


def generated(kind: str) -> Iterator[str]:
    if kind == "commands":
        yield from commands()
    elif kind == "rescues":
        rows = ([f"`{name}`", meaning[0].upper() + meaning[1:]] for name, meaning in MEANINGS.items())
        yield table(["Name", "What happened"], rows)
    elif kind == "loop":
        yield settings_table(LoopSettings)
    else:
        for name in REGISTRIES[kind].built_in:
            cls = REGISTRIES[kind].find(name)[1]
            yield f"### `{name}`"
            yield from _sections(cls, "text")
            if kind != "acquisition":  # Their settings are in the loop's table.
                yield settings_table(cls)


def settings_table(cls: type) -> str:
    """A class's own settings come first, and then those whose meanings its base classes give."""
    settings, others = settings_of(cls), [protocol_defaults(cls, name) for name in ("fast", "paper")]
    meanings: dict[str, str] = {}
    for base in cls.__mro__[:-1]:
        for arguments in _sections(base, "parameters"):
            for each in arguments:
                meanings.setdefault(each.name, each.description)
    if missing := set(settings) - set(meanings):
        raise PluginError(f"Explain {', '.join(sorted(missing))} under Args: in {cls.__name__}'s docstring.")
    rows = []
    for setting in (settings[name] for name in meanings if name in settings):
        values = (own.get(setting.name, setting.default) for own in others)
        defaults = [
            _value(setting.default),
            *("" if own == setting.default else _value(own) for own in values),
        ]
        rows.append([f"`{setting.name}`", in_words(setting.annotation), *defaults, meanings[setting.name]])
    return table(["Setting", "Takes", "Default", "Fast", "Paper", "Meaning"], rows)


def in_words(annotation: Any) -> str:
    """The values of a type, as a study file would write them."""
    origin, parts = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is Annotated:
        limits = [limit for field in parts[1:] for limit in getattr(field, "metadata", ())]
        bounds = [
            f"{sign}\u00a0{getattr(limit, key):,}"
            for limit in limits
            for key, sign in BOUNDS.items()
            if hasattr(limit, key)
        ]
        return f"{in_words(parts[0])} {' and '.join(bounds)}".strip()
    if origin in (typing.Union, types.UnionType):
        return "; ".join(dict.fromkeys(map(in_words, parts)))
    if origin is Literal:
        return ", ".join(map(_value, parts))
    if origin in TYPE_NAMES:
        return TYPE_NAMES[origin]
    for kind, word in ((Callable, "`file.py:name`"), (Mapping, "mapping"), (Iterable, "list")):
        if isinstance(origin, type) and issubclass(origin, kind):
            return word
    return getattr(origin, "__name__", str(origin))


def commands() -> Iterator[str]:
    for name, command in typer.main.get_command(cli.app).commands.items():
        arguments, rows = [], []
        for each in command.params:
            shown = each.metavar or each.name.upper()
            if each.param_type_name == "argument":
                arguments.append(shown if each.required else f"[{shown}]")
            else:
                shown = each.opts[0] if each.is_flag else f"{each.opts[0]} {shown}"
            default = each.show_default if isinstance(each.show_default, str) else each.default
            if default is None or default is False:
                default = ""
            rows.append([f"`{shown}`", each.help, "required" if each.required else str(default)])
        yield f"## {name}"
        yield f"```sh\n{' '.join(['surrobench', name, *arguments])}\n```"
        yield command.help
        yield table(["Argument", "Meaning", "Default"], rows)


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    """A Markdown table without its empty columns."""
    columns = [(title, "---", *cells) for title, *cells in zip(header, *rows, strict=True) if any(cells)]
    return "\n".join(f"| {' | '.join(row)} |".replace("\n", " ") for row in zip(*columns, strict=True))


def _sections(cls: type, kind: str) -> list[Any]:
    sections = griffe.Docstring(inspect.cleandoc(cls.__doc__ or "")).parse("google", warnings=False)
    return [section.value for section in sections if section.kind.value == kind]


def _value(value: Any) -> str:
    if value is REQUIRED:
        return "required"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"

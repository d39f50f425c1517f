"""Import a package that only an extra installs."""

import importlib
import shlex
import sys
from importlib import metadata
from importlib.util import find_spec
from types import ModuleType

from surrobench.core.errors import InputError, describe


def require(module: str, extra: str, needed_by: str, only: str = "") -> ModuleType:
    """The module, or an InputError that says how to install it: the whole extra, or `only` one package."""
    try:
        return importlib.import_module(module)
    except Exception as error:  # packages whose versions do not match fail in any way
        raise InputError(
            f"{needed_by} needs {module}, which cannot be imported ({describe(error)}). "
            f"It comes with surrobench's {extra} extra. {_how_to_install(extra, only)}"
        ) from error


def _how_to_install(extra: str, only: str) -> str:
    """The command names the extra's packages, so it needs no checkout, wheel or URL.

    It never names surrobench: on PyPI that could be a stranger's package.
    """
    try:
        requirements = [line.partition(";") for line in metadata.requires("surrobench") or ()]
    except metadata.PackageNotFoundError:
        requirements = []
    marks = (f"extra == '{extra}'", f'extra == "{extra}"')
    wanted = [package.strip() for package, _, mark in requirements if mark.strip() in marks]
    packages = " ".join(f'"{package}"' for package in wanted if package.startswith(only))
    python = shlex.quote(sys.executable)  # the pip on PATH may serve another environment
    pip = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    return f"Run: {pip} {packages}" if packages else f'In the surrobench checkout, run: {pip} ".[{extra}]"'

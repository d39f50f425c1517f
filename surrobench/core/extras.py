"""Import a package that only an extra installs."""

import importlib
from types import ModuleType

from surrobench.core.errors import InputError, describe


def require(module: str, extra: str, needed_by: str) -> ModuleType:
    """The module, or an InputError that says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{needed_by} needs {module}, which cannot be imported ({describe(error)}). "
            f'In the surrobench checkout, run: pip install ".[{extra}]"'
        ) from error

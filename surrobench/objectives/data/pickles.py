"""Read the pickles in which some data is published, without running anything that they name.

Only containers, text, numbers and numeric NumPy arrays come out. Even NumPy's own constructors are kept
from the file, since they can be made to take its bytes for pointers.
"""

import pickle
from collections import OrderedDict
from typing import IO, Any

import numpy as np

from surrobench.core.errors import InputError, brief, describe


def unpickle(file: IO[bytes], name: object) -> Any:
    """Python 2's strings are read as Latin-1."""
    try:
        return _Unpickler(file, encoding="latin-1").load()
    except _Refused as refused:
        raise InputError(
            f"{name} asks for {refused}, which the published file does not. It was not loaded, since a "
            "pickle can run code. Get it again from its publisher."
        ) from None
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(f"{name} is damaged ({describe(error)}). Get it again from its publisher.") from None


class _Refused(Exception):
    pass


class _NumberType:
    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(code)
        if self.dtype.kind not in "buif":
            raise _Refused(f"an array of {self.dtype}")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array(np.ndarray):
    def __setstate__(self, state: Any) -> None:
        version, shape, number_type, fortran, content = state
        super().__setstate__((version, shape, number_type.dtype, fortran, content))


def _scalar(number_type: _NumberType, content: bytes) -> float:
    return np.frombuffer(content, number_type.dtype).item()


_STAND_INS = {
    "collections.OrderedDict": OrderedDict,
    "_codecs.encode": lambda text, _: text.encode("latin-1"),  # how protocol 2 spells bytes
    "numpy.dtype": _NumberType,
    "numpy.ndarray": None,  # only ever handed to _reconstruct
    "numpy.core.multiarray._reconstruct": lambda *_: _Array(0),
    "numpy.core.multiarray.scalar": _scalar,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        try:
            return _STAND_INS[f"{module.replace('numpy._core', 'numpy.core')}.{name}"]
        except KeyError:
            raise _Refused(brief(f"{module}.{name}")) from None

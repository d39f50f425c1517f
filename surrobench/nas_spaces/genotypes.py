"""DARTS's own way of writing a pair of cells."""

import re

from surrobench.core.errors import InputError, brief
from surrobench.nas_spaces.term import Term

RENAMED = {"max_pool_3x3": "max_pool", "avg_pool_3x3": "avg_pool", "skip_connect": "id"}
OPENING = re.compile(r"\s*(\w+\s*=\s*)?Genotype\s*\(")
_PAIR = re.compile(r"""[(\[]["'](\w+)["'],(\d),?[)\]],?""")
_FIELD = re.compile(r"(normal|reduce)(_concat)?=")
_ALL_NODES = ("[2,3,4,5]", "(2,3,4,5)", "range(2,6)")


def from_official(text: str) -> str:
    """The term for `Genotype(normal=[('sep_conv_3x3', 0), ...], normal_concat=..., reduce=..., ...)`."""
    _, *parts = _FIELD.split("".join(text.split()).removesuffix(")"))
    fields = {
        cell + (concat or ""): own.rstrip(",") for cell, concat, own in zip(*[iter(parts)] * 3, strict=True)
    }
    cells = []
    for cell in ("normal", "reduce"):
        pairs = _PAIR.findall(listing := fields.get(cell, "")[1:-1])
        if len(pairs) != 8 or _PAIR.sub("", listing):
            raise InputError(
                f"The genotype needs eight pairs such as ('sep_conv_3x3', 0) as {cell}=[...]; got "
                f"{brief(text)}."
            )
        if fields.get(f"{cell}_concat") not in _ALL_NODES:
            raise InputError(
                f"A cell here concatenates all four nodes, so {cell}_concat must be [2, 3, 4, 5]."
            )
        cells.append(f"Darts({', '.join(f'{RENAMED.get(name, name)}, {node}' for name, node in pairs)})")
    return f"Cells({', '.join(cells)})"


def to_official(term: Term) -> str | None:
    names = {ours: theirs for theirs, ours in RENAMED.items()}
    if [(cell.symbol, len(cell.arguments)) for cell in term.arguments] != [("Darts", 16)] * 2:
        return None
    fields = []
    for title, cell in zip(("normal", "reduce"), term.arguments, strict=True):
        pairs = zip(cell.arguments[::2], cell.arguments[1::2], strict=True)
        fields.append(f"{title}={[(names.get(name, str(name)), int(node)) for name, node in pairs]}")
        fields.append(f"{title}_concat=[2, 3, 4, 5]")
    return f"Genotype({', '.join(fields)})"

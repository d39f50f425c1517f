"""NAS-Bench-201's own way of writing a cell."""

import re

from surrobench.core.errors import InputError, brief
from surrobench.nas_spaces.term import Term

OPERATIONS = {
    "none": "zero",
    "skip_connect": "id",
    "nor_conv_1x1": "conv1x1",
    "nor_conv_3x3": "conv3x3",
    "avg_pool_3x3": "avg_pool",
}
OPENING = re.compile(r"\s*\|")
_CELL = re.compile(r"\|X~0\|\+\|X~0\|X~1\|\+\|X~0\|X~1\|X~2\|".replace("X", f"({'|'.join(OPERATIONS)})"))


def from_official(text: str) -> str:
    """The term for a string such as `|none~0|+|none~0|skip_connect~1|+|...|`."""
    if not (found := _CELL.fullmatch(text.strip())):
        raise InputError(
            f"{brief(text)} is no NAS-Bench-201 cell. Write |a~0|+|b~0|c~1|+|d~0|e~1|f~2|, with operations "
            f"from: {', '.join(OPERATIONS)}."
        )
    return f"Cell({', '.join(OPERATIONS[name] for name in found.groups())})"


def to_official(term: Term) -> str | None:
    names = {ours: theirs for theirs, ours in OPERATIONS.items()}
    if term.symbol != "Cell" or len(term.arguments) != 6 or not set(term.arguments) <= set(names):
        return None
    return "|{}~0|+|{}~0|{}~1|+|{}~0|{}~1|{}~2|".format(*(names[own] for own in term.arguments))

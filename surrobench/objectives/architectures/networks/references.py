"""Well-known architectures by name, to set beside those that a search found."""

import json
from pathlib import Path

from surrobench.core.errors import InputError, match
from surrobench.nas_spaces.space import Grammar
from surrobench.nas_spaces.term import Term

_RESNET = "Cell(CONV, zero, CONV, id, zero, id)".replace("CONV", "Sequential3(relu, conv3x3, batch)")
_TWO = "Sequential2(CL, CL)"
_STAGE = f"Sequential3({_TWO}, {_TWO}, Sequential2(CL, down))"
_MACRO = f"Sequential3({_STAGE}, {_STAGE}, Sequential3({_TWO}, {_TWO}, CL))"
_BLOCKS = "Sequential2(TransformerBlock(6, 4, gelu), TransformerBlock(6, 4, gelu))"
_WINNERS = json.loads(Path(__file__).with_name("winners.json").read_bytes())
"""The best networks of Schrodi et al. (2023, Appendix J.3)."""

REFERENCES: dict[str, dict[str, str]] = {
    "resnet": {"nb201": _RESNET, "image": _MACRO.replace("CL", _RESNET)},
    "relu": {"activation": "UnTopo(UnTopo(umax))"},
    "silu": {"activation": "UnTopo(BinTopo(id, id, bsigmoid))"},
    "swish": {"activation": "UnTopo(BinTopo(mconst, id, bsigmoid))"},
    "bohnas_activation": {
        "activation": "BinTopo(BinTopo(neg, umin, bsigmoid), BinTopo(umax, erf, bmin), wavg)"
    },
    "darts_v2": {
        "darts": "Cells(Darts(sep_conv_3x3, 0, sep_conv_3x3, 1, sep_conv_3x3, 0, sep_conv_3x3, 1, "
        "sep_conv_3x3, 1, id, 0, id, 0, dil_conv_3x3, 2), "
        "Darts(max_pool, 0, max_pool, 1, id, 2, max_pool, 1, max_pool, 0, id, 2, id, 2, max_pool, 1))"
    },
    "nanogpt": {"nanogpt": f"Sequential3({_BLOCKS}, {_BLOCKS}, {_BLOCKS}) with width = 384"},
    "no_cell": {"sentiment": "Cell(zero, zero, zero, id, zero, zero)"},
} | {name: {"image": term} for name, term in _WINNERS.items()}
"""For each name, its term by the grammar's kind of network."""


def read_term(space: Grammar, given: str) -> Term:
    """A term of the space, from its text or from a reference's name."""
    suited = {name: terms[space.network] for name, terms in REFERENCES.items() if space.network in terms}
    head, _, values = given.partition(" with ") if isinstance(given, str) else (given, "", "")
    if (name := match(head, suited)) is None or head in space.primitives:
        try:
            return space.point(given)
        except InputError:
            if not (isinstance(head, str) and head.strip().isidentifier()) or values:
                raise
            raise InputError(
                f'{space.name} has no term or reference "{given}". '
                f"Its references: {', '.join(suited) or 'none'}."
            ) from None
    term, _, own = suited[name].partition(" with ")
    tail = ", ".join(filter(None, [own * (own.partition(" ")[0] not in values), values]))
    try:
        return space.point(f"{term} with {tail}" if tail else term)
    except InputError as error:
        reason = "Write out a term of it instead." if str(error).startswith("The term, line") else error
        raise InputError(f"The reference {name} is no term of {space.name}. {reason}") from None

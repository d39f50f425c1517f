"""An activation function's term, reduced to what it computes."""

from typing import NamedTuple

from surrobench.core.errors import InputError
from surrobench.nas_spaces.language.operators import IDENTITY, SEQUENTIAL
from surrobench.nas_spaces.term import Term

COMMUTATIVE = ("add", "multi", "bmax", "bmin", "bgaussian_sq", "bgaussian_abs")
BINARY = (*COMMUTATIVE, "sub", "div", "bsigmoid", "wavg")
UNARY = (
    *("id", "neg", "abs", "square", "cubic", "square_root", "mconst", "aconst", "log", "exp", "sin", "cos"),
    *("sinh", "cosh", "tanh", "asinh", "atanh", "sinc", "umax", "umin", "sigmoid", "logexp", "gaussian"),
    *("erf", "const"),
)
CHAIN = "Sequential"


class Formula(NamedTuple):
    """A unary function, a binary one of two formulas, or a `CHAIN` of formulas."""

    name: str
    operands: tuple["Formula", ...] = ()

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.operands))})" if self.operands else self.name


def formula_of(term: Term) -> Formula:
    name, arguments = term.symbol, term.arguments
    if not arguments:
        if name in BINARY:
            raise InputError(f"{name} takes two values. Write it last in BinTopo(a, b, {name}).")
        return Formula(name)
    if name == "UnTopo" or SEQUENTIAL.fullmatch(name):
        steps = [step for step in map(formula_of, arguments) if step.name != IDENTITY] or [Formula(IDENTITY)]
        return steps[0] if len(steps) == 1 else Formula(CHAIN, tuple(steps))
    if name != "BinTopo" or len(arguments) != 3:
        raise InputError(
            f"An activation function cannot hold {name}. Use BinTopo(a, b, f), UnTopo(a) and Sequential."
        )
    *operands, function = arguments
    if function.arguments or function.symbol in UNARY:
        raise InputError(f"In BinTopo(a, b, f), f takes two values, which {function.symbol} does not.")
    pair = [formula_of(operand) for operand in operands]
    return Formula(function.symbol, tuple(sorted(pair) if function.symbol in COMMUTATIVE else pair))

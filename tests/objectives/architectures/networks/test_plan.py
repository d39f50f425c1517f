"""The canonical plan computes what the term says, and only equal networks share one."""

import weakref
from collections import defaultdict

import pytest
import torch
from torch import nn

import surrobench as sb
from surrobench.objectives.architectures.networks import canonical
from surrobench.objectives.architectures.networks.modules.wiring import Zero, wire
from surrobench.objectives.architectures.networks.plan import Shape, plan_of

NESTED = """
S ::= Sequential2(A, A) | Residual2(A, A, A) | Residual3(A, A, A, A) | Diamond2(A, A, A, A)
A ::= Cell(O, O, O, O, O, O) | Residual2(O, O, O) | Diamond3(O, O, O, O, O, O) | O
O ::= id @2 | zero | sin | tanh
"""
FUNCTIONS = {"id": lambda x: x, "zero": torch.zeros_like, "sin": torch.sin, "tanh": torch.tanh}
X = torch.linspace(-2, 3, 5, dtype=torch.float64)


def interpreted(term, x):
    """By the operators' formulas. All functions keep zero, so pruning changes nothing."""
    a = [lambda x, own=own: interpreted(own, x) for own in term.arguments]
    match term.symbol:
        case "Sequential2":
            return a[1](a[0](x))
        case "Residual2":
            return a[2](a[0](x)) + a[1](x)
        case "Residual3":
            return a[3](a[1](a[0](x))) + a[2](x)
        case "Diamond2":
            return a[2](a[0](x)) + a[3](a[1](x))
        case "Diamond3":
            return a[4](a[2](a[0](x))) + a[5](a[3](a[1](x)))
        case "Cell":
            second = a[0](x)
            return a[3](x) + a[4](second) + a[5](a[1](x) + a[2](second))
    return FUNCTIONS[term.symbol](x)


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def wired(space, term, functions=FUNCTIONS):
    def make(edge, shape):
        return Zero() if edge.primitive == "zero" else Apply(functions[edge.primitive]), shape

    return wire(plan_of(space, term), Shape(1, 1, 1), make)[0]


def test_the_wiring_computes_the_operators_formulas(written):
    space, by_form = written(NESTED), defaultdict(list)
    for term in set(space.sample(250, seed=0)):
        wanted = interpreted(term, X)
        torch.testing.assert_close(wired(space, term)(X), wanted)
        by_form[canonical(space, term)].append(wanted)
    assert 100 < len(by_form) < 230
    for first, *others in by_form.values():
        for other in others:
            torch.testing.assert_close(other, first)


def test_a_value_is_freed_after_its_last_use(written):
    made, alive = [], []

    def sin(x):
        alive.append(sum(tensor() is not None for tensor in made))
        made.append(weakref.ref(y := x.sin()))
        return y

    wired(written("S ::= Sequential(sin*8)"), f"Sequential({', '.join(['sin'] * 8)})", {"sin": sin})(X)
    assert alive == [0] + [1] * 7


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("nb201", "Cell(zero, zero, conv3x3, conv1x1, id, id)", "Cell(id, id, id, conv1x1, zero, zero)"),
        ("nb201", "Cell(id, zero, zero, zero, conv3x3, zero)", "Cell(zero, conv3x3, zero, zero, zero, id)"),
        ("nb201", "Cell(zero, zero, id, zero, id, id)", "Cell(conv3x3, id, id, zero, zero, zero)"),
        (
            "nb201",
            "Cell(conv1x1, id, zero, id, avg_pool, conv3x3)",
            "Cell(conv3x3, conv1x1, zero, id, id, avg_pool)",
        ),
        ("activation", "UnTopo(BinTopo(mconst, sin, add))", "BinTopo(UnTopo(sin), UnTopo(mconst), add)"),
        (
            "darts",
            "Cells({0}, {0})".format(
                "Darts(id, 0, max_pool, 1, dil_conv_3x3, 0, id, 1, id, 2, id, 0, id, 4, id, 3)"
            ),
            "Cells({0}, {0})".format(
                "Darts(id, 1, dil_conv_3x3, 0, id, 0, max_pool, 1, id, 3, id, 0, id, 4, id, 2)"
            ),
        ),
    ],
)
def test_one_network_written_in_two_ways_has_one_form_and_the_same_weights(name, first, second):
    space, images, outputs = sb.grammar(name), torch.randn(2, 1, 8, 8), []
    assert canonical(space, first) == canonical(space, second)
    for term in (first, second):
        torch.manual_seed(1)
        outputs.append(sb.build_network(space, term, "digits", width=2, depth=1)(images))
    assert torch.equal(*outputs)


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("nb201", "Cell(zero, zero, zero, id, zero, zero)", "Cell(id, zero, zero, id, id, zero)"),
        # One convolution used twice, and two of them.
        ("nb201", "Cell(conv3x3, zero, id, zero, id, id)", "Cell(conv3x3, conv3x3, zero, zero, id, id)"),
        ("activation", "UnTopo(BinTopo(cos, sin, sub))", "UnTopo(BinTopo(sin, cos, sub))"),
    ],
)
def test_other_networks_have_other_forms(name, first, second):
    assert canonical(sb.grammar(name), first) != canonical(sb.grammar(name), second)


def test_settings_and_hyperparameters_are_part_of_the_form(written):
    space = written("S ::= Conv(K)\nK ::= 3 | 5\nprimitive Conv(k)\nhyperparameter rate = Ordinal(1, 2)")
    assert len({canonical(space, f"Conv({k}) with rate = {rate}") for k in (3, 5) for rate in (1, 2)}) == 4

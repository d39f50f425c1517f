"""What cannot be built is refused, with the cause."""

import subprocess
import sys

import pytest

import surrobench as sb
from surrobench.nas_spaces import GRAMMARS
from surrobench.objectives.architectures.datasets import describe
from surrobench.objectives.architectures.networks import Size, check, kind_of

BLOCK = "\nprimitive TransformerBlock(heads, ratio, activation)\nnetwork nanogpt"


def never(place):
    raise AssertionError


def test_checking_passes_every_built_in_grammar_with_a_network_and_imports_no_torch():
    names = [name for name in GRAMMARS if sb.grammar(name).network != "none"]
    script = (
        "import sys, surrobench as sb\n"
        "from surrobench.objectives.architectures import datasets, networks, proxies\n"
        f"for space in map(sb.grammar, {names}):\n"
        "    networks.check(space, datasets.describe(networks.kind_of(space).dataset))\n"
        "    networks.canonical(space, space.sample(1)[0])\n"
        "sb.objective('proxy')\n"
        "print({'torch', 'jax', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("name", "dataset", "size", "primitives", "message"),
    [
        ("auto_deeplab", "digits", {}, None, "network none"),
        ("nanogpt", "digits", {}, None, "read characters, but this data set holds images"),
        ("nb201", "imdb", {}, None, "such as cifar10"),
        ("hierarchical_nb201", "digits", {"depth": 2}, None, "depth does nothing"),
        ("nb201", "digits", {"dropout": 0.0}, None, "dropout does nothing"),
        ("nanogpt", "tiny_shakespeare", {"encoder": "bert"}, None, "encoder does nothing"),
        ("nb201", "digits", {}, {"conv3x4": never}, 'makes your primitive "conv3x4". Did you mean "conv3x3"'),
        ("nb201", "digits", {}, {"id": never}, "id cannot be replaced"),
        ("activation", "digits", {}, {"add": never}, "add cannot be replaced"),
    ],
)
def test_settings_that_do_not_fit(name, dataset, size, primitives, message):
    with pytest.raises(sb.InputError, match=message):
        check(sb.grammar(name), describe(dataset), Size(**size), primitives)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S ::= Sequential(relu, conv3x4)", 'uses "conv3x4".*Did you mean "conv3x3".*primitives'),
        ("S ::= Residual2(down, id, relu)", "cannot be summed: one gives 16 × 32 × 32.*32 × 16 × 16"),
        ("S ::= Sequential(down*6)", "too small.*1 × 1"),
        ("S ::= Sequential(down*5, instance)", "instance norm would erase"),
        ("S ::= conv3x3(K)\nK ::= 1 | 2\nprimitive conv3x3(stride)", "takes no settings"),
        ("S ::= Pair(relu, relu)\nseparate Pair(a, b)", "is one graph"),
        ("S ::= Sequential(max_pool, id)\nnetwork darts", "a normal and a reduction cell"),
        ("S ::= Residual2(sin, id, cos)\nnetwork activation", "cannot hold Residual2"),
        ("S ::= Sequential(sin, add)\nnetwork activation", "add takes two values"),
        ("S ::= BinTopo(id, id, sin)\noperator BinTopo = 1-2, 1-2, 2-3\nnetwork activation", "sin does not"),
        (f"S ::= TransformerBlock(0, 4, relu){BLOCK}", "heads is a whole number"),
        (f"S ::= TransformerBlock(4, 4, tanh){BLOCK}", "gelu, relu, silu"),
        (
            "S ::= Sequential(TransformerBlock(4))\nprimitive TransformerBlock(heads)\nnetwork nanogpt",
            "ratio",
        ),
        ("S ::= relu\nhyperparameter depth = Integer(1, 3)", "depth does nothing"),
        ("S ::= relu\nhyperparameter width = Real(1, 3)", "width must be a whole number"),
    ],
)
def test_grammars_that_cannot_be_built(written, text, message):
    space = written(text)
    with pytest.raises(sb.InputError, match=message):
        check(space, describe(kind_of(space).dataset))
    with pytest.raises(sb.InputError, match=message):
        sb.build_network(space, space.sample(1)[0])


def test_a_grammar_passes_if_only_a_few_terms_fail(written):
    space = written("S ::= Sequential(down, D)\nD ::= relu @3 | down")
    assert "Sequential(down, down)" in space.sample(9, seed=0)
    check(space, describe("digits", 2))
    with pytest.raises(sb.InputError, match="too small"):
        sb.build_network(space, "Sequential(down, down)", "digits", resolution=2)


@pytest.mark.parametrize("name", ["nb201", "hierarchical_nb201", "activation", "darts"])
def test_too_small_an_image(name):
    space = sb.grammar(name)
    with pytest.raises(sb.InputError, match="larger resolution"):
        check(space, describe("digits", 2))
    with pytest.raises(sb.InputError, match="larger resolution"):
        sb.build_network(space, space.sample(1)[0], resolution=2)


def test_a_size_is_given_by_the_term_or_the_setting_but_not_both():
    space = sb.grammar("nb201", hyperparameters={"depth": sb.Integer(1, 3)})
    with pytest.raises(sb.InputError, match="has its own depth"):
        check(space, describe("digits"), Size(depth=2))


@pytest.mark.parametrize(
    "size", [{"width": 0}, {"width": 2.5}, {"width": True}, {"depth": "3"}, {"dropout": 1}, {"encoder": ""}]
)
def test_bad_sizes(size):
    with pytest.raises(sb.InputError, match=f"{next(iter(size))} must be"):
        Size(**size)


def test_a_space_that_is_no_grammar():
    with pytest.raises(sb.InputError, match=r"needs a grammar, such as sb\.grammar"):
        sb.build_network("nb201", "Cell(id, id, id, id, id, id)")

import pytest
import torch

import surrobench as sb
from surrobench.nas_spaces import GRAMMARS
from surrobench.objectives.architectures.networks.references import read_term


def parameters(grammar, name, **size):
    space = sb.grammar(grammar)
    with torch.device("meta"):
        return sum(p.numel() for p in sb.build_network(space, read_term(space, name), **size).parameters())


@pytest.mark.slow
@pytest.mark.parametrize("grammar", [name for name in GRAMMARS if "nb201" in name])
def test_resnet_is_nb201s_in_every_grammar_that_holds_it(grammar):
    official = "|nor_conv_3x3~0|+|none~0|nor_conv_3x3~1|+|skip_connect~0|none~1|skip_connect~2|"
    assert parameters(grammar, "ResNet") == sb.objective("nb201").evaluate(official).extras["parameters"]


def test_darts_v2_has_its_published_size():
    assert parameters("darts", "darts_v2", width=36, depth=20) == 3_349_342


@pytest.mark.slow
def test_the_text_references_are_terms():
    assert round(parameters("nanogpt", "nanogpt") / 1e6, 1) == 10.7
    assert parameters("sentiment_head", "no_cell") == 769 * 256 + 6 * 257 * 256 + 2 * 257


@pytest.mark.parametrize(
    ("name", "function"), [("relu", torch.relu), ("silu", torch.nn.SiLU()), ("swish", torch.nn.SiLU())]
)
def test_activations_start_as_their_namesakes(name, function):
    space, x = sb.grammar("activation"), torch.randn(2, 16, 4, 4)
    network = sb.build_network(space, read_term(space, name), depth=1)
    torch.testing.assert_close(network.features[1](x), function(x))


def test_a_reference_takes_the_searched_hyperparameters():
    space = sb.grammar("nanogpt", hyperparameters={"learning_rate": sb.Real(1e-4, 1)})
    for tail, width in (("", 384), (", width = 96", 96)):
        term = read_term(space, f"nanogpt with learning_rate = 0.01{tail}")
        assert term.hyperparameters == {"width": width, "learning_rate": 0.01}

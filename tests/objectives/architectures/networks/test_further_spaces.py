"""NAS-Bench-101, the hierarchical cell, MobileNet's blocks, and the vocabulary that they brought."""

import numpy as np
import pytest
import torch

import surrobench as sb
from surrobench.objectives.architectures import networks
from surrobench.objectives.architectures.networks.references import REFERENCES, read_term

PAIRS = [(source, sink) for sink in range(1, 7) for source in range(sink)]


def spec(links, operations):
    return f"ModelSpec({', '.join([*('id' if pair in links else 'zero' for pair in PAIRS), *operations])})"


def weights(network):
    return sum(own.numel() for own in network.parameters())


def own_grammar(tmp_path, text):
    (tmp_path / "own.grammar").write_text(text)
    return sb.grammar(tmp_path / "own.grammar")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("links", "operations", "published"),
    [
        (  # The Inception-like cell of the benchmark's own example.
            [(0, 1), (0, 2), (0, 3), (0, 5), (3, 4), (1, 6), (2, 6), (4, 6), (5, 6)],
            ["conv_1x1", "conv_3x3", "conv_3x3", "conv_3x3", "max_pool"],
            2_694_282,
        ),
        ([(at, at + 1) for at in range(6)] + [(0, 2), (0, 3), (0, 6)], ["conv_3x3"] * 5, 49_979_274),
    ],
)
def test_nb101_has_the_published_parameter_counts(links, operations, published):
    with torch.device("meta"):
        assert weights(sb.build_network(sb.grammar("nb101"), spec(links, operations))) == published


@pytest.mark.slow
@pytest.mark.parametrize("name", ["nb101", "mobilenet", "hierarchical_cell"])
def test_every_weight_of_a_random_network_gets_a_gradient(name):
    space = sb.grammar(name)
    for term in space.sample(4):
        network = sb.build_network(space, term, classes=3, input_shape=(2, 9, 7), width=7)
        (logits := network(torch.randn(2, 2, 9, 7))).sum().backward()
        assert logits.shape == (2, 3)
        assert all(own.grad is not None for own in network.parameters())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["nb101", "mobilenet", "hierarchical_cell"])
def test_it_learns_the_digits(name, cache):
    problem = sb.objective("train", grammar=name, steps=20)
    term = next(own for own in problem.space.sample(9) if problem.space.operations(own))
    assert np.asarray(problem.evaluate(term))[0] < 75  # Chance is 90.


def test_a_mobile_block_has_the_weights_of_its_formula():
    plain = "Block(conv, 3, 0, no_skip, 1.0, -1)"
    terms = [
        f"Sequential({own}, {plain}, {plain})" for own in (plain, "Block(mbconv, 5, 0.25, no_skip, 1.0, -1)")
    ]
    few, more = (weights(sb.build_network(sb.grammar("mobilenet"), term)) for term in terms)
    bottleneck = (16 + 2) * 96 + (25 + 2) * 96 + (96 + 2) * 24
    assert more - few == bottleneck + (96 + 1) * 4 + (4 + 1) * 96 - (9 * 16 + 2) * 24


def test_concat_joins_its_arguments_and_each_still_sums_its_own_branches(tmp_path):
    space = own_grammar(tmp_path, "S ::= Concat(Residual(id, id, id), max_pool, zero)")
    body, x = sb.build_network(space, space.sample(1)[0], width=1).features[1], torch.randn(2, 1, 5, 5)
    pieces, pooled = body(x).split(1, dim=1), torch.nn.functional.max_pool2d(x, 3, 1, 1)
    assert len(pieces) == 2
    assert all(any(torch.equal(piece, wanted) for piece in pieces) for wanted in (2 * x, pooled))


def test_project_returns_to_the_stages_width(tmp_path):
    text = (
        "S ::= Sequential(down, Residual(Concat(conv5x5, sep_conv3x3, mbconv5x5), id, project), Dropout(0.5))"
    )
    space = own_grammar(tmp_path, f"{text}\nprimitive Dropout(rate)")
    assert sb.build_network(space, space.sample(1)[0], width=3).classifier.in_features == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S ::= Concat(down, id)", "cannot be concatenated"),
        ("S ::= Residual(Concat(relu, mish), id, relu)", "cannot be summed"),
        ("S ::= Dropout(1.5)\nprimitive Dropout(rate)", "rate is from 0 to below 1"),
        ("S ::= Cell(id, id, id, id, id, conv_1x1)\nnetwork nb101", "21 links"),
        ("S ::= Cell(zero, id, id, id, id, conv)\nnetwork hierarchical_cell", "require complete Cell"),
    ],
)
def test_what_cannot_be_built_says_why(tmp_path, text, message):
    space = own_grammar(tmp_path, text)
    with pytest.raises(sb.InputError, match=message):
        sb.build_network(space, space.sample(1)[0])


@pytest.mark.parametrize(
    "given", [{"classes": 0}, {"input_shape": (8, 8)}, {"input_shape": (1, 8, 8), "resolution": 8}]
)
def test_a_bad_shape_is_refused(given):
    with pytest.raises(sb.InputError, match=next(iter(given))):
        sb.build_network(sb.grammar("nb201"), "resnet", **given)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "dataset", "millions"),
    [
        ("", "cifar10", 2.204),
        ("", "cifar100", 0.962),
        ("", "imagenet16", 0.626),
        ("shared_", "addnist", 3.345),
    ],
)
def test_the_papers_winners_have_its_sizes(name, dataset, millions):
    space = sb.grammar("hierarchical_nb201" + "_shared_nonlinear" * bool(name))
    assert round(weights(sb.build_network(space, f"bohnas_{name}{dataset}", dataset)) / 1e6, 3) == millions


def test_all_ten_winners_are_terms():
    for name in (
        winners := [name for name in REFERENCES if name.startswith("bohnas_") and "image" in REFERENCES[name]]
    ):
        read_term(sb.grammar("hierarchical_nb201" + "_shared_nonlinear" * ("shared" in name)), name)
    assert len(winners) == 10


@pytest.mark.slow
def test_list_offers_a_grammar_for_training_only_if_it_builds():
    offered = sb.available().set_index(["kind", "name"])
    read, refused = (offered[column]["objective", "train"]["grammar"] for column in ("choices", "refused"))
    assert refused == ["auto_deeplab", "random_graphs"]
    for name in set(read) - set(refused):
        assert networks.kind_of(sb.grammar(name))
    assert "builds no network" in offered.summary["grammar", "auto_deeplab"]

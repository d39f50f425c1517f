"""What each kind of network computes, and what training needs of all of them."""

import numpy as np
import pytest
import torch
from safetensors.torch import save
from scipy import special
from torch import nn
from torch.nn import functional

import surrobench as sb
from surrobench.objectives.architectures.datasets import describe
from surrobench.objectives.architectures.networks import Size, build, kind_of
from surrobench.objectives.architectures.networks.formula import BINARY, UNARY
from surrobench.objectives.architectures.networks.modules.activation import Activation
from surrobench.objectives.architectures.networks.modules.darts import Path
from surrobench.objectives.architectures.networks.modules.transformer import TransformerBlock
from surrobench.objectives.architectures.task import Task

SMALL = {
    "hierarchical_nb201": Size(width=2),
    "nb201": Size(width=4, depth=1),
    "activation": Size(width=4, depth=1),
    "darts": Size(width=4, depth=3, drop_path=0.2),
    "nanogpt": Size(width=24, context=6),
    "sentiment_head": Size(width=8, context=6),
}
ODD_IMAGES = Task("images", (3, 7, 9), 5)


def small(name, device="cpu"):
    """A network, its arguments, and the shape of its logits."""
    space = sb.grammar(name)
    task = describe(kind_of(space).dataset)
    term = {
        "activation": "BinTopo(BinTopo(neg, umin, bsigmoid), BinTopo(umax, erf, bmin), wavg)",
        "sentiment_head": "Cell(transformer, gru, mlp, id, mlp, id)",
    }.get(name) or space.sample(1, seed=1)[0]
    if task.kind == "images":
        task, inputs = ODD_IMAGES, [torch.randn(2, 3, 7, 9).to(memory_format=torch.channels_last)]
    elif task.kind == "characters":
        inputs = [torch.randint(65, (2, 6))]
    else:
        inputs = [torch.randn(2, 6, 768).half(), torch.arange(6) < torch.tensor([[6], [3]])]
    network = build(space, term, task, SMALL[name]).to(device, memory_format=torch.channels_last)
    return network, [x.to(device) for x in inputs], (2, 6, 65) if name == "nanogpt" else (2, task.classes)


@pytest.mark.parametrize("name", SMALL)
def test_every_parameter_is_trained_under_autocast_and_can_be_saved(name):
    network, inputs, shape = small(name)
    with torch.autocast("cpu", torch.bfloat16):
        logits = network(*inputs)
    assert logits.shape == shape
    logits.float().square().mean().backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in network.parameters())
    assert save({key: tensor.contiguous() for key, tensor in network.state_dict().items()})


@pytest.mark.parametrize("name", SMALL)
def test_a_forward_pass_reads_no_value(name, monkeypatch):
    """So a CUDA graph can replay it."""
    network, inputs, shape = small(name)
    with monkeypatch.context() as patch:
        for reader in (
            "item",
            "tolist",
            "numpy",
            "cpu",
            "nonzero",
            "__bool__",
            "__int__",
            "__float__",
            "__index__",
        ):
            patch.setattr(torch.Tensor, reader, None)
        logits = network(*inputs)
    assert logits.shape == shape


def test_an_image_network_against_its_definition(written):
    term = "Sequential(hardswish, dconv3x3, layer, avg_pool, mish, conv3x3, instance, down)"
    network = sb.build_network(written(f"S ::= {term}"), term, "digits", width=3)
    for parameter in network.parameters():
        nn.init.normal_(parameter)
    weights, images = iter(network.parameters()), torch.randn(4, 1, 8, 8)

    def conv(x, **more):
        kernel = next(weights)
        return functional.conv2d(x, kernel, padding=kernel.shape[-1] // 2, **more)

    def norm(x, axes):
        x = (x - x.mean(axes, keepdim=True)) / (x.var(axes, correction=0, keepdim=True) + 1e-5).sqrt()
        scale, shift = (w if w.ndim == 3 else w[:, None, None] for w in (next(weights), next(weights)))
        return x * scale + shift

    def window_sums(x):
        return functional.conv2d(x, torch.ones(3, 1, 3, 3), padding=1, groups=3)

    batch = (0, 2, 3)
    x = norm(conv(images), batch)
    x = norm(conv(x * (x + 3).clamp(0, 6) / 6, groups=3), (1, 2, 3))
    x = window_sums(x) / window_sums(torch.ones_like(x))
    x = norm(conv(x * x.exp().log1p().tanh()), (2, 3))
    main = norm(conv(norm(conv(x.relu(), stride=2), batch).relu()), batch)
    x = norm(main + conv(x.reshape(4, 3, 4, 2, 4, 2).mean((3, 5))), batch).relu()
    wanted = x.mean((2, 3)) @ next(weights).T + next(weights)
    torch.testing.assert_close(network(images), wanted, rtol=1e-4, atol=1e-4)


def test_a_disconnected_cell_gives_every_image_the_same_logits():
    network = sb.build_network(sb.grammar("nb201"), "Cell(conv3x3, id, id, zero, zero, zero)", "digits")
    logits = network(torch.randn(3, 1, 8, 8))
    torch.testing.assert_close(logits, network.classifier.bias.expand(3, 10))


@pytest.mark.parametrize(("downs", "features"), [(0, (4, 8, 8)), (3, (32, 1, 1))])
def test_any_number_of_halvings(written, downs, features):
    term = f"Sequential({', '.join(['conv1x1', *['down'] * downs])})"
    network = sb.build_network(written(f"S ::= {term}"), term, "digits", width=4)
    assert network.features(torch.randn(2, 1, 8, 8)).shape[1:] == features


def test_a_hyperparameter_named_as_a_size_sets_it():
    space = sb.grammar("nb201", hyperparameters={"width": sb.Ordinal([3, 5])})
    assert sb.build_network(space, "Cell(id, id, id, id, id, id) with width = 5").classifier.in_features == 20


# Activation functions

BETA = 0.7
TABLE_8 = {
    "id": lambda x: x,
    "neg": lambda x: -x,
    "abs": abs,
    "square": lambda x: x * x,
    "cubic": lambda x: x * x * x,
    "square_root": np.sqrt,
    "mconst": lambda x: BETA * x,
    "aconst": lambda x: x + BETA,
    "log": lambda x: np.log(abs(x) + 1e-6),
    "asinh": np.arcsinh,
    "atanh": np.arctanh,
    "umax": lambda x: np.maximum(x, 0),
    "umin": lambda x: np.minimum(x, 0),
    "sigmoid": special.expit,
    "logexp": lambda x: np.log(1 + np.exp(x)),
    "gaussian": lambda x: np.exp(-x * x),
    "erf": special.erf,
    "const": lambda x: BETA + 0 * x,
    "add": np.add,
    "multi": np.multiply,
    "sub": np.subtract,
    "div": lambda a, b: a / (b + 1e-6),
    "bmax": np.maximum,
    "bmin": np.minimum,
    "bsigmoid": lambda a, b: special.expit(a) * b,
    "bgaussian_sq": lambda a, b: np.exp(-BETA * (a - b) ** 2),
    "bgaussian_abs": lambda a, b: np.exp(-BETA * abs(a - b)),
    "wavg": lambda a, b: BETA * a + (1 - BETA) * b,
} | {name: getattr(np, name) for name in ("exp", "sin", "cos", "sinh", "cosh", "tanh", "sinc")}
X = np.array([-1.5, -0.4, 0.0, 0.3, 2.0])


def applied(space, term):
    network = sb.build_network(space, term, width=1, depth=1)
    activation = next(module for module in network.modules() if isinstance(module, Activation)).double()
    for beta in activation.requires_grad_(False).parameters():
        assert beta.eq(1).all()
        beta.fill_(BETA)
    return activation(torch.tensor(X).reshape(1, 1, 1, -1)).flatten().numpy()


@pytest.mark.parametrize("name", [*UNARY, *BINARY])
def test_each_function_of_the_papers_table(name):
    unary = name in UNARY
    term = f"UnTopo(UnTopo({name}))" if unary else f"UnTopo(BinTopo(cos, id, {name}))"
    with np.errstate(invalid="ignore"):
        wanted = TABLE_8[name](X) if unary else TABLE_8[name](np.cos(X), X)
    np.testing.assert_allclose(applied(sb.grammar("activation"), term), wanted, atol=1e-12)


def test_swish_and_a_composition(written):
    swish = applied(sb.grammar("activation"), "UnTopo(BinTopo(mconst, id, bsigmoid))")
    np.testing.assert_allclose(swish, X * special.expit(BETA * X))
    term = "Sequential(sin, id, exp)"
    np.testing.assert_allclose(applied(written(f"S ::= {term}\nnetwork activation"), term), np.exp(np.sin(X)))


# DARTS


def test_darts_has_an_auxiliary_output_and_drops_paths_only_in_training():
    space, images = sb.grammar("darts"), torch.randn(4, 3, 7, 9)
    size = Size(width=2, depth=3, auxiliary=True, drop_path=0.5)
    network = build(space, space.sample(1)[0], ODD_IMAGES, size)
    assert [logits.shape for logits in network(images)] == [(4, 5)] * 2
    assert not torch.equal(network(images)[0], network(images)[0])
    network.set_progress(0.0)
    assert torch.equal(network(images)[0], network(images)[0])
    network.set_progress(1.0)
    assert torch.equal(network.eval()(images), network(images))


def test_drop_path_drops_whole_images_keeps_the_mean_and_spares_identities():
    x, keep = torch.ones(4000, 2, 1, 1), torch.tensor(0.8)
    dropped = Path(nn.ReLU())(x, keep).flatten(1)
    assert dropped.unique(dim=0).tolist() == [[0, 0], [1.25, 1.25]]
    assert dropped.mean() == pytest.approx(1, abs=0.03)
    assert torch.equal(Path(nn.Identity())(x, keep), x)


def test_darts_widens_and_reduces_at_a_third_and_two_thirds():
    space, shapes = sb.grammar("darts"), []
    network = sb.build_network(space, space.sample(1)[0], width=2, depth=6, resolution=8)
    for cell in network.cells:
        cell.register_forward_hook(lambda _, __, output: shapes.append(tuple(output.shape[1:3])))
    network(torch.randn(2, 3, 8, 8))
    assert shapes == [(8, 8), (8, 8), (16, 4), (16, 4), (32, 2), (32, 2)]


# Transformers


@pytest.mark.parametrize("masked", [False, True])
def test_a_transformer_block_equals_torchs_own(masked):
    block = TransformerBlock(8, 2, 3, "gelu")
    peer = nn.TransformerEncoderLayer(8, 2, 24, 0.0, "gelu", batch_first=True, norm_first=True, bias=False)
    peer.self_attn.in_proj_weight, peer.self_attn.out_proj = block.attention_in.weight, block.attention_out
    peer.linear1, _, peer.linear2 = block.perceptron
    x, mask = torch.randn(2, 5, 8), torch.arange(5) < torch.tensor([[5], [2]])
    if masked:
        torch.testing.assert_close(block(x, mask), peer(x, src_key_padding_mask=~mask))
    else:
        torch.testing.assert_close(block(x), peer(x, src_mask=torch.ones(5, 5).triu(1).bool()))


def test_nanogpt_sees_only_the_past_and_starts_near_the_uniform_loss():
    network, (codes,), _ = small("nanogpt")
    changed = codes.clone()
    changed[:, 4] = (codes[:, 4] + 1) % 65
    before, after = network.eval()(codes), network(changed)
    assert torch.equal(before[:, :4], after[:, :4])
    assert not torch.allclose(before[:, 5], after[:, 5])
    loss = functional.cross_entropy(before[:, :-1].flatten(0, 1), codes[:, 1:].flatten())
    assert loss.item() == pytest.approx(np.log(65), abs=0.1)
    with pytest.raises(sb.InputError, match="at most 6 characters"):
        network(codes.repeat(1, 2))


@pytest.mark.parametrize(("searched", "given", "wanted"), [(96, None, 96), (384, 48, 48), (96, 40, 10)])
def test_width_scales_nanogpts_searched_width(searched, given, wanted):
    pair = "Sequential2(TransformerBlock(8, 2, relu), TransformerBlock(6, 3, silu))"
    term = f"Sequential2({pair}, {pair}) with width = {searched}"
    network = sb.build_network(sb.grammar("nanogpt"), term, width=given, context=3)
    assert network.classifier.in_features == wanted
    assert network(torch.zeros(1, 3, dtype=torch.long)).shape == (1, 3, 65)


def test_padding_does_not_reach_a_reviews_logits():
    network, (features, mask), _ = small("sentiment_head")
    padded = network.eval()(features, mask)
    torch.testing.assert_close(padded[1:], network(features[1:, :3], mask[1:, :3]))
    assert not torch.allclose(padded[1:], network(features[1:, :2], mask[1:, :2]))

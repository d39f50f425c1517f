"""The proxies against values worked out on paper, and against finite differences."""

import copy
import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from surrobench.objectives.architectures.networks.modules.image import Classifier
from surrobench.objectives.architectures.proxies import PROXIES
from surrobench.objectives.architectures.proxies.scores import SCORES

STEP = 1e-5
LABELS = torch.tensor([0, 1, 0, 1, 0])


def images():
    return torch.randn(5, 2, 2, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(1))


def smooth(classes=2):
    torch.manual_seed(0)
    layers = [nn.Conv2d(2, 3, 1, bias=False), nn.BatchNorm2d(3), nn.Mish()]
    return Classifier(nn.Sequential(*layers), 3, classes).double()


def two_channels(*middle):
    """x becomes (3x, -4x), and then the logits are (a - 2b + 5, 2a + 4b - 7)."""
    network = Classifier(nn.Sequential(nn.Conv2d(1, 2, 1, bias=False), *middle), 2, 2)
    network.features[0].weight.data = torch.tensor([3.0, -4.0]).reshape(2, 1, 1, 1)
    network.classifier.weight.data = torch.tensor([[1.0, -2.0], [2.0, 4.0]])
    network.classifier.bias.data = torch.tensor([5.0, -7.0])
    return network


def weights(network):
    return [network.features[0].weight.data, network.classifier.weight.data]


def slopes(function, tensor):
    """By central differences, entry by entry."""
    found, flat = [], tensor.view(-1)
    with torch.no_grad():
        for index in range(len(flat)):
            flat[index] += STEP
            above = function()
            flat[index] -= 2 * STEP
            found.append((above - function()) / (2 * STEP))
            flat[index] += STEP
    return torch.stack(found).reshape(tensor.shape)


def loss_slopes(network):
    x = images()
    return [slopes(lambda: functional.cross_entropy(network(x), LABELS), t) for t in weights(network)]


def test_there_are_thirteen():
    assert tuple(SCORES) == PROXIES
    assert len(PROXIES) == 13


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("params", 2 + 4 + 6),
        ("flops", 2 * 4 + 4),
        ("l2_norm", 5 + 5),
        # Both layers carry the whole flow, 3 * (1 + 2) + 4 * (2 + 4).
        ("synflow", math.log(2 * 33)),
    ],
)
def test_those_that_read_no_image(name, wanted):
    network = two_channels(nn.BatchNorm2d(2), nn.ReLU())
    network.features[1].weight.data.fill_(9.0)
    assert SCORES[name](network, torch.randn(5, 1, 2, 2), LABELS) == pytest.approx(wanted)


def test_synflow_keeps_other_norms_and_outlasts_single_precision():
    deep = two_channels(*(nn.Conv2d(2, 2, 1, bias=False) for _ in range(5)))
    for layer in deep.features[1:]:
        layer.weight.data = -1e10 * torch.eye(2).reshape(2, 2, 1, 1)
    assert SCORES["synflow"](deep, torch.ones(2, 1, 1, 1), LABELS) == pytest.approx(math.log(7 * 33 * 1e50))
    # The norm turns (3, 4) into (-1, 1) at any scale, which leaves the last layer's 1 + 2 + 2 + 4.
    normed = two_channels(nn.LayerNorm((2, 1, 1)))
    assert SCORES["synflow"](normed, torch.ones(2, 1, 1, 1), LABELS) == pytest.approx(math.log(9), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "term"),
    [
        ("plain", lambda t, g: (t * g).sum()),
        ("snip", lambda t, g: (t * g).abs().sum()),
        ("grad_norm", lambda t, g: g.square().sum().sqrt()),
    ],
)
def test_those_of_the_gradient(name, term):
    network = smooth()
    wanted = sum(map(term, weights(network), loss_slopes(network))).item()
    assert SCORES[name](network, images(), LABELS) == pytest.approx(wanted, rel=1e-6)


@pytest.mark.parametrize(("dtype", "shift", "step"), [(torch.float64, 0, 1e-4), (torch.float32, 100, 1e-5)])
def test_grasp_even_where_mish_meets_large_values(dtype, shift, step):
    network, moved = smooth(), []
    network.features[1].bias.data[0] = shift
    network.classifier.weight.data[:, 0] /= 1 + shift
    for sign in (1, -1):
        other = copy.deepcopy(network)
        for t, g in zip(weights(other), loss_slopes(network), strict=True):
            t += sign * step * g
        moved.append(sum((t * g).sum() for t, g in zip(weights(network), loss_slopes(other), strict=True)))
    wanted = -((moved[0] - moved[1]) / (2 * step)).item()
    assert SCORES["grasp"](network.to(dtype), images().to(dtype), LABELS) == pytest.approx(wanted, rel=1e-3)


def test_fisher():
    network, x = smooth(), images()
    inner, outer = torch.ones(5, 3, 1, 1, dtype=torch.float64), torch.ones(5, 2, dtype=torch.float64)

    def loss():
        features = network.features[1:](network.features[0](x) * inner)
        return functional.cross_entropy(network.classifier(features.mean((2, 3))) * outer, LABELS)

    wanted = sum(fan * slopes(loss, gate).square().sum() / 5 / 2 for fan, gate in ((2, inner), (3, outer)))
    assert SCORES["fisher"](network, x, LABELS) == pytest.approx(wanted.item(), rel=1e-6)


def correlations(network):
    x = images()
    return np.corrcoef(slopes(lambda: network(x).sum(), x).flatten(1).numpy())


def test_jacov():
    network = smooth()
    shifted = correlations(network) + 1e-5 * np.eye(5)
    wanted = -np.log(np.linalg.det(shifted)) - np.trace(np.linalg.inv(shifted))
    assert SCORES["jacov"](network, images(), LABELS) == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize("classes", [100, 101])
def test_epe_nas(classes):
    network = smooth(classes)
    logarithms = np.log(abs(correlations(network)) + 1e-5)
    even, odd = logarithms[::2, ::2].sum(), logarithms[1::2, 1::2].sum()
    wanted = abs(even) + abs(odd) if classes == 100 else 2 * abs(even / 3 - odd / 2) / 2
    assert SCORES["epe_nas"](network, images(), LABELS) == pytest.approx(wanted, rel=1e-5)


def test_nwot_counts_each_relu_once_and_no_other_activation():
    x = torch.tensor([[1.0, 1, 1, -1], [1, 1, -1, -1], [-1, 1, 1, 1]]).reshape(3, 1, 2, 2)
    pixels_that_agree = np.array([[4, 3, 2], [3, 4, 1], [2, 1, 4]])
    for middle, layers in (([nn.ReLU()], 1), ([nn.Mish(), nn.ReLU(), nn.Hardswish(), nn.ReLU()], 2)):
        wanted = math.log(np.linalg.det(2 * layers * pixels_that_agree))
        assert SCORES["nwot"](two_channels(*middle), x, LABELS) == pytest.approx(wanted)
    assert SCORES["nwot"](two_channels(nn.ReLU()), x[[0, 1, 0]], LABELS) == -math.inf


def test_zen_of_a_linear_network():
    """BN divides out each weight w, so the features move by 0.01 |e|. Two passes move its variance to w²."""
    torch.manual_seed(0)
    network = two_channels(nn.BatchNorm2d(2))
    found = SCORES["zen"](network, torch.zeros(200, 1, 10, 10), LABELS)
    drawn = network.features[0].weight.detach()
    assert 0.1 < drawn.abs().min() < drawn.abs().max() < 3
    variance = 0.9**2 + (1 - 0.9**2) * drawn.square().mean().item()
    wanted = math.log(2 * 100 * 0.01 * math.sqrt(2 / math.pi)) + math.log(variance) / 2
    assert found == pytest.approx(wanted, abs=0.02)

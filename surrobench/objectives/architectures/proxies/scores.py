"""The thirteen proxies. Each takes a new network in training mode, which it may spoil, and one batch.

L is the batch's mean cross-entropy, and t runs over the weights of convolutions and linear layers.
"""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from surrobench.objectives.architectures.networks import measure
from surrobench.objectives.architectures.task import Task

BatchNorm = nn.BatchNorm1d | nn.BatchNorm2d

FLOOR = 1e-5
MANY_CLASSES = 100
ZEN_STEP = 0.01


def _layers(network: nn.Module) -> list[nn.Module]:
    return [module for module in network.modules() if isinstance(module, nn.Conv2d | nn.Linear)]


def _weights(network: nn.Module) -> list[Tensor]:
    return [layer.weight.requires_grad_() for layer in _layers(network)]


def _gradients(value: Tensor, of: Sequence[Tensor], **options: bool) -> tuple[Tensor, ...]:
    """Zero for whatever the value does not depend on."""
    return torch.autograd.grad(value, of, materialize_grads=True, **options)


def _loss_gradients(network: nn.Module, images: Tensor, labels: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Each t with dL/dt."""
    weights = _weights(network)
    gradients = _gradients(functional.cross_entropy(network(images), labels), weights)
    return ((t.detach().double(), g.double()) for t, g in zip(weights, gradients, strict=True))


def _sizes(network: nn.Module, images: Tensor) -> tuple[int, int]:
    return measure(network, Task("images", tuple(images.shape[1:]), 0))


def params(network: nn.Module, images: Tensor, labels: Tensor) -> float:
    return _sizes(network, images)[0]


def flops(network: nn.Module, images: Tensor, labels: Tensor) -> float:
    """Multiply-accumulates of convolutions and linear layers, for one image."""
    return _sizes(network, images)[1]


def l2_norm(network: nn.Module, images: Tensor, labels: Tensor) -> float:
    """The sum over layers of |t|."""
    return sum(t.detach().norm().item() for t in _weights(network))


def plain(network: nn.Module, images: Tensor, labels: Tensor) -> float:
    """The sum of t dL/dt."""
    return sum((t * g).sum().item() for t, g in _loss_gradients(network, images, labels))


def grad_norm(network: nn.Module, images: Tensor, labels: Tensor) -> float:
    """The sum over layers of |dL/dt|."""
    return sum(g.norm().item() for _, g in _loss_gradients(network, images, labels))


def snip(network: nn.Module, images: Tensor, labels: Tensor) -> float:
    """The sum of abs(t dL/dt)."""
    return sum((t * g).abs().sum().item() for t, g in _loss_gradients(network, images, labels))


def _tame_mish(x: Tensor) -> Tensor:
    """torch's has NaN for a second derivative above 88. From 20 on, Mish is x to within rounding."""
    return torch.where(x > 20, x, functional.mish(x.clamp(max=20)))


def grasp(network: nn.Module, images: Tensor, labels: Tensor) -> float:
    """The sum of -t Hg, with the gradient g and the Hessian H of L."""
    for module in network.modules():
        if isinstance(module, nn.Mish):
            module.forward = _tame_mish
    weights = _weights(network)
    gradients = _gradients(functional.cross_entropy(network(images), labels), weights, create_graph=True)
    products = _gradients(sum((g * g.detach()).sum() for g in gradients), weights)
    return -sum((t.detach().double() * hg).sum().item() for t, hg in zip(weights, products, strict=True))


def fisher(network: nn.Module, images: Tensor, labels: Tensor) -> float:
    """Over output channels a, the sum of n mean((sum of a dL/da)²) / 2, where n weights make the channel.

    The inner sum runs over positions, and the mean over the batch.
    """
    gates, fans = [], []

    def gate(layer: nn.Module, _: object, output: Tensor) -> Tensor:
        """dL/dgate is the inner sum."""
        axis = 1 if isinstance(layer, nn.Conv2d) else output.ndim - 1
        shape = [length if index in (0, axis) else 1 for index, length in enumerate(output.shape)]
        gates.append(output.new_ones(shape, requires_grad=True))
        fans.append(layer.weight[0].numel())
        return output * gates[-1]

    for layer in _layers(network):
        layer.register_forward_hook(gate)
    sums = _gradients(functional.cross_entropy(network(images), labels), gates)
    return sum(n * s.double().square().mean(0).sum().item() / 2 for n, s in zip(fans, sums, strict=True))


def synflow(network: nn.Module, images: Tensor, labels: Tensor) -> float:
    """ln sum of abs(t dR/dt). R sums the logits of an all-ones image, with positive weights and no BN."""
    network.double()
    for module in network.modules():
        if isinstance(module, BatchNorm):
            module.forward = lambda x: x
    for parameter in network.parameters():
        parameter.detach().abs_()
    weights = _weights(network)
    gradients = _gradients(network(torch.ones_like(images[:1], dtype=torch.float64)).sum(), weights)
    return (
        torch.stack([(t * g).abs().sum() for t, g in zip(weights, gradients, strict=True)]).sum().log().item()
    )


def _jacobian_correlations(network: nn.Module, images: Tensor) -> Tensor:
    """Between the rows of J, each the gradient of the summed logits with respect to one image."""
    images = images.clone().requires_grad_()
    (jacobian,) = _gradients(network(images).sum(), [images])
    return torch.corrcoef(jacobian.flatten(1).double())


def jacov(network: nn.Module, images: Tensor, labels: Tensor) -> float:
    """-sum of ln(e + 1e-5) + 1 / (e + 1e-5), over the eigenvalues e of the correlations of J's rows."""
    correlations = _jacobian_correlations(network, images)
    if not correlations.isfinite().all():
        return torch.nan
    shifted = torch.linalg.eigvalsh(correlations) + FLOOR
    return -(shifted.log() + 1 / shifted).sum().item()


def epe_nas(network: nn.Module, images: Tensor, labels: Tensor) -> float:
    """The sum of abs(s), where a class's s sums ln(abs(r) + 1e-5) over the correlations of its rows of J.

    With over 100 classes each s is divided by its rows, and the score sums abs(s - s') over ordered pairs,
    divided by the classes present.
    """
    logarithms = (_jacobian_correlations(network, images).abs() + FLOOR).log()
    classes, counts = labels.unique(return_counts=True)
    sums = torch.stack([logarithms[labels == label][:, labels == label].sum() for label in classes])
    if network.classifier.out_features <= MANY_CLASSES:
        return sums.abs().sum().item()
    sums = sums / counts
    return (sums[:, None] - sums).abs().sum().item() / len(classes)


@torch.no_grad()
def nwot(network: nn.Module, images: Tensor, labels: Tensor) -> float:
    """ln abs det K, where K counts the inputs of ReLUs whose signs agree on two images."""
    agreements = torch.zeros(len(images), len(images), dtype=torch.float64)

    def count(_: nn.Module, inputs: tuple[Tensor]) -> None:
        active = (inputs[0] > 0).flatten(1).float()
        both = (active @ active.T).double()
        agreements.add_(active.shape[1] + 2 * both - both.diag() - both.diag()[:, None])

    for module in network.modules():
        if isinstance(module, nn.ReLU):
            module.register_forward_pre_hook(count)
    if not network(images).isfinite().all():
        return torch.nan
    if torch.linalg.matrix_rank(agreements, hermitian=True) < len(images):
        return -torch.inf  # where rounding would leave a determinant of any size
    return torch.linalg.slogdet(agreements).logabsdet.item()


@torch.no_grad()
def zen(network: nn.Module, images: Tensor, labels: Tensor) -> float:
    """ln mean |f(x) - f(x + 0.01 e)|₁, plus the sum over BN layers of ln sqrt(mean running variance).

    f is the last feature map. The weights, x and e are standard normal, and biases are zero.
    """
    for layer in _layers(network):
        nn.init.normal_(layer.weight)
        if layer.bias is not None:
            nn.init.zeros_(layer.bias)
    x, step = torch.randn_like(images), ZEN_STEP * torch.randn_like(images)
    change = (network.features(x) - network.features(x + step)).abs().flatten(1).sum(1).mean()
    norms = [m for m in network.modules() if isinstance(m, BatchNorm) and m.running_var is not None]
    return change.log().item() + sum(norm.running_var.mean().log().item() / 2 for norm in norms)


SCORES: dict[str, Callable[[nn.Module, Tensor, Tensor], float]] = {
    proxy.__name__: proxy
    for proxy in (
        *(params, flops, l2_norm, plain, grad_norm, snip, grasp),
        *(fisher, synflow, jacov, epe_nas, nwot, zen),
    )
}

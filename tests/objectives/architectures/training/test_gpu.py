"""Training on the device that SURROBENCH_TEST_DEVICE names, cuda or mps, or else on an emulated one."""

import copy
import os
from collections import Counter
from dataclasses import replace

import pytest
import torch
from torch import nn

import surrobench as sb
from surrobench.objectives.architectures.datasets import describe
from surrobench.objectives.architectures.networks import Size, build, kind_of
from surrobench.objectives.architectures.networks.formula import BINARY, UNARY
from surrobench.objectives.architectures.networks.modules import activation, darts, image
from surrobench.objectives.architectures.networks.plan import Shape
from surrobench.objectives.architectures.task import Task
from surrobench.objectives.architectures.training import one_shot, step
from surrobench.objectives.architectures.training.checkpoints import Checkpoint
from surrobench.objectives.architectures.training.devices import Device
from surrobench.objectives.architectures.training.guard import GradientGuard
from surrobench.objectives.architectures.training.presets import PUBLISHED

KIND = os.environ.get("SURROBENCH_TEST_DEVICE", "cpu")
DEVICE = "auto" if KIND == "cpu" else KIND
PRECISIONS = ["float32"] if KIND == "mps" else ["float32", "bfloat16", "float16"]
GRAPH = "used" if KIND == "cuda" else None
needs_cuda = pytest.mark.skipif(KIND != "cuda", reason="needs a GPU, and SURROBENCH_TEST_DEVICE=cuda")

CELL = "Cell(conv3x3, id, conv1x1, avg_pool, zero, conv3x3)"
PRESET = replace(PUBLISHED["cifar10"][0], clip=1.0)
NETWORKS = {
    "nb201": (CELL, Size(width=8, depth=1)),
    "hierarchical_nb201": (None, Size(width=4)),
    "activation": (
        "BinTopo(BinTopo(neg, tanh, bsigmoid), BinTopo(id, erf, add), wavg)",
        Size(width=4, depth=1),
    ),
    "darts": (None, Size(width=4, depth=3)),
    "nanogpt": (None, Size(width=48, context=8, dropout=0.0)),
    "sentiment_head": ("Cell(transformer, gru, mlp, id, mlp, id)", Size(width=32, context=8, dropout=0.0)),
}


@pytest.fixture(autouse=True)
def accelerator(request):
    torch.manual_seed(0)
    if KIND == "cpu":
        request.getfixturevalue("emulated_gpu")


def network_and_inputs(name):
    space, (term, size) = sb.grammar(name), NETWORKS[name]
    task = describe(kind_of(space).dataset)
    if task.kind == "images":
        task = Task("images", (3, 12, 12), 5)
        inputs = [torch.randn(8, 3, 12, 12).to(memory_format=torch.channels_last)]
    elif task.kind == "characters":
        inputs = [torch.randint(65, (4, 8))]
    else:
        inputs = [torch.randn(2, 8, 768).half(), torch.arange(8) < torch.tensor([[8], [3]])]
    return build(space, term or space.sample(1, seed=1)[0], task, size), inputs


@pytest.mark.parametrize("name", NETWORKS)
def test_a_whole_network_has_the_gradients_of_plain_pytorch_on_the_cpu(name):
    (plain, inputs), device = network_and_inputs(name), Device.choose(DEVICE, "float32")
    ours = device.move(copy.deepcopy(plain))
    with device.forward_pass():
        logits = ours(*(x.to(device.place) for x in inputs))
    with device.arithmetic():
        logits.square().mean().backward()
    plain.double()(*(x.double().contiguous() if x.ndim > 2 else x for x in inputs)).square().mean().backward()
    found, expected = (
        torch.cat([weights.grad.cpu().flatten() for weights in network.parameters()])
        for network in (ours, plain)
    )
    assert (found - expected).norm() < 0.02 * expected.norm()


class Operands(nn.Module):
    def __init__(self, name):
        super().__init__()
        self.function, self.count = activation.Function(name, 8), 2 if name in BINARY else 1

    def forward(self, x):
        return self.function(*[x.float(), x.float().flip(0)][: self.count])


def every_primitive_for_images():
    shape = Shape(8, 6, 6)
    yield from (make(shape) for make in image.PRIMITIVES.values())
    yield from (make(8, stride) for make in darts.PRIMITIVES.values() for stride in (1, 2))
    yield from (Operands(name) for name in (*UNARY, *BINARY) if name != "umax")


@pytest.mark.slow
@pytest.mark.parametrize("precision", PRECISIONS)
def test_every_built_in_primitive_passes_the_guard(precision):
    device = Device.choose(DEVICE, precision)
    images = [torch.randn(4, 3, 6, 6).to(memory_format=torch.channels_last)]
    cases = [(nn.Sequential(image.stem(3, 8), module), images) for module in every_primitive_for_images()]
    cases += map(network_and_inputs, ["nanogpt", "sentiment_head"])
    guard = GradientGuard(device)
    findings = {
        guard.check(lambda network=network: network, [x.to(device.place) for x in inputs])
        for network, inputs in cases
    }
    assert findings == {(device, "passed")}


class RawPool(nn.Module):
    def forward(self, x):
        return torch.ops.aten.avg_pool2d(x, [3, 3], [1, 1], [1, 1])


RAW_POOL = {"avg_pool": lambda _: RawPool()}
POOLS_WRONGLY = KIND == "cpu" or (KIND == "cuda" and torch.__version__ < (2, 14))


@pytest.mark.slow
@pytest.mark.skipif(KIND == "mps", reason="mps always has the plain layout")
def test_the_guard_finds_the_faulty_pooling_where_a_primitive_reaches_it(tiny):
    extras = tiny(device=DEVICE, primitives=RAW_POOL).evaluate(CELL).extras
    assert extras["layout"] == ("plain" if POOLS_WRONGLY else "channels_last")
    assert ("RawPool differs" in extras["gradient_check"]) == POOLS_WRONGLY


@pytest.mark.skipif(KIND == "mps", reason="mps trains in float32 only")
@pytest.mark.parametrize("layer", [nn.GRU, nn.LSTM, nn.RNN])
def test_a_recurrence_keeps_gradients_that_float16_would_lose(layer):
    device = Device.choose(DEVICE, "bfloat16")
    recurrent, x = device.move(layer(16, 16)), torch.randn(5, 4, 16, device=device.place)
    with device.forward_pass():
        states, _ = recurrent(x.bfloat16())
    (1e-10 * states.float()).sum().backward()
    assert states.dtype == torch.float32 and recurrent.weight_hh_l0.grad.all()


@pytest.mark.parametrize(
    ("layer", "shape"),
    [(lambda: nn.Conv2d(64, 64, 1), (32, 64, 16, 16)), (lambda: nn.GRU(128, 128), (2, 64, 128))],
)
def test_float32_keeps_more_than_the_ten_bits_of_tf32(layer, shape):
    device, exact, x = Device.choose(DEVICE, "float32"), layer(), torch.randn(shape)
    ours, allowed = device.move(copy.deepcopy(exact)), torch.backends.cudnn.allow_tf32
    with device.forward_pass():
        found = ours(x.to(device.place))[0]
    expected = exact.double()(x.double())[0]
    assert (found.cpu() - expected).norm() < 6e-5 * expected.norm()
    assert torch.backends.cudnn.allow_tf32 == allowed


def test_the_device_takes_the_steps_that_the_cpu_takes():
    states = []
    for device in (Device.choose("cpu"), Device.choose(DEVICE, "float32")):
        torch.manual_seed(0)
        layers = nn.Conv2d(3, 8, 3), nn.AvgPool2d(3, 1, 1), nn.BatchNorm2d(8), nn.Flatten(), nn.Linear(128, 4)
        network = nn.Sequential(*layers)
        stepper = step.Stepper(device.move(network), PRESET, device)
        for rate in (0.1, 0.05, 0.2, 0.01):
            images = torch.randn(16, 3, 6, 6).to(device.place, memory_format=torch.channels_last)
            stepper((images, torch.randint(4, (16,)).to(device.place)), rate)
        assert stepper.graph_failure is None
        states.append(network.cpu().state_dict())
    torch.testing.assert_close(*states, atol=1e-3, rtol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("precision", PRECISIONS[: 1 if KIND == "cpu" else None])  # halves are slow on a CPU
def test_digits_are_learnt(precision, tiny):
    objective = tiny(device=DEVICE, precision=precision, subset=600, epochs=3, width=8, also="latency")
    result = objective.evaluate(CELL)
    assert result.values[0] < 25 and result.values[1] > 0
    assert (result.extras["gradient_check"], result.extras.get("cuda_graph")) == ("passed", GRAPH)


@pytest.mark.slow
def test_drop_path_and_the_auxiliary_head_resume(tiny, interrupted, tmp_path):
    settings = {"dataset": "digits", "resolution": 16, "depth": 3, "epochs": 2, "device": DEVICE}
    trainer = tiny("darts", preset="darts_final", **settings).trainer()
    (term,) = trainer.config.space.sample(1, seed=0)
    interrupted(lambda: trainer.train(term, 0, Checkpoint(tmp_path / "darts")))
    record, _ = trainer.train(term, 0, Checkpoint(tmp_path / "darts"))
    assert (record["checkpoint"], record.get("cuda_graph"), record["epochs"]) == ("resumed", GRAPH, 2)


@pytest.mark.slow
@pytest.mark.parametrize("own", [None, RAW_POOL], ids=["built in", "raw pooling"])
def test_the_search_with_shared_weights_learns_the_logits_that_the_cpu_learns(own, tiny, monkeypatch):
    # Adam's first steps would show only the signs of the gradients.
    monkeypatch.setattr(torch.optim, "Adam", lambda values, rate, **_: torch.optim.SGD(values, rate))
    settings, rescues = {"precision": "float32", "steps": 2, "primitives": own}, Counter()
    expected, found = (
        torch.tensor(one_shot.search(tiny(device=kind, **settings).trainer(), 0, None, 10.0, rescues))
        for kind in ("cpu", DEVICE)
    )
    assert (found - expected).norm() < 0.01 * expected.norm()
    assert rescues == ({"plain_layout": 1} if own and POOLS_WRONGLY else {})


@pytest.mark.slow
def test_a_retrained_model_has_its_stated_error_on_a_cpu(tmp_path):
    settings = {"grammar": "nb201", "device": DEVICE, "width": 8, "subset": 600, "epochs": 2}
    study = {"objectives": [{"type": "train"} | settings]}
    (row,) = sb.retrain(study, tmp_path, terms=[CELL], best="none", seeds=1, quiet=True).itertuples()
    model = torch.export.load(tmp_path / "retrain" / row.folder / "seed-0.pt2").module()
    ((images, labels),) = sb.objective("train", **settings).trainer(final=True).batches.held_out(1000)
    error = 100 * (model(images.cpu()).argmax(1) != labels.cpu()).float().mean().item()
    assert error == pytest.approx(row.test_mean, abs=2) and error < 50


def test_a_failed_capture_is_recorded_and_training_goes_on(monkeypatch):
    def refuse(*_):
        raise RuntimeError("operation not permitted when stream is capturing\nFor debugging consider ...")

    monkeypatch.setattr(step, "CudaGraphStep", refuse)
    monkeypatch.setattr(Device, "is_cuda", True)
    stepper = step.Stepper(nn.Linear(3, 3), PRESET, Device.choose("cpu"))
    batch = torch.eye(3), torch.arange(3)
    assert stepper(batch, 0.1) > stepper(batch, 0.1)
    assert stepper.graph_failure == "RuntimeError: operation not permitted when stream is capturing"


@needs_cuda
def test_a_network_that_reads_a_value_back_trains_without_a_graph(tiny):
    class Peeking(nn.Module):
        def forward(self, x):
            return x if x.sum().item() != 0 else -x

    result = tiny(device="cuda", primitives={"avg_pool": lambda _: Peeking()}).evaluate(CELL)
    assert result.extras["cuda_graph"].startswith("not used: ")

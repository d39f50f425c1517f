from dataclasses import replace

import pytest
import torch

from surrobench.objectives.architectures.training import step
from surrobench.objectives.architectures.training.checkpoints import Checkpoint
from surrobench.objectives.architectures.training.devices import Device
from surrobench.objectives.architectures.training.presets import PUBLISHED

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
CELL = "Cell(conv3x3, id, conv1x1, avg_pool, zero, conv3x3)"
PRESET = replace(PUBLISHED["cifar10"][0], clip=1.0)


def test_a_failed_capture_is_recorded_and_training_goes_on(monkeypatch):
    def refuse(*_):
        raise RuntimeError("operation not permitted when stream is capturing\nFor debugging consider ...")

    monkeypatch.setattr(step, "Graphed", refuse)
    monkeypatch.setattr(Device, "is_gpu", True)
    stepper, batch = (
        step.Stepper(torch.nn.Linear(3, 3), PRESET, Device.choose("cpu")),
        (torch.eye(3), torch.arange(3)),
    )
    assert stepper(batch, 0.1) > stepper(batch, 0.1)
    assert stepper.graph_failure == "RuntimeError: operation not permitted when stream is capturing"


@needs_gpu
def test_a_graph_takes_the_steps_that_the_cpu_takes():
    states = []
    for device in (Device.choose("cpu"), Device.choose("cuda", "float32")):
        torch.manual_seed(0)
        nn = torch.nn
        network = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Flatten(), nn.Linear(32, 4))
        stepper = step.Stepper(device.holding(network), PRESET, device)
        for rate in (0.1, 0.05, 0.2, 0.01):
            stepper(
                (torch.randn(16, 3, 4, 4).to(device.place), torch.randint(4, (16,)).to(device.place)), rate
            )
        assert stepper.graph_failure is None
        states.append(network.cpu().state_dict())
    torch.testing.assert_close(*states, atol=5e-3, rtol=5e-3)


@needs_gpu
@pytest.mark.parametrize("precision", ["auto", "float16", "float32"])
def test_digits_are_learnt_in_a_graph(precision, tiny):
    result = tiny(
        device="cuda", precision=precision, subset=2000, epochs=4, width=8, also="latency"
    ).evaluate(CELL)
    assert result.values[0] < 15 and result.extras["cuda_graph"] == "used"


@needs_gpu
def test_a_network_that_reads_a_value_back_trains_without_a_graph(tiny):
    class Peeking(torch.nn.Module):
        def forward(self, x):
            return x if x.sum().item() != 0 else -x

    result = tiny(device="cuda", primitives={"avg_pool": lambda _: Peeking()}).evaluate(CELL)
    assert result.extras["cuda_graph"].startswith("not used: ")


@needs_gpu
def test_drop_path_and_the_auxiliary_head_resume(tiny, interrupted, tmp_path):
    trainer = tiny(
        "darts", preset="darts_final", dataset="digits", resolution=32, depth=3, epochs=3, device="cuda"
    ).trainer()
    (term,) = trainer.regimen.space.sample(1, seed=0)
    interrupted(lambda: trainer.train(term, 0, Checkpoint(tmp_path / "darts")))
    record, _ = trainer.train(term, 0, Checkpoint(tmp_path / "darts"))
    assert (record["checkpoint"], record["cuda_graph"], record["epochs"]) == ("resumed", "used", 3)

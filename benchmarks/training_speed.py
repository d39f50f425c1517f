"""Images per second in training, beside a plain DataLoader loop that augments one image at a time.

Both train the same network under the cifar10 protocol, on random pixels, and the second epoch is timed.
On a GPU the plain loop has four loading processes, pinned memory and mixed precision.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import harness
import numpy as np
import torch

import surrobench as sb
from surrobench.objectives.architectures.networks.references import read_term
from surrobench.objectives.architectures.task import Data, Split, Task
from surrobench.objectives.architectures.training.batches import Images
from surrobench.objectives.architectures.training.checkpoints import Checkpoint
from surrobench.objectives.architectures.training.devices import Device
from surrobench.objectives.architectures.training.loop import Loop
from surrobench.objectives.architectures.training.presets import PUBLISHED

PRESET = replace(PUBLISHED["cifar10"][0], epochs=2)
MEAN, STD = (125.3, 123.0, 113.9), (63.0, 62.1, 66.7)


class OneByOne(torch.utils.data.Dataset):
    def __init__(self, split: Split) -> None:
        self.images, self.labels = torch.from_numpy(split.inputs), torch.from_numpy(split.labels)
        self.mean, self.std = torch.tensor(MEAN)[:, None, None], torch.tensor(STD)[:, None, None]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        image = self.images[index].flip(2) if torch.rand(()) < 0.5 else self.images[index]
        top, left = torch.randint(9, (2,)).tolist()
        image = torch.nn.functional.pad(image, [4] * 4)[:, top : top + 32, left : left + 32]
        return (image - self.mean) / self.std, self.labels[index]


def plain(network: torch.nn.Module, data: Data, device: Device) -> float:
    loading = (
        {"num_workers": 4, "pin_memory": device.is_cuda, "persistent_workers": True} if device.is_gpu else {}
    )
    loader = torch.utils.data.DataLoader(OneByOne(data.train), PRESET.batch_size, shuffle=True, **loading)
    network = network.to(device.place)
    optimizer = torch.optim.SGD(network.parameters(), 0.1, momentum=0.9, weight_decay=5e-4, nesterov=True)
    scaler = torch.amp.GradScaler(device.place.type, enabled=device.precision == "float16")
    for _ in range(2):
        start = time.perf_counter()
        for batch in loader:
            images, labels = (tensor.to(device.place, non_blocking=True) for tensor in batch)
            optimizer.zero_grad()
            with device.autocast():
                loss = torch.nn.functional.cross_entropy(network(images), labels)
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
        device.wait()
    return time.perf_counter() - start


def ours(network: torch.nn.Module, data: Data, device: Device) -> float:
    loop, ends = Loop(network, Images(data, PRESET, device.place), PRESET, device, seed=0), []
    with tempfile.TemporaryDirectory() as folder:
        loop.run(Checkpoint(Path(folder)), tick=lambda *_: ends.append(loop.progress.seconds))
    if loop.stepper.graph_failure:
        print(f"No CUDA graph: {loop.stepper.graph_failure}")
    return ends[1] - ends[0]


def random_data(images: int) -> Data:
    rng = np.random.default_rng(0)
    train, held_out = (
        Split(rng.integers(256, size=(n, 3, 32, 32), dtype=np.uint8), rng.integers(10, size=n))
        for n in (images, 1)
    )
    return Data(Task("images", (3, 32, 32), 10), train, held_out, "", MEAN, STD)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, help="of an epoch; by default 3 on the CPU and 98 on a GPU")
    parser.add_argument("--device", choices=["cpu", "cuda", "mps"], help="by default the CPU and any GPU")
    given = parser.parse_args()
    cell, hierarchical = sb.grammar("nb201"), sb.grammar("hierarchical_nb201")
    networks = {
        "NB201's ResNet cell": (cell, read_term(cell, "resnet")),
        "a random hierarchical term": (hierarchical, hierarchical.sample(1, seed=0)[0]),
    }
    for device in dict.fromkeys(map(Device.choose, [given.device] if given.device else ["cpu", "auto"])):
        images = PRESET.batch_size * (given.steps or (98 if device.is_gpu else 3))
        data = random_data(images)
        for name, (space, term) in networks.items():
            slow, fast = (
                train(sb.build_network(space, term), data, device) / images for train in (plain, ours)
            )
            what = f"Training {name}, per image, on {device.name}"
            harness.compare(what, fast, "A plain loop", slow, 3 if device.is_gpu else None)


if __name__ == "__main__":
    main()

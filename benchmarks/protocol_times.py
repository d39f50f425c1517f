"""How long each published protocol trains on a GPU, beside the estimate that a dry run gives.

A step is timed on random data of the protocol's shape, after the first, which captures the CUDA graph.
"""

import argparse
import statistics
import time
from itertools import islice

import harness
import numpy as np

import surrobench as sb
from surrobench.objectives.architectures.datasets import describe
from surrobench.objectives.architectures.networks import build, kind_of
from surrobench.objectives.architectures.task import Data, Split
from surrobench.objectives.architectures.training.batches import Batches, Characters, Images, Reviews
from surrobench.objectives.architectures.training.config import TrainingConfig
from surrobench.objectives.architectures.training.devices import Device
from surrobench.objectives.architectures.training.step import Stepper
from surrobench.objectives.architectures.training.time_hint import training_steps, training_time

PROTOCOLS = [
    ("cifar10", "nb201"),
    ("cifar10", "hierarchical_nb201"),
    ("imagenet16", "hierarchical_nb201"),
    ("cifartile", "hierarchical_nb201"),
    ("addnist", "hierarchical_nb201"),
    ("activation", "activation"),
    ("darts_search", "darts"),
    ("nanogpt", "nanogpt"),
    ("sentiment", "sentiment_head"),
]
FEATURES = 768


def random_batches(config: TrainingConfig, steps: int, device: Device) -> Batches:
    preset, task, rng = config.preset, describe(config.dataset), np.random.default_rng(0)
    count, context = steps * preset.batch_size, kind_of(config.space).paper.context
    if task.kind == "characters":
        text = Split(rng.integers(task.classes, size=count * context + 1), None)
        return Characters(Data(task, text, text, ""), context, preset, device.place)
    pixels = rng.integers(256, size=(count, *task.shape), dtype=np.uint8)
    split = Split(pixels, rng.integers(task.classes, size=count))
    if task.kind == "images":
        return Images(Data(task, split, split, "", (128,) * 3, (64,) * 3), preset, device.place)
    review = rng.standard_normal((context, FEATURES)).astype(np.float16)
    encoded = {"features": np.tile(review, (count, 1, 1)), "mask": np.ones((count, context), bool)}
    return Reviews(Data(task, split, split, ""), encoded, preset, device.place)


def step_seconds(config: TrainingConfig, term: str, batches: Batches, steps: int, device: Device) -> float:
    network = device.move(build(config.space, term, describe(config.dataset), config.preset.size))
    stepper = Stepper(network, config.preset, device)
    epoch = batches.epoch(config.preset.batch_size, np.random.default_rng(0))
    for count in (1, steps):
        start = time.perf_counter()
        for batch in islice(epoch, count):
            stepper(batch, config.preset.learning_rate)
        device.wait()
    if stepper.graph_failure:
        raise SystemExit(f"No CUDA graph for {term}: {stepper.graph_failure}")
    return (time.perf_counter() - start) / steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["auto", "cpu", "cuda", "mps"], default="auto")
    parser.add_argument("--terms", type=int, default=3, help="random ones, for each protocol")
    parser.add_argument("--steps", type=int, default=10)
    given = parser.parse_args()
    device, rows = Device.choose(given.device), []
    if given.device == "auto" and not device.is_gpu:
        print("There is no GPU here. To time the CPU, add --device cpu.")
        return
    for preset, grammar in PROTOCOLS:
        config = sb.objective("train", grammar=grammar, preset=preset).config
        batches = random_batches(config, given.steps + 1, device)
        terms = config.space.sample(given.terms, seed=0)
        each = [step_seconds(config, term, batches, given.steps, device) for term in terms]
        step = f"{1e3 * statistics.fmean(each):.1f} ({1e3 * min(each):.1f} to {1e3 * max(each):.1f})"
        whole = statistics.fmean(each) * training_steps(config)
        speedup = training_time(config).seconds / whole
        rows.append([f"`{preset}`", f"`{grammar}`", step, f"{whole / 60:.1f}", f"{speedup:.0f}"])
    harness.print_table(["Preset", "Grammar", "ms a step", "Minutes a training", "Over one core"], rows)
    print(f"{device.name}, {device.precision}")


if __name__ == "__main__":
    main()

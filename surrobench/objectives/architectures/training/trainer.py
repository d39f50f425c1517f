"""Train the terms of one space on one data set, and remember each result."""

import dataclasses
import functools
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from surrobench.core.cache import cache_folder
from surrobench.core.errors import SurrobenchError, describe
from surrobench.core.seeds import draw_seed, generator
from surrobench.objectives import gpus
from surrobench.objectives.architectures import networks
from surrobench.objectives.architectures.datasets import load
from surrobench.objectives.architectures.task import Data
from surrobench.objectives.architectures.training.batches import Batches, Characters, Images, Reviews
from surrobench.objectives.architectures.training.batches.features import encoder_stamp, features_of
from surrobench.objectives.architectures.training.cache import (
    GPU_REVISION,
    REVISION,
    Record,
    cached_record,
    digest,
)
from surrobench.objectives.architectures.training.checkpoints import Checkpoint
from surrobench.objectives.architectures.training.config import TrainingConfig
from surrobench.objectives.architectures.training.devices import Device, available
from surrobench.objectives.architectures.training.guard import PASSED, GradientGuard
from surrobench.objectives.architectures.training.loop import Diverged, Loop, OutOfTime

LATENCY_PASSES = 25
CHECKED_EXAMPLES = 4


class Trainer:
    """It holds the validation split, or if `final` the test split, and never both."""

    def __init__(self, config: TrainingConfig, final: bool = False) -> None:
        if final:  # the test split must decide nothing, and is looked at once
            config = dataclasses.replace(
                config, preset=dataclasses.replace(config.preset, give_up=None, averaged=1)
            )
        self.config, preset = config, config.preset
        self.data = _data_of(config, final)
        self.device = Device.choose(config.device, config.precision)
        passed_over = config.device == "auto" and not self.device.is_gpu and gpus.find()
        self.gpu_fault = gpus.cuda_fault(torch) if passed_over else None
        """Why it trains on the CPU of a machine that has a GPU, if it does."""
        self._guard = GradientGuard(self.device)
        torch.optim.SGD([torch.zeros(1)])  # the first one imports for seconds, which no evaluation should pay
        self._size = networks.kind_of(config.space).resolve(preset.size, {})
        self._encoder = encoder_stamp(self._size.encoder)
        if self.data.task.kind == "reviews":
            self._features = features_of(self.data, self._size, self.device.place.type)

    @functools.cached_property
    def batches(self) -> Batches:
        """Made on first use, so that a process that only prepares puts no data on the GPU."""
        common = self.config.preset, self.device.place
        if self.data.task.kind == "images":
            return Images(self.data, *common)
        if self.data.task.kind == "reviews":
            return Reviews(self.data, self._features, *common)
        assert self._size.context is not None
        return Characters(self.data, self._size.context, *common)

    def key(self, term: str, seed: int | None = None) -> str:
        """The cache key, which is equal for identical trainings. The data counts by its content."""
        config, device = self.config, self.device
        preset = dataclasses.asdict(config.preset_of(term))
        preset["size"] = self._size.given() | {"encoder": self._encoder}
        for covered in ("resolution", "subset", "validation_share"):
            del preset[covered]
        network = networks.canonical(config.space, term)
        return digest(
            [
                REVISION,
                network,
                config.sources,
                preset,
                self.data.digest,
                seed,
                [device.place.type, GPU_REVISION] if device.is_gpu else "cpu",
                device.precision,
            ]
        )

    def result(self, term: str, seed: int) -> Record:
        """The record of `train`, from the cache if it is there. A failure raises, with its cause."""
        key, limit = self.key(term, seed), self.config.max_seconds
        checkpoint = Checkpoint(cache_folder() / "checkpoints" / key)
        record, cached = cached_record(
            _record_path(key), key, lambda: self.train(term, seed, checkpoint)[0], self.is_reusable
        )
        checkpoint.remove()
        if limit and record["seconds"] > limit:
            raise OutOfTime(limit)
        if "cause" in record:
            finding = record.get("gradient_check", PASSED)  # a failed evaluation has no extras to hold it
            failure = Diverged(
                record["cause"] + (f" Gradient check: {finding}." if finding != PASSED else "")
            )
            failure.cost = record["seconds"]
            raise failure
        unused = {"gpu": f"not used: {self.gpu_fault}"} if self.gpu_fault else {}
        return record | {"cached": cached} | unused

    def is_reusable(self, record: Record) -> bool:
        """Whether a stored record may be reused. A GPU that is failing can make any training diverge."""
        return not (self.device.is_gpu and "cause" in record)

    def train(
        self, term: str, seed: int, checkpoint: Checkpoint, tick: Callable[[int, int], None] | None = None
    ) -> tuple[Record, torch.nn.Module]:
        """A record with the `value`, or the `cause` if it diverged; and the network. Other errors raise."""
        with self.device.own_randomness(), torch.enable_grad(), _memory_explained():
            device, checked = self.checked(lambda: self.build(term, seed))
            network = self.build(term, seed)
            parameters, operations = networks.measure(network, self.data.task)
            loop = Loop(network, self.batches, self.config.preset_of(term), device, seed)
            record: Record = {"checkpoint": loop.resume(checkpoint), "resumed_epochs": loop.progress.epochs}
            try:
                record["value"] = loop.run(checkpoint, self.config.max_seconds, tick)
            except Diverged as error:
                record["cause"] = str(error)
        progress, failure = loop.progress, loop.stepper.graph_failure
        record |= {"parameters": parameters, "operations": operations, "seconds": progress.seconds}
        record |= {
            "epochs": progress.epochs,
            "steps": progress.steps,
            "stopped_early": progress.stopped_early,
        }
        record |= {"device": device.name, "precision": device.precision} | checked
        if device.is_cuda:
            record["cuda_graph"] = f"not used: {failure}" if failure else "used"
        return record, loop.network

    def checked(self, build: Callable[[], torch.nn.Module]) -> tuple[Device, Record]:
        """The device, in a layout whose gradients are the CPU's for this network, and what was found."""
        if not self.device.is_gpu:
            return self.device, {}
        *inputs, _ = next(self.batches.epoch(CHECKED_EXAMPLES, generator(0, "gradient check")))
        device, finding = self._guard.check(build, inputs)
        layout = "channels_last" if device.channels_last else "plain"
        return device, {"gradient_check": finding, "layout": layout}

    def build(self, term: str, seed: int) -> torch.nn.Module:
        config = self.config
        with self.device.own_randomness():
            self.device.seed(draw_seed(generator(seed, "weights")))
            return networks.build(config.space, term, self.data.task, config.preset.size, config.primitives)

    def latency(self, term: str) -> float:
        """The median seconds of a forward pass on one input. It is measured once for each model of device."""
        key = digest([self.key(term), self.device.name])
        return cached_record(_record_path(key), key, lambda: {"latency": self._timed(term)})[0]["latency"]

    def _timed(self, term: str) -> float:
        network, seconds = self.device.move(self.build(term, 0)).eval(), []
        *inputs, _ = next(self.batches.held_out(1))
        # Not `forward_pass`, whose look at each call would be timed too.
        with torch.no_grad(), self.device.arithmetic(), self.device.autocast():
            for _ in range(LATENCY_PASSES):
                start = time.perf_counter()
                network(*inputs)
                self.device.wait()
                seconds.append(time.perf_counter() - start)
        return statistics.median(seconds)


def prepare_for_workers(config: TrainingConfig, here: bool) -> None:
    """Fetch and check what other processes will train on, and leave every GPU to them.

    Unless they run `here`, on this machine, its devices say nothing of theirs, and it may be a login node.
    """
    data, size = _data_of(config), networks.kind_of(config.space).resolve(config.preset.size, {})
    on_this_cpu = here and available(config.device) == "cpu"
    if data.task.kind == "reviews" and on_this_cpu:
        features_of(data, size, "cpu")  # on every core, where a worker has one
    elif data.task.kind == "reviews":
        networks.encode([], size)  # which downloads the encoder, as a compute node may be unable to
        networks.release_encoder()


def _data_of(config: TrainingConfig, final: bool = False) -> Data:
    preset = config.preset
    data = load(
        config.dataset,
        final=final,
        folder=config.folder,
        resolution=preset.resolution,
        subset=preset.subset,
        validation_share=preset.validation_share,
    )
    networks.check(config.space, data.task, preset.size, config.primitives)
    return data


def _record_path(key: str) -> Path:
    return cache_folder() / "trainings" / key[:2] / f"{key}.json"


@contextmanager
def _memory_explained() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        said = describe(error).splitlines()[0]
        named = "allocate memory" in said or "out of memory" in said
        if not (named or isinstance(error, MemoryError | torch.OutOfMemoryError)):
            raise
        raise SurrobenchError(
            f"Training ran out of memory ({said[:200]}). Lower batch_size, width or resolution."
        ) from error

"""One architecture's final trainings, and the folder that keeps them."""

import contextlib
import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from surrobench.analyses.retrain.exporting import FACTS, exported
from surrobench.core.errors import InputError
from surrobench.core.files import file_digest, write_whole
from surrobench.objectives.architectures import networks
from surrobench.objectives.architectures.training.cache import Record, cached_record
from surrobench.objectives.architectures.training.checkpoints import Checkpoint, detached
from surrobench.objectives.architectures.training.trainer import Trainer
from surrobench.studies.running.machine.gpus import poisoned
from surrobench.studies.running.worker.causes import cause_of


class FinalTraining:
    """One architecture's trainings. Its folder is named after the network, the protocol and the data."""

    def __init__(self, trainer: Trainer, term: str, parent: Path) -> None:
        self._trainer, self._term = trainer, term
        self.folder = parent / trainer.key(term)[:12]

    def describe(self) -> None:
        """Write the term, its drawing, and what it takes to build its network and to feed it."""
        config, drawing = self._trainer.config, io.BytesIO()
        config.space.draw(self._term).savefig(drawing, format="svg")
        size = config.preset.bare_size.given()
        arguments = {"dataset": config.dataset, "resolution": config.preset.resolution, **size}
        facts = self._facts() | {"arguments": arguments}
        self.folder.mkdir(parents=True, exist_ok=True)
        write_whole(self.folder / "term.txt", f"{self._term}\n".encode())
        write_whole(self.folder / "drawing.svg", drawing.getvalue())
        write_whole(self.folder / FACTS, json.dumps(facts, indent=1, default=str).encode())

    def _facts(self) -> dict[str, Any]:
        """What a user of the network needs, with no path in it."""
        space, data = self._trainer.config.space, self._trainer.data
        facts = {"term": self._term, "grammar": space.source, "class_names": data.class_names}
        with contextlib.suppress(InputError):
            facts["official"] = space.official(self._term)
        return facts | {"input_shape": data.task.shape, "mean": data.mean, "std": data.std}

    def export(self, seed: int) -> str | None:
        """Write the trained network for plain PyTorch, unless it is there. Return the cause if that fails."""
        weights, path = (self.folder / f"seed-{seed}.{ending}" for ending in ("safetensors", "pt2"))
        if path.exists():
            return None
        network = self._plain()
        network.load_state_dict(safetensors.torch.load_file(weights))
        try:
            content = exported(network, self._trainer.data.task, self._facts())
        except Exception as error:  # A user's primitive may do what cannot be traced.
            return cause_of(error).splitlines()[0]
        write_whole(path, content)
        return None

    def result(self, seed: int, tick: Callable[[int, int], None]) -> Record:
        """The training's record, which has a `cause` if it failed. Only what is missing is done."""
        trainer, weights = self._trainer, self.folder / f"seed-{seed}.safetensors"
        checkpoint = Checkpoint(self.folder / f"seed-{seed}.checkpoint")

        def train() -> Record:
            record, network = trainer.train(self._term, seed, checkpoint, tick)
            if "cause" in record:
                return record
            weights.with_suffix(".pt2").unlink(missing_ok=True)
            write_whole(weights, safetensors.torch.save(self._weights(network)))
            return record | {"weights": file_digest(weights)}

        def is_whole(record: Record) -> bool:
            saved = file_digest(weights) if weights.exists() else None
            return trainer.is_reusable(record) and record.get("weights") == saved

        path = self.folder / f"seed-{seed}.json"
        try:
            record, _ = cached_record(path, trainer.key(self._term, seed), train, is_whole)
        except Exception as error:  # an accident, which the next attempt may not meet
            advice = " The GPU is lost to this process, so run the command again." if poisoned(error) else ""
            return {"cause": cause_of(error) + advice}
        checkpoint.remove()
        with contextlib.suppress(OSError):  # whoever still waits for the lock will find the record
            path.with_name(f"{path.name}.lock").unlink()
        return record

    def _weights(self, network: torch.nn.Module) -> dict[str, torch.Tensor]:
        """Select the weights of the network that `build_network` gives, without those only for training."""
        state = network.state_dict()
        return detached({name: state[name] for name in self._plain().state_dict()})

    def _plain(self) -> torch.nn.Module:
        config, task = self._trainer.config, self._trainer.data.task
        with self._trainer.device.own_randomness():
            return networks.build(config.space, self._term, task, config.preset.bare_size, config.primitives)

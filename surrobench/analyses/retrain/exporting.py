"""A trained network as a file that plain PyTorch loads."""

import io
import json
from collections.abc import Mapping
from typing import Any

import torch

from surrobench.objectives.architectures.networks.modules.measuring import one_input
from surrobench.objectives.architectures.task import Task

FACTS = "network.json"


def exported(network: torch.nn.Module, task: Task, facts: Mapping[str, Any]) -> bytes:
    """It takes a batch of any size, and for characters any length up to its context."""
    # Export takes a size of 1 to be fixed.
    inputs = tuple(torch.cat([own, own]) for own in one_input(network, task))
    free = {0: torch.export.Dim.AUTO} | ({1: torch.export.Dim.AUTO} if task.kind == "characters" else {})
    program = torch.export.export(network.eval(), inputs, dynamic_shapes=(free,) * len(inputs))
    torch.export.save(program, file := io.BytesIO(), extra_files={FACTS: json.dumps(facts)})
    return file.getvalue()

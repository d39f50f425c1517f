"""The teacher's weights, trained once for each set of digits and kept in the cache."""

import hashlib
import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
from rich.console import Console

from surrobench.core.cache import cache_folder
from surrobench.core.errors import SurrobenchError
from surrobench.core.threads import ONE_THREAD
from surrobench.objectives.data.cached import make_once

RECIPE = 1
"""Raise it, and `Distillation.revision`, when the network or its training changes."""

# Devices and thread counts change the last bits, and JAX fixes both when it starts. So training gets a
# new interpreter, and the teacher is the same whichever process asked for it first.
_ONE_CPU_THREAD = {"JAX_PLATFORMS": "cpu"} | ONE_THREAD


def trained_teacher(images: np.ndarray, labels: np.ndarray) -> np.ndarray:
    content = hashlib.sha256(images.tobytes() + labels.tobytes()).hexdigest()[:16]
    path = cache_folder() / "teachers" / f"lenet5-{RECIPE}-{content}.npz"
    make_once(path, _is_sound, lambda target: _train(images, labels, target))
    return _read(path)


def _read(path: Path) -> np.ndarray:
    with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as archive:
        return archive["weights"]


def _is_sound(path: Path) -> bool:
    try:
        return bool(np.isfinite(_read(path)).all())  # reading checks the archive's own checksum
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return False


def _train(images: np.ndarray, labels: np.ndarray, target: Path) -> None:
    Console(stderr=True).print("Training the teacher for distillation. This is done once.")
    digits = target.with_name("digits.npz")
    np.savez(digits, images=images, labels=labels)
    trainer = subprocess.run(
        [sys.executable, "-P", "-m", "surrobench.objectives.distillation.training", digits, target],
        env=os.environ | _ONE_CPU_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        capture_output=True,
        text=True,
    )
    if trainer.returncode:
        cause = trainer.stderr.strip().rpartition("\n")[2]
        raise SurrobenchError(f"Training the teacher failed with exit status {trainer.returncode}. {cause}")

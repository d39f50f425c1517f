"""MNIST's training digits, by Yann LeCun, Corinna Cortes and Christopher Burges."""

import gzip
import struct
from pathlib import Path

import numpy as np

from surrobench.objectives.data.downloads import DataFile, is_packed

_MIRRORS = (
    "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "https://storage.googleapis.com/cvdf-datasets/mnist/",
)
TRAINING_FILES = (
    DataFile(
        "mnist",
        "train-images-idx3-ubyte.gz",
        _MIRRORS,
        "sha256:440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
        unpacked_checksum="md5:6bbc9ace898e44ae57da46a324031adb",
    ),
    DataFile(
        "mnist",
        "train-labels-idx1-ubyte.gz",
        _MIRRORS,
        "sha256:3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
        unpacked_checksum="md5:a25bea736e30d166cdddb491f175f624",
    ),
)


def training_digits(folder: Path | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Images of shape (60000, 28, 28), and their labels, both as bytes."""
    images, labels = (_read_idx(file.fetch(folder)) for file in TRAINING_FILES)
    return images, labels


def _read_idx(path: Path) -> np.ndarray:
    """The fourth byte is the rank. The sizes follow, then the array. The checksum vouches for the rest."""
    content = gzip.decompress(path.read_bytes()) if is_packed(path) else path.read_bytes()
    rank = content[3]
    shape = struct.unpack_from(f">{rank}I", content, offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * rank).reshape(shape)

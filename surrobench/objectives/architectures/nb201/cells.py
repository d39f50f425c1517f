"""The benchmark's cells: each one's row in a table, and the size of its network."""

from itertools import product
from typing import Literal

import numpy as np

from surrobench.nas_spaces.nb201 import OPERATIONS

Dataset = Literal["cifar10", "cifar100", "imagenet16"]

EDGES = 6
ORDER = ("none", "skip_connect", "nor_conv_1x1", "nor_conv_3x3", "avg_pool_3x3")
"""A cell's row is its operations' places in this list, read as a number in base 5."""
ROWS = {
    f"Cell({', '.join(edges)})": row
    for row, edges in enumerate(product([OPERATIONS[name] for name in ORDER], repeat=EDGES))
}
COUNT = len(ROWS)

_SIDE_AND_CLASSES = {"cifar10": (32, 10), "cifar100": (32, 100), "imagenet16": (16, 120)}
_WIDTHS = (16, 32, 64)
_CELLS_PER_STAGE = 5


def sizes(dataset: Dataset) -> dict[str, np.ndarray]:
    """Each cell's network's parameters, and the multiply-accumulates of its convolutions and linear layer.

    As in the benchmark, a convolution counts even where it lies on no path from input to output.
    """
    side, classes = _SIDE_AND_CLASSES[dataset]
    edges = np.indices((len(ORDER),) * EDGES).reshape(EDGES, COUNT)
    narrow, wide = ((edges == ORDER.index(name)).sum(axis=0) for name in ("nor_conv_1x1", "nor_conv_3x3"))
    parameters, operations = np.zeros((2, COUNT), np.int64)
    for stage, width in enumerate(_WIDTHS):
        # The stem opens the first stage. Two 3 × 3 convolutions and a 1 × 1 shortcut open each other one.
        opening, norms = (
            (9 * 3 * width, 1) if stage == 0 else ((9 + 1) * (width // 2) * width + 9 * width**2, 2)
        )
        weights = opening + _CELLS_PER_STAGE * (narrow + 9 * wide) * width**2
        parameters += weights + 2 * width * (norms + _CELLS_PER_STAGE * (narrow + wide))
        operations += weights * (side // 2**stage) ** 2
    last = _WIDTHS[-1]
    return {
        "parameters": parameters + 2 * last + (last + 1) * classes,
        "operations": operations + last * classes,
    }

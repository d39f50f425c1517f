"""Resize and measure images, which are bytes of shape (examples, channels, height, width)."""

from collections.abc import Iterator

import numpy as np

from surrobench.core.errors import SettingError, brief
from surrobench.objectives.architectures.datasets.splits import Examples

Statistics = tuple[tuple[float, ...], tuple[float, ...]]
"""Each channel's mean and standard deviation, out of 255."""

LARGEST_SIDE = 1024
CHUNK_VALUES = 2**21


def check_resolution(resolution: int | None) -> None:
    if resolution is not None and not 1 <= resolution <= LARGEST_SIDE:
        raise SettingError(
            f"resolution is an image's side, from 1 to {LARGEST_SIDE} pixels; got {brief(resolution)}.",
            "resolution",
        )


def allocate(count: int, shape: tuple[int, ...]) -> np.ndarray:
    try:
        return np.empty((count, *shape), np.uint8)
    except MemoryError:
        raise SettingError(
            f"{count:,} images of {shape[1]} × {shape[2]} pixels do not fit in memory. "
            "Set a smaller resolution.",
            "resolution",
        ) from None


def chunks(count: int, values_each: int) -> Iterator[slice]:
    """Slices that are small enough to convert to floats."""
    step = max(1, CHUNK_VALUES // values_each)
    return (slice(start, start + step) for start in range(0, count, step))


def gather(examples: Examples, shape: tuple[int, ...]) -> np.ndarray:
    """The examples' images in one array, resized if they have another shape."""
    images = allocate(len(examples), shape)
    for chunk in chunks(len(images), max(images[0].size, examples.read(examples.rows[:1]).size)):
        found = examples.read(examples.rows[chunk])
        images[chunk] = found if found.shape[1:] == shape else resize(found, shape[-1])
    return images


def resize(images: np.ndarray, side: int) -> np.ndarray:
    """The central square of each image, resampled bilinearly with antialiasing, as Pillow does it."""
    height, width = images.shape[2:]
    down, across = (_weights(length, min(height, width), side) for length in (height, width))
    return np.rint(down @ images.astype(np.float64) @ across.T).astype(np.uint8)


def _weights(length: int, kept: int, side: int) -> np.ndarray:
    """A (side, length) matrix: for each new pixel a triangle over the old ones, widened when shrinking."""
    scale = kept / side
    centres = (length - kept) / 2 + (np.arange(side) + 0.5) * scale
    weights = np.maximum(0, 1 - abs(np.arange(length) + 0.5 - centres[:, None]) / max(scale, 1))
    return weights / weights.sum(axis=1, keepdims=True)


def statistics(images: np.ndarray) -> Statistics:
    """A constant channel gets the deviation 1, so that it normalises to zero."""
    counts = np.zeros((images.shape[1], 256))
    for chunk in chunks(len(images), images[0].size):
        counts += [np.bincount(channel.ravel(), minlength=256) for channel in images[chunk].swapaxes(0, 1)]
    levels, total = np.arange(256), counts[0].sum()
    mean = counts @ levels / total
    std = np.sqrt((counts * (levels - mean[:, None]) ** 2).sum(axis=1) / total)
    return tuple(mean.round(4).tolist()), tuple((std.round(4) + (std.round(4) == 0)).tolist())

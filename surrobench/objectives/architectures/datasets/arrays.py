"""Read a user's images from NumPy archives."""

import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from surrobench.core.errors import InputError, brief, describe
from surrobench.objectives.architectures.datasets.images import chunks
from surrobench.objectives.architectures.datasets.labels import number_classes
from surrobench.objectives.architectures.datasets.splits import SPLIT_WORD, split_named
from surrobench.objectives.data.parsed import Arrays

MISMATCH = 50
"""Two splits whose ranges of pixels differ by this factor were saved on different scales."""

_KEYS = {
    "inputs": ("images", "image", "imgs", "img", "x", "inputs", "data", "arr0"),
    "labels": ("labels", "label", "y", "targets", "target", "arr1"),
}


def read_archives(files: Mapping[str, Path], owner: Path) -> Arrays:
    """`files` maps splits to archives. An array whose own name has a split's belongs to that split."""
    found: dict[str, dict[str, np.ndarray]] = {}
    for default, path in files.items():
        for split, pair in _read_archive(path, default).items():
            if found.setdefault(split, pair) is not pair:
                raise InputError(f"{owner} holds the {split} split twice. Remove one.")
    if "train" not in found:
        raise InputError(f'{owner} has no training split. Name its arrays "x_train" and "y_train".')

    images = {split: _channels_first(pair["inputs"], owner) for split, pair in found.items()}
    labels = {split: _flat(pair["labels"], owner) for split, pair in found.items()}
    for split in found:
        if len(images[split]) != len(labels[split]):
            raise InputError(
                f"{owner}: the {split} split has {len(images[split]):,} images but {len(labels[split]):,} "
                "labels. Give one label for each image, with the examples on the first axis."
            )
        if images[split].shape[1:] != images["train"].shape[1:]:
            raise InputError(
                f"{owner}: the {split} split's images have the shape {images[split].shape[1:]}, and the "
                f"training split's {images['train'].shape[1:]}. Save them alike."
            )
    classes = number_classes(labels, owner)
    return {f"{split}_inputs": pixels for split, pixels in _as_bytes(images, owner).items()} | classes


def _read_archive(path: Path, default: str) -> dict[str, dict[str, np.ndarray]]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return {
                split: {role: _array(archive, key, path) for role, key in keys.items()}
                for split, keys in _roles(archive.files, default, path).items()
            }
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError) as error:
        raise InputError(f"Cannot read {path} ({describe(error)}). Save it again with numpy.savez.") from None


def _roles(keys: list[str], default: str, path: Path) -> dict[str, dict[str, str]]:
    """For each split, the keys of its inputs and its labels."""
    roles: dict[str, dict[str, str]] = {}
    for key in keys:
        plain = re.sub(r"[\W_]", "", key.lower())
        word = SPLIT_WORD.search(plain)
        split = (word and split_named(word[0])) or default
        for role, names in _KEYS.items():
            if SPLIT_WORD.sub("", plain, count=1) not in names:
                continue
            if (other := roles.setdefault(split, {}).setdefault(role, key)) != key:
                raise InputError(f'{path}: both "{other}" and "{key}" could be the {role}. Remove one.')
    if not roles or any(len(pair) < 2 for pair in roles.values()):
        raise InputError(
            f'{path} holds {brief(keys)}. It needs "images" and "labels", or "x" and "y", or such a pair '
            'for each split, as in "x_train" and "y_train".'
        )
    return roles


def _array(archive: Mapping[str, np.ndarray], key: str, path: Path) -> np.ndarray:
    try:
        array = np.asarray(archive[key])
    except ValueError as error:
        raise InputError(
            f'{path}: cannot read "{key}" ({error}). Arrays of Python objects are pickles, which can run '
            "code. Save labels with .astype(str), and images of mixed sizes as files, a folder per class."
        ) from None
    if not array.size or not array.ndim:
        raise InputError(f'{path}: "{key}" holds no examples. Fill or remove it.')
    return array


def _channels_first(images: np.ndarray, owner: Path) -> np.ndarray:
    if images.dtype.kind not in "buif":
        raise InputError(f"{owner}: the images are of type {images.dtype}. Save them as numbers.")
    match images.shape:
        case (_, _, _):
            return images[:, None]
        case (_, first, middle, last) if first != last:
            # The channels are the axis beside a square, and otherwise the shorter end.
            is_last = first == middle or (middle != last and last < first)
            return np.moveaxis(images, 3, 1) if is_last else images
    raise InputError(
        f"{owner}: cannot tell height, width and channels in the shape {images.shape}. Save the images as "
        "(examples, height, width), with any channels before the height or after the width."
    )


def _flat(labels: np.ndarray, owner: Path) -> np.ndarray:
    if labels.ndim == 2 and 1 in labels.shape:
        labels = labels.ravel()
    elif labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        labels = labels.argmax(axis=1)
    if labels.ndim != 1:
        raise InputError(
            f"{owner}: the labels have the shape {labels.shape}, and are not one-hot. "
            "Give one class for each image."
        )
    if labels.dtype.kind == "S":
        return np.strings.decode(labels, "latin-1")
    if labels.dtype.kind not in "buiU" and not (
        labels.dtype.kind == "f" and np.isfinite(labels).all() and (labels == labels.round()).all()
    ):
        raise InputError(
            f"{owner}: some labels are neither whole numbers nor names. Give each image a class."
        )
    return labels


def _as_bytes(images: Mapping[str, np.ndarray], owner: Path) -> dict[str, np.ndarray]:
    """Pixels from 0 to 255. The training split sets the scale, and every split shares it."""
    train = images["train"]
    if other := next((split for split, pixels in images.items() if _kind(pixels) != _kind(train)), None):
        raise InputError(
            f"{owner}: the {other} split's pixels are {images[other].dtype}, and the training split's "
            f"{train.dtype}. Save them alike."
        )
    if not all(np.isfinite([pixels.min(), pixels.max()]).all() for pixels in images.values()):
        raise InputError(f"{owner}: some pixels are NaN or infinite. Replace them.")
    if all(pixels.dtype == np.uint8 for pixels in images.values()):
        return {split: np.ascontiguousarray(pixels) for split, pixels in images.items()}
    low, high = float(train.min()), float(train.max())
    if low >= 0 and high <= 1:
        low, high = 0, 1
    elif low >= 0 and high <= 255 and (train == train.round()).all():
        low, high = 0, 255
    for split, pixels in images.items():
        if _span(train) and not 1 / MISMATCH < _span(pixels) / _span(train) < MISMATCH:
            raise InputError(
                f"{owner}: the {split} split's pixels run from {pixels.min():g} to {pixels.max():g}, and the "
                f"training split's from {train.min():g} to {train.max():g}. Scale them alike."
            )
    scaled = {split: np.empty(pixels.shape, np.uint8) for split, pixels in images.items()}
    for split, pixels in images.items():
        for chunk in chunks(len(pixels), pixels[0].size):
            shares = (pixels[chunk].astype(float) - low) / (high - low or 1)
            scaled[split][chunk] = np.rint(255 * shares.clip(0, 1))
    return scaled


def _span(pixels: np.ndarray) -> float:
    return float(pixels.max()) - float(pixels.min())


def _kind(pixels: np.ndarray) -> str:
    return pixels.dtype.kind.replace("u", "i")

"""Read a user's images from a folder per class."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from surrobench.core.errors import InputError, SettingError, describe
from surrobench.objectives.architectures.datasets.images import LARGEST_SIDE, allocate
from surrobench.objectives.architectures.datasets.labels import number_classes
from surrobench.objectives.architectures.datasets.splits import split_named
from surrobench.objectives.data.parsed import Arrays

Listing = Mapping[str, Mapping[Path, str]]
"""For each split, its image files and their classes."""

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
_SUFFIXES |= {".heic", ".heif", ".avif"}  # so that these are refused by name, and not passed over as strays
_HIDDEN = (".", "__MACOSX", "@eaDir")


def list_images(folder: Path) -> Listing:
    """Hidden files, and those that are not named like images, are left out."""
    parts = [(split, path) for path in _folders(folder) if (split := split_named(path.name))]
    if not any(split == "train" and _folders(path) for split, path in parts):
        parts = [("train", folder)]  # a folder of pictures that is called "train" is a class
    listing: dict[str, dict[Path, str]] = {}
    for split, path in parts:
        if split in listing:
            raise InputError(f"{folder} holds the {split} split twice. Remove {path.name}, or the other.")
        listing[split] = {file: kind.name for kind in _folders(path) for file in _image_files(kind)}
        if not listing[split]:
            raise InputError(
                f"{path} has no images in sub-folders. Give it a folder for each class, or .npz or CSV "
                'files with "train" and "test" in their names.'
            )
    return listing


def read_images(listing: Listing, resolution: int | None, owner: Path) -> Arrays:
    arrays = number_classes({split: np.array([*files.values()]) for split, files in listing.items()}, owner)
    first, *_ = everything = [file for files in listing.values() for file in files]
    mode = "L" if all(map(_is_grey, everything)) else "RGB"
    shape = _pixels(first, mode, resolution).shape
    if max(shape) > LARGEST_SIDE:
        raise SettingError(
            f"{first} is {_size(shape)}, too large to train on. Set a resolution.", "resolution"
        )
    for split, files in listing.items():
        arrays[f"{split}_inputs"] = images = allocate(len(files), shape)
        for image, file in zip(images, files, strict=True):
            pixels = _pixels(file, mode, resolution)
            if pixels.shape != shape:
                raise SettingError(
                    f"{file} is {_size(pixels.shape)}, but {first} is {_size(shape)}. "
                    "Set a resolution, such as 32, to which all are resized.",
                    "resolution",
                )
            image[:] = pixels
    return arrays


def entries(folder: Path) -> list[Path]:
    """What a folder holds that is not hidden, in an order that is the same on every system."""
    try:
        names = sorted(entry.name for entry in os.scandir(folder))
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}. Check its permissions.") from None
    return [folder / name for name in names if not name.startswith(_HIDDEN)]


def _folders(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if path.is_dir()]


def _image_files(folder: Path) -> Iterator[Path]:
    for path in entries(folder):
        if not path.is_dir():
            if path.suffix.lower() in _SUFFIXES:
                yield path
        elif not folder.resolve().is_relative_to(path.resolve()):  # a link back up would never end
            yield from _image_files(path)


@contextmanager
def _opened(file: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(file, formats=_FORMATS) as image:
            yield image
    except Exception as error:  # Pillow's decoders raise many kinds
        raise InputError(
            f"Cannot read the image {file} ({describe(error)}). Remove it, or save it again as PNG or JPEG."
        ) from None


def _is_grey(file: Path) -> bool:
    with _opened(file) as image:
        return Image.getmodebase(image.mode) == "L"


def _pixels(file: Path, mode: str, resolution: int | None) -> np.ndarray:
    """(channels, height, width): upright, in eight bits, and on white where the image is transparent."""
    with _opened(file) as image:
        if resolution:
            image.draft(None, (4 * resolution, 4 * resolution))  # a large JPEG decodes far faster when shrunk
        image = ImageOps.exif_transpose(image)
        if image.mode == "F":
            raise InputError("its pixels are floats, of no known range")
        if image.mode.startswith("I"):  # sixteen bits, which Pillow would clip
            image = Image.fromarray(np.rint(np.asarray(image) / 257).clip(0, 255).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image = image.convert(mode)
        if resolution:
            image = ImageOps.fit(image, (resolution, resolution), Image.Resampling.BILINEAR)
        return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[2]} × {shape[1]} pixels"

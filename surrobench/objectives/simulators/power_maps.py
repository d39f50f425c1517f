"""How much of each antenna's power reaches each cell of a map.

Gains are in dB, with shape (tilts, sectors, cells). Sectors are numbered site by site.
"""

import itertools
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from surrobench.core.errors import SettingError, describe

TILTS = (0, 2, 4, 6, 8, 10)  # degrees below the horizon
SOURCE = "https://github.com/Ryandry1st/CCO-in-ORAN/tree/main/cco_standalone_icassp_2021/data/power_maps"

# x, y and height in metres, and the azimuth of the first of three sectors in degrees.
_SITES = ((0, 0, 30, 0), (330, 300, 25, 45), (-310, 340, 20, 15), (-350, -290, 25, 75), (300, -350, 20, 105))
_RECEIVER_HEIGHT = 1.5
_ANTENNA_GAIN = 17
_SUBCARRIER_SHARE = -27.8  # one of 600


def modelled_gains() -> np.ndarray:
    """Five sites on a square of 1.2 km, with a 2 GHz macro-cell model of propagation and no shadowing."""
    x, y = np.mgrid[-600:601:10, -600:601:10].reshape(2, -1)
    tilts = np.array(TILTS)[:, None]
    sectors = []
    for site_x, site_y, height, azimuth in _SITES:
        drop = height - _RECEIVER_HEIGHT
        distance = np.maximum(np.hypot(x - site_x, y - site_y), 10)
        bearing = np.degrees(np.arctan2(y - site_y, x - site_x))
        path_loss = 128.1 + 37.6 * np.log10(np.hypot(distance, drop) / 1000)
        vertical_loss = np.minimum(12 * ((np.degrees(np.arctan(drop / distance)) - tilts) / 10) ** 2, 20)
        for heading in (azimuth, azimuth + 120, azimuth + 240):
            off_axis = (bearing - heading + 180) % 360 - 180
            pattern_loss = np.minimum(12 * (off_axis / 70) ** 2 + vertical_loss, 25)
            sectors.append(_ANTENNA_GAIN + _SUBCARRIER_SHARE - pattern_loss - path_loss)
    return np.stack(sectors, axis=1)


def read_gains(folder: Path) -> np.ndarray:
    """The published maps, one archive for each tilt."""
    paths = [folder / f"powermatrixDT{tilt}.npz" for tilt in TILTS]
    if missing := [path.name for path in paths if not path.is_file()]:
        raise SettingError(
            f"The folder {folder} lacks {', '.join(missing)}. Download the power maps into it from {SOURCE}",
            "maps",
        )
    maps = [_read(path) for path in paths]
    for path, gains in zip(paths, maps, strict=True):
        if gains.shape != maps[0].shape:
            raise SettingError(
                f"{path} has (sectors, x, y) = {gains.shape}, but {paths[0].name} has {maps[0].shape}. "
                "Use maps of one network.",
                "maps",
            )
    return np.stack(maps).reshape(len(TILTS), len(maps[0]), -1)


def _read(path: Path) -> np.ndarray:
    try:
        if not zipfile.is_zipfile(path):
            raise ValueError("it is not an .npz archive")
        with np.load(path, allow_pickle=False) as archive:
            return _gains(archive)
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = str(error) if type(error) is ValueError else describe(error)
        raise SettingError(
            f"{path} is no power map: {cause}. Download the raw file again from {SOURCE}", "maps"
        ) from None


def _gains(archive: Mapping[str, np.ndarray]) -> np.ndarray:
    """From received dBm, `Tx1pwr`, `Tx2pwr`, ..., and the watts that were sent, `ptx`."""
    if "ptx" not in archive or "Tx1pwr" not in archive:
        raise ValueError("it needs the arrays ptx and Tx1pwr")
    watts = archive["ptx"].astype(float)
    if watts.size != 1 or not 0 < watts.item() < np.inf:
        raise ValueError("ptx must be one positive number of watts")
    names = itertools.takewhile(archive.__contains__, (f"Tx{site}pwr" for site in itertools.count(1)))
    sites = [archive[name].astype(float) for name in names]
    if any(site.ndim != 3 or not site.size or site.shape[:2] != sites[0].shape[:2] for site in sites):
        raise ValueError("each site's powers must have the shape (x, y, sectors), on one grid")
    received = np.moveaxis(np.concatenate(sites, axis=2), 2, 0)
    if not (received < np.inf).all():  # minus infinity is no signal at all
        raise ValueError("some powers are NaN or infinite")
    return received - (10 * np.log10(watts.item()) + 30)

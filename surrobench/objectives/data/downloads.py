"""Get a published file: from the cache, from its publisher, or from a folder that the user names."""

import gzip
import hashlib
import zlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from surrobench.core.cache import cache_folder
from surrobench.core.errors import InputError, describe
from surrobench.objectives.data.cached import make_once

PATIENCE = 30  # seconds for which a server may be silent
CHUNK_BYTES = 2**16


@dataclass(frozen=True)
class DataFile:
    """One file of a data set. Checksums are written as `sha256:…` or `md5:…`."""

    dataset: str
    name: str
    mirrors: tuple[str, ...]
    """Addresses to which the name is added, in the order in which they are tried."""
    checksum: str
    unpacked_checksum: str | None = None
    """Of a gzip file's content. With it, a copy that was unpacked or packed again is accepted too."""
    other_names: tuple[str, ...] = ()
    """What else a user's copy may be called."""
    page: str | None = None
    """For a file with no mirrors, where to get it by hand."""

    def fetch(self, folder: Path | None = None) -> Path:
        """The checked file. A user's `folder` is only read; without one, the cache is filled if need be."""
        if folder is None:
            make_once(self._cached, self._is_sound, self._download)
            return self._cached
        path = self.locate(folder)
        if not self._is_sound(path):
            raise InputError(
                f"{path} is damaged or is not {self.dataset}'s file: its checksum is not {self.checksum}. "
                f"Replace it with {self.address}"
            )
        return path

    def locate(self, folder: Path) -> Path:
        """The file in a user's folder. This is quick, since nothing is read."""
        names = [self.name, self.name.removesuffix(".gz")] if self.unpacked_checksum else [self.name]
        for name in (*names, *self.other_names):
            if (folder / name).is_file():
                return folder / name
        problem = "has no such file" if folder.is_dir() else "is no folder"
        raise InputError(
            f"{self.dataset} needs {self.name}, but {folder} {problem}. Get it from {self.address}"
        )

    @property
    def address(self) -> str:
        return self.page or self.mirrors[0] + self.name

    @property
    def _cached(self) -> Path:
        return cache_folder() / "data" / self.dataset / self.name

    def _is_sound(self, path: Path) -> bool:
        try:
            return _matches(path, self.checksum) or (
                self.unpacked_checksum is not None
                and _matches(path, self.unpacked_checksum, packed=is_packed(path))
            )
        except (gzip.BadGzipFile, EOFError, zlib.error):
            return False
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None

    def _download(self, target: Path) -> None:
        if not self.mirrors:
            problem = "is damaged" if self._cached.exists() else "is missing"
            raise InputError(
                f"{self._cached} {problem}, and {self.dataset} has no address from which a program can "
                f"download it. Get its files from {self.address} and save them in {self._cached.parent}, "
                "or name the folder that holds them."
            )
        import pooch  # slow to import, and seldom needed
        from requests import RequestException

        failures = []
        for mirror in self.mirrors:
            host, bar = urlsplit(mirror).netloc, _Bar(self.name)
            downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=CHUNK_BYTES, timeout=PATIENCE)
            try:
                downloader(mirror + self.name, target, None)
                if self._is_sound(target):
                    return
                failures.append(f"{host} sent a file with the wrong checksum")
            except RequestException as error:
                failures.append(f"{host} {_cause(error)}")
            finally:
                bar.close()
        if self._cached.exists():
            failures.append("the cached copy is damaged")
        raise InputError(
            f"Cannot download {self.name} of {self.dataset}: {'; '.join(failures)}. "
            f"Try again, or get {self.address} on another machine and save it as {self._cached}"
        )


def is_packed(path: Path) -> bool:
    """Whether a file is gzip. Its name may not tell, since browsers unpack some downloads."""
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _matches(path: Path, checksum: str, packed: bool = False) -> bool:
    algorithm, _, expected = checksum.partition(":")
    with gzip.open(path) if packed else path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest() == expected


def _cause(error: Exception) -> str:
    from requests import exceptions

    match error:
        case exceptions.HTTPError(response=response) if response is not None:
            return f"answered {response.status_code} {response.reason}"
        case exceptions.ChunkedEncodingError():
            return "cut the connection"
        case exceptions.SSLError():
            return "failed the TLS check"
        case exceptions.ConnectionError() | exceptions.Timeout():
            return "cannot be reached, or stopped answering"
        case _:
            return f"failed with {describe(error)}"


class _Bar:
    """A rich progress bar with the interface that pooch expects. It appears with the first bytes."""

    total = 0

    def __init__(self, name: str) -> None:
        columns = (name, BarColumn(), DownloadColumn(), TimeRemainingColumn())
        self._progress = Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
        self._task = self._progress.add_task(name, total=None)

    def update(self, size: int) -> None:
        self._progress.update(self._task, advance=size, total=self.total or None)
        self._progress.start()

    def reset(self) -> None:
        if self.total:  # pooch then adds the total, to make the bar exactly full
            self._progress.update(self._task, completed=0)

    def close(self) -> None:
        if self._progress.live.is_started:
            self._progress.stop()

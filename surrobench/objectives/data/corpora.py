"""Tiny Shakespeare, compiled by Andrej Karpathy, and the IMDb reviews of Maas et al. (ACL 2011)."""

from pathlib import Path

import numpy as np

from surrobench.objectives.data.archives import Archive
from surrobench.objectives.data.downloads import DataFile
from surrobench.objectives.data.parsed import Arrays, parse_once

SHAKESPEARE = DataFile(
    "tiny_shakespeare",
    "input.txt",
    ("https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/",),
    "sha256:86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed",
    other_names=("tiny_shakespeare.txt", "tinyshakespeare.txt"),
)
IMDB = Archive(
    DataFile(
        "imdb",
        "aclImdb_v1.tar.gz",
        ("http://ai.stanford.edu/~amaas/data/sentiment/",),
        "sha256:c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe",
    ),
    "aclImdb",
    tuple(f"{split}/{label}/[0-9]*.txt" for split in ("train", "test") for label in ("neg", "pos")),
)


def read_shakespeare(folder: Path | None = None) -> str:
    return SHAKESPEARE.fetch(folder).read_text("utf-8")


def read_imdb(folder: Path | None = None) -> Arrays:
    """For each split: all its reviews end to end as UTF-8, the `bounds` between them, and their labels."""
    files = IMDB.files(folder) if folder else []
    if folder and not files:
        raise IMDB.missing(folder)

    def parse() -> Arrays:
        reviews, arrays = dict(IMDB.members(folder)), {}
        for split in ("train", "test"):
            names = sorted(name for name in reviews if name.startswith(split))
            arrays[f"{split}_text"] = np.frombuffer(b"".join(reviews[name] for name in names), np.uint8)
            arrays[f"{split}_bounds"] = np.cumsum([0, *(len(reviews[name]) for name in names)])
            arrays[f"{split}_labels"] = np.array(["/pos/" in name for name in names], np.int64)
        return arrays

    return parse_once("imdb", parse, folder, files)

"""Where surrobench keeps what it can make again."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """`SURROBENCH_CACHE` if it is set, else the user's cache folder. It may be deleted at any time."""
    chosen = os.environ.get("SURROBENCH_CACHE")
    return Path(chosen).expanduser().resolve() if chosen else platformdirs.user_cache_path("surrobench")

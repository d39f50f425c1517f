import os
from pathlib import Path

# Before NumPy or JAX is imported: tests run side by side, and thread counts change the last bits.
os.environ.update(PJRT_NPROC="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
os.environ.setdefault("SURROBENCH_CACHE", str(ROOT / ".test_cache"))


@pytest.fixture
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the real data and reference values in ../shared")
    return folder

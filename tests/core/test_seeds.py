import zlib

import numpy as np
import pytest

from surrobench.core.errors import InputError
from surrobench.core.seeds import draw_seed, generator


def test_each_seed_and_purpose_has_its_own_stream():
    cases = [
        (seed, *purpose)
        for seed in (0, 1, 2**32, 2**70)
        for purpose in [(), ("fit",), ("fit", 0), ("fit", 1), ("search", 0)]
    ]
    assert len({generator(*case).random() for case in cases}) == len(cases)


def test_streams_are_derived_as_stored_runs_expect():
    expected = np.random.default_rng(np.random.SeedSequence(3, spawn_key=(zlib.crc32(b"search"), 7)))
    assert generator(np.int64(3), "search", 7).random() == expected.random()


def test_drawn_seeds_fit_32_bit_integers():
    rng = generator(0)
    assert all(0 <= draw_seed(rng) < 2**31 for _ in range(100))


@pytest.mark.parametrize("seed", [-1, 1.0, True, None, "1"])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(InputError, match="A seed is a whole number"):
        generator(seed)

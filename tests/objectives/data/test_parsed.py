import numpy as np
import pytest

from surrobench.objectives.data.parsed import parse_once

ARRAYS = {"a": np.arange(600, dtype="i2").reshape(20, 30), "b": np.eye(3)[:2].T}


@pytest.fixture
def parse(cache):
    def counted():
        counted.calls += 1
        return ARRAYS

    counted.calls = 0
    return counted


def test_arrays_are_parsed_once_and_kept_as_a_plain_archive(parse, cache):
    for found in (
        parse_once("toy", parse),
        parse_once("toy", parse),
        dict(np.load(cache / "parsed/toy.npz")),
    ):
        np.testing.assert_equal(found, ARRAYS)
    assert parse.calls == 1


@pytest.mark.parametrize("damage", [lambda old: old[:500], lambda old: old[:500] + b"!" + old[501:]])
def test_a_damaged_copy_is_parsed_again(parse, cache, damage):
    parse_once("toy", parse)
    path = cache / "parsed" / "toy.npz"
    path.write_bytes(damage(path.read_bytes()))
    np.testing.assert_equal(parse_once("toy", parse), ARRAYS)


def test_a_changed_file_is_parsed_again_and_replaces_its_old_copy(parse, cache, tmp_path):
    file = tmp_path / "mine"
    for calls, text in enumerate(["old", "newer"], 1):
        file.write_text(text)
        for _ in range(2):
            parse_once("toy", parse, file, [file])
        assert parse.calls == calls
    assert len(list(cache.glob("parsed/*.npz"))) == 1

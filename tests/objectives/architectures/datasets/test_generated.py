from collections import Counter

import numpy as np
import pytest

import surrobench as sb
from surrobench.objectives.architectures.datasets.generated import generate, sums, tiles

LABELS = np.random.default_rng(0).permutation(60) % 10


def quarters(examples):
    made = examples.read(examples.rows)
    return np.stack(
        [made[..., :32, :32], made[..., :32, 32:], made[..., 32:, :32], made[..., 32:, 32:]], axis=1
    )


def test_a_tile_counts_the_classes_of_four_distinct_images():
    images = np.broadcast_to(np.arange(60, dtype="u1")[:, None, None, None], (60, 3, 32, 32))
    examples = tiles(images, LABELS, 400, np.random.RandomState(0), False)
    found = quarters(examples).reshape(400, 4, -1)
    assert (found == found[..., :1]).all()
    shares = {0: [4], 1: [2, 2], 2: [1, 1, 2], 3: [1, 1, 1, 1]}
    for shown, label in zip(found[..., 0], examples.labels, strict=True):
        assert len(set(shown)) == 4
        assert sorted(Counter(LABELS[shown]).values()) == shares[label]
    assert np.bincount(examples.labels).min() > 70
    first_two = LABELS[found[examples.labels == 1, :2, 0]]
    assert np.mean(first_two[:, 0] == first_two[:, 1]) == pytest.approx(1 / 3, abs=0.15)


def test_training_tiles_are_cropped_and_flipped_once_and_for_all():
    image = np.random.default_rng(0).integers(1, 256, size=(3, 32, 32), dtype="u1")
    padded = np.pad(image, [(0, 0), (4, 4), (4, 4)])
    allowed = {
        padded[:, top : top + 32, left : left + 32][..., ::step].tobytes()
        for top in range(9)
        for left in range(9)
        for step in (1, -1)
    }
    examples = tiles(np.broadcast_to(image, (60, 3, 32, 32)), LABELS, 400, np.random.RandomState(0), True)
    assert {tile.tobytes() for tile in quarters(examples).reshape(-1, 3, 32, 32)} == allowed
    assert np.array_equal(examples.read(np.array([7])), examples.read(examples.rows)[7:8])


def test_tiles_need_enough_images():
    with pytest.raises(sb.InputError, match="four images of each class"):
        tiles(np.zeros((30, 3, 32, 32), "u1"), np.arange(30) % 10, 5, np.random.RandomState(0), True)


def test_addnist_is_labelled_by_its_sum_and_is_balanced():
    examples = sums(LABELS.reshape(60, 1, 1, 1), LABELS, 40_000, np.random.RandomState(0), True)
    digits = examples.read(examples.rows).reshape(-1, 3)
    assert np.array_equal(digits.sum(axis=1) - 1, examples.labels)
    assert np.bincount(examples.labels) == pytest.approx([2000] * 20, rel=0.1)
    assert len(np.unique(digits, axis=0)) == 1000 - 1 - 84  # all but 0 + 0 + 0, and the sums above 20


def test_only_the_test_split_is_made_of_test_images():
    arrays = {"train_labels": LABELS, "train_inputs": np.zeros((60, 1, 1, 1))}
    source = generate(sums, arrays | {"test_labels": LABELS, "test_inputs": np.ones((60, 1, 1, 1))})
    found = [
        (len(part), part.read(part.rows).mean()) for part in (source.train, source.validation, source.test)
    ]
    assert found == [(45_000, 0), (15_000, 0), (10_000, 1)]

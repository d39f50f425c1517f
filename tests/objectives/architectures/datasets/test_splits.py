import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import surrobench as sb
from surrobench.objectives.architectures.datasets.splits import Examples, Source, divide, limit
from surrobench.objectives.architectures.task import Task


def numbered(counts, start=0):
    """Examples, sorted by class, whose inputs are their own numbers."""
    labels = np.repeat(np.arange(len(counts)), counts)
    return Examples.of(start + np.arange(len(labels)), labels)


def members(examples):
    return set(examples.read(examples.rows).tolist())


@given(
    st.lists(st.integers(5, 60), min_size=2, max_size=6),
    st.booleans(),
    st.booleans(),
    st.sampled_from([None, 0.3]),
)
def test_a_search_never_sees_the_test_split(counts, has_validation, has_test, share):
    source = Source(
        numbered(counts),
        numbered(counts, 1000) if has_validation else None,
        numbered(counts, 2000) if has_test else None,
    )
    train, validation = map(members, divide(source, False, share))
    final, test = map(members, divide(source, True, share))
    assert len(train | validation | test) == len(train) + len(validation) + len(test)
    assert train <= final
    assert not final & test
    assert test == members(divide(source, True, None)[1])
    if share:
        assert len(validation) == round(share * len(final))


@given(st.lists(st.integers(1, 200), min_size=2, max_size=6), st.floats(0, 1))
def test_a_cut_is_stratified_and_nested_and_keeps_labels_with_their_inputs(counts, share):
    whole = numbered(counts)
    count = max(len(counts), round(share * len(whole)))
    part, rest = whole.cut(count)
    found = np.bincount(part.labels, minlength=len(counts))
    assert found.min() >= 1
    assert abs(found - np.multiply(counts, count / len(whole))).max() <= len(counts)
    assert members(part) <= members(whole.cut(count + 7)[0])
    for examples in (part, rest):
        assert np.array_equal(whole.labels[examples.rows], examples.labels)


def test_splits_are_the_same_in_every_release():
    train, validation = divide(Source(numbered([6, 6])), False, None)
    assert (train.rows.tolist(), validation.rows.tolist()) == ([6, 11, 2, 8, 7, 0, 1, 3], [10, 4])


def test_a_file_sorted_by_class_is_shuffled():
    for final in (False, True):
        train, _ = divide(Source(*(numbered([100, 100]) for _ in range(3))), final, None)
        assert 0.3 < train.labels[:100].mean() < 0.7


@pytest.mark.parametrize(
    ("subset", "sizes"), [(4000, (4000, 1000)), (100, (100, 500)), (10**6, (8000, 2000))]
)
def test_a_subset_holds_out_in_proportion_but_not_too_few(subset, sizes):
    parts = limit(numbered([4000, 4000]), numbered([1000, 1000]), subset, Task("images", (1, 1, 1), 2))
    assert tuple(map(len, parts)) == sizes


def test_too_few_examples():
    with pytest.raises(sb.InputError, match="Take 3 or more"):
        limit(numbered([9, 9, 9]), numbered([9, 9, 9]), 2, Task("images", (1, 1, 1), 3))
    with pytest.raises(sb.InputError, match="too few to hold out"):
        numbered([2, 2]).hold_out(0.95)

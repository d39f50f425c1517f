import copy

import numpy as np
import pytest

import surrobench as sb


def test_positions_are_one_hot_where_the_terms_are_shallow():
    space = sb.grammar("nb201", encoding="positions")
    terms, operations = space.sample(20), ["zero", "id", "conv1x1", "conv3x3", "avg_pool"]
    expected = [[own == name for own in term.arguments for name in operations] for term in terms]
    assert np.array_equal(space.encode(terms), expected)


def test_deeper_productions_are_counted_under_their_position():
    space = sb.grammar("hierarchical_nb201", encoding="positions")
    (term,) = space.sample(1)
    first, last = term.replace("mish", "relu", 1), "relu".join(term.rsplit("mish", 1))
    changes = space.encode([first, last]) - space.encode([term])
    assert [sorted(np.sign(row[row != 0])) for row in changes] == [[-1, 1], [-1, 1]]
    assert not (changes[0] * changes[1]).any()


def test_hashed_counts_keep_the_distances_of_the_kernel():
    space = sb.grammar("hierarchical_nb201", encoding="wl")
    terms = space.sample(40)
    x, gram = space.encode(terms), sb.surrogate("hwl", rounds=1).gram(space, terms)
    pairs = np.triu_indices(40, 1)
    assert np.corrcoef(np.square(x[:, None] - x).sum(axis=2)[pairs], 1 - gram[pairs])[0, 1] > 0.8


def test_cells_with_one_graph_have_one_wl_encoding():
    x = sb.grammar("nb201", encoding="wl").encode(
        ["Cell(id, zero, zero, zero, conv3x3, zero)", "Cell(zero, conv3x3, avg_pool, zero, zero, id)"]
    )
    assert np.array_equal(*x)


@pytest.mark.parametrize("encoding", ["positions", "wl", "both"])
@pytest.mark.parametrize("name", ["hierarchical_cell", "nanogpt", "darts"])
def test_a_row_lies_in_the_cube_and_depends_on_its_term_alone(name, encoding):
    space = sb.grammar(name, encoding=encoding)
    terms = space.sample(20)
    x = space.encode(terms)
    assert x.shape == (20, space.dim) and x.min() >= 0 and x.max() <= 1 and len(np.unique(x, axis=0)) == 20
    np.testing.assert_allclose(copy.deepcopy(space).encode(terms[7:8]), x[7:8], atol=1e-12)


def test_random_grammars_encode(toys):
    for _, space in toys[:12]:
        x = space.encoded("both").encode(space.sample(4))
        assert x.shape[1] and ((x >= 0) & (x <= 1)).all()

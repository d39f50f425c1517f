import sys

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from surrobench.surrogates.scaling import Scaling

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("size", [1e-300, 1, 1e300])
def test_each_output_is_standardised_whatever_its_size(size):
    values = np.array([[1, 70], [2, 50], [3, 30]]) * [size, 1.0]
    scaling = Scaling.of(values)
    np.testing.assert_allclose(scaling.apply(values), [[-1, 1], [0, 0], [1, -1]], atol=1e-14)
    np.testing.assert_allclose(scaling.undo(scaling.apply(values)), values)


@pytest.mark.parametrize(
    "values", [[0], [7], [0.1] * 3, [0.3, 0.1 + 0.2], [1e20, 1e20 + 2**14], [0] * 9 + [5e-324]]
)
def test_values_that_differ_by_rounding_alone_count_as_equal(values):
    column = np.array(values, dtype=float)[:, None]
    np.testing.assert_allclose(Scaling.of(column).apply(column), 0, atol=1e-6)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=9))
@example([-sys.float_info.max, sys.float_info.max])
def test_any_finite_values_come_out_small_and_in_order(values):
    column = np.sort(values)[:, None]
    scaled = Scaling.of(column).apply(column)[:, 0]
    assert np.abs(scaled).max() < 3
    assert (np.diff(scaled) >= 0).all()

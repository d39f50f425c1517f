import json
import math

import numpy as np
import pandas as pd
import pytest

import surrobench as sb

SPACE = sb.Space({name: sb.Real(-2, 3) for name in "abcde"})
POINTS, NEW = SPACE.sample(12), SPACE.sample(3, seed=1)
VALUES = np.array([point["a"] * point["b"] for point in POINTS])


@pytest.fixture(scope="module")
def posterior():
    return sb.surrogate("gp").fit(SPACE, POINTS, VALUES)


def test_results_are_in_natural_units(posterior):
    other = sb.surrogate("gp").fit(SPACE, POINTS, 1e4 - 50 * VALUES)
    (mean, variance), (other_mean, other_variance) = posterior.predict(NEW), other.predict(NEW)
    np.testing.assert_allclose(other_mean, 1e4 - 50 * mean)
    np.testing.assert_allclose(other_variance, 2500 * variance, rtol=1e-6)
    np.testing.assert_allclose(other.noise_variance, 2500 * posterior.noise_variance, rtol=1e-6)

    draws = other.sample(NEW, 20_000)
    assert draws.shape == (20_000, 3, 1)
    assert (np.abs(draws.mean(axis=0) - other_mean) < 0.03 * np.sqrt(other_variance)).all()
    np.testing.assert_allclose(draws.var(axis=0), other_variance, rtol=0.04)


def test_draws_follow_their_seed(posterior):
    np.testing.assert_array_equal(posterior.sample(NEW, 2, seed=5), posterior.sample(NEW, 2, seed=5))
    assert (posterior.sample(NEW, 2, seed=5) != posterior.sample(NEW, 2, seed=6)).all()


def test_tables_give_what_lists_give(posterior):
    framed = sb.surrogate("gp").fit(SPACE, pd.DataFrame(POINTS), pd.DataFrame({"value": VALUES}))
    np.testing.assert_array_equal(framed.predict(pd.DataFrame(NEW)), posterior.predict(NEW))


def test_no_points_give_empty_arrays(posterior):
    assert [part.shape for part in posterior.predict([])] == [(0, 1), (0, 1)]
    assert posterior.sample([], 4).shape == (4, 0, 1)


def test_diagnostics_are_plain_json(posterior):
    assert json.loads(json.dumps(posterior.diagnostics, allow_nan=False)) == posterior.diagnostics


@pytest.mark.parametrize(
    ("space", "points", "values", "message"),
    [
        ("space", NEW, [1, 2, 3], "Expected a space"),
        (SPACE, [], [], "one or more points"),
        (SPACE, NEW, [1, 2], "got 3 and 2"),
        (SPACE, NEW[:1], 1.0, "Put a single value in a list"),
        (SPACE, NEW, {0: 5, 1: 6, 2: 7}, "Expected a list of values"),
        (SPACE, NEW, [1, [2, 3], 4], "Value 2 has 2 output"),
        (SPACE, NEW, [1, 2, math.nan], "Leave failed evaluations out"),
    ],
)
def test_bad_data_is_refused(space, points, values, message):
    with pytest.raises(sb.InputError, match=message):
        sb.surrogate("gp", length_scale=[1] * 5).fit(space, points, values)


@pytest.mark.parametrize("count", [0, 2.0, "3"])
def test_a_bad_number_of_draws_is_refused(posterior, count):
    with pytest.raises(sb.InputError, match="number of draws"):
        posterior.sample(NEW, count)

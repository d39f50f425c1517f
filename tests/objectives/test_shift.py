import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import surrobench as sb
from surrobench.objectives.instances import relabelling, translation

SEEDS = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize(
    ("name", "settings", "fixed", "moved", "centre", "width"),
    [
        ("ackley", {}, 0, 10, 0, 65.536),
        ("dtlz1", {}, 1, 4, 0.5, 1),
        ("dtlz5", {}, 2, 18, 0.5, 1),
        ("interferometer", {"camera": "ideal"}, 0, 4, 0, 2),
    ],
)
@given(shift=SEEDS, spread=st.sampled_from([0, 0.01, 0.24]))
def test_a_shift_translates_the_function_and_keeps_its_optimum(
    name, settings, fixed, moved, centre, width, shift, spread
):
    plain, shifted = sb.objective(name, **settings), sb.objective(name, shift=shift, **settings)
    offset = np.pad(translation(shift, moved, width), (fixed, 0))
    x = centre + width * spread * np.random.default_rng(shift).uniform(-1, 1, fixed + moved)
    np.testing.assert_allclose(shifted.evaluate(x + offset), plain.evaluate(x), atol=1e-8)
    assert shifted.optimum == plain.optimum


def test_the_centre_is_no_longer_special():
    values = {sb.objective("ackley", shift=shift).evaluate([0] * 10).item() for shift in range(5)}
    assert len(values) == 5
    assert min(values) > 15


@given(SEEDS)
def test_categories_are_relabelled_stage_by_stage(shift):
    choices = relabelling(shift, 25, 5)
    assert (np.sort(choices) == np.arange(5)).all()
    assert len(np.unique(choices, axis=0)) > 10
    best = np.argsort(choices)[np.arange(25), [3] * 24 + [0]]
    assert sb.objective("pest_control", shift=shift).evaluate(best) == pytest.approx(11.9916)

import moocore
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrobench.bo_loop.acquisition.boxes import Boxes


def volume(points):
    return moocore.hypervolume(points, ref=np.zeros(points.shape[1]), maximise=True) if len(points) else 0.0


@given(st.integers(2, 5), st.integers(0, 12), st.integers(0, 4), st.booleans(), st.integers(0, 10**6))
def test_a_point_covers_as_much_of_the_boxes_as_it_adds_hypervolume(objectives, known, added, ties, seed):
    rng = np.random.default_rng(seed)

    def points(*shape):
        return (
            rng.integers(-1, 5, (*shape, objectives)) / 4
            if ties
            else rng.uniform(-0.1, 1, (*shape, objectives))
        )

    front, draws, probes = points(known), points(3, added), points(8)
    lower, upper = Boxes.above(np.zeros(objectives), front).joined_by(draws).bounds()
    for index, draw in enumerate(draws):
        before = np.concatenate([front, draw])
        for probe in probes:
            covered = np.clip(np.minimum(probe, upper[..., index]) - lower[..., index], 0, None).prod(axis=1)
            assert covered.sum() == pytest.approx(
                volume(np.vstack([before, probe])) - volume(before), abs=1e-12
            )


@pytest.mark.parametrize(("objectives", "most"), [(2, 41), (3, 81)])
def test_boxes_grow_linearly_with_the_front(objectives, most):
    front = np.random.default_rng(0).dirichlet(np.ones(objectives), 40)
    assert 41 <= Boxes.above(np.zeros(objectives), front).bounds().shape[1] <= most

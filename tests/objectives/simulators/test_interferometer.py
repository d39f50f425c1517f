import numpy as np
import pytest

import surrobench as sb

# A point; the mean and standard deviation of 100 runs of the Interferobot simulator; the ideal visibility.
CASES = [
    ([0, 0, 0, 0], 0.99387, 0.00747, 0.99330421),
    ([0.05, 0, 0, 0], 0.81704, 0.00782, 0.80723895),
    ([0.2, 0.2, -0.4, 0.4], 0.94377, 0.00867, 0.93420955),
    ([-0.1, 0.04, 0.15, 0.12], 0.88899, 0.00836, 0.87820602),
    ([0.5, 0.5, 0.5, 0.5], 0.0019, 0.00078, 0.0),
]


@pytest.mark.parametrize(("point", "mean", "spread", "ideal"), CASES)
def test_both_cameras_match_the_reference(point, mean, spread, ideal):
    noisy, exact = sb.objective("interferometer"), sb.objective("interferometer", camera="ideal")
    values = [noisy.evaluate(point, seed=seed) for seed in range(100)]
    assert np.mean(values) == pytest.approx(mean, abs=0.005)
    assert np.std(values, ddof=1) == pytest.approx(spread, rel=0.35)
    assert exact.evaluate(point) == pytest.approx(ideal, abs=1e-4)
    assert (noisy.noisy, exact.noisy) == (True, False)

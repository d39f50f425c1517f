import numpy as np
import pytest

import surrobench as sb


def test_the_best_known_sequence_has_the_stated_merit_factor():
    runs = [int(length) for length in "215131311224112241141142"]
    problem = sb.objective("labs")
    value = problem.evaluate(np.repeat(np.arange(len(runs)) % 2, runs).tolist())[0]
    assert value == problem.optimum == pytest.approx(8.169935)


def test_labs_agrees_with_ioh():
    ioh = pytest.importorskip("ioh")
    problem, theirs = sb.objective("labs", dim=23), ioh.get_problem(18, 1, 23, ioh.ProblemClass.PBO)
    for point in problem.space.sample(10):
        assert problem.evaluate(point)[0] == pytest.approx(theirs(list(point.values())))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "peer"), [("vehicle_safety", "VehicleSafety"), ("car_side_impact", "CarSideImpact")]
)
def test_a_crash_agrees_with_botorch(name, peer):
    torch = pytest.importorskip("torch")
    theirs = getattr(pytest.importorskip("botorch.test_functions.multi_objective"), peer)()
    problem = sb.objective(name)
    points = [list(point.values()) for point in problem.space.sample(200)]
    expected = theirs(torch.tensor(points, dtype=torch.float64))
    np.testing.assert_allclose([problem.evaluate(point) for point in points], expected, atol=1e-9)
    np.testing.assert_allclose(problem.reference_point, theirs.ref_point, rtol=1e-6)
    np.testing.assert_allclose([(p.low, p.high) for p in problem.space.parameters.values()], theirs.bounds.T)

"""What every built-in objective must do, and its agreement with the published implementation."""

import subprocess
import sys

import numpy as np
import pytest

import surrobench as sb
from surrobench.core.outputs import SIGNS

# The settings, then a point and its value by the published implementation, in natural units.
KNOWN = {
    "branin": ({}, [3.82, 10.487], [77.8943491506979]),
    "hartmann6": ({}, [0.798, 0.544, 0.383, 0.382, 0.286, 0.74], [-0.5880967913113591]),
    "ackley": ({}, [0.5] * 10, [4.253654026568412]),
    "branin_currin": ({}, [0.603, 0.452], [30.108703379954594, 7.447019989613475]),
    "dtlz1": ({}, [0.677, 0.438, 0.934, 0.388, 0.29], [134.9143811504471, 64.3683088797554]),
    "dtlz5": ({}, [0.25, 0.9] + [0.5] * 18, [0.6532814824381883, 0.6532814824381882, 0.3826834323650898]),
    "oil_sorbent": (
        {},
        [0.161, 0.834, 2, 0, 3, 2, 2],
        [186.5475691375066, 306.92375813835224, -33.44417307317955],
    ),
    "pest_control": ({}, [3] * 24 + [0], [11.9916]),
    "polynomial": ({"dim": 8}, [0.38, 0.02, 0.49, 0.1, 0.89, 0.27, 0.77, 0.33], [0.607724868183702]),
    "nn_draw": ({}, [0] * 400, [4.480709912342432]),
    "brusselator": ({}, [2, 4, 0.1, 4], [1.0061840716890542]),
    "cell_coverage": ({}, [40] * 15 + [3] * 15, [0.2992281947954375, 0.27095143774332353]),
}
QUICK = [*KNOWN, "interferometer", "nonstationary", "multitask"]

PUBLISHED = {
    "ackley10": ("ackley", {}),
    "dtlz1_5_2": ("dtlz1", {}),
    "dtlz5_20_3": ("dtlz5", {}),
    "polynomial_8": ("polynomial", {"dim": 8}),
    "polynomial_200": ("polynomial", {}),
    "nn_draw_10": ("nn_draw", {"dim": 10}),
    "nn_draw_400": ("nn_draw", {}),
    "cell_coverage_synthetic": ("cell_coverage", {}),
} | {
    name: (name, {})
    for name in ("branin", "hartmann6", "branin_currin", "oil_sorbent", "pest_control", "brusselator")
}


@pytest.mark.parametrize("name", KNOWN)
def test_a_known_value(name):
    settings, point, value = KNOWN[name]
    np.testing.assert_allclose(sb.objective(name, **settings).evaluate(point), value, rtol=1e-7)


@pytest.mark.parametrize("key", PUBLISHED)
def test_every_published_value(published, key):
    (name, settings), facts = PUBLISHED[key], published[key]
    problem = sb.objective(name, **settings)
    signs = np.array([SIGNS[direction] for direction in problem.directions])
    for case in facts["points"]:
        value = signs * np.asarray(problem.evaluate(case["x"]))
        np.testing.assert_allclose(value, case["y"], **{"rtol": 0} | facts["tolerance"])
    if "ref_point" in facts:
        assert (signs * problem.reference_point).tolist() == facts["ref_point"]
    if "optimum" in facts:
        assert signs[0] * problem.optimum == pytest.approx(facts["optimum"], abs=1e-6)


@pytest.mark.parametrize("name", QUICK)
def test_values_are_finite_and_repeatable_up_to_the_corners(name):
    problem = sb.objective(name)
    ends = [(p.low, p.high) if hasattr(p, "low") else (0, 4) for p in problem.space.parameters.values()]
    for point in [*problem.space.sample(2), *zip(*ends, strict=True)]:
        value = np.asarray(problem.evaluate(point, seed=1))
        assert value.shape == (len(problem.directions),)
        assert value.dtype == np.float64
        assert np.isfinite(value).all()
        assert np.array_equal(value, problem.evaluate(point, seed=1 if problem.noisy else 2))


@pytest.mark.parametrize("name", [*QUICK, "distillation"])
def test_a_point_outside_the_space_is_refused(name):
    problem = sb.objective(name)
    with pytest.raises(sb.InputError, match="Parameter"):
        problem.evaluate([1000] * len(problem.space.parameters))


@pytest.mark.parametrize("name", ["polynomial", "nn_draw", "pest_control", "brusselator"])
def test_an_instance_is_another_problem(name):
    settings, point, value = KNOWN[name]
    first, again = (np.asarray(sb.objective(name, instance=7, **settings).evaluate(point)) for _ in range(2))
    assert first == again
    assert first != pytest.approx(value, rel=1e-4)


@pytest.mark.parametrize("name", ["nonstationary", "multitask", "cell_coverage", "distillation"])
def test_a_stand_in_says_so(name):
    assert "stand-in" in sb.objective(name, noise_std=0.1).notes[0]


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("dtlz1", {"dim": 2, "outputs": 3}, "at least as many inputs"),
        ("dtlz5", {"outputs": 1}, "greater than or equal to 2"),
        ("polynomial", {"dim": 10}, "Try 12"),
        ("nn_draw", {"instance": 2**32}, "less than"),
        ("ackley", {"shift": True}, "expected a number"),
        ("ackley", {"shift": -1}, "greater than or equal to 0"),
        ("branin", {"shift": 1}, 'no setting "shift"'),
    ],
)
def test_bad_settings(name, settings, message):
    with pytest.raises(sb.InputError, match=message):
        sb.objective(name, **settings)


def test_building_loads_no_heavy_library_and_writes_nothing(cache):
    script = (
        "import sys, surrobench as sb\n"
        f"for name in {[*QUICK, 'distillation']}: sb.objective(name)\n"
        "print({'jax', 'torch', 'pooch', 'gymnasium'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
    assert not cache.exists()

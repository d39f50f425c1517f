"""A stated optimum must be reached and never beaten, or regret would be wrong."""

import itertools

import moocore
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

import surrobench as sb


@pytest.mark.parametrize(
    ("name", "near", "stated"),
    [
        ("branin", [-np.pi, 12.275], 0.397887),
        ("branin", [np.pi, 2.275], 0.397887),
        ("branin", [3 * np.pi, 2.475], 0.397887),
        ("hartmann6", [0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573], -3.322368),
        ("ackley", [0] * 10, 0),
        ("nonstationary", [-1.0015], 0.797292),
        ("multitask", [0.32159], 0.999358),
    ],
)
def test_the_optimum_is_where_a_local_search_ends(name, near, stated):
    problem = sb.objective(name)
    sign = 1 if problem.directions[-1] == "minimize" else -1

    def loss(point):
        return sign * problem.evaluate(point)[-1]

    found = minimize(loss, near, method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-15})
    assert problem.optimum == pytest.approx(stated, abs=1e-6)
    assert problem.optimum == pytest.approx(sign * found.fun, abs=1e-12)
    assert min(map(loss, problem.space.sample(500))) > found.fun


def test_the_decoys_of_the_nonstationary_toy():
    values = [sb.objective("nonstationary").evaluate([x]).item() for x in (0.2540, 1.4914)]
    assert values == pytest.approx([0.737235, 0.607502], abs=1e-6)


def test_only_the_last_of_the_four_tasks_is_optimised():
    problem = sb.objective("multitask")
    assert problem.directions == (None, None, None, "maximize")
    assert problem.evaluate([0.25]) == pytest.approx([1, np.cos(0.5), np.cos(1), (np.cos(0.5) - 1) / 2])


@pytest.mark.parametrize("instance", range(3))
def test_the_polynomials_optimum_is_its_best_corner(instance):
    problem = sb.objective("polynomial", dim=8, instance=instance)
    corners = itertools.product((0, 1), repeat=8)
    assert problem.optimum == pytest.approx(max(problem.evaluate(corner).item() for corner in corners))


@pytest.mark.parametrize(("name", "outputs"), [("dtlz1", 2), ("dtlz1", 3), ("dtlz5", 2), ("dtlz5", 3)])
def test_a_dense_front_approaches_the_largest_hypervolume_from_below(name, outputs):
    problem = sb.objective(name, dim=outputs + 1, outputs=outputs)
    surface = (name, outputs) == ("dtlz1", 3)
    if surface:
        positions = list(itertools.product(np.linspace(0, 1, 70), repeat=2))
    else:
        positions = [[x] * (outputs - 1) for x in np.linspace(0, 1, 3000)]
    points = [[*position, 0.5, 0.5] for position in positions] + problem.space.sample(500)
    reached = moocore.hypervolume([problem.evaluate(point) for point in points], ref=problem.reference_point)
    # A grid leaves a thin strip along each edge of the surface, and the strips run to the reference point.
    assert 0 < problem.optimum - reached < (0.01 if surface else 0.002)


@pytest.mark.parametrize(
    ("name", "settings"), [("branin_currin", {}), ("oil_sorbent", {}), ("dtlz5", {"outputs": 4})]
)
def test_a_hypervolume_known_only_from_below_is_no_optimum(name, settings):
    assert sb.objective(name, **settings).optimum is None


@given(st.lists(st.floats(0, 1), min_size=1, max_size=6))
def test_the_fronts_are_a_simplex_and_a_sphere_in_any_number_of_outputs(position):
    sizes = {"dim": len(position) + 2, "outputs": len(position) + 1}
    point = [*position, 0.5, 0.5]
    assert sb.objective("dtlz1", **sizes).evaluate(point).sum() == pytest.approx(0.5)
    assert np.linalg.norm(sb.objective("dtlz5", **sizes).evaluate(point)) == pytest.approx(1)


def test_a_network_draw_of_another_shape():
    problem = sb.objective("nn_draw", dim=1, outputs=2, depth=1, width=1, instance=3)
    w, b, *last = np.random.RandomState(3).standard_normal(6)
    assert problem.evaluate([0.3]) == pytest.approx(np.tanh(0.3 * w + b) * np.array(last[:2]) + last[2:])
    assert problem.reference_point == (-2, -2)

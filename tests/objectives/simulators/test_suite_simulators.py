import json

import numpy as np
import pytest
from scipy import optimize

import surrobench as sb


def test_the_rover_has_the_published_rewards_among_the_published_obstacles(shared):
    facts = json.loads((shared / "facts" / "suite_values.json").read_text())["rover60"]
    rover = sb.objective("rover", obstacles=shared / "data" / "suite" / "rover_obstacles.csv", jitter=0)
    np.testing.assert_allclose([rover.evaluate(u)[0] for u in facts["u"]], facts["y"], rtol=1e-10)
    assert not rover.notes


def test_a_straight_path_costs_its_length_and_an_obstacle_its_diagonal(tmp_path):
    (tmp_path / "one.csv").write_text("x,y\n0.5,0.5\n")
    rover = sb.objective("rover", obstacles=tmp_path / "one.csv", jitter=0)
    straight = np.repeat((np.linspace(0.05, 0.95, 30) + 0.1) / 1.2, 2)
    assert rover.evaluate(straight)[0] == pytest.approx(5 - 2**0.5 * (0.05 * 0.9 + 20 * 0.05), abs=0.03)


def test_the_rover_has_a_value_where_its_waypoints_coincide():
    rover = sb.objective("rover")
    assert all(np.isfinite(rover.evaluate([u] * 60)).all() for u in (0, 0.5, 1))
    assert "stand-in" in rover.notes[0]


@pytest.mark.parametrize(
    ("rows", "message"), [("x,y\n0.1,far\n", "numbers"), ("x,y\n50,50\n", "unit square")]
)
def test_bad_obstacles_are_refused(tmp_path, rows, message):
    (tmp_path / "bad.csv").write_text(rows)
    with pytest.raises(sb.InputError, match=message):
        sb.objective("rover", obstacles=tmp_path / "bad.csv")


@pytest.mark.slow
def test_the_lasso_is_that_of_a_general_solver():
    problem = sb.objective("lasso", dim=60)
    (x, y, least), point = problem._data, np.random.default_rng(0).uniform(-1, 1, 60)
    penalties, errors = np.abs(x.T @ y).max() / len(y) * 10 ** (point - 1), []
    for held in np.array_split(np.arange(len(y)), 5):
        rows, targets = np.delete(np.hstack([x, -x]), held, axis=0), np.delete(y, held)

        def loss(parts, rows=rows, targets=targets):
            residual, costs = rows @ parts - targets, np.tile(penalties, 2)
            return np.mean(residual**2) / 2 + costs @ parts, rows.T @ residual / len(rows) + costs

        parts = optimize.minimize(loss, np.zeros(120), jac=True, bounds=[(0, None)] * 120, tol=1e-14).x
        errors.append(np.mean((x[held] @ (parts[:60] - parts[60:]) - y[held]) ** 2))
    assert problem.evaluate(point)[0] == pytest.approx(np.mean(errors) / least, rel=0.01)
    knowing = np.where(np.arange(60) % 20, 1.0, -1.0)
    assert problem.evaluate(knowing)[0] < 3 < problem.evaluate(-knowing)[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("robot", "weights"),
    [("swimmer", 16), ("hopper", 33), ("walker", 102), ("half_cheetah", 102), ("ant", 840)],
)
def test_a_policy_repeats_whatever_ran_before_it(robot, weights, tmp_path, monkeypatch):
    pytest.importorskip("mujoco")
    monkeypatch.chdir(tmp_path)  # MuJoCo logs its warnings to a file.
    problem = sb.objective("mujoco", robot=robot)
    first, second = problem.space.sample(2)
    values = [np.asarray(problem.evaluate(point))[0] for point in (first, second, first)]
    assert problem.space.dim == weights
    assert values[0] == values[2] != values[1]

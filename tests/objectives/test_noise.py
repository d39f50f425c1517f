import numpy as np
import pytest
from scipy import stats

import surrobench as sb


def noise(problem, point, seed):
    result = problem.evaluate(point, seed=seed)
    return result.values - result.true_values


def test_noise_is_gaussian_and_independent_between_outputs():
    problem = sb.objective("branin_currin", noise_std=3)
    draws = np.array([noise(problem, [0.5, 0.5], seed) for seed in range(1000)])
    assert stats.kstest(draws.ravel(), stats.norm(0, 3).cdf).pvalue > 0.01
    assert abs(np.corrcoef(draws.T)[0, 1]) < 4 / np.sqrt(len(draws))


def test_every_point_meets_the_same_noise_under_one_seed():
    problem = sb.objective("branin", noise_std=1)
    assert noise(problem, [0, 0], 5) == pytest.approx(noise(problem, [3, 9], 5))
    assert noise(problem, [0, 0], 5) != pytest.approx(noise(problem, [0, 0], 6))


def test_the_true_value_the_cost_and_the_extras_are_kept():
    class Costly(sb.Objective):
        space, directions, optimum = sb.Space({"x": sb.Real(0, 1)}), ("minimize",), 0.0

        def evaluate(self, point, seed=0):
            return sb.Result(seed, cost=4, extras={"lot": 1})

    problem = sb.objective(Costly, noise_std=1)
    result = problem.evaluate({"x": 0}, seed=7)
    assert (result.true_values.tolist(), result.cost, result.extras) == ([7], 4, {"lot": 1})
    assert (problem.noisy, problem.optimum) == (True, 0)


def test_no_noise_leaves_an_objective_exact():
    assert not sb.objective("branin", noise_std=0).noisy


def test_noise_under_a_log_transform_is_refused():
    logged = type("Logged", (type(sb.objective("branin")),), {"transform": "log"})
    with pytest.raises(sb.InputError, match="log transform"):
        sb.objective(logged, noise_std=1)

import math

import numpy as np
import pytest
from scipy import stats

from surrobench.surrogates.gaussian.evidence import log_evidence_and_slope, minimise
from surrobench.surrogates.model import Diagnostics


def test_the_evidence_and_its_slope():
    rng = np.random.default_rng(0)
    root, residual = rng.standard_normal((6, 4)), rng.standard_normal(6)
    covariance = root @ root.T + 0.1 * np.eye(6)
    value, slope, alpha = log_evidence_and_slope(root @ root.T, 0.1, residual)
    assert value == pytest.approx(stats.multivariate_normal.logpdf(residual, cov=covariance))
    np.testing.assert_allclose(covariance @ alpha, residual)
    np.testing.assert_allclose(2 * slope, np.outer(alpha, alpha) - np.linalg.inv(covariance))


def test_the_evidence_of_an_indefinite_matrix_is_nan():
    assert math.isnan(log_evidence_and_slope(-np.eye(2), 0.1, np.ones(2))[0])


def parabola(x):
    return np.square(x - 1).sum(), 2 * (x - 1)


def search(loss, bounds=((-5, 5),)):
    diagnostics = Diagnostics()
    found = minimise(loss, np.zeros(len(bounds)), np.array(bounds), np.random.default_rng(0), diagnostics)
    return found, diagnostics.rescues


def test_bounds_and_fixed_parameters_hold():
    found, rescues = search(parabola, [(-5, 5), (-5, 0.5), (3, 3)])
    np.testing.assert_allclose(found, [1, 0.5, 3], atol=1e-4)
    assert not rescues


def test_a_search_that_breaks_is_restarted_on_the_record():
    found, rescues = search(lambda x: parabola(x) if x.any() else (math.nan, x))
    np.testing.assert_allclose(found, 1, atol=1e-4)
    assert rescues == {"fit_restart": 1}


def test_a_line_search_that_always_fails_keeps_the_best_point_met():
    met = []

    def misleading(x):
        met.append(parabola(x)[0])
        return met[-1], -2 * (x - 1)

    found, rescues = search(misleading)
    assert parabola(found)[0] == min(met)
    assert rescues == {"fit_restart": 2, "fit_not_converged": 1}

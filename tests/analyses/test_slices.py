"""Posteriors beside the truth, in a report and on request."""

import json

import numpy as np
import pytest

import surrobench as sb
from surrobench.studies.running.worker.slices import line_through

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slices")
    study = {"objectives": ["multitask", "branin"], "surrogates": ["gp"], "seeds": 1, "budget": 12}
    sb.run(study, folder, workers=0, quiet=True)
    return folder


def test_the_report_draws_every_output_of_an_objective_with_one_input(folder):
    figures = sb.figures(folder)
    assert "posterior-branin" not in figures
    panels = figures["posterior-multitask"].axes
    assert [axes.get_ylabel() for axes in panels] == ["f1", "f2", "f3", "f4"]
    mean, truth, observed = panels[0].lines
    np.testing.assert_allclose(truth.get_ydata(), np.sin(2 * np.pi * truth.get_xdata()), atol=1e-6)
    np.testing.assert_allclose(mean.get_ydata(), truth.get_ydata(), atol=0.3)
    assert len(observed.get_xdata()) == 11


def test_a_slice_passes_through_the_best_point_with_the_objectives_own_sign(folder):
    made = sb.analysis.posterior_slice(folder, "branin", along="x2")
    best = sb.load(folder).query("objective == 'branin' and method == 'gp'").sort_values("value").iloc[0]
    point, curves = json.loads(best.point), made.tables["curves"]
    assert json.loads(made.tables["fits"].through[0]) == point
    expected = [sb.objective("branin").evaluate(point | {"x2": x})[0] for x in curves.x]
    np.testing.assert_allclose(curves.truth, expected, rtol=1e-6)
    assert abs(np.interp(point["x2"], curves.x, curves["mean"]) - best.value) < 0.1 * np.ptp(expected)
    assert point["x2"] in made.figure.axes[0].lines[-1].get_xdata()


@pytest.mark.parametrize(
    ("asked", "message"),
    [({"objective": "branim"}, "Did you mean"), ({"along": "z"}, "input"), ({"seed": 7}, "seed 7")],
)
def test_mistakes_name_their_cause(folder, asked, message):
    with pytest.raises(sb.InputError, match=message):
        sb.analysis.posterior_slice(folder, **asked)


def test_a_line_keeps_to_the_constraints():
    space = sb.Space({"a": sb.Real(0, 1), "b": sb.Real(0, 1)}, constraints=["a + b <= 1"])
    assert 0.24 < max(point["a"] for point in line_through(space, {"a": 0.1, "b": 0.75}, "a")) <= 0.25


def test_a_fit_that_fails_has_its_cause_and_an_empty_panel(folder, monkeypatch):
    monkeypatch.setattr("surrobench.analyses.slices.posterior_of", lambda *_: 1 / 0)
    made = sb.analysis.posterior_slice(folder, "branin")
    assert "ZeroDivisionError" in made.tables["fits"].cause[0]
    assert made.figure.axes[0].texts[0].get_text() == "The fit failed"

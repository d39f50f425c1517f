import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from surrobench.studies.report.figures import MAX_POINTS, draw_curves
from surrobench.studies.report.scores import read_scores
from surrobench.studies.report.styles import assign_styles
from surrobench.studies.store.outline import StoredCell
from tests.studies.report.stores import Run, facts, store

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


@pytest.fixture
def draw(tmp_path):
    def draw(runs, budget, objective):
        _, (scores,) = read_scores(store(tmp_path, {("f", "gp"): runs}, budget, {"f": objective}))
        return lambda: draw_curves(scores, assign_styles(scores.objective.cells))

    return draw


@pytest.fixture
def panels(draw, monkeypatch):
    def panels(*study):
        figures = []
        monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))
        draw(*study)()
        return figures[0].axes

    return panels


def test_curves_are_means_over_complete_runs_and_zero_regret_has_its_own_place(panels):
    runs = [[151, 3, 1], Run([51, 1], ending="exhausted"), Run([900], ending="failed")]
    best, regret = panels(runs, 3, facts(optimum=1))
    assert best.lines[0].get_xydata().tolist() == [[1, 101], [2, 2], [3, 1]]
    assert {y for x, y in best.collections[0].get_paths()[0].vertices if x == 1} == {51, 151}
    ticks = {label.get_text(): label.get_position()[1] for label in regret.get_yticklabels()}
    assert regret.lines[-1].get_ydata().tolist() == [ticks["100"], ticks["1"], ticks["0"]]
    assert regret.get_ylim()[0] < ticks.pop("0") < min(ticks.values())


def test_no_regret_panel_without_an_optimum_and_a_vast_budget_costs_nothing(panels):
    (best,) = panels([Run([2, 1], ending="exhausted")], 10**9, facts())
    assert best.lines[0].get_xydata().tolist() == [[1, 2], [2, 1], [10**9, 1]]


def test_a_provisional_curve_stops_with_its_shortest_run(panels):
    (best,) = panels([[4, 2, 0], [6, 4], []], 5, facts())
    assert best.lines[0].get_xydata().tolist() == [[1, 5], [2, 3]]
    assert best.figure.legends[0].get_texts()[0].get_text() == "gp (provisional)"


def test_a_long_curve_is_thinned_to_its_own_points(panels):
    (best,) = panels([-np.arange(1, 1001)], 1000, facts())
    x, y = best.lines[0].get_data()
    assert (len(x), x[0], x[-1]) == (MAX_POINTS, 1, 1000)
    np.testing.assert_array_equal(y, -x)


@pytest.mark.parametrize("values", [[0, 0], [5, 5], [1.7e308, 1e-300], [1, -1]])
def test_awkward_regrets_are_drawn(draw, values):
    svg = draw([values, [values[1]] * 2], 2, facts(optimum=0))()
    assert "nan" not in svg
    assert ("log scale" in svg) == (min(values) >= 0)


def test_the_users_matplotlib_settings_neither_matter_nor_change(draw):
    figure = draw([[2, 1]], 2, facts(optimum=0))
    plain = figure()
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        before = dict.copy(matplotlib.rcParams)
        assert figure() == plain
        assert dict.copy(matplotlib.rcParams) == before


def test_each_method_has_a_style_of_its_own():
    kinds = ["surrogate"] * 30 + ["baseline"] * 4
    styles = assign_styles([StoredCell(i, f"m{i}", 1, {"kind": kind}) for i, kind in enumerate(kinds)] * 2)
    assert len(set(styles.values())) == len(kinds)

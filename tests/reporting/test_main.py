"""The main figure and table, display names, and how the page folds."""

import re
import shutil
import subprocess

import numpy as np
import pytest

import surrobench as sb
from surrobench.reporting.data import read_report_data
from surrobench.reporting.document import Plot, Table, Text, named
from surrobench.reporting.drawing.canvas import as_bytes
from surrobench.reporting.formats import latex, markdown
from surrobench.reporting.sections import compose, main
from tests.reporting.stores import facts, store, undrawn_report

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
METHODS = ["gp", "random", "hmc & co_1", "ibnn", "sghmc", "ensemble", "lla", "vbll", "dkl", "forest"]
METHODS += ["gp in a trust region", "tpe", "optuna_gp", "cma_es"]
PAGE = r"""\documentclass{article}
\usepackage{times,booktabs,graphicx}
\setlength{\textwidth}{5.5in}\setlength{\textheight}{9in}
\begin{document}
\begin{figure}[p]\centering\includegraphics{main_figure}\caption{%s}\end{figure}
\begin{table}[p]\centering\input{main_table}\caption{%s}\end{table}
\end{document}
"""


def grid(folder, problems, methods, seeds=3, budget=4):
    """Problems of very different scales, of which every third has no known optimum."""
    rng, runs, described = np.random.default_rng(0), {}, {}
    for at in range(problems):
        label = ["bbob[function=15,dim=10]", "Buchwald-Hartwig yield, plate", "rover"][at % 3] + f" {at}"
        described[label] = facts(optimum=None if at % 3 == 1 else 0.0)
        for place, method in enumerate(METHODS[:methods]):
            decay = np.exp(-np.linspace(0, 1, budget) * 8 / (1 + place) * (method != "random"))
            values = 10.0 ** (at % 7 - 3) * decay * rng.lognormal(0, 0.5, (seeds, budget))
            runs[label, method] = (values - 50 * (at % 3 == 1) * 10.0 ** (at % 7 - 3)).tolist()
    return store(folder, runs, budget, described, initial=max(budget // 6, 1))


def ends(**methods):
    return {("f", method): [[value] for value in values] for method, values in methods.items()}


@pytest.mark.slow
@pytest.mark.parametrize(("problems", "methods"), [(3, 3), (3, 14), (30, 3), (30, 14), (8, 7)])
def test_the_figure_and_the_table_fit_a_conference_page(tmp_path, problems, methods):
    data = read_report_data(grid(tmp_path, problems, methods))
    plot, table = main.figure(data), main.table(data)
    figure = plot.draw()
    assert (len(figure.axes), len(figure.legends), figure.get_figwidth()) == (problems, 1, 5.5)
    assert figure.get_figheight() <= 8
    titles = [axes.title.get_window_extent() for axes in figure.axes]
    assert not any(a.overlaps(b) for a in titles for b in titles if a is not b)
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    (tmp_path / "main_figure.pdf").write_bytes(as_bytes(figure, "pdf"))
    (tmp_path / "main_table.tex").write_text(latex.table(table), encoding="utf-8")
    page = PAGE % (latex.escape(plot.caption), latex.escape(table.caption))
    (tmp_path / "page.tex").write_text(page, encoding="utf-8")
    made = subprocess.run(
        ["pdflatex", "-halt-on-error", "page"], cwd=tmp_path, capture_output=True, text=True
    )
    assert made.returncode == 0, made.stdout
    assert not re.search("Overfull|too large", made.stdout)


def test_the_best_is_bold_and_those_not_shown_worse_are_underlined(tmp_path):
    noise = np.tile([0.3, -0.2], 5)
    runs = ends(near=1 + noise, best=np.ones(10), far=5 + np.arange(10))
    table = main.table(read_report_data(store(tmp_path, runs, 1)))
    assert table.frame()[["best", "not_shown_worse"]].to_numpy().tolist() == [[0, 1], [1, 1], [0, 0]]
    assert table.marks == {(0, 1): "level", (1, 1): "best"}
    assert r"best & \underline{\bfseries\boldmath 1 $\pm$ 0}" in latex.table(table)
    assert "| best | **<ins>1 ± 0</ins>** |" in markdown.table(table)


def test_a_method_may_be_called_as_a_column_is(tmp_path):
    runs = {(f"f{at}", method): [[1], [2]] for at in range(6) for method in ("Problem", "b")}
    table = main.table(read_report_data(store(tmp_path, runs, 1)))
    assert (len(table.header), table.rows[0][0], table.rows[-1]) == (3, "f0 ↓", ["Mean rank", "1.50", "1.50"])


def test_narrow_columns_keep_the_digits_in_which_the_means_differ(tmp_path):
    runs = {(f"f{at}", f"m{m}"): [[-5000 - m / 10]] for at in range(6) for m in range(6)}
    assert len(set(main.table(read_report_data(store(tmp_path, runs, 1))).rows[0][1:])) == 6


def test_names_and_order_change_no_number_and_no_file_name(tmp_path):
    grid(tmp_path, 3, 3, seeds=6)
    asked = {"names": ["gp=Matérn", "bbob[function=15,dim=10] 0=Rastrigin"], "order": ["random,rover 2"]}
    plain, shown = sb.tables(tmp_path), sb.tables(tmp_path, **asked)
    assert set(plain) == set(shown)
    assert shown["main_table"].method[:3].tolist() == ["random", "Matérn", "hmc & co_1"]
    assert shown["main_table"].objective[::3].tolist()[:2] == ["rover 2", "Rastrigin"]
    for name in ("standings", "rating"):
        numbers = (each[name].select_dtypes("number").to_numpy() for each in (plain, shown))
        np.testing.assert_allclose(*numbers, atol=1e-5)
    assert sb.figures(tmp_path, **asked)["main_figure"].legends[0].get_texts()[1].get_text() == "Matérn"


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"names": {"gq": "GP"}}, "labelled .gq"),
        ({"names": {"gp": "random"}}, "both be shown as"),
        ({"names": ["gp"]}, "A display name is text"),
        ({"order": 3}, "Expected a list"),
    ],
)
def test_wrong_names_are_refused(tmp_path, asked, message):
    with pytest.raises(sb.InputError, match=message):
        sb.tables(store(tmp_path, ends(gp=[1], random=[2]), 1), **asked)


def test_with_many_problems_all_but_the_opening_folds_and_no_warning_repeats(tmp_path):
    runs = {(f"f{at}", method): [[1, 2, 3]] * 3 for at in range(7) for method in "ab"}
    store(tmp_path, runs, {"a": 2, "b": 3}, {"f3": facts(optimum=2.0)})
    opening, *rest = compose(read_report_data(tmp_path))
    assert list(named(Plot, [opening])) == ["main_figure", "targets_reached", "rating"]
    assert "main_table" in named(Table, [opening])
    assert all(section.folded for section in rest)
    blocks = [block for section in (opening, *rest) for block in section.blocks]
    warnings = [block.text for block in blocks if isinstance(block, Text) and block.role == "warning"]
    assert [sum(part in text for text in warnings) for part in ("Budgets differ", "seeds", "optimum")] == [
        1
    ] * 3
    assert [section.title for section in rest if section.warnings] == ["f3"]
    assert undrawn_report(tmp_path).path.read_text(encoding="utf-8").count('class="flag"') == 1


def test_regret_has_a_real_log_axis_that_fits_the_search(tmp_path):
    runs = {("f", "a"): [[80, 21.5, 20, 18]] * 2, ("f", "b"): [[80, 21.5, 21, 20]] * 2}
    axes = sb.figures(store(tmp_path, runs, 4, {"f": facts(optimum=0.0)}, initial=2))["regret-f"].axes[0]
    low, high = axes.get_ylim()
    assert (axes.get_yscale(), 17 < low < 18, 21.5 < high < 22.5) == ("log", True, True)
    assert axes.lines[0].get_ydata().tolist() == [80, 21.5, 20, 18]
    axes.set_ylim(18, 22)
    assert axes.get_yticks().tolist() == [18, 19, 20, 21, 22]


def test_a_budget_that_covers_the_space_is_warned_of_and_no_seeds_are_advised(tmp_path):
    runs = {("f", method): [[3, 1, 2], [1, 2, 3]] * 10 for method in "ab"}
    page = undrawn_report(store(tmp_path, runs, 3, {"f": facts(size=3)})).path.read_text(encoding="utf-8")
    assert "covers every possible point" in page
    assert "more seed" not in page


def test_variants_with_long_labels_stay_distinct(tmp_path):
    methods = {f"infinite_width_network[activation=relu,depth={depth}]": [depth] * 3 for depth in range(9)}
    runs = {(problem, label): own for problem in "abcde" for (_, label), own in ends(**methods).items()}
    text = latex.table(main.table(read_report_data(store(tmp_path, runs, 1))))
    assert all(f"depth={depth}" in text for depth in range(9))


def test_a_method_keeps_its_colour_in_any_order(tmp_path):
    folder = grid(tmp_path, 2, 4)
    assert read_report_data(folder).styles == read_report_data(folder, order=["ibnn"]).styles

"""Ranking a method among the references."""

import html
from dataclasses import replace

import pandas as pd
import pytest

import surrobench as sb
from surrobench.suites import definition, tables
from surrobench.suites.entrant import Entrant
from surrobench.suites.leaderboard import Leaderboard, decisions
from surrobench.suites.page import outcome
from surrobench.suites.results import shipped
from tests.reporting.stores import blank_figures


@pytest.fixture
def few(monkeypatch):
    """The lite tier, cut to two problems."""
    kept = [problem for problem in definition.problems() if problem.label in ("hartmann6", "branin_currin")]
    monkeypatch.setattr(definition, "_problems", lambda: kept)
    with blank_figures():
        yield kept


def board_with_a_copy_of(label, problems):
    references = [shipped()[name] for name in ("random", "sobol", "gp")]
    return Leaderboard(problems, references, replace(shipped()[label], label="mine"))


def test_an_entrant_moves_no_reference_and_a_copy_gets_its_originals_rating(few):
    board = board_with_a_copy_of("sobol", few)
    alone = replace(board, entrant=None)
    assert {label: board.ratings[label] for label in alone.ratings} == alone.ratings
    assert board.ratings["mine"].value == pytest.approx(board.ratings["sobol"].value, abs=5)
    assert board.shares["mine"] == alone.shares["sobol"]


def test_a_copy_of_gp_equals_it_and_beats_random():
    (found,) = decisions([board_with_a_copy_of("gp", definition.problems("lite"))], "mine")
    assert {each.pair[1]: outcome(each) for each in found} == {
        "random": "beats",
        "sobol": "beats",
        "gp": "equals",
    }


def test_a_method_that_met_only_part_of_a_family_is_not_marked_as_its_best():
    family = [problem for problem in definition.problems() if problem.family == "tuning"]
    table = tables.by_family(Leaderboard(family, [shipped()[name] for name in ("random", "sobol", "heat")]))
    ((row, _),) = table.marks
    assert table.rows[0][0] == "heat"
    assert table.rows[0][1].endswith("*")
    assert not table.rows[row][1].endswith("*")


def test_the_entrants_time_stays_out_of_the_references_column(few):
    rows = tables.overall(board_with_a_copy_of("gp", few)).frame().set_index("method")
    assert rows.reference_step_seconds.isna().to_dict() == {
        "gp": False,
        "mine": True,
        "sobol": False,
        "random": False,
    }


@pytest.mark.slow
def test_a_reference_that_is_run_again_gives_its_shipped_results(few, tmp_path):
    board = sb.rank("random", out=tmp_path, workers=0, quiet=True)
    pd.testing.assert_frame_equal(
        board, pd.read_csv(tmp_path / "report" / "leaderboard.csv"), check_dtype=False
    )
    scores = board.set_index("method").score
    assert scores["random (yours)"] == scores["random"] < scores["gp"]
    assert {"main_figure.svg", "main_table.tex"} <= {path.name for path in (tmp_path / "report").iterdir()}


@pytest.mark.slow
def test_the_page_says_what_a_method_declined_and_why(few, tmp_path):
    board = sb.rank("cma_es", out=tmp_path, settings=["label=<b>Mine</b>"], workers=0, quiet=True)
    page = (tmp_path / "report" / "index.html").read_text()
    assert "It declined 1 of the 2 problems: branin_currin" in page
    assert "<b>Mine" not in page
    assert html.escape("<b>Mine</b>") in page
    assert set(board.problems) == {1}


def test_an_acquisition_runs_with_gp():
    entry = Entrant.of("ucb", {"loop": {"restarts": 2}}).entry
    assert entry == {"type": "gp", "label": "ucb", "loop": {"restarts": 2, "acquisition": "ucb"}}


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("gpp", {}, 'no method "gpp"'),
        ("gp", {"tier": "huge"}, '"lite" or "full"'),
        ("gp", {"settings": ["budget=500"]}, "The suite fixes budget"),
        ("gp", {"settings": ["seeds=3"]}, "The suite fixes"),
        ("gp", {"settings": ["loop.batch=2"]}, "The suite fixes batch"),
        ("gp", {"settings": ["loop.clock=real"]}, "The suite fixes"),
        ("ibnn", {"settings": ["depth={sweep: [1, 2]}"]}, "One method is ranked at a time"),
        ("hwl", {}, "declines every problem"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(few, tmp_path, method, arguments, message):
    with pytest.raises(sb.InputError, match=message):
        sb.rank(method, out=tmp_path / "out", quiet=True, **arguments)
    assert not (tmp_path / "out").exists()


def test_a_method_whose_runs_never_start_loses_even_to_random(few):
    board, empty = board_with_a_copy_of("gp", few), {"evaluations": [0] * 15, "trace": [[]] * 15}
    board.entrant.problems = {label: own | empty for label, own in board.entrant.problems.items()}
    assert list(board.ratings)[-1] == "mine"

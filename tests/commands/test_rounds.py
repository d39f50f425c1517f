"""Studies that add seeds until they are decided, through the public functions."""

import pandas as pd
import pytest

import surrobench as sb
from surrobench.commands import rounds
from surrobench.studies.plan.file import read_study
from tests.reporting.stores import blank_figures

STUDY = {
    "seeds": {"until": "decided", "max": 15},
    "budget": 4,
    "initial": 2,
    "objectives": ["branin", "branin_currin"],
    "surrogates": [],
    "baselines": ["random", "sobol", {"type": "random", "label": "twin"}],
}
FOCUSED = STUDY | {"focus": "twin", "margin": 0.2}


@pytest.fixture(autouse=True)
def undrawn():
    with blank_figures():
        yield


def run(study, folder, **more):
    return sb.run(study, folder, **{"workers": 0, "quiet": True} | more)


def decided(folder):
    return sb.tables(folder)["decisions"].drop(columns="further_seconds")


def seeds_of(runs):
    return runs.groupby("method").seed.nunique().to_dict()


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    with blank_figures():
        return folder, run(FOCUSED, folder)


@pytest.mark.slow
def test_only_the_methods_in_open_comparisons_get_more_seeds(whole):
    folder, runs = whole
    assert seeds_of(runs) == {"random": 12, "sobol": 15, "twin": 15}
    assert set(runs.state) == {"done"}
    assert decided(folder)[["method_b", "outcome", "seeds"]].to_numpy().tolist() == [
        ["random", "equal", 12],
        ["sobol", "open", 15],
    ]


@pytest.mark.slow
def test_workers_interruptions_and_a_raised_max_change_nothing(whole, tmp_path, monkeypatch):
    run(FOCUSED, tmp_path, settings=["seeds.max=11"], workers=2)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        launch = rounds.launch_runs

        def interrupted(tasks, *rest):
            launch(tasks[:1], *rest)
            raise KeyboardInterrupt

        patch.setattr(rounds, "launch_runs", interrupted)
        run(FOCUSED, tmp_path)
    pd.testing.assert_frame_equal(run(FOCUSED, tmp_path, workers=2), whole[1])
    pd.testing.assert_frame_equal(decided(tmp_path), decided(whole[0]))


@pytest.mark.slow
def test_merged_shards_and_a_merged_copy_give_the_same_decisions(whole, tmp_path):
    for shard in (1, 2):
        run(FOCUSED, tmp_path / str(shard), shard=(shard, 2))
    sb.merge([tmp_path / "1", tmp_path / "2"], tmp_path / "shards", quiet=True)
    pd.testing.assert_frame_equal(decided(tmp_path / "shards"), decided(whole[0]))
    pd.testing.assert_frame_equal(sb.merge(whole[0], tmp_path / "copy", quiet=True), whole[1])


@pytest.mark.slow
def test_a_dry_run_counts_further_seeds_only_where_they_may_be_needed(whole):
    runs = run(FOCUSED, whole[0], settings=["seeds.max=40"], dry_run=True)
    assert seeds_of(runs) == {
        "random": 15,
        "sobol": 40,
        "twin": 40,
    }  # The twin's stored runs are also random's.


@pytest.mark.slow
def test_a_change_of_margin_after_a_look_is_warned_of_and_names_rerun_nothing(whole, tmp_path, capsys):
    sb.merge(whole[0], tmp_path, quiet=True)
    run(FOCUSED | {"display": {"names": {"twin": "Mine", "typo": "?"}}}, tmp_path, quiet=False)
    said = capsys.readouterr().err
    assert "all done" in said
    assert "Warning: display" in said
    assert set(decided(tmp_path).method_a) == {"Mine"}
    assert "another margin" not in (tmp_path / "report/index.html").read_text(encoding="utf-8")
    run(FOCUSED | {"margin": 0.4}, tmp_path)
    assert "another margin" in (tmp_path / "report/index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seeds": {"until": "decided"}}, "Add max"),
        ({"seeds": {"until": "done", "max": 20}}, "decided"),
        ({"seeds": {"until": "decided", "max": 1001}}, "1,?000"),
        ({"seeds": {"until": "decided", "max": 20, "margin": 0.1}}, "belongs at the top level"),
        ({"margin": 10}, "share of runs"),
        ({"focus": "sobel"}, 'Did you mean "sobol"'),
        (
            {"focus": "evolution", "baselines": [{"type": "evolution", "population": {"sweep": [20, 30]}}]},
            "a sweep",
        ),
        ({"display": ["sobol"]}, "display is written as"),
        ({"display": {"names": {"sobol": "twin"}}}, "both be shown as"),
    ],
)
def test_mistakes_name_their_cause(change, message):
    with pytest.raises(sb.InputError, match=message):
        read_study(STUDY | change)


def test_a_budget_that_covers_the_table_is_warned_of_before_the_run(tmp_path, capsys):
    (tmp_path / "runs.csv").write_text("x,y\n" + "".join(f"{at / 2},{at % 5}\n" for at in range(8)))
    table = {"type": "table", "path": str(tmp_path / "runs.csv"), "maximize": "y"}
    run(STUDY | {"objectives": [table], "budget": 8, "seeds": 2}, tmp_path / "out", dry_run=True, quiet=False)
    assert "the budget of 8 covers all 8 points" in capsys.readouterr().err


@pytest.mark.slow
def test_a_fixed_study_that_goes_on_keeps_its_seeds_and_is_warned_of(tmp_path):
    run(FOCUSED | {"seeds": 14}, tmp_path)
    assert seeds_of(run(FOCUSED, tmp_path))["random"] == 14
    assert "first tested with fixed seeds" in (tmp_path / "report" / "index.html").read_text()


@pytest.mark.slow
def test_a_focus_chosen_afterwards_is_warned_of_but_a_part_of_the_study_is_not(tmp_path):
    page, fixed = tmp_path / "report" / "index.html", FOCUSED | {"seeds": 6}
    for only in ([], ["random", "sobol"], []):
        run(fixed, tmp_path, only=only)
        assert "another margin or focus" not in page.read_text()
    run(fixed | {"focus": "sobol"}, tmp_path)
    assert "another margin or focus" in page.read_text()

"""Objectives that are compared with each other."""

import pytest

import surrobench as sb
from surrobench.studies.plan.file import read_study
from tests.reporting.stores import blank_figures

STUDY = {"seeds": 8, "budget": 3, "initial": 3, "surrogates": []}
SIZES = [{"type": "ackley", "label": "small", "dim": 1}, {"type": "ackley", "label": "large", "dim": 40}]


def shown(**keys):
    return list(read_study(STUDY | keys).shown().values())


def test_labels_are_compared_within_each_value_of_the_other_sweeps():
    found = shown(objectives=SIZES, compare=["small", "large"], batch={"sweep": [1, 2]})
    assert found == [(f"batch={size}", arm) for arm in ("small", "large") for size in (1, 2)]


def test_a_swept_setting_is_compared_on_each_objective_and_for_each_method():
    found = shown(
        objectives=["branin"],
        protocol={"sweep": ["fast", "paper"]},
        compare="protocol",
        baselines=["random", "sobol"],
    )
    assert found[:3] == [
        ("branin", f"{own} with protocol={p}")
        for own, p in [("random", "fast"), ("sobol", "fast"), ("random", "paper")]
    ]


@pytest.mark.slow
def test_the_shipped_study_of_search_spaces_has_five_arms_on_five_data_sets():
    problems, arms = zip(*read_study("nas_search_spaces").shown().values(), strict=True)
    assert (len(set(problems)), len(set(arms)), len(arms)) == (5, 5, 25)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"compare": ["small", "larg"]}, '"large"'),
        ({"compare": "small"}, "Add another"),
        (
            {"compare": ["branin", "nonstationary"], "objectives": ["branin", "nonstationary"]},
            "outputs differ",
        ),
        ({"compare": ["small", "large"], "focus": "random"}, "focus"),
    ],
)
def test_what_cannot_be_compared_is_refused(keys, message):
    with pytest.raises(sb.InputError, match=message):
        shown(**{"objectives": SIZES} | keys)


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [8, {"until": "decided", "max": 20}])
def test_the_report_tests_them_and_overlays_their_curves(tmp_path, seeds):
    study = STUDY | {"objectives": SIZES, "compare": ["small", "large"], "focus": "small", "seeds": seeds}
    with blank_figures():
        runs = sb.run(study | {"display": {"names": {"large": "Large"}}}, tmp_path, workers=0, quiet=True)
    assert "small beats Large" in (tmp_path / "report" / "index.html").read_text()
    assert runs.seed.max() < 19
    legend = sb.figures(tmp_path)["main_figure"].legends[0]
    assert {text.get_text() for text in legend.texts} == {"small", "Large"}


def test_an_objective_that_meets_no_other_is_refused():
    for objectives in ([*SIZES, "branin"], [SIZES[0], SIZES[1] | {"dim": {"sweep": [2, 3]}}]):
        with pytest.raises(sb.InputError, match="nothing to be compared with"):
            shown(objectives=objectives, compare=["small", "large"])


def test_a_part_of_a_study_names_its_arms_as_the_whole_does():
    keys = {"objectives": SIZES, "compare": ["small", "large"], "baselines": ["random", "sobol"]}
    assert read_study(STUDY | keys | {"focus": "random with small"}, only=["random"]).rules.focus


@pytest.mark.slow
def test_merged_parts_with_different_measures_are_not_compared(tmp_path):
    study = STUDY | {"objectives": ["branin", "nonstationary"], "compare": ["branin", "nonstationary"]}
    with blank_figures():
        for label in study["objectives"]:
            sb.run(study, tmp_path / label, only=label, workers=0, quiet=True)
        sb.merge([tmp_path / label for label in study["objectives"]], tmp_path / "both", quiet=True)
    assert "compare is set aside" in (tmp_path / "both" / "report" / "index.html").read_text()

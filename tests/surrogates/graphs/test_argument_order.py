import contextlib

import numpy as np
import pytest

import surrobench as sb
from surrobench.studies.plan.file import read_study
from surrobench.studies.plan.identity import Identities
from surrobench.studies.running import former_defaults

SPACE = sb.grammar("activation")


def swapped(function):
    yield [f"UnTopo(BinTopo({a}, {b}, {function}))" for a, b in (("id", "cos"), ("cos", "id"))]
    first, second = "BinTopo(sin, exp, add)", "UnTopo(id)"
    yield [f"BinTopo({a}, {b}, {function})" for a, b in ((first, second), (second, first))]


@pytest.mark.parametrize("name", ["wl", "hwl"])
@pytest.mark.parametrize(("function", "commutes"), [("bsigmoid", False), ("sub", False), ("add", True)])
def test_a_swap_counts_only_where_it_changes_the_function(name, function, commutes):
    for pair in swapped(function):
        assert (sb.surrogate(name).gram(SPACE, pair)[0, 1] == pytest.approx(1)) == commutes
        assert sb.surrogate(name, protocol="paper").gram(SPACE, pair)[0, 1] == pytest.approx(1)


def test_terms_without_such_a_function_keep_the_published_kernel():
    terms = [t for t in SPACE.sample(60) if not any(f in t for f in ("sub", "div", "bsigmoid", "wavg"))]
    ours, theirs = (sb.surrogate("hwl", argument_order=own).gram(SPACE, terms) for own in (True, False))
    np.testing.assert_allclose(ours, theirs)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["hwl", "gnn"])
def test_a_model_learns_what_only_the_order_tells(name):
    others = ["cos", "sin", "exp", "tanh", "abs", "neg"]
    terms = [f"UnTopo(BinTopo({a}, {b}, sub))" for own in others for a, b in (("erf", own), (own, "erf"))]
    mean, _ = sb.surrogate(name).fit(SPACE, terms[:-2], [0, 1] * 5).predict(terms[-2:])
    assert mean[1, 0] - mean[0, 0] > 0.3


def test_the_setting_enters_a_runs_identity_only_where_it_matters():
    objectives = [{"type": "proxy", "grammar": own, "label": own} for own in ("nb201", "activation")]
    study = read_study({"objectives": objectives, "surrogates": ["hwl"], "baselines": []})
    settings = [Identities().component(group.config.method)["settings"] for group in study.groups]
    assert ["argument_order" in own for own in settings] == [False, True]


@pytest.mark.parametrize(("stored", "ordered"), [(["nb201"], True), (["nb201", "activation"], False)])
def test_only_older_runs_on_which_the_order_mattered_keep_the_old_kernel(
    tmp_path, monkeypatch, stored, ordered
):
    objectives = [{"type": "proxy", "grammar": own, "label": own} for own in ("nb201", "activation")]
    keys, describe = {"objectives": objectives, "baselines": []}, Identities().component
    old = read_study(keys | {"surrogates": [{"type": "hwl", "argument_order": False}]}, only=stored).groups
    pairs = [(describe(group.config.objective), describe(group.config.method)) for group in old]
    monkeypatch.setattr(former_defaults.database, "reading", contextlib.nullcontext)
    monkeypatch.setattr(former_defaults.retries, "started_methods", lambda _: pairs)
    study = former_defaults.with_former_defaults(read_study(keys | {"surrogates": ["hwl"]}), tmp_path, print)
    assert study.groups[1].config.method.recipe().settings["argument_order"] == ordered

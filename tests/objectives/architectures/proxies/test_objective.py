"""Scoring terms, and the objective `proxy`."""

from pathlib import Path

import numpy as np
import pytest
import torch

import surrobench as sb
from surrobench.core.errors import NumericalError
from surrobench.objectives.architectures.networks import Size
from surrobench.objectives.architectures.proxies import PROXIES, draw_batch, nb201_nwot, noise_batch, score
from surrobench.objectives.architectures.task import Data, Split, Task
from surrobench.studies.plan.file import read_study

EXAMPLE = Path(__file__).parents[4] / "examples" / "architectures"
TASK = Task("images", (3, 6, 6), 3)
CELL = "Cell(conv3x3, id, conv1x1, avg_pool, zero, conv3x3)"
DISCONNECTED = "Cell(conv3x3, id, id, zero, zero, zero)"
TERMS = {
    "nb201": CELL,
    "activation": "UnTopo(BinTopo(mconst, umax, bsigmoid))",
    "darts": "Cells({0}, {0})".format(f"Darts({', '.join(['dil_conv_3x3, 0, id, 1'] * 4)})"),
}


def scored(name, grammar, term, seed=0):
    batch, size = noise_batch(TASK, 6), Size(width=4, depth=1)
    return score(name, sb.grammar(grammar), term, task=TASK, batch=batch, size=size, seed=seed)


@pytest.mark.parametrize("grammar", TERMS)
@pytest.mark.parametrize("name", PROXIES)
def test_a_score_depends_on_its_seed_alone_and_leaves_torchs_generator(name, grammar):
    state = torch.get_rng_state()
    first = scored(name, grammar, TERMS[grammar])
    assert torch.equal(state, torch.get_rng_state())
    torch.rand(1)
    with torch.no_grad():
        assert scored(name, grammar, TERMS[grammar]) == first
    assert (scored(name, grammar, TERMS[grammar], seed=1) == first) == (name in ("params", "flops"))


@pytest.mark.parametrize("name", ["synflow", "jacov", "epe_nas", "zen"])
def test_a_score_that_is_not_finite_is_a_failure(name):
    with pytest.raises(NumericalError, match=f"The proxy {name} is (nan|-inf)"):
        scored(name, "nb201", DISCONNECTED)


def test_a_batch_holds_distinct_training_images_normalised_and_with_their_labels():
    pixels = np.arange(20, dtype=np.uint8)[:, None, None, None].repeat(2, axis=1)
    data = Data(TASK, Split(pixels, np.arange(20)), None, "", (10.0, 0.0), (2.0, 1.0))
    batch = draw_batch(data, 15)
    assert batch.images.dtype == np.float32
    assert len(set(batch.labels)) == 15
    np.testing.assert_array_equal(batch.images[:, :, 0, 0].T, [(batch.labels - 10) / 2, batch.labels])


def test_the_table_gets_its_proxy_without_data():
    with pytest.raises(NumericalError):
        nb201_nwot(DISCONNECTED, "imagenet16")
    assert nb201_nwot(CELL, "imagenet16") > nb201_nwot("Cell(id, id, id, id, id, id)", "imagenet16")


def test_the_objective_is_deterministic_and_each_setting_has_an_effect():
    base = {"proxy": "snip", "width": 4, "depth": 1, "batch_size": 8}
    problem = sb.objective("proxy", **base)
    assert problem.directions == ("maximize",)
    values = [problem.evaluate(CELL, seed=1)]
    assert problem.evaluate(CELL, seed=2) == values[0]
    for change in (
        {"proxy": "plain"},
        {"width": 5},
        {"depth": 2},
        {"batch_size": 9},
        {"resolution": 6},
        {"instance": 1},
    ):
        values.append(sb.objective("proxy", **base | change).evaluate(CELL))
    assert len(set(values)) == len(values)
    assert problem.proxy(CELL) == sb.objective("proxy", **base | {"proxy": "nwot"}).evaluate(CELL)
    assert problem.proxy(CELL) != problem.proxy(CELL, seed=1)


def test_a_proxy_that_reads_no_images_needs_no_download(cache):
    problem = sb.objective("proxy", proxy="flops", dataset="cifar10")
    problem.prepare()
    assert problem.evaluate("Cell(id, avg_pool, id, conv3x3, zero, conv1x1)") == 47_104_640
    assert not cache.exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"proxy": "naswot"}, 'Did you mean "nwot"'),
        ({"grammar": "nanogpt"}, "defined for image networks"),
        ({"grammar": "auto_deeplab"}, "network none"),
        ({"grammar": "nb2O1"}, 'Did you mean "nb201"'),
        ({"dataset": "imdb"}, "holds reviews"),
        ({"proxy": "synflow", "batch_size": 8}, "batch_size has no effect"),
        ({"proxy": "params", "instance": 1}, "instance has no effect"),
        ({"batch_size": 1}, "greater than or equal to 2"),
        ({"batch_size": 4000}, "there are only"),
        ({"grammar": EXAMPLE / "gated.grammar"}, 'uses "Gate"'),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(sb.InputError, match=message):
        sb.objective("proxy", **settings).prepare()


def test_the_example_primitive_is_loaded_by_reference():
    gate = f"{EXAMPLE}/primitives.py:Gate"
    problem = sb.objective("proxy", proxy="params", grammar=EXAMPLE / "gated.grammar", primitives=gate)
    term = "Sequential3(Sequential2(avg_pool, {}), down, Sequential2(avg_pool, avg_pool))"
    added = problem.evaluate(term.format("Gate(4)")) - problem.evaluate(term.format("avg_pool"))
    assert added == (16 + 1) * 4 + (4 + 1) * 16


def test_a_hyperparameter_that_only_training_reads_is_noted(tmp_path):
    file = tmp_path / "mine.grammar"
    file.write_text("S ::= relu\nhyperparameter width = Integer(2, 4)\nhyperparameter rate = Real(0, 1)")
    (note,) = sb.objective("proxy", grammar=file).notes
    assert "rate has no effect" in note


def test_the_example_study_is_valid():
    assert {group.method for group in read_study(EXAMPLE / "study.yaml").groups} == {
        "hwl",
        "random",
        "evolution",
    }

from collections import Counter

import numpy as np
import pytest
import torch

import surrobench as sb
from surrobench.objectives.architectures.training import one_shot
from tests.reporting.stores import blank_figures

pytestmark = pytest.mark.slow
SMALL = {"grammar": "nb201", "width": 4, "subset": 128, "epochs": 1}


def test_with_certain_choices_the_supernet_is_the_cell():
    trainer, cell = (
        sb.objective("train", **SMALL).trainer(),
        ["id", "avg_pool", "zero", "zero", "avg_pool", "id"],
    )
    network, logits = one_shot.supernet(trainer)
    logits.values[:] = 100 * torch.eye(5)[[one_shot.CHOICES.index(own) for own in cell]]
    plain, x = trainer.build(f"Cell({', '.join(cell)})", 0), torch.randn(2, 4, 8, 8)
    torch.testing.assert_close(network.features[1](x), plain.features[1](x))


def test_the_search_repeats_and_learns_to_avoid_an_operation_that_adds_noise():
    class Noise(torch.nn.Module):
        def forward(self, x):
            return 5 * torch.randn_like(x)

    problem = sb.objective("train", **SMALL | {"subset": 512}, primitives={"avg_pool": lambda _: Noise()})
    first, again = (one_shot.search(problem.trainer(), 0, 6, 0.03, Counter()) for _ in range(2))
    np.testing.assert_array_equal(first, again)
    assert (first[3:].argmax(axis=1) != one_shot.CHOICES.index("avg_pool")).all()
    assert first[3:].mean(axis=0).argmin() == one_shot.CHOICES.index("avg_pool")


def test_its_cell_is_scored_like_any_other_and_its_time_is_counted(tmp_path, cache):
    study = {"objectives": [{"type": "train", **SMALL}], "surrogates": [], "baselines": ["darts"]}
    with blank_figures():
        sb.run(study | {"seeds": 1, "initial": 0, "budget": 2}, tmp_path, workers=0, quiet=True)
    rows = sb.load(tmp_path)
    assert (rows.value.notna().sum(), rows.point.nunique()) == (2, 2)
    assert (rows.search_seconds > 0.01).all()


def test_it_is_refused_where_no_weights_can_be_shared(tmp_path):
    with pytest.raises(sb.InputError, match="type: train, grammar: nb201"):
        sb.run({"objectives": ["nb201"], "surrogates": [], "baselines": ["darts"]}, tmp_path)

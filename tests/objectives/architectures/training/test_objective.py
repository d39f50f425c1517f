import dataclasses
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import surrobench as sb
from surrobench.objectives.architectures.training import cache, step
from surrobench.objectives.architectures.training.batches import features
from surrobench.objectives.architectures.training.checkpoints import Checkpoint
from surrobench.objectives.architectures.training.loop import Loop
from surrobench.objectives.architectures.training.presets import PUBLISHED
from surrobench.objectives.data import cached

CELL = "Cell(conv3x3, id, conv1x1, avg_pool, zero, conv3x3)"
RULES = "S ::= Sequential2(conv3x3, A)\nA ::= relu | mish\n"


@pytest.fixture
def grammar(tmp_path):
    def write(*hyperparameters):
        (tmp_path / "own.grammar").write_text(
            RULES + "".join(f"hyperparameter {h}\n" for h in hyperparameters)
        )
        return tmp_path / "own.grammar"

    return write


def test_a_good_cell_learns_digits_and_a_disconnected_one_cannot(tiny):
    objective = tiny(subset=400, epochs=2, width=8)
    assert objective.evaluate(CELL).values[0] < 25
    assert objective.evaluate("Cell(zero, zero, zero, zero, zero, zero)").values[0] == pytest.approx(
        90, abs=1
    )


def test_a_network_is_trained_once_whatever_its_term_and_the_evaluations_seed(tiny):
    state = torch.get_rng_state()
    first = tiny().evaluate("Cell(zero, id, conv3x3, conv1x1, avg_pool, id)", seed=1)
    again = tiny().evaluate("Cell(zero, id, zero, conv1x1, conv3x3, id)", seed=2)
    assert (first.extras["cached"], again.extras["cached"]) == (False, True)
    assert (again.values, again.cost) == (first.values, first.cost) and first.cost > 0
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    "change",
    [
        {"instance": 1},
        {"epochs": 2},
        {"steps": 1},
        {"batch_size": 16},
        {"learning_rate": 0.1},
        {"weight_decay": 0.5},
        {"momentum": 0.5},
        {"width": 3},
        {"depth": 2},
        {"resolution": 6},
        {"subset": 50},
        {"precision": "bfloat16"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_every_setting_changes_the_training_and_its_key(change, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(
        Loop, "_score", lambda loop: sum(p.abs().sum().item() for p in loop.network.parameters())
    )
    before, after = tiny().evaluate(CELL), tiny(**change).evaluate(CELL)
    assert before.values != after.values


@pytest.mark.parametrize(
    "harm", [lambda text: text[:20], lambda text: text.replace('"value": ', '"value": -'), lambda _: "[]"]
)
def test_a_damaged_entry_is_trained_again(harm, tiny, results):
    first = tiny().evaluate(CELL)
    (entry,) = results.glob("trainings/*/*.json")
    entry.write_text(harm(entry.read_text()))
    again = tiny().evaluate(CELL)
    assert again.values == first.values and not again.extras["cached"]


def test_whoever_comes_second_waits_for_the_first(tmp_path, monkeypatch):
    both_missed, made = threading.Barrier(2, timeout=60), []
    lock = cached.FileLock
    monkeypatch.setattr(cached, "FileLock", lambda path: (both_missed.wait(), lock(path))[1])

    def ask(number):
        return cache.cached_record(
            tmp_path / "entry.json", "key", lambda: made.append(number) or {"by": number}
        )

    with ThreadPoolExecutor(2) as pool:
        records, stored = zip(*pool.map(ask, (1, 2)), strict=True)
    assert len(made) == 1 and records == ({"by": made[0]},) * 2 and sorted(stored) == [False, True]


def test_divergence_fails_the_evaluation_and_is_remembered(tiny, monkeypatch):
    for _ in range(2):
        with pytest.raises(sb.SurrobenchError, match="diverged: by step 1 the loss") as raised:
            tiny("activation").evaluate("UnTopo(UnTopo(square_root))")
        assert raised.value.cost > 0  # so that it takes time on a simulated clock
        monkeypatch.delattr(Loop, "run", raising=False)


@pytest.mark.parametrize(
    "allocate", [lambda: torch.empty(2**60, dtype=torch.uint8), lambda: np.empty(2**60, np.uint8)]
)
def test_running_out_of_memory_fails_the_evaluation_and_is_forgotten(allocate, tiny, monkeypatch):
    with (
        monkeypatch.context() as patch,
        pytest.raises(sb.SurrobenchError, match=r"out of memory.*batch_size"),
    ):
        patch.setattr(Loop, "_score", lambda _: allocate())
        tiny().evaluate(CELL)
    assert not tiny().evaluate(CELL).extras["cached"]


def test_the_time_limit_holds_for_cached_trainings_too(tiny):
    for stored in (False, True):
        with pytest.raises(sb.SurrobenchError, match="more than max_seconds"):
            tiny(max_seconds=1e-9).evaluate(CELL)
        assert tiny().evaluate(CELL).extras["cached"] == stored


def test_a_search_never_depends_on_the_test_split(tiny, tmp_path):
    rng, keys = np.random.default_rng(0), []
    train = {"x_train": rng.random((40, 6, 6)), "y_train": np.arange(40) % 2}
    for name in "ab":
        np.savez(tmp_path / f"{name}.npz", **train, x_test=rng.random((10, 6, 6)), y_test=np.arange(10) % 2)
        objective = tiny(dataset=tmp_path / f"{name}.npz", resolution=6)
        assert objective.evaluate(CELL).extras["cached"] == (name == "b")
        keys.append(objective.trainer(final=True).key(CELL))
    assert keys[0] != keys[1]


def test_a_final_training_looks_at_the_test_split_only_at_its_end(tiny, tmp_path, monkeypatch):
    looks = []
    monkeypatch.setattr(Loop, "_score", lambda loop: looks.append(loop.progress.steps) or 90.0)
    preset, dataset = PUBLISHED["activation"]
    monkeypatch.setitem(PUBLISHED, "activation", (dataclasses.replace(preset, give_up=(1, 40.0)), dataset))
    objective = tiny("activation", preset="activation", dataset="digits", depth=1, steps=7)
    assert objective.evaluate("UnTopo(UnTopo(umax))").extras["stopped_early"]
    objective.trainer(final=True).train("UnTopo(UnTopo(umax))", 0, Checkpoint(tmp_path / "final"))
    assert looks == [1, 7]


def test_further_objectives(tiny):
    objective = tiny(
        also=["operations", "parameters", "latency"], depth=5, width=16, steps=1, batch_size=2, subset=10
    )
    cell = "Cell(zero, zero, zero, id, zero, zero)"
    _, operations, parameters, latency = objective.evaluate(cell).values
    assert parameters == 73_306 - 2 * 9 * 16  # NAS-Bench-201's smallest network, on grey images
    assert operations == 9 * 16 * 64 + 2 * 28 * 16 * 32 * 16 + 640
    assert 0 < latency == objective.evaluate(cell).values[3]
    assert objective.directions == ("minimize",) * 4


def test_the_proxy_is_the_one_named_and_only_images_have_one(tiny):
    assert tiny(proxy="params").proxy(CELL) == tiny().evaluate(CELL).extras["parameters"]
    assert tiny().proxy(CELL, seed=1) == tiny(proxy="nwot").proxy(CELL, seed=1) != tiny().proxy(CELL, seed=2)
    assert not hasattr(tiny("nanogpt"), "proxy")


def test_a_grammars_hyperparameters_act_as_the_settings_do(tiny, grammar):
    fixed = tiny(grammar(), learning_rate=0.05, steps=3, width=6).evaluate("Sequential2(conv3x3, relu)")
    path = grammar("learning_rate = Real(0.01, 0.1)", "steps = Integer(1, 5)", "width = Integer(2, 8)")
    searched = tiny(path, steps=None, width=None).evaluate(
        "Sequential2(conv3x3, relu) with learning_rate = 0.05, steps = 3, width = 6"
    )
    assert searched.values == fixed.values and searched.extras == fixed.extras


@pytest.mark.slow
def test_editing_a_primitive_sets_its_results_aside(tmp_path):
    (tmp_path / "own.grammar").write_text("S ::= gate | relu\n")
    settings = {"grammar": tmp_path / "own.grammar", "steps": 1, "subset": 10}

    def is_cached(primitives):
        return sb.objective("train", **settings, primitives=primitives).evaluate("gate").extras["cached"]

    for module, expected in (("Tanh", False), ("Tanh", True), ("ELU", False)):
        (tmp_path / "own.py").write_text(f"import torch\ndef gate(place): return torch.nn.{module}()\n")
        assert is_cached(f"{tmp_path}/own.py:gate") == expected
    assert not any(
        is_cached({"gate": lambda _, slope=slope: torch.nn.LeakyReLU(slope)}) for slope in (0.1, 0.2)
    )


def test_reviews_are_encoded_once_and_stay_with_their_labels(tmp_path, monkeypatch):
    def encode(texts, size, device):
        encoded.extend(texts)
        signs = torch.tensor([1.0 if text.startswith("good") else -1.0 for text in texts])
        return signs[:, None, None].expand(-1, size.context, 768).half(), torch.ones(
            len(texts), size.context, dtype=bool
        )

    encoded = []
    monkeypatch.setattr(features, "encode", encode)
    monkeypatch.setattr(features, "CHUNK", 7)
    monkeypatch.setenv("SURROBENCH_CACHE", str(tmp_path / "cache"))
    (tmp_path / "reviews.csv").write_text(
        "text,label\n" + "".join(f"good {n},1\nbad {n},0\n" for n in range(25))
    )
    for term in ("Cell(id, zero, gru, zero, mlp, transformer)", "Cell(zero, zero, zero, id, zero, zero)"):
        objective = sb.objective(
            "train", grammar="sentiment_head", dataset=tmp_path / "reviews.csv", context=2, batch_size=16
        )
        assert objective.evaluate(term).values[0] == 0
    assert len(encoded) == len(set(encoded)) == 40  # and not the 10 of the test split


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"grammar": "nb21"}, 'Did you mean "nb201"'),
        ({"dataset": "cifar1"}, 'Did you mean "cifar10"'),
        ({"grammar": "auto_deeplab"}, "network none"),
        ({"dataset": "imdb"}, "text"),
        ({"grammar": "nanogpt", "preset": "cifar10"}, "does not suit"),
        ({"grammar": "nb201", "preset": "darts_final"}, "does not suit"),
        ({"epochs": 2, "steps": 2}, "Remove one"),
        ({"dropout": 0.1}, "dropout does nothing"),
        ({"also": ["latency", "latency"]}, "twice"),
        ({"grammar": "nanogpt", "proxy": "nwot"}, "images only"),
        ({"grammar": ["learning_rat = Real(0.1, 1)"]}, 'Nothing reads.*Did you mean "learning_rate"'),
        ({"grammar": ["learning_rate = Real(0, 1)"]}, "greater than 0"),
        ({"grammar": ["batch_size = Real(8, 16)"]}, "integer"),
        ({"grammar": ["momentum = Real(0, 0.9)"], "momentum": 0.5}, "has its own momentum"),
    ],
)
def test_bad_settings_are_refused_at_once(settings, message, grammar):
    if isinstance(settings.get("grammar"), list):
        settings = settings | {"grammar": grammar(*settings["grammar"])}
    with pytest.raises(sb.InputError, match=message):
        sb.objective("train", **settings)


def test_a_missing_gpu_is_an_error_only_if_asked_for(tiny, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert tiny(device="auto").evaluate(CELL).extras["device"] == "cpu"
    with pytest.raises(sb.InputError, match="finds no CUDA device"):
        tiny(device="cuda").prepare()


def test_constructing_imports_no_torch_and_reads_no_data(tmp_path):
    (tmp_path / "unread.npz").write_text("no archive")
    script = "import sys, surrobench as sb; sb.objective('train', dataset=sys.argv[1])"
    script += "; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, tmp_path / "unread.npz"], check=True)


def test_a_first_step_that_overflows_leaves_the_momentum_at_zero():
    weights = torch.nn.Parameter(torch.ones(1000))
    optimizer, scaler = step._optimizer([weights], PUBLISHED["addnist"][0]), torch.amp.GradScaler("cpu")
    scaler.scale(weights.sum() * torch.inf).backward()
    scaler.step(optimizer)
    assert (weights == 1).all() and not optimizer.state[weights]["momentum_buffer"].any()


def test_a_shortened_activation_protocol_does_not_give_up_early(tiny):
    result = tiny("activation", preset="activation", dataset="digits", steps=7, depth=1).evaluate(
        "UnTopo(UnTopo(umax))"
    )
    assert result.extras["steps"] == 7 and not result.extras["stopped_early"]


def test_the_optimiser_the_schedule_and_augmentation_are_settings():
    given = {
        "optimizer": "sgd",
        "schedule": "constant",
        "warm_up": 0,
        "clip": 1,
        "flip": False,
        "cutout": 0.25,
    }
    preset = sb.objective("train", preset="cifar10", **given).config.preset
    assert {name: getattr(preset, name) for name in given} == given
    assert preset.padding == 1 / 8
    with pytest.raises(sb.InputError, match="flip augments images"):
        sb.objective("train", grammar="nanogpt", flip=True)

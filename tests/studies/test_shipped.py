import dataclasses
import functools
import math

import numpy as np
import pytest

from surrobench.objectives import build_objective
from surrobench.studies.plan.file import read_study, shipped_studies
from surrobench.studies.running.messages import ResumeRun
from surrobench.studies.running.timing import Estimator
from surrobench.studies.running.worker.run import Run
from surrobench.studies.store.records import EvaluationRecord, Log, StepRecord

load = functools.cache(read_study)

# Appendix C of the BNN paper, but the dimensions and the evaluations after the design are its code's.
# dim, outputs, initial, batch, evaluations, depth, width, noise variance, prior variance
APPENDIX_C = {
    "bnn_synthetic": {
        "branin": (2, 1, 10, 5, 90, 3, 128, 0.1, 10),
        "hartmann6": (6, 1, 10, 10, 190, 3, 128, 0.1, 1),
        "ackley": (10, 1, 10, 10, 190, 3, 128, 0.1, 0.1),
        "branin_currin": (2, 2, 10, 10, 95, 3, 128, 0.1, 10),
        "dtlz1": (5, 2, 10, 5, 90, 2, 128, 0.1, 10),
        "dtlz5": (20, 3, 10, 1, 100, 5, 10, 0.001, 10),
    },
    "bnn_real_world": {
        "brusselator": (4, 1, 5, 1, 30, 3, 128, 1, 1),
        "interferometer": (4, 1, 10, 10, 100, 5, 100, 10, 10),
        "lunar_lander": (12, 1, 50, 50, 500, 5, 100, 10, 10),
        "pest_control": (25, 1, 20, 4, 100, 5, 100, 10, 10),
        "cell_coverage": (30, 2, 10, 5, 95, 3, 128, 0.1, 0.1),
        "oil_sorbent": (7, 3, 10, 10, 100, 5, 100, 0.1, 10),
    },
    "bnn_high_dimensional": {
        "polynomial": (200, 1, 100, 10, 250, 2, 256, 1, 10),
        "nn_draw": (400, 1, 100, 10, 500, 2, 256, 1, 10),
        "distillation": (6230, 1, 100, 10, 250, 2, 256, 1, 10),
    },
}
THREE = (777, 888, 999)
# seeds, objectives, methods, initial, budget
NAS_SIZES = {
    "nas_hierarchical": (THREE, 5, 6, 10, 100),
    "nas_search_spaces": (THREE, 25, 1, 10, 100),
    "nas_search_space_baselines": (THREE, 15, 3, 10, 100),
    "nas_conv_blocks": (THREE, 10, 1, 10, 100),
    "nas_nb201": (THREE, 3, 3, 10, 100),
    "nas_naswot": (THREE, 10, 4, 0, 1),
    "nas_activation": ((777,), 1, 4, 50, 1000),
    "nas_darts": ((666, *THREE), 1, 1, 10, "a day"),
    "nas_nanogpt": ((777,), 1, 1, 10, "a day"),
    "nas_sentiment": ((777,), 1, 1, 10, "a day"),
}


def cells(name):
    return {(cell.objective, cell.method): cell for cell in load(name).groups}


def settings(cell):
    return cell.config.method.recipe().settings


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped_studies())
def test_each_study_loads_whole_and_says_what_it_is(name):
    study, heading = load(name), shipped_studies()[name].read_text(encoding="utf-8").splitlines()[0]
    assert study.name == name
    assert heading.startswith("# ")
    assert heading.endswith(".")
    assert 0 < Estimator().seconds(study.groups[0]) < math.inf
    if name.startswith(("bnn_", "nas_")):
        assert heading.startswith((f"# {name[:3].upper()} paper, Figure", "# NAS paper, Table"))
        assert {cell.config.method.protocol for cell in study.groups} == {"paper"}


@pytest.mark.parametrize(("name", "problems"), APPENDIX_C.items())
def test_the_bnn_comparisons_have_the_published_settings(name, problems):
    found = cells(name)
    methods = ["gp", "ibnn", "dkl", "hmc", "sghmc", "lla", "ensemble", "random"]
    assert list(found) == [(problem, method) for problem in problems for method in methods]
    assert len(load(name).seeds) == 5
    for (problem, method), cell in found.items():
        dim, outputs, initial, batch, evaluations, depth, width, noise, prior = problems[problem]
        assert (cell.config.initial, cell.config.batch, cell.budget) == (
            initial,
            batch,
            initial + evaluations,
        )
        if method in ("gp", "ibnn"):
            assert (cell.shape.dim, cell.shape.outputs) == (dim, outputs)
        elif method != "random":
            learned = method in ("dkl", "sghmc") or noise == 10  # which the paper meant for raw outputs
            wanted = {"depth": depth, "width": width, "activation": "tanh", "prior_variance": prior}
            assert (
                settings(cell).items() >= (wanted | {"noise_variance": "learn" if learned else noise}).items()
            )


@pytest.mark.parametrize(
    ("name", "method", "original", "count"),
    [
        ("bnn_small_laplace", "lla", "lla", 15),
        ("bnn_hmc_activation", "hmc[activation=tanh]", "hmc", 6),
        *(("bnn_tuned_hmc", method, method, 3) for method in ("dkl", "hmc", "sghmc", "lla", "ensemble")),
    ],
)
def test_the_variants_are_compared_with_the_runs_of_the_main_figures(name, method, original, count):
    def essence(cell):
        setup = cell.config
        return settings(cell), setup.objective.recipe().settings, setup.initial, setup.batch, cell.budget

    main = {key: cell for study in APPENDIX_C for key, cell in cells(study).items()}
    own = [cell for cell in load(name).groups if cell.method == method]
    assert len(own) == count
    for cell in own:
        assert essence(cell) == essence(main[cell.objective, original])


def test_the_variants_have_the_published_networks():
    def networks(name, *methods):
        keys = "depth", "width", "activation", "noise_variance", "prior_variance"
        chosen = [cell for cell in load(name).groups if cell.method.startswith(methods)]
        return [tuple(settings(cell)[key] for key in keys) for cell in chosen]

    assert networks("bnn_tuned_hmc", "hmc_tuned") == [
        (5, 184, "tanh", 26.3, 0.54),
        (3, 297, "relu", 0.01, 0.3),
        (1, 321, "tanh", 0.26, 0.31),
    ]
    assert {network[:3] for network in networks("bnn_small_laplace", "lla_small")} == {(2, 50, "relu")}
    swept, base = set(networks("bnn_hmc_architecture", "hmc")), (3, 128, "tanh", 1, 1)
    assert len(swept) == 10
    assert all(sum(a != b for a, b in zip(network, base, strict=True)) <= 1 for network in swept)


@pytest.mark.parametrize(
    ("name", "seeds", "steps"),
    [("bnn_hmc_architecture", 10, 90), ("bnn_nonstationary", 1, 20), ("bnn_multitask", 1, 20)],
)
def test_the_further_bnn_studies_have_the_published_sizes(name, seeds, steps):
    assert len(load(name).seeds) == seeds
    assert {cell.budget - cell.config.design_size for cell in load(name).groups} == {steps}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "sizes"), NAS_SIZES.items())
def test_the_nas_studies_have_the_published_sizes(name, sizes):
    study, (seeds, objectives, methods, initial, budget) = load(name), sizes
    assert (study.seeds, len(study.objectives), len(study.groups)) == (
        seeds,
        objectives,
        objectives * methods,
    )
    for cell in study.groups:
        assert cell.config.initial == (0 if cell.method == "area" else initial)
        assert cell.time_limit == 24 * 3600 if budget == "a day" else cell.budget == budget
        assert cell.config.concurrency == (1 if name == "nas_naswot" else 8)
        assert cell.config.objective.settings.get("preset") not in (None, "small") or name == "nas_nb201"


def test_the_standard_suite_fits_an_afternoon_on_two_cores():
    study = load("standard")
    assert len(study.seeds) >= 10
    assert sum(Estimator().seconds(cell) for cell, _ in study.runs()) < 2 * 2 * 3600
    for cell in study.groups:
        objective = cell.config.objective.recipe().cls
        assert "prepare" not in vars(objective), "it must download nothing"


# A step

STEPPED = {
    "bnn_synthetic": ("branin", "hmc"),
    "bnn_hmc_architecture": ("branin", "hmc[prior_variance=10]"),
    "bnn_hmc_activation": ("branin", "hmc[activation=tanh]"),
    "bnn_small_laplace": ("branin", "lla_small"),
    "bnn_real_world": ("interferometer", "gp"),
    "bnn_tuned_hmc": ("pest_control", "gp"),
    "bnn_dimensions": ("polynomial[dim=200]", "gp"),
    "nas_search_spaces": ("shared_nonlinear[preset=cifar100]", "hwl"),
}
"""The cell that takes the step, where it is not the first. The three with `hmc` share compiled code."""
LIGHT = {
    "method": {"depth": 1, "width": 4, "training_steps": 3, "warmup": 3, "samples": 4, "candidates": 2},
    "loop": {
        "raw_samples": 16,
        "restarts": 2,
        "iterations": 3,
        "draws": 16,
        "population": 8,
        "generations": 1,
    },
    "train": {"steps": 1, "epochs": None, "batch_size": 4, "subset": 20, "device": "cpu"},
}


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """For each grammar that reads no images, and else under None: tiny data and a tiny network."""
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    np.savez(folder / "images.npz", x=rng.integers(256, size=(20, 8, 8), dtype=np.uint8), y=np.arange(20) % 2)
    (folder / "text.txt").write_text("to be or not to be, " * 30)
    (folder / "reviews.csv").write_text(
        "text,label\n" + "".join(f"good {n},1\nbad {n},0\n" for n in range(10))
    )
    return {
        None: {"dataset": str(folder / "images.npz"), "width": 2},
        "darts": {"dataset": str(folder / "images.npz"), "width": 2, "depth": 3},
        "nanogpt": {"dataset": str(folder / "text.txt"), "width": 16, "context": 4, "subset": 200},
        "sentiment_head": {"dataset": str(folder / "reviews.csv"), "width": 4, "context": 2},
    }


def lightened(setup, stand_ins):
    def changed(component, values):
        return dataclasses.replace(component, settings=component.settings | values)

    objective, known = setup.objective, setup.method.recipe().settings
    if objective.type == "train":
        objective = changed(
            objective, LIGHT["train"] | stand_ins.get(objective.settings["grammar"], stand_ins[None])
        )
    design = 8 if objective.settings.get("grammar") == "activation" else 2  # many of those diverge
    return dataclasses.replace(
        setup,
        objective=objective,
        method=changed(setup.method, {key: value for key, value in LIGHT["method"].items() if key in known}),
        loop=dataclasses.replace(setup.loop, **LIGHT["loop"]),
        initial=min(setup.initial, design) if isinstance(setup.initial, int) else setup.initial,
        batch=min(setup.batch, 2),
        concurrency=1,
    )


def random_features(texts, size, device):
    import torch

    return torch.randn(len(texts), size.context, 768).half(), torch.ones(len(texts), size.context, dtype=bool)


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped_studies())
def test_each_study_takes_a_step(name, stand_ins, tmp_path, monkeypatch):
    cell = cells(name)[STEPPED[name]] if name in STEPPED else load(name).groups[0]
    setup = lightened(cell.config, stand_ins)
    if setup.objective.type == "train":
        monkeypatch.setenv("SURROBENCH_CACHE", str(tmp_path.parent / "shipped"))  # studies share trainings
        monkeypatch.setattr(
            "surrobench.objectives.architectures.training.batches.features.encode", random_features
        )
    objective = build_objective(setup.objective.recipe())
    run = Run(setup, load(name).seeds[0], objective, {"objective": name})
    messages = list(run.messages(ResumeRun(Log(), setup.design_size + setup.batch, math.inf)))

    design, step = (message for message in messages if isinstance(message, StepRecord))
    evaluations = [message for message in messages if isinstance(message, EvaluationRecord)]
    assert len(set(design.points + step.points)) == len(evaluations) == setup.design_size + setup.batch
    assert "design" not in step.diagnostics, [record.cause for record in evaluations]
    assert all(record.cause is None or "diverged" in record.cause for record in evaluations)

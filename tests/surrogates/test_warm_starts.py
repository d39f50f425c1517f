"""Warm starts of every built-in surrogate. A new one joins by being in the registry."""

import contextlib
import pickle

import jax
import numpy as np
import pytest

import surrobench as sb
from surrobench.conformance.terms import OnTerms, cube_grammar, needs_terms
from surrobench.conformance.trial import Trial, cube, rms, simple, uniform
from surrobench.surrogates import SURROGATES
from surrobench.surrogates.networks.ensemble import _resized
from surrobench.surrogates.warm import starts_warm
from tests.conformance.test_built_in import NEEDS, SMALL
from tests.surrogates.quick_compiling import quick_compiling  # noqa: F401

NARROW = {"depth": 2, "width": 16}
SETTINGS = SMALL | dict.fromkeys(("dkl", "lla", "vbll"), NARROW)
ALWAYS_COLD = {"forest", "pfn", "gnn"}
"""Trees are grown afresh, and a pretrained model has nothing to fit."""
X, NEW = uniform(32, "warm"), uniform(64, "held out")


def built(name, **settings):
    if name in NEEDS:
        pytest.importorskip(NEEDS[name], reason="needs an extra")
    return sb.surrogate(name, **SETTINGS.get(name, {}) | settings)


def fit(surrogate, count, earlier=None, outputs=2):
    """Rows come in rising order of the first output, so its standardisation moves at every step."""
    x = X[simple(X)[:, 0].argsort()][:count]
    trial = Trial(OnTerms(surrogate) if needs_terms(surrogate) else surrogate, "modern")
    return trial.fit(x, simple(x)[:, :outputs], earlier and earlier.model)


@contextlib.contextmanager
def compilations():
    events = []

    def listen(event, duration, **_):
        events.extend([event] if event.endswith("backend_compile_duration") else [])

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield events
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


@pytest.mark.slow
@pytest.mark.parametrize("name", SURROGATES.built_in)
def test_a_run_broken_at_any_step_equals_an_unbroken_one(name):
    surrogate, warm = built(name), []
    space = cube_grammar() if needs_terms(surrogate) else cube()
    loop = {"warm_start": 3, "acquisition": "thompson", "raw_samples": 32}
    unbroken = sb.Optimizer(space, surrogate, directions=["minimize", None], initial=8, loop=loop)
    for count in (8, 1, 2, 1, 1):
        resumed, points = pickle.loads(pickle.dumps(unbroken)), unbroken.ask(count)
        assert (resumed.ask(count), resumed.diagnostics) == (points, unbroken.diagnostics)
        unbroken.tell(points, simple(space.embed(space.to_codes(points))))
        warm.append(unbroken.diagnostics.get("warm"))
    assert warm[1:] == [False, *[name not in ALWAYS_COLD] * 2, False]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in SURROGATES.built_in if name not in ALWAYS_COLD])
def test_a_chain_of_warm_fits_predicts_as_a_cold_fit_does_and_compiles_nothing(name):
    # With short paths a cold chain has not burnt in, and is twice as wide as a long one: no fair reference.
    # Nor is one of sghmc that learns the noise of these exact values, which goes on narrowing for long.
    burnt_in = {"hmc": {"leapfrog_steps": 200}, "sghmc": {"thinning": 200, "noise_variance": 0.05}}
    surrogate = built(name, **burnt_in.get(name, {}))
    cold, first = fit(surrogate, 32), fit(surrogate, 20)
    before, warm = (pickle.dumps(first.model.state), first.moments(NEW)), first
    with compilations() as compiled:
        for count in (23, 26, 29, 32):
            warm = fit(surrogate, count, warm)
    assert not compiled
    np.testing.assert_array_equal(first.moments(NEW), before[1])
    if name != "botorch":  # Its state is its models, which cache as they predict.
        assert pickle.dumps(first.model.state) == before[0]

    truth = cold.scaling.apply(simple(NEW))
    (cold_mean, cold_variance), (mean, variance) = cold.moments(NEW), warm.moments(NEW)
    assert rms(mean - truth) < 1.3 * rms(cold_mean - truth) + 0.02
    assert 0.5 < np.sqrt(variance.mean() / cold_variance.mean()) < 2
    assert warm.model.diagnostics.rescues.keys() <= cold.model.diagnostics.rescues.keys() | {"jitter"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gp", "multitask_gp", "ibnn", "wl", "hwl", "nasbot"])
def test_hyperparameters_start_where_they_were(name):
    surrogate = built(name)
    cold = fit(surrogate, 32)
    warm = fit(surrogate, 32, cold)
    evaluations = [each.model.diagnostics.values["fit_evaluations"] for each in (warm, cold)]
    assert evaluations[0] < evaluations[1] / 2
    np.testing.assert_allclose(warm.moments(NEW)[0], cold.moments(NEW)[0], atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ensemble", "dkl", "lla", "vbll"])
def test_networks_start_from_their_weights(name):
    trained, idle = fit(built(name), 32), built(name, training_steps=0)
    warm, cold = (
        rms(each.moments(NEW)[0] - trained.moments(NEW)[0])
        for each in (fit(idle, 32, trained), fit(idle, 32))
    )
    assert warm < 1e-3 < cold


@pytest.mark.slow
@pytest.mark.parametrize(("name", "short"), [("hmc", {"leapfrog_steps": 1}), ("sghmc", {"thinning": 1})])
def test_each_chain_goes_on_from_its_last_sample_and_step_size(name, short):
    earlier = fit(built(name, step_size=0.004), 32)
    surrogate = built(name, training_steps=0, warmup=0, step_size=0.1, **short)
    models = earlier.model, fit(surrogate, 32, earlier).model
    old, new = (model.acting_weights().reshape(surrogate.chains, surrogate.samples, -1) for model in models)
    assert rms(new[:, 0] - old[:, -1]) < 0.1 * rms(old[:, 0] - old[:, -1])
    np.testing.assert_allclose(*(model.diagnostics.values["step_size"] for model in models), rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("anchored", [True, False])
def test_an_ensembles_members_stay_apart(anchored):
    surrogate = built("ensemble", anchored=anchored)
    first = last = fit(surrogate, 23)
    for count in range(24, 33):
        last = fit(surrogate, count, last)
    weights = [each.model.acting_weights() for each in (first, last)]
    nearest = [np.sort(np.linalg.norm(w[:, None] - w, axis=2), axis=1)[:, 1] for w in weights]
    assert (nearest[1] > 0.5 * nearest[0]).all()


def test_a_new_point_takes_a_random_place_in_a_members_order():
    rng, order = np.random.default_rng(0), np.array([2, 0, 3, 1])
    grown = np.array([_resized(order, 6, rng) for _ in range(3000)])
    assert (np.sort(grown) == np.arange(6)).all() and (grown[grown < 4].reshape(-1, 4) == order).all()
    assert (grown == 5).mean(axis=0) == pytest.approx([1 / 6] * 6, abs=0.03)
    assert _resized(order, 3, rng).tolist() == [2, 0, 1]


@pytest.mark.slow
def test_a_warm_fit_keeps_the_tuned_variances():
    surrogate = built("lla", prior_variance="tune", noise_variance="tune")
    cold = fit(surrogate, 31)
    found = [each.model.diagnostics.values for each in (cold, fit(surrogate, 32, cold))]
    assert "held_out" in found[0] and "held_out" not in found[1]
    for key in ("prior_variance", "noise_variance"):
        np.testing.assert_allclose(found[0][key], found[1][key])


def test_a_subclass_whose_inference_takes_no_earlier_state_starts_cold():
    class Mine(type(built("ensemble"))):
        def infer(self, regression, x, y, rng):
            return super().infer(regression, x, y, rng)

    assert starts_warm(built("ensemble")) and not starts_warm(Mine())


@pytest.mark.slow
@pytest.mark.parametrize(("name", "settings"), [("multitask_gp", {}), ("botorch", {}), ("dkl", {"depth": 0})])
def test_length_scales_are_shortest_for_the_input_that_matters_most(name, settings):
    scales = fit(built(name, **settings), 32, outputs=1).model.length_scales
    assert scales.shape == (4,) and scales[0] < scales[1] < scales[2:].min()

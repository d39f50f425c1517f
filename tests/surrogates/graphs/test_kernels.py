import json

import numpy as np
import pytest

import surrobench as sb
from surrobench.nas_spaces.space import Grammar
from surrobench.surrogates.graphs.base import negative_log_posterior
from surrobench.surrogates.graphs.hyperparameters import HyperparameterKernel

TOY = Grammar("toy", "S ::= Sequential(S, S, S) | Residual(S, S, S) | conv | id | linear\ndepth 3")
TOY_TERMS = [
    "Sequential(Residual(conv, id, conv), Residual(conv, id, conv), linear)",
    "Sequential(Sequential(conv, id, linear), Residual(conv, id, conv), linear)",
    "Residual(Sequential(conv, conv, linear), id, Residual(conv, conv, linear))",
]
OTHERS = {"rate": sb.Real(0, 2), "act": sb.Categorical(["a", "b", "c"]), "layers": sb.Integer(1, 5)}


def normalised(raw):
    return raw / np.sqrt(np.outer(np.diag(raw), np.diag(raw)))


def test_the_toy_grammar_has_its_published_values():
    raw = {0: [[19, 16, 20], [16, 15, 18], [20, 18, 22]], 2: [[35, 26, 30], [26, 31, 29], [30, 29, 40]]}
    for rounds, expected in raw.items():
        np.testing.assert_allclose(
            sb.surrogate("wl", rounds=rounds).gram(TOY, TOY_TERMS), normalised(expected)
        )
    np.testing.assert_allclose(sb.surrogate("hwl").gram(TOY, TOY_TERMS)[0], [1, 0.75981325, 0.65604704])


def test_the_reference_values(shared):
    values = json.loads((shared / "facts" / "nas_values.json").read_text())
    kernels, space = values["kernels"], sb.grammar("hierarchical_nb201")
    deep, cells = kernels["hierarchical"], kernels["cell_based"]
    for rounds, raw in deep["full_graph_raw_by_h"].items():
        np.testing.assert_allclose(
            sb.surrogate("wl", rounds=int(rounds)).gram(space, deep["terms"]), normalised(raw)
        )
    for rounds, own in cells["by_h"].items():
        gram = sb.surrogate("hwl", rounds=int(rounds)).gram(sb.grammar("nb201"), cells["terms"])
        np.testing.assert_allclose(gram, normalised(own["raw"]))
    np.testing.assert_allclose(
        sb.surrogate("hwl").gram(space, deep["terms"]), deep["hwl_equal_weights"], atol=1e-8
    )
    np.testing.assert_allclose(
        sb.surrogate("nasbot").gram(space, deep["terms"]), np.exp(-np.array(deep["nasbot_distance"]) / 9)
    )
    gram = sb.surrogate("wl", rounds=2).gram(space, [entry["term"] for entry in values["random"][:4]])
    np.testing.assert_allclose(gram, normalised(kernels["random_full_graph"]["raw"])[:4, :4])


@pytest.mark.parametrize(
    "name", ["hierarchical_nb201", "hierarchical_nb201_shared", "activation", "darts", "mobilenet"]
)
def test_hwl_is_the_mean_of_grakels_kernels(name):
    grakel = pytest.importorskip("grakel", reason="GraKeL has no wheel for this Python")
    space = sb.grammar(name)
    terms, grams = space.sample(12), []
    for view in space.graphs.views:
        graphs = [space.graph(term, view.level, space.graphs.parts[view.part]) for term in terms]
        peer = grakel.WeisfeilerLehman(
            n_iter=view.rounds, base_graph_kernel=grakel.VertexHistogram, normalize=True
        )
        grams.append(
            peer.fit_transform(
                [grakel.Graph(dict.fromkeys(arcs, 1), dict(enumerate(labels))) for labels, arcs in graphs]
            )
        )
    np.testing.assert_allclose(
        sb.surrogate("hwl", rounds=4, argument_order=False).gram(space, terms), np.mean(grams, axis=0)
    )


def test_nasbot_by_hand():
    # In-degrees 0 1 1 and 0 1 1 2; out-degrees 0 1 1 and 0 1 1 2; one conv more.
    terms = ["conv", "Residual(conv, id, conv)"]
    distance = {
        way: -9 * np.log(sb.surrogate("nasbot", degrees=way).gram(TOY, terms)[0, 1])
        for way in ("cut", "padded")
    }
    assert distance == pytest.approx({"cut": 1, "padded": 5})


def test_nasbot_is_a_kernel_only_when_padded_and_its_mending_is_recorded():
    space = sb.grammar("nb201")
    terms = list(dict.fromkeys(space.sample(60)))
    for degrees, definite in (("cut", False), ("padded", True)):
        surrogate = sb.surrogate("nasbot", degrees=degrees)
        assert (np.linalg.eigvalsh(surrogate.gram(space, terms))[0] > -1e-9) == definite
        posterior = surrogate.fit(space, terms[:30], [len(term) for term in terms[:30]])
        (mean, variance), draws = posterior.predict(terms[30:]), posterior.sample(terms[30:], 4000)
        assert variance.min() > 0.01
        np.testing.assert_allclose((draws.mean(axis=0) - mean) / np.sqrt(variance), 0, atol=0.08)
        np.testing.assert_allclose(draws.var(axis=0), variance, rtol=0.12)
        assert ("indefinite_kernel" in posterior.diagnostics["rescues"]) != definite


def test_hyperparameters_multiply_the_kernel():
    space = sb.grammar("nb201", hyperparameters=OTHERS)
    cells = sb.grammar("nb201").sample(2)
    terms = [
        f"{cells[0]} with rate = 0.2, act = a, layers = 1",
        f"{cells[1]} with rate = 0.8, act = c, layers = 3",
    ]
    r = np.sqrt(5 * (0.3**2 + 0.5**2))
    expected = (
        sb.surrogate("hwl").gram(sb.grammar("nb201"), cells)[0, 1]
        * np.exp(-1)
        * (1 + r + r**2 / 3)
        * np.exp(-r)
    )
    assert sb.surrogate("hwl").gram(space, terms)[0, 1] == pytest.approx(expected)


def test_a_logarithmic_integer_counts_by_its_logarithm():
    terms = [f"{sb.grammar('nb201').sample(1)[0]} with width = {width}" for width in (8, 16, 256, 512)]
    spaces = [
        sb.grammar("nb201", hyperparameters={"width": p(8, 512, log=True)}) for p in (sb.Integer, sb.Real)
    ]
    np.testing.assert_allclose(*(sb.surrogate("hwl").gram(space, terms) for space in spaces))
    codes = [
        space.hyperparameters.to_codes([term.hyperparameters for term in space.read_points(terms)])
        for space in spaces
    ]
    kernels = [HyperparameterKernel(space.hyperparameters) for space in spaces]
    np.testing.assert_allclose(
        *(k.gram_and_chain_rule(c, np.zeros(1))[0] for k, c in zip(kernels, codes, strict=True))
    )


def test_the_gradient_of_the_evidence():
    rng, others = np.random.default_rng(0), sb.Space(OTHERS)
    grams = np.array([sb.surrogate("wl", rounds=h).gram(TOY, TOY.sample(12)) for h in range(3)])
    data = (
        grams,
        HyperparameterKernel(others),
        others.random_codes(12, rng),
        rng.standard_normal(12),
        "modern",
    )
    at = rng.standard_normal(9) / 2
    steps = 1e-6 * np.eye(9)
    slopes = [
        (negative_log_posterior(at + s, *data)[0] - negative_log_posterior(at - s, *data)[0]) / 2e-6
        for s in steps
    ]
    np.testing.assert_allclose(negative_log_posterior(at, *data)[1], slopes, atol=1e-6)

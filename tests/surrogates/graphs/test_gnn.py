"""The graph network, against a plain loop over each graph, and against finite differences."""

import numpy as np
import pytest
from scipy import stats

import surrobench as sb
from surrobench.surrogates.base import inputs_of
from surrobench.surrogates.graphs import messages
from surrobench.surrogates.graphs.gnn import Embedded, Graphs, evidence_and_gradient


def prepared(space, terms, width=3):
    graphs = Graphs.of(inputs_of(sb.surrogate("gnn"), space, terms), 2)
    weights = messages.initial_weights(graphs.layers[0].gather.shape[1], width, 2, np.random.default_rng(0))
    return graphs, [own.astype(float) for own in weights]


@pytest.mark.parametrize("name", ["nb201", "hierarchical_nb201", "darts"])
def test_sharing_states_between_equal_nodes_changes_nothing(name):
    space = sb.grammar(name)
    terms = space.sample(3, seed=1)
    graphs, weights = prepared(space, terms)
    found = messages.forward(graphs.layers, weights)[0].reshape(3, len(space.graphs.views), 3, 3)
    for term, own in zip(terms, found, strict=True):
        for view, pooled in zip(space.graphs.views, own, strict=True):
            labels, arcs = space.graph(term, view.level, space.graphs.parts[view.part])
            following = np.zeros((len(labels),) * 2)
            for source, sink in arcs:
                following[source, sink] = 1
            states = [weights[0][[space.graphs.templates.names.index(label) for label in labels]]]
            for layer in weights[1:]:
                alone, after, before = np.hsplit(states[-1] @ layer * (2 / 9) ** 0.5, 3)
                states.append(np.tanh(alone + following @ after + following.T @ before))
            np.testing.assert_allclose(pooled, np.sum(states, axis=1) / len(labels) ** 0.5, atol=1e-4)


@pytest.mark.parametrize("name", ["activation", "nanogpt"])
def test_the_gradient_of_the_evidence(name):
    space, rng = sb.grammar(name), np.random.default_rng(1)
    (graphs, weights), y = prepared(space, space.sample(8)), rng.normal(size=8)

    def evidence(weights):
        return evidence_and_gradient(Embedded.of(graphs, weights), y, (0.1, 1.3, 0.2))

    ways = [1e-5 * rng.normal(size=own.shape) for own in weights]
    up, down = (
        evidence([w + sign * way for w, way in zip(weights, ways, strict=True)])[0] for sign in (1, -1)
    )
    assert (up - down) / 2 == pytest.approx(sum(map(np.vdot, evidence(weights)[1], ways)), rel=1e-4)


@pytest.mark.slow
def test_it_ranks_unseen_cells_with_honest_intervals():
    pytest.importorskip("hpo_benchmarks", reason="needs the nas extra")
    problem = sb.objective("nb201", dataset="cifar100")
    terms = problem.space.sample(300)
    y = np.log([np.asarray(problem.evaluate(term))[0] for term in terms])
    posterior = sb.surrogate("gnn").fit(problem.space, terms[:60], y[:60])
    mean, variance = (own[:, 0] for own in posterior.predict(terms[60:]))
    assert stats.kendalltau(mean, y[60:]).statistic > 0.6
    assert np.mean(abs(mean - y[60:]) < 1.645 * np.sqrt(variance + posterior.noise_variance)) > 0.8

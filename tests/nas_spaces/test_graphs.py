import random
from collections import Counter

import numpy as np
import pytest

import surrobench as sb
from surrobench.nas_spaces.graphs import features

TOY = "S ::= Sequential(S, S, S) | Residual(S, S, S) | conv | id | linear\ndepth 3"
EQUATION_1 = "Sequential(Residual(conv, id, conv), Residual(conv, id, conv), linear)"


def unfolded(labels, arcs, rounds=4):
    """For each round, the count of each node's tree of successors."""
    found = [Counter(labels)]
    for _ in range(rounds):
        labels = [(own, *sorted(labels[q] for p, q in arcs if p == node)) for node, own in enumerate(labels)]
        found.append(Counter(labels))
    return found


def test_the_papers_example_has_its_graph_and_its_fold(read):
    space = read(TOY)
    graph = space.graph(EQUATION_1)
    assert graph.labels == ("input", "conv", "conv", "conv", "conv", "linear", "output")
    assert graph.arcs == ((0, 1), (0, 3), (0, 5), (1, 2), (2, 3), (2, 5), (3, 4), (4, 5), (5, 6))
    assert space.graph(EQUATION_1, 2).labels == ("input", "S:Residual", "S:Residual", "linear", "output")
    assert space.graph(EQUATION_1, 3) == graph


def test_random_grammars_give_the_graphs_and_the_counts_of_the_definition(toys):
    for toy, space in toys:
        terms = random.Random(0).choices(toy.every(), k=4)
        texts = [toy.text(term) for term in terms]
        counts = space.graphs.counts([code.parts[0] for code in space.to_codes(texts)])
        for term, text, own in zip(terms, texts, counts, strict=True):
            assert Counter(o.primitive for o in space.operations(text)) == Counter(
                e[2] for e in toy.edges(term)
            )
            for number, view in enumerate(space.graphs.views):
                expected = unfolded(*toy.graph(term, view.level), view.rounds)
                assert unfolded(*space.graph(text, view.level), view.rounds) == expected
                squares = [sum(count**2 for count in round_.values()) for round_ in expected]
                assert own.squares[number, : view.rounds + 1].tolist() == squares


def test_graphs_have_the_reference_sizes(reference):
    for entry in reference["random"] + reference["paper_j3"]:
        name = entry["space"].replace("hierarchical", "hierarchical_nb201").replace("+", "_").replace("-", "")
        term = entry.get("term") or entry["macro"].replace("Shared", entry["shared_cell"])
        assert tuple(map(len, sb.grammar(name).graph(term))) == (
            entry["wl_graph_nodes"],
            entry["wl_graph_edges"],
        )
    space, values = sb.grammar("hierarchical_nb201"), reference["kernels"]["hierarchical"]
    for level in values["levels"]:
        fold = None if level["graph"] == "full" else int(level["graph"][1])
        sizes = [tuple(map(len, space.graph(term, fold))) for term in values["terms"]]
        assert sizes == list(zip(level["nodes"], level["edges"], strict=True))


def test_operations_come_after_all_that_feeds_them():
    space = sb.grammar("hierarchical_nb201_nonlinear")
    operations = space.operations(space.sample(1)[0])
    last_into = {operation.sink: place for place, operation in enumerate(operations)}
    assert all(o.source == 0 or last_into[o.source] < place for place, o in enumerate(operations))
    assert operations[-1].sink == 1


def test_a_disconnected_cell_has_no_operations():
    space, term = sb.grammar("nb201"), "Cell(conv3x3, zero, zero, zero, zero, conv1x1)"
    assert space.operations(term) == () and space.graph(term) == (("input", "output"), ())


def test_a_primitives_settings_are_a_chain_for_kernels_and_one_edge_for_networks(read):
    space = read("primitive Conv(kernel, skip)\nS ::= Conv(K, id)\nK ::= 3 | zero")
    assert space.graph("Conv(zero, id)").labels == ("input", "kernel=zero", "skip=id", "output")
    assert space.operations("Conv(3, id)") == ((0, 1, "Conv", {"kernel": "3", "skip": "id"}),)


def test_a_darts_cell_is_wired_by_its_inputs():
    cell = "Darts(max_pool, 0, id, 1, id, 0, avg_pool, 2, id, 0, id, 1, id, 3, {}, 4)"
    term = f"Cells({cell.format('sep_conv_3x3')}, {cell.format('dil_conv_5x5')})"
    labels, arcs = sb.grammar("darts").graph(term, part="reduction")
    expected = [("input", "input1"), ("input", "input2"), ("input1", "max_pool"), ("max_pool", "add")]
    expected += [("add", "avg_pool"), ("avg_pool", "add"), ("add", "dil_conv_5x5"), ("dil_conv_5x5", "add")]
    expected += 2 * [("input1", "add"), ("input2", "add")] + [("add", "add")] + 4 * [("add", "output")]
    assert Counter((labels[p], labels[q]) for p, q in arcs) == Counter(expected)


def test_features_are_computed_once_and_the_cache_is_bounded(read, monkeypatch):
    space, computed = read(TOY), []
    cache = features.Cache(lambda terms: computed.extend(terms) or space.graphs.counts(terms))
    terms = [code.parts[0] for code in space.distinct_codes(300, np.random.default_rng(0))]
    cache(terms + terms)
    cache(terms[::-1])
    assert computed == terms
    monkeypatch.setattr(features, "CACHE_BYTES", cache.bytes // 3)
    assert len(cache(terms)) == 300 and cache.bytes <= features.CACHE_BYTES
    cache(terms[-50:] + terms[:1])
    assert computed[300:] == terms[:1]


@pytest.mark.parametrize("name", ["hierarchical_nb201_shared", "darts", "nanogpt"])
def test_a_drawing_shows_every_label_and_no_boxes_overlap(name):
    space = sb.grammar(name)
    (term,) = space.sample(1)
    (axes,) = space.draw(term).axes
    shown = {line for text in axes.texts for line in text.get_text().split("\n")}
    assert set(space.graph(term).labels[1:-1]) <= shown
    boxes = [patch.get_bbox() for patch in axes.patches if hasattr(patch, "get_bbox")]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_a_huge_graph_is_drawn_folded(read):
    space = read("S ::= Sequential(A*20)\nA ::= Sequential(conv*40)")
    texts = [text.get_text() for text in space.draw(space.sample(1)[0]).axes[0].texts]
    assert len(texts) < 30 and "too large" in texts[-1]

import itertools
import math
from collections import Counter

import numpy as np
import pytest

import surrobench as sb


def cells(n):
    return n + 7 * n**2 + 17 * n**3 + 15 * n**4 + 6 * n**5 + n**6


def macros(x):
    c, d = x**2 + 2 * x**3, 2 * x + x**2
    d0, d1 = (c**2 * last + c**3 * last + c**2 * last**2 for last in (x, d))
    return 2 * d1**2 * d0 + d1**2 * d0**2


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("nb201", 15_625),
        ("sentiment_head", 15_625),
        ("nb201_fixed_macro", 15_284),
        ("hierarchical_nb201", macros(cells(29))),
        ("hierarchical_nb201_fixed_blocks", macros(cells(4))),
        ("hierarchical_nb201_shared", 75_549_915 * 728_919_959),
        ("hierarchical_nb201_shared_nonlinear", 7_004_989_431 * 728_919_959),
        ("activation", 393_762_525),
        ("darts", (7**8 * 180) ** 2),
        ("nanogpt", 3 * 128_915_775_323_775),
        ("nb101", 3**5 * sum(math.comb(21, k) for k in range(10))),
        ("auto_deeplab", (28_657 + 46_368) * 7**8 * 180),  # the paths that Liu et al. count
        ("mobilenet", (3 * 2 * 2 * 3 * 3 * 3) ** 3),
        ("random_graphs", None),
    ],
)
def test_built_in_sizes_are_exact(name, size):
    assert sb.grammar(name).size == size


def test_the_largest_space_has_its_reference_size(reference):
    exact = reference["space_sizes"]["hierarchical+non-linear"]["exact"]
    assert sb.grammar("hierarchical_nb201_nonlinear").size == int(exact)


def test_the_papers_figure_comes_from_counting_the_conv_block_twice():
    assert round(math.log10(sb.grammar("hierarchical_nb201").size)) == 376
    assert round(math.log10(macros(cells(2 + 2 * 27)))) == 446


def test_complete_graphs_are_counted_as_by_brute_force():
    def complete(nodes, operations):
        links = list(itertools.combinations(range(nodes), 2))
        subsets = (s for count in range(len(links) + 1) for s in itertools.combinations(links, count))
        whole = (s for s in subsets if len({a for a, _ in s}) == len({b for _, b in s}) == nodes - 1)
        return sum(operations ** len(s) for s in whole)

    assert sb.grammar("hierarchical_cell").size == complete(5, 6) * complete(4, 6) ** 6


def test_random_grammars_list_exactly_their_terms(toys):
    for toy, space in toys:
        expected = sorted(map(toy.text, toy.every()))
        assert space.size == len(expected)
        assert sorted(space.to_points(space.all_codes())) == expected


def test_sampling_follows_the_weights_and_looks_ahead(read):
    space = read(
        "S ::= Twin(A, A)\nA ::= zero @2 | conv | B\nB ::= x @3 | y\n"
        "operator Twin = 1-2, 1-2\nrequire connected"
    )
    drawn, free = Counter(space.sample(8000)), {"zero": 1 / 2, "conv": 1 / 4, "x": 3 / 16, "y": 1 / 16}
    assert len(drawn) == space.size == 15
    for term, count in drawn.items():
        first, second = term.arguments
        chance = free[first] * free[second] * (2 if first == "zero" else 1)  # zero is then withdrawn
        assert abs(count - 8000 * chance) < 4.5 * np.sqrt(8000 * chance)


def test_an_alternative_listed_twice_weighs_double_and_counts_once(read):
    space = read("S ::= a | b | a\nS ::= a")
    assert space.size == 2 and space.sample(2000).count("a") == pytest.approx(1500, abs=80)

import pickle
from collections import Counter

import numpy as np
import pytest

import surrobench as sb
from surrobench.nas_spaces import GRAMMARS


def symbols(term):
    return Counter(term.replace("(", " ").replace(")", " ").replace(",", " ").split())


def test_random_grammars_breed_only_their_own_terms(toys):
    changed = Counter()
    for toy, space in toys:
        valid, terms = set(map(toy.text, toy.every())), space.sample(8)
        assert set(terms) <= valid
        for seed, (first, second) in enumerate(zip(terms, terms[::-1], strict=True)):
            crossed, swapped = space.cross(first, second, seed), space.self_cross(first, seed)
            assert {crossed, swapped} <= valid
            assert symbols(swapped) == symbols(first)  # subtrees trade places, and neither is copied
            assert set(symbols(crossed)) <= set(symbols(first) + symbols(second))
            changed.update(crossed=crossed != first, swapped=swapped != first)
            if space.size > 1:
                assert space.mutate(first, seed) in valid - {first}
    assert min(changed.values()) > 20


@pytest.mark.parametrize("name", GRAMMARS)
def test_generations_of_a_built_in_grammar_stay_valid_and_encode(name):
    space, rng = sb.grammar(name, encoding="both"), np.random.default_rng(0)
    codes = space.random_codes(6, rng)
    for _ in range(5):
        children = space.breed(codes, codes[::-1], rng)
        assert (children != codes).all()
        codes = children
    terms, fresh = space.to_points(codes), pickle.loads(pickle.dumps(space))  # which remembers no term
    assert fresh.read_points(map(str, terms)) == terms
    assert (fresh.to_codes(terms) == space.to_codes(terms)).all()


def test_a_mutation_changes_one_subtree():
    space = sb.grammar("nb201")
    for seed, term in enumerate(space.sample(30)):
        assert (
            sum(a != b for a, b in zip(term.arguments, space.mutate(term, seed).arguments, strict=True)) == 1
        )


def test_mutation_reaches_macro_cell_and_hyperparameters_equally():
    space = sb.grammar("hierarchical_nb201_shared", hyperparameters={"rate": sb.Real(1e-4, 1, log=True)})
    codes = space.random_codes(1, np.random.default_rng(0)).repeat(600)
    children = space.perturb(codes, np.full(600, 0.1), np.random.default_rng(1))
    before = (*codes[0].parts, codes[0].values)
    changed = np.array(
        [[a != b for a, b in zip(before, (*c.parts, c.values), strict=True)] for c in children]
    )
    assert (changed.sum(axis=1) == 1).all() and changed.sum(axis=0).min() > 160


def test_a_grammar_with_one_term_says_that_nothing_can_change(read):
    space = read("S ::= Sequential(a, b)")
    with pytest.raises(sb.InputError, match="only one point"):
        space.mutate("Sequential(a, b)")
    assert (
        space.cross("Sequential(a,b)", "Sequential(a,b)")
        == space.self_cross("Sequential(a,b)")
        == "Sequential(a, b)"
    )


def test_lopsided_weights_neither_hang_mutation_nor_random_search(read):
    space = read("S ::= Sequential(S, S) @1e-6 | conv @1e6\ndepth 9")
    assert space.size > 10**40 and space.mutate("conv") != "conv"
    assert len(set(sb.Optimizer(space, "random", initial=2).ask(5))) == 5

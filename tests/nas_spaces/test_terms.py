import copy
import csv
import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import surrobench as sb
from surrobench.nas_spaces.space import Grammar

CELL = "Cell(conv3x3, zero, id, avg_pool, conv1x1, id)"
SHARED = Grammar(
    "shared",
    """
    S ::= Residual(X, id, X) | Sequential(X, Y)
    A ::= conv | Sequential(relu, B)
    B ::= conv | pool
    let X = A
    let Y = B
    hyperparameter rate = Real(1e-4, 1, log)
    hyperparameter note = Categorical(plain, "a, b) # c", true, null)
    """,
)
TAIL = ' with rate = 0.01, note = "plain"'


@pytest.mark.parametrize(
    "text",
    [
        " Cell( conv3x3,zero,\n id, avg_pool, conv1x1, id ) ",
        "Cell(Sequential1(Sequential3(relu, conv3x3, batch)), zero, id, avg_pool, conv1x1, id)",
        "|nor_conv_3x3~0|+|none~0|skip_connect~1|+|avg_pool_3x3~0|nor_conv_1x1~1|skip_connect~2|",
    ],
)
def test_every_spelling_of_a_cell_gives_one_term(text):
    space = sb.grammar("nb201")
    assert space.point(text) == CELL and space.key(text) == json.dumps(CELL)


def test_a_term_is_text_that_can_be_taken_apart():
    term = SHARED.point(
        "Residual(X, id, X) where X = Sequential(relu, pool), Y = conv with note = null, rate = 1"
    )
    assert term.endswith("Y = conv with rate = 1.0, note = null")
    assert (term.symbol, term.hyperparameters) == ("Residual", {"rate": 1.0, "note": None})
    assert term.arguments == ("Sequential(relu, pool)", "id", "Sequential(relu, pool)")
    assert term.arguments[0].arguments[1].arguments == ()
    for other in (copy.deepcopy(term), pickle.loads(pickle.dumps(term))):
        assert other == term and other.symbol == "Residual"


def test_any_hyperparameter_value_survives_being_written():
    terms = SHARED.sample(40)
    fresh = copy.deepcopy(SHARED)
    assert fresh.read_points(json.loads(json.dumps(terms))) == terms
    assert {term.hyperparameters["note"] for term in terms} == {"plain", "a, b) # c", True, None}


def test_a_shared_term_may_be_written_out():
    written = SHARED.point("Sequential(Sequential(relu, conv), pool)" + TAIL)
    assert written == "Sequential(X, Y) where X = Sequential(relu, conv), Y = pool" + TAIL


def test_an_unused_variable_may_be_left_out_and_forced_places_bind_first(read):
    space = read("S ::= pool | Sequential(E, X, Y)\nE ::= X | Y\nO ::= a | b\nlet X = O\nlet Y = O")
    assert space.point("pool") == "pool where X = a, Y = a"
    assert space.point("Sequential(b, a, b)") == "Sequential(Y, X, Y) where X = a, Y = b"


def test_darts_inputs_may_come_in_either_order():
    cell = "Darts(id, {}, max_pool, {}, id, 0, id, 1, id, 0, id, 1, id, 0, id, 1)"
    term = sb.grammar("darts").point(f"Cells({cell.format(1, 0)}, {cell.format(0, 1)})")
    assert term.arguments[0].startswith("Darts(max_pool, 0, id, 1,")
    with pytest.raises(sb.InputError, match="same input twice"):
        sb.grammar("darts").point(f"Cells({cell.format(1, 1)}, {cell.format(0, 1)})")


def test_the_papers_best_architectures_are_terms(shared):
    with (shared / "data" / "nb201" / "hierarchical_best_published.csv").open() as file:
        for row in csv.DictReader(file):
            macro, cell = row["architecture"], row["shared_cell"]
            space = sb.grammar("hierarchical_nb201" + "_shared_nonlinear" * bool(cell))
            term = space.point(macro.replace("Shared", cell))
            assert term == (f"{macro} where Shared = {cell}" if cell else term.replace("Sequential1", ""))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Cell(id, id, id, id, id, conv5x5)", "column 26: OP cannot make conv5x5 here. Did you mean"),
        ("Cell(id, id)", "column 1: Cell takes 6 argument"),
        ("Cell(id, id, id, id, id, id", r'column 5: The "\(" after Cell is never closed'),
        ("Cell(id, id, id, id, id, id))", r'column 29: This "\)" closes no bracket'),
        ("Cell(id,, id)", "column 9: Expected a name"),
        ("", "Expected a name or a number, but found nothing"),
        (CELL + " with rate = 1", "has no hyperparameters"),
        ("|none~0|+|none~0|", "no NAS-Bench-201 cell"),
        ({"cell": CELL}, "is a term such as"),
        ("A(" * 100_000 + "x" + ")" * 100_000, "nested at most 64 deep"),
        ("A(B(C(x*1000)*1000)*1000)", "at most 100,000 symbols"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_term_is_refused_with_its_place(text, message):
    with pytest.raises(sb.InputError, match=message):
        sb.grammar("nb201").point(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Residual(conv, id, Sequential(relu, conv)) where Y = conv" + TAIL, "column 20: X is shared, but"),
        ("Sequential(X, Y) where X = conv" + TAIL, "does not say what Y is"),
        ("Sequential(X, Y) where X = conv, Y = conv, Z = conv" + TAIL, "no variable Z"),
        ("Sequential(X, Y) where X = X, Y = conv" + TAIL, "A cannot make X"),
        ("Sequential(conv, conv)", "ends: with rate = ..., note = ..."),
        ("Sequential(conv, conv) with rate = 2, note = plain", "from 0.0001 to 1"),
    ],
)
def test_a_bad_binding_is_refused(text, message):
    with pytest.raises(sb.InputError, match=message):
        SHARED.point(text)


def test_terms_that_break_a_constraint_or_the_depth_are_refused(read):
    space = read("S ::= Residual(S, S, S) | conv | zero\nrequire connected\ndepth 3")
    with pytest.raises(sb.InputError, match="column 10: This Residual has no path"):
        space.point("Residual(Residual(conv, zero, zero), conv, conv)")
    with pytest.raises(sb.InputError, match="has no path"):
        space.point("zero")
    with pytest.raises(sb.InputError, match="deeper than the grammar's limit of 3"):
        space.point("Residual(Residual(Residual(conv, conv, conv), conv, conv), conv, conv)")


def test_the_deepest_terms_need_no_more_recursion_than_there_is(read):
    space = read("S ::= Sequential(S, conv) @1000 | conv\ndepth 64")
    term = max(space.sample(5), key=len)
    assert term.count("(") == 63 and copy.deepcopy(space).point(str(term)) == term
    assert len(space.graph(term).labels) == 66 and space.encode([space.mutate(term)]).shape == (1, space.dim)


PIECES = [
    *'(),=*|" ',
    "X",
    "Y",
    "conv",
    "pool",
    "relu",
    "Sequential",
    "Residual",
    " where ",
    " with ",
    "rate",
    "1e999",
    "²",
    "9" * 5000,
]


@given(
    st.integers(0, 200),
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 5), st.sampled_from(PIECES) | st.text(max_size=2)),
        max_size=3,
    ),
)
def test_a_damaged_term_is_read_or_refused(seed, edits):
    (text,) = SHARED.sample(1, seed)
    for share, dropped, piece in edits:
        at = int(share * len(text))
        text = text[:at] + piece + text[at + dropped :]
    try:
        term = SHARED.point(text)
    except sb.InputError:
        assert edits
    else:
        assert copy.deepcopy(SHARED).point(str(term)) == term

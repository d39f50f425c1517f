import pytest

import surrobench as sb
from surrobench.objectives.architectures.networks.references import read_term

DARTS_V2 = """DARTS_V2 = Genotype(
    normal=[('sep_conv_3x3', 0), ('sep_conv_3x3', 1), ('sep_conv_3x3', 0), ('sep_conv_3x3', 1),
            ('sep_conv_3x3', 1), ('skip_connect', 0), ('skip_connect', 0), ('dil_conv_3x3', 2)],
    normal_concat=range(2, 6),
    reduce=[("max_pool_3x3", 0), ("max_pool_3x3", 1), ("skip_connect", 2), ("max_pool_3x3", 1),
            ("max_pool_3x3", 0), ("skip_connect", 2), ("skip_connect", 2), ("max_pool_3x3", 1),],
    reduce_concat=[2, 3, 4, 5],
)"""


def test_a_pasted_genotype_is_its_term():
    assert sb.grammar("darts").point(DARTS_V2) == read_term(sb.grammar("darts"), "darts_v2")


def test_a_cell_is_written_as_the_benchmark_does():
    text = sb.grammar("nb201").official("Cell(conv3x3, zero, id, avg_pool, conv1x1, id)")
    assert text == "|nor_conv_3x3~0|+|none~0|skip_connect~1|+|avg_pool_3x3~0|nor_conv_1x1~1|skip_connect~2|"


@pytest.mark.parametrize("name", ["nb201", "darts"])
def test_what_is_written_is_read_back(name):
    space = sb.grammar(name)
    assert all(space.point(space.official(term)) == term for term in space.sample(30))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("range(2, 6)", "[4, 5]", "all four nodes"),
        (", ('dil_conv_3x3', 2)", "", "eight pairs"),
        ("dil_conv_3x3", "none", "none"),
    ],
)
def test_a_genotype_outside_the_space_is_refused(old, new, message):
    with pytest.raises(sb.InputError, match=message):
        sb.grammar("darts").point(DARTS_V2.replace(old, new))


def test_other_grammars_have_no_such_notation():
    with pytest.raises(sb.InputError, match="official notation"):
        sb.grammar("activation").official("UnTopo(UnTopo(id))")

import pytest


def column(*cells):
    return "k,y\n" + "".join(f"{cell},{10 * index}\n" for index, cell in enumerate(cells))


def levels(table):
    return [point["k"] for point in table.space.points]


@pytest.mark.parametrize(
    "cells",
    [
        ("water", "Water", "water"),
        ("DMF", "dmf"),
        ("Ligand 1", "ligand 1"),
        ("Water", "Water."),
        ("Éther", "éther"),
    ],
)
def test_a_word_is_one_category_in_any_case(load, cells):
    table = load(column(*cells))
    assert levels(table) == [cells[0]]
    assert table.optimum == 5 * (len(cells) - 1)
    assert "count as one category" in table.notes[0]
    assert len(levels(load(column(*cells), categorical="k"))) == 2


def test_no_is_a_word_beside_yes(load):
    assert levels(load(column("no", "No", "no", "yes"))) == ["no", "yes"]


@pytest.mark.parametrize(
    "cells", [("C1CCCCC1", "c1ccccc1"), ("ClC1CCNCC1", "Clc1ccncc1"), ("ethyl acetate", "ethyl-acetate")]
)
def test_molecules_and_lookalikes_stay_apart(load, cells):
    table = load(column(*cells))
    assert levels(table) == list(cells)
    assert "count as different categories" in table.notes[0]


@pytest.mark.parametrize(
    "cells", [("CO", "Co"), ("NO", "No"), ("COCl2", "CoCl2"), ("TiN", "Tin"), ("A", "a")]
)
def test_where_case_may_matter_the_user_decides(load, refusal, cells):
    assert f"line 3, column 'k': '{cells[1]}' differs from '{cells[0]}' (line 2)" in refusal(column(*cells))
    assert levels(load(column(*cells), categorical="k")) == list(cells)


@pytest.mark.parametrize(
    "cells", [(1, 2, "n/a"), (1, 2, "1O"), (1, 1, "nan", "nan", "nan", "-"), (1, 2, "inf")]
)
def test_a_slip_does_not_turn_numbers_into_categories(load, refusal, cells):
    message = refusal(column(*cells), missing="skip")
    assert f"line 4, column 'k': '{cells[2]}' is not a number" in message and "categorical" in message
    assert cells[2] in levels(load(column(*cells), categorical="k"))


@pytest.mark.parametrize("cells", [(1, ""), ("water", "")])
def test_an_empty_input_is_refused(refusal, cells):
    assert "line 3, column 'k': the cell is empty" in refusal(column(*cells))


@pytest.mark.parametrize(
    "cells", [("5 mg", "10 mg"), ("sqrt", "log2", 0.5), ("2024-01-03", "2024-01-04"), ("water", "N/A")]
)
def test_doubtful_categories_are_noted(load, cells):
    assert len(load(column(*cells)).notes) == 1
    assert load(column(*cells), categorical="k").notes == ()


def test_numbers_as_categories(load):
    table = load(column(10, 2, 0.5, "2.0"), categorical="K")
    assert table.space.key([2]) == '{"k": 2}'
    assert levels(table) == [0.5, 2, 10]
    assert table.space.dim == 3
    assert "'2' (line 3) and '2.0' (line 5) count as one" in table.notes[0]

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrobench.objectives.table.numerals import is_numeral, read_number


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["", ",.2f", ",.0f", ".3E", "+.4f"]))
def test_formatted_numbers_are_read_back(value, spec):
    text = format(value, spec)
    expected = float(text.replace(",", ""))
    assert read_number(text, ".") == expected
    assert read_number(text.replace(",", " ").replace("-", "−"), ".") == expected
    assert read_number(text.translate(str.maketrans(".,", ",.")), ",") == expected


@pytest.mark.parametrize(
    ("text", "value"), [("1'234.5", 1234.5), ("12,34,567", 1234567), (".5", 0.5), ("45 %", 45)]
)
def test_other_notations(text, value):
    assert read_number(text, ".") == value


@pytest.mark.parametrize(
    "text", ["1.2.3", "1,2,3", "1 2", "1e", "-", ".", "%", "0x10", "1-2", "1,234 567", "1.2.2024"]
)
def test_not_numbers(text):
    assert not is_numeral(text)


@pytest.mark.parametrize(
    ("text", "given", "value", "noted"),
    [
        ("x,y\n1,1.234\n", {}, 1.234, False),
        ("x\ty\n1\t1.234\n", {}, 1.234, True),
        ("x;y\n1;0,234\n", {}, 0.234, False),
        ("x;y\n1;1,234\n2;0,5\n", {}, 1.234, False),
        ("x;y\n0,5;1,234\n", {}, 1.234, False),
        ("x;y\n0,5;1.234\n", {}, 1234, True),
        ('x,y\n0.5,"1,234"\n', {}, 1234, True),
        ("x;y\n0,5;1.234\n1;0.5\n", {}, 1.234, False),
        ("x;y\n1;1,234\n", {"decimal": ","}, 1.234, False),
        ("x;y\n1;1,234\n", {"decimal": "."}, 1234, False),
    ],
)
def test_the_decimal_mark_is_worked_out(load, text, given, value, noted):
    table = load(text, **given)
    assert (table.optimum, bool(table.notes)) == (value, noted)


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        ('x,y\n1,2\n2,"1,234"\n', {}, "line 3, column 'y': '1,234' could be 1.234 or 1234. Set decimal"),
        ("x;y\n1;1.234\n", {}, "'1.234' could be 1.234 or 1234"),
        ("a\tb\ty\n0.5\t0,5\t1.234\n", {}, "'1.234' could be"),
        ("x;y\n1;0,5\n2;0.5\n", {}, "line 3, column 'y': '0.5' needs a decimal point, but '0,5' (line 2)"),
        ("x;y\n1;2\n2;0,5\n", {"decimal": ".", "missing": "skip"}, "'0,5' is not a number if decimal is"),
        ("x,y\n1,45%\n2,0\n3,0.5\n", {}, "line 4, column 'y': '0.5' has no percent sign"),
        ("x,y\n1,1e999\n", {}, "beyond the limit"),
    ],
)
def test_an_ambiguous_number_is_refused(refusal, text, given, message):
    assert message in refusal(text, **given)

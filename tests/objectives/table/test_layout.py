import gzip

import pytest

from surrobench.objectives.table import cells, files

CLEAN = "solvent,T (°C),y\nÉther sec,-20.5,1250.5\nwater,80,0.25\nwater,80,0.75\n"
EXPECTED = [("water", 80, 0.5), ("Éther sec", -20.5, 1250.5)]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("É", "E\u0301"),
    "full-width forms": CLEAN.replace("80", "８０", 1).replace("water", "ｗａｔｅｒ", 1),
    "semicolons": GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "rare delimiter, declared": "sep=^\n" + CLEAN.replace(",", "^"),
    "title": "Runs of May, June\nMaximise,y\n\n" + CLEAN,
    "title with commas above semicolons": "a, b, c, d, e, f\n" + GERMAN,
    "blank rows": "\n,,\n" + CLEAN.replace("\n", "\n\n , ,\n"),
    "blank columns": each_line(lambda line: "," + line.replace(",", ",,") + ",,"),
    "delimiter after each row": CLEAN.replace("5\n", "5,\n"),
    "stray spaces": CLEAN.replace(",", " \u00a0, ").replace(" sec", "\u00a0 sec\u200b"),
    "colour codes": CLEAN.replace("water", "\x1b[32mwater\x1b[0m", 1),
    "quotes": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "line break in a name": CLEAN.replace("T (°C)", '"T\n(°C)"'),
    "thousands": CLEAN.replace("1250.5", '"1,250.5"'),
    "thousands with points": GERMAN.replace("1250,5", "1.250,5"),
    "Unicode minus": CLEAN.replace("-", "−"),
    "percent": CLEAN.replace("5\n", "5%\n"),
    "Markdown": "```\n"
    + each_line(lambda x: f"| {x.replace(',', ' | ')} |").replace("\n", "\n|---|:-:|---|\n", 1)
    + "```",
    "aligned with spaces": 'solvent  "T (°C)" y\n"Éther sec" -20.5  1250.5\n water 80 .25\nwater  80 .75 \n',
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it(load, rows, form):
    table = load(SAVED[form], maximize=" Y ")
    assert rows(table) == EXPECTED
    assert list(table.space.points[0]) == ["solvent", "T (°C)"]
    assert (table.output_names, table.notes) == (("y",), ())


@pytest.mark.parametrize(
    ("text", "given", "note"),
    [
        (",x,y\n0,1,2\n1,1,4\n", {}, "numbers the rows"),
        (",Unnamed: 0,x,y\n0,5,1,2\n1,9,1,4\n", {}, "numbers the rows"),
        ("x,y\n1,2\nx,y\n1,4\n", {}, "header is repeated on line 3"),
        ("x,z,y\n1,,2\n1,,4\n", {}, "Column 'z' is empty"),
        ("x,y,z\n1,2,a\n1,4,b\n1,3\n", {"ignore": "z"}, "but not line 4"),
        ("x,y\nmm,%\n1,2\n1,4\nSource: lab\n", {"missing": "skip"}, "lines 2, 5"),
    ],
)
def test_what_is_left_out_is_noted(load, rows, text, given, note):
    table = load(text, **given)
    assert rows(table) == [(1, 3)]
    assert note in table.notes[0]


def test_ignored_columns_may_hold_anything(load, rows):
    text = 'x,z,z,y,\n1,max,,2,redo\n1,"two\nlines, 3",nan,4,\n'
    assert rows(load(text, ignore=["z", "column 5"])) == [(1, 3)]


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        ("", {}, "lab.csv is empty"),
        ("x,y\n", {}, "line 1: there is nothing below the header"),
        ("x,x,y\n1,2,3\n", {}, "line 1: columns 1 and 2 are both named 'x'"),
        ("x,y,y\n1,2,3\n", {}, "columns 2 and 3 are both named 'y'"),
        (
            "x,y\n1,2\n\n1,2,5\n",
            {"missing": "skip"},
            "line 4: there are 3 cells, but the header has 2, so '5'",
        ),
        ("x,z,y\n1,2,3\n1,2\n", {}, "line 3: there are 2 cell(s)"),
        ("x,y\n1,2\nSource: lab\n", {}, "ends at 'Source: lab' with nothing for column 'y'"),
        (",x,y\n5,1,2\n5,2,3\n", {}, "line 2, column 'column 1': '5' is in a column with no name"),
        ("1,2\nx,y\n3,4\n", {}, "line 1: '2' looks like a result"),
        ('x,y,z\n1,2,"oops\n3,4,b\n5,6,c\n', {"ignore": "z"}, "line 2: the quotation mark before 'oops'"),
        ('x,y,z\n1,2,"a\nb"\n3,?,c\n', {"ignore": "z"}, "line 4, column 'y'"),
        ("sep=;\nx;y\n1;?\n2;3\n", {}, "line 3, column 'y'"),
        ("k,y\na,1\nb,2\nTotal,3\n", {}, "line 4, column 'k': 'Total' looks like a summary"),
        (",k,y\n0,a,1\n1,b,2\n2,Sum:,3\n", {}, "line 4, column 'k': 'Sum:' looks like a summary"),
        ("n,x,y\n1,1,1\n2,3,2\nMean,2,1.5\n", {"ignore": "n"}, "column 'n': 'Mean' looks like a summary"),
        ("x,y\n1,1\n2,5\n3,2\n4,2\n10,10\n", {}, "line 6: each number is the sum"),
    ],
)
def test_an_unclear_layout_is_refused(refusal, text, given, message):
    assert message in refusal(text, **given)


def test_max_and_mean_are_fair_categories(load):
    assert load("pool,x,y\nmax,1,1\nmean,1,2\nmax,2,3\nmean,2,4\n").notes == ()
    table = load("pool,y\nmax,1\nmean,2\n", categorical="pool")
    assert table.space.size == 2
    assert "If that row sums up" in table.notes[0]


def test_other_kinds_of_file_are_named(refusal):
    assert "old .xls" in refusal(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500))
    assert "gzip" in refusal(gzip.compress(CLEAN.encode()))


def test_limits(refusal, monkeypatch):
    assert "1,048,576 rows" in refusal("x,y\n" + "1,2\n" * cells.MAX_ROWS)
    assert "2,000 columns" in refusal("x," * 2000 + "y\n" + "1," * 2000 + "1\n")
    assert "10,000,000 cells" in refusal("x,y\n" + ("," * 1000 + "\n") * 10_001)
    assert "line 2: a cell is longer" in refusal('x,y\n"' + "a" * 200_000)
    monkeypatch.setattr(files, "MAX_BYTES", 20)
    assert "larger than the limit" in refusal(CLEAN)

"""Tables and paragraphs to `\\input` into a paper, under pdfLaTeX, XeLaTeX or LuaLaTeX."""

import re
import textwrap
import unicodedata

from surrobench.reporting.document import Table
from surrobench.reporting.wording.phrases import abridged, printable

LONGEST = 45
"""A table of more rows will not fit on a page, so it is a `longtable`."""
MOST_UPRIGHT = 7
"""A fitted table turns the titles of more columns than this."""
MOST_DOUBLE_ROWS, WIDEST_LABEL = 33, 44
_MARKS = {
    None: "%s",
    "best": r"\underline{\bfseries\boldmath %s}",
    "level": r"\underline{%s}",
    "first": r"{\bfseries %s}",
}
_SHRINK = r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi%"

_GREEK = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi _ pi rho varsigma sigma"
_GREEK += " tau upsilon varphi chi psi omega"
_MATHS = {
    **{chr(code): f"\\{name}" for code, name in enumerate(_GREEK.split(), ord("α")) if name != "_"},
    **{"Δ": r"\Delta", "Σ": r"\Sigma", "Ω": r"\Omega", "µ": r"\mu", "°": r"^\circ", "²": "^2", "³": "^3"},
    **{"±": r"\pm", "×": r"\times", "−": "-", "·": r"\cdot", "∞": r"\infty", "≤": r"\leq", "≥": r"\geq"},
    **{"<": "<", ">": ">", "|": "|", "↑": r"\uparrow", "↓": r"\downarrow"},
}
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # at the start of a row, `\\` would take them
    **{character: f"${maths}$" for character, maths in _MATHS.items()},
    **{character: f"{{\\ttfamily\\char{ord(character)}}}" for character in '"`~^'},
    **{"\\": r"\textbackslash{}", "–": "{--}", "—": "{---}", "“": "{``}", "”": "{''}", "’": "{'}"},
    **{"\xa0": "~", "…": r"\dots{}", "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}", "ł": r"\l{}"},
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0307\u0308\u030a\u030c\u0327", "`'^~=.\"rvc", strict=True)
)
_LIGATURE = re.compile(r"(?<=-)(?=-)|(?<=')(?=')|(?<=,)(?=,)")
_MINUS = re.compile(r"-(?=\d)(?<!e-)")


def escape(text: str) -> str:
    pieces = _LIGATURE.split(unicodedata.normalize("NFC", printable(text)))
    return "{}".join("".join(map(_character, piece)) for piece in pieces)


def _character(character: str) -> str:
    if character in _ESCAPES or character.isascii():
        return _ESCAPES.get(character, character)
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    # pdfLaTeX would stop at it, so there its code stands in.
    return f"\\ifdefined\\Umathchar {character}\\else{{[}}U+{ord(character):04X}]\\fi{{}}"


def paragraph(text: str) -> str:
    return textwrap.fill(escape(text), 100, break_long_words=False, break_on_hyphens=False) + "\n"


def table(table: Table) -> str:
    """The table alone, so that its float, caption and label are the paper's. Ours is in a comment."""
    numbers = len(table.header) - table.labels - table.remarks
    columns = "l" * table.labels + "r" * numbers + "l" * table.remarks
    long = len(table.shown) > LONGEST
    environment = "longtable" if long else "tabular"
    turned = table.fitted and numbers > MOST_UPRIGHT

    def cell(row: int, position: int, text: str) -> str:
        if position >= table.labels + numbers:
            return f"\\parbox[t]{{{11 if numbers else 26}em}}{{\\raggedright\\strut {escape(text)}\\strut}}"
        if position < table.labels:
            return (
                _label(text, turned and len(table.shown) <= MOST_DOUBLE_ROWS)
                if table.fitted
                else escape(text)
            )
        return _MARKS[table.marks.get((row, position))] % escape(_MINUS.sub("−", text))

    rows = [
        " & ".join(cell(at, *place) for place in enumerate(row)) + r" \\" for at, row in enumerate(table.rows)
    ]
    rows[-1:-1] = [r"\midrule"] * table.footer
    titles = [
        _title(*each, 18 if table.fitted and numbers <= 5 else 12)
        for each in zip(table.header, columns, strict=True)
    ]
    if turned:
        titles[1:] = [f"\\rotatebox{{90}}{{{escape(abridged(title, 24))}}}" for title in table.header[1:]]
    lines = [
        f"\\begin{{{environment}}}{{@{{}}{columns}@{{}}}}",
        r"\toprule",
        " & ".join(titles) + r" \\",
        r"\midrule" + r"\endhead" * long,
        *rows,
        r"\bottomrule",
        f"\\end{{{environment}}}",
    ]
    if table.fitted:
        style = (
            r"\scriptsize\setlength{\tabcolsep}{2pt}"
            if turned
            else r"\footnotesize\setlength{\tabcolsep}{5pt}"
        )
        lines = [
            f"{{{style}%",
            *(lines if long else [r"\sbox0{%", *lines[:-1], lines[-1] + "}%", _SHRINK]),
            "}",
        ]
    packages = "booktabs" + ",longtable" * long + ",graphicx" * table.fitted
    return "\n".join(
        [f"% Needs \\usepackage{{{packages}}}", f"% \\caption{{{escape(table.caption)}}}", *lines, ""]
    )


def _label(text: str, in_two_lines: bool) -> str:
    """Beside many columns, a long label takes two lines. An arrow at its end is kept."""
    name, arrow = (text[:-2], text[-2:]) if text.endswith((" ↑", " ↓")) else (text, "")
    name = abridged(name, WIDEST_LABEL)
    if not in_two_lines or len(name) <= 16:
        return escape(name + arrow)
    breaks = (found.end() for found in re.finditer(r"[ ,_\[-]", name))
    at = min(breaks, key=lambda at: abs(2 * at - len(name)), default=len(name) // 2)
    lines = f"{escape(name[:at])}\\\\[-2pt]~{escape(name[at:] + arrow)}"
    return f"\\begin{{tabular}}{{@{{}}l@{{}}}}{lines}\\end{{tabular}}"


def _title(title: str, side: str, width: int) -> str:
    """A long title over numbers is set in lines, or it would decide the table's width."""
    lines = textwrap.wrap(title, width, break_long_words=False) if side == "r" else [title]
    joined = r"\\".join(map(escape, lines))
    return f"\\begin{{tabular}}[b]{{@{{}}r@{{}}}}{joined}\\end{{tabular}}" if len(lines) > 1 else joined

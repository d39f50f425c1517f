"""The HTML page, which holds its own styles and figures and needs no network."""

import base64
from collections.abc import Mapping

import jinja2

from surrobench import __version__
from surrobench.studies.report import files, prose, reference, tables, wording
from surrobench.studies.report.comparisons import Comparison, PairedTest
from surrobench.studies.report.statistics import LEVEL
from surrobench.studies.report.styles import Style


def render_page(
    name: str, comparisons: list[Comparison], styles: Mapping[str, Style], figures: Mapping[str, str]
) -> str:
    """`figures` holds SVG text by file name."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(address=_address, by_pair=_by_pair)
    environment.globals.update(files=files, prose=prose, reference=reference, tables=tables, wording=wording)
    methods = [method for comparison in comparisons for method in comparison.scores.methods]
    return environment.get_template("page.html").render(
        name=name,
        comparisons=comparisons,
        styles=styles,
        figures=figures,
        runs=sum(len(method.runs) for method in methods),
        unfinished=sum(method.counts["unfinished_runs"] for method in methods),
        evaluations=sum(int(method.runs["evaluations"].sum()) for method in methods),
        level=LEVEL,
        version=__version__,
    )


def _address(svg: str) -> str:
    """As an image, a figure keeps its ids and styles to itself."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def _by_pair(tests: list[PairedTest]) -> dict[tuple[str, str], PairedTest]:
    return {pair: test for test in tests for pair in ((test.a, test.b), (test.b, test.a))}

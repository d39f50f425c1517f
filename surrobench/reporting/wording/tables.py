"""What a study of a table of experiments can and cannot say."""

from collections.abc import Iterator

from surrobench.core.terminal import counted
from surrobench.reporting.data import ReportData
from surrobench.reporting.wording.phrases import listed, quoted, some_of

FEW_DESIGNS = 200
"""With fewer, another sample of experiments on the same system often gives another winner."""


def _sizes(report_data: ReportData) -> dict[str, int]:
    sizes = {}
    for objective in (scores.objective for scores in report_data.objectives):
        described = report_data.provenance.identities[objective.groups[0].number]["objective"]
        if described["type"] == "table" and "source" not in described:
            sizes[objective.label] = objective.size or 0
    return sizes


def scope(report_data: ReportData) -> Iterator[str]:
    if sizes := _sizes(report_data):
        where = (
            "That"
            if len(sizes) == len(report_data.objectives)
            else f"On {some_of(list(sizes), 'table')}, that"
        )
        yield f"{where} speaks only of the rows in the table{'s' * (len(sizes) > 1)}."


def advice(report_data: ReportData) -> Iterator[str]:
    if _sizes(report_data):
        yield (
            "Seeds change where a search starts, and never the rows. To choose a surrogate for experiments "
            "that are still to be made, and to get the next ones, use `surrobench suggest`."
        )


def warnings(report_data: ReportData) -> Iterator[str]:
    sizes = _sizes(report_data)
    if small := [
        f"{quoted(name)} has {counted(size, 'design')}" for name, size in sizes.items() if size < FEW_DESIGNS
    ]:
        yield (
            f"The table is small: {listed(small)}. Other experiments on the same system could well name "
            "another winner, and even shuffled results can name one."
        )

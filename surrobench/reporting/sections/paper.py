"""What a paper needs besides results: the protocol, every setting, and the whole study's tables."""

import json
from collections.abc import Iterator

from surrobench.reporting.data import ReportData
from surrobench.reporting.document import (
    Block,
    Collapsible,
    Downloads,
    Passage,
    Section,
    Table,
    Text,
    records,
)
from surrobench.reporting.drawing.canvas import lacks_glyphs
from surrobench.reporting.sections import final, main, pairs
from surrobench.reporting.wording.phrases import by_name, settings_text
from surrobench.reporting.wording.protocol import methods_paragraph

_SCORING = (
    "A run is scored once it has reached its budget or exhausted its space, with at least one successful "
    "evaluation. So is one on the real clock that has reached its time limit. Failed, unfinished and other "
    "out-of-time runs are not, nor are valueless runs, in which every evaluation failed. They are counted "
    "beside each score. A failed evaluation uses up budget and leaves the best as it was."
)
_HYPERVOLUME = (
    "With several optimised outputs, the score is hypervolume: the volume, in the outputs' natural units, of "
    "the region that is better than the reference point and is dominated by a point found so far. Larger is "
    "better, and it is 0 until some point beats the reference point in every output. Hypervolumes from "
    "different reference points cannot be compared."
)
_TESTS = (
    "One method beats another when the corrected p-value is at most 0.05, and wins outright when it beats "
    "every other that could be tested. A difference that is not significant is no evidence that two methods "
    "are equal: that takes an interval within the margin. The first verdict speaks of these objectives, and "
    "not of others like them."
)


def sections(report_data: ReportData) -> Iterator[Section]:
    yield Section("For the paper", list(_blocks(report_data)))


def _blocks(report_data: ReportData) -> Iterator[Block]:
    objectives = report_data.objectives
    yield from main.blocks(report_data) if len(objectives) == 1 else ()
    yield Passage("methods", methods_paragraph(report_data.verdict, report_data.provenance))
    tables = final.summary_table(objectives), pairs.pairwise_table(report_data.verdict)
    yield Downloads([table for table in (*tables, final.fronts_table(objectives)) if table])
    names = [*report_data.styles]
    names += [name for s in objectives for name in (s.objective.label, *s.objective.output_names)]
    if foreign := [name for name in dict.fromkeys(names) if lacks_glyphs(name)]:
        yield Text(
            f"The PDFs' font lacks some characters of {by_name(foreign)}, and shows boxes for them. "
            "The SVG files have them as text.",
            "warning",
        )
    yield Collapsible("Every setting", [_settings_table(report_data)])
    rules = [_SCORING, *[_HYPERVOLUME] * any(scores.by_hypervolume for scores in objectives), _TESTS]
    yield Collapsible("How this was scored", [Text(rule) for rule in rules])


def _settings_table(report_data: ReportData) -> Table:
    """A row for each objective, method and loop, and another wherever its settings differ."""
    users: dict[tuple[int, str, str, str], list[tuple[str, str]]] = {}
    for scores in report_data.objectives:
        for method in scores.methods:
            identity = report_data.provenance.identities[method.group.number]
            place = (method.origin or scores.objective).label, method.label
            parts = [(0, place[0], identity["objective"]), (1, place[1], identity["method"])]
            if loop := identity.get("loop"):
                parts.append((2, "loop", {"type": "loop", "settings": loop}))
            if "source" in identity.get("acquisition", ()):
                parts.append((3, "acquisition", identity["acquisition"]))
            for order, label, part in parts:
                users.setdefault((order, label, part["type"], json.dumps(part["settings"])), []).append(place)
    data, shown = [], []
    for (order, label, kind, settings), places in sorted(users.items(), key=lambda item: item[0][0]):
        varies = order == 3 or sum(key[:2] == (order, label) for key in users) > 1
        objectives, methods = (list(dict.fromkeys(side)) for side in zip(*places, strict=True))
        where = f"For {by_name(methods)} on" if order >= 2 else "On"
        data.append(
            {"label": label, "type": kind, "settings": settings}
            | {"objectives": json.dumps(objectives), "methods": json.dumps(methods)}
        )
        text = settings_text(json.loads(settings)) or "none"
        shown.append(
            {"Label": label, "Type": kind, "Settings": f"{where} {by_name(objectives)}: " * varies + text}
        )
    caption = "The settings as resolved, defaults included. A file is given by the digest of its content."
    return Table("settings", caption, records(data), shown, labels=2, remarks=True)

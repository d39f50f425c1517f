"""What an objective's runs cost: progress against time, and time by phase."""

from collections.abc import Iterator, Mapping
from functools import partial

from surrobench.reporting.document import Block, Gallery, Plot, Table, Text, records
from surrobench.reporting.drawing.curves import draw_timed, timed_methods
from surrobench.reporting.drawing.rows import draw_phases
from surrobench.reporting.drawing.styles import Style
from surrobench.reporting.formats.files import file_stem
from surrobench.reporting.sections.final import seeds_of
from surrobench.reporting.statistics.scores import SECONDS, ObjectiveScores
from surrobench.reporting.wording.phrases import MISSING, by_name, number
from surrobench.studies.store.durations import UNMEASURED, Timing

_LEAST_WAIT = 0.1
"""The seconds of a run that are not worth a warning."""
_REASONS = {
    "gpu": "some had a GPU",
    "plug_in": "a plug-in objective may wait for something outside",
    "unmeasured": "some have no CPU time stored",
}
_TIMES = {
    "cost": ("Total stated cost", "the sum of the costs that the objective stated, in its own unit"),
    "clock": ("Time on the run's clock", "the time at which evaluations finished, on the run's own clock"),
}


def blocks(scores: ObjectiveScores, styles: Mapping[str, Style], *, with_phases: bool) -> list[Block]:
    """Make the blocks. There are none until a run is scored."""
    seconds = {summary.method.label: summary.seconds for summary in scores.summaries if summary.seconds}
    if not seconds:
        return []
    plots = list(_timed_plots(scores, styles))
    if with_phases:
        plots.append(phases_plot(seconds, scores.timing, "Mean time of a scored run, by phase."))
    # With several objectives, the warning stands under their common figure, and here it is only a note.
    warnings = [
        Text(text, "warning" if with_phases else "caption") for text in waiting(seconds, scores.timing)
    ]
    return [Gallery(plots), _phases_table(scores), *warnings]


def phases_plot(seconds: Mapping[str, Mapping[str, float]], timing: Timing, caption: str) -> Plot:
    titles = _titles(timing)
    titled = {label: {titles[c]: times[c] for c in titles} for label, times in seconds.items()}
    return Plot(
        "phases", f"{caption} {_clocks(timing)}", partial(draw_phases, titled, f"{_unit(timing)} per run")
    )


def _titles(timing: Timing) -> dict[str, str]:
    """By column. Each names its clock, since figures and tables go into papers without their captions."""
    return {
        column: f"{phase.capitalize()} ({'CPU' if '_cpu_' in column else 'wall'})"
        for phase, column in timing.columns.items()
    }


def _unit(timing: Timing) -> str:
    return ("Wall-clock" if all(timing) else "CPU + wall-clock" if any(timing) else "CPU") + " seconds"


def _clocks(timing: Timing) -> str:
    """Say which clock the times are by, and why."""
    steps, evaluations = (
        f"by the wall clock, since {_REASONS[why]}" if why else "CPU time" for why in timing
    )
    if steps == evaluations:
        return f"All times are {steps}."
    return f"The methods' steps are {steps}. Evaluations are {evaluations}."


def waiting(seconds: Mapping[str, Mapping[str, float]], timing: Timing) -> Iterator[str]:
    """Warn of methods that CPU time may flatter: one that waits for a remote service looks free."""
    idle = [
        label
        for label, mean in seconds.items()
        if mean["fit_seconds"] + mean["search_seconds"]
        > 2 * (mean["fit_cpu_seconds"] + mean["search_cpu_seconds"]) + _LEAST_WAIT
    ]
    if idle and not timing.steps:
        yield (
            f"Fitting and searching were mostly spent off the CPU for {by_name(idle)}. If the machine was "
            "busy, CPU time is the fair cost. If a method waits for something outside, go by the wall clock."
        )


def _timed_plots(scores: ObjectiveScores, styles: Mapping[str, Style]) -> Iterator[Plot]:
    measure = "Regret" if scores.has_regret else f"The {scores.measure} so far"
    measured = _unit(scores.timing), "the measured time of fitting, searching and evaluating, in turn"
    for kind, (axis, meaning) in ({"seconds": measured} | _TIMES).items():
        if methods := timed_methods(scores, kind):
            absent = [m.label for m in scores.methods if m.scored.any() and m not in methods]
            yield Plot(
                file_stem(kind, scores.objective.key),
                f"{measure} against {meaning}. A curve starts when all its runs have a value, and ends with "
                "the slowest."
                + f" {_clocks(scores.timing)}" * (kind == "seconds")
                + (f" There is no such time for {by_name(absent)}." if absent else ""),
                partial(draw_timed, scores, styles, kind, f"{axis} (log scale)"),
            )


def _phases_table(scores: ObjectiveScores) -> Table:
    data, shown, titles = [], [], _titles(scores.timing)
    for summary in scores.summaries:
        method, seconds = summary.method, summary.seconds or {}
        data.append({"method": method.label, "scored_runs": int(method.scored.sum()), **seconds})
        times = {title: seconds.get(column) for column, title in titles.items()}
        totals = {"Total (wall)": UNMEASURED.columns.values()}
        for title, columns in (totals if all(scores.timing) else {"Total": titles} | totals).items():
            times[title] = sum(seconds[column] for column in columns) if seconds else None
        texts = {title: MISSING if time is None else number(time) for title, time in times.items()}
        shown.append({"Method": method.label, **texts, "Seeds": seeds_of(method)})
    return Table(
        file_stem("phases", scores.objective.key),
        f"Mean seconds per scored run. {_clocks(scores.timing)} "
        "Compiled code is reused, so compiling is left out of the curves."
        + " All of a whole optimiser's own time counts as search."
        * any(method.group.is_whole_optimiser for method in scores.methods),
        records(data, ["method", "scored_runs", *SECONDS]),
        shown,
    )

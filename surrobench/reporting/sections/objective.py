"""A section for each objective: its verdict, curves and final scores, and then detail on request."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial

from surrobench.reporting.data import ReportData
from surrobench.reporting.document import Block, Collapsible, Gallery, Notes, Plot, Section, Text
from surrobench.reporting.drawing.curves import draw_curves
from surrobench.reporting.drawing.fronts import draw_fronts, has_fronts
from surrobench.reporting.drawing.posteriors import draw_slices
from surrobench.reporting.drawing.styles import Style
from surrobench.reporting.formats.files import file_stem
from surrobench.reporting.sections import architectures, cost, final, pairs, predictions
from surrobench.reporting.sections.diagnostics import diagnostics_table
from surrobench.reporting.sections.sweeps import sweep_plots
from surrobench.reporting.statistics.comparisons import Comparison
from surrobench.reporting.statistics.scores import ObjectiveScores
from surrobench.reporting.statistics.sweeps import find_sweeps
from surrobench.reporting.wording import notes, reference, variations, verdicts
from surrobench.reporting.wording.phrases import listed
from surrobench.reporting.wording.predictions import failures, suggestions


def sections(report_data: ReportData) -> Iterator[Section]:
    own = own_warnings(report_data)
    for comparison in report_data.verdict.comparisons:
        label = comparison.scores.objective.label
        yield Section(label, list(_blocks(report_data, comparison, own[label])))


def warned(report_data: ReportData) -> dict[str, list[str]]:
    """Each warning about an objective, with the labels of all that it is true of."""
    verdict, found = report_data.verdict, dict[str, list[str]]()
    # The study's own warning of too few seeds, or its looks, say all that an objective's would.
    covered = verdict.rules.sequential or verdicts.has_too_few_seeds(verdict)
    for comparison in verdict.comparisons:
        scores, few = comparison.scores, () if covered else notes.too_few_seeds(comparison)
        for warning in dict.fromkeys([*few, *notes.warnings(scores), *failures(scores)]):
            found.setdefault(warning, []).append(scores.objective.label)
    return found


def own_warnings(report_data: ReportData) -> dict[str, list[str]]:
    """By objective, the warnings that the opening does not have."""
    own: dict[str, list[str]] = {scores.objective.label: [] for scores in report_data.objectives}
    for warning, labels in warned(report_data).items():
        if len(labels) == 1 < len(own):
            own[labels[0]].append(warning)
    return own


def _blocks(report_data: ReportData, comparison: Comparison, warnings: list[str]) -> Iterator[Block]:
    """Make the blocks. A study's only objective has its verdict and first figure in the opening."""
    scores, styles, alone = comparison.scores, report_data.styles, len(report_data.objectives) == 1
    yield Text(notes.description(scores), "facts")
    if statement := reference.statement(scores):
        yield Text(statement, "facts")
    correction = verdicts.correction(comparison)
    if not alone:
        yield Text(verdicts.on_objective(comparison), "verdict")
        yield from [Text(correction, "caption")] if correction else []
        yield from (Text(warning, "warning") for warning in warnings)
    elif correction:
        yield Text(f"With each measure corrected apart, as below: o{verdicts.on_objective(comparison)[1:]}")
    yield final.scores_table(scores)
    yield Notes(list(notes.notes(scores)))
    swept = sweep_plots((sweep for sweep in find_sweeps([scores]) if sweep.of_method), report_data)
    yield Gallery(
        [*curve_plots(scores, styles)[alone:], *swept, *_front_plots(scores, styles), *_slices(scores)]
    )
    if suggested := list(suggestions(comparison)):
        yield Text("What the predictions suggest", "heading")
        yield from (Text(suggestion) for suggestion in suggested)
    scored, diagnostics = predictions.blocks(scores, styles), diagnostics_table(scores)
    topics = ["predictions"] * bool(scored) + ["samplers"] * any(m.mixing for m in scores.methods)
    topics += ["numerical rescues"] * bool(diagnostics)
    details: dict[str, list[Block]] = {
        listed(topics).capitalize(): scored + ([diagnostics] if diagnostics else []),
        "Architectures": architectures.blocks(scores, styles),
    }
    labels = [method.label for method in scores.methods]
    details |= {
        f"Paired tests of {measure}": pairs.matrix_or_table(
            labels, tests, pairs.tests_table(comparison, measure)
        )
        for measure, tests in comparison.families.items()
        if any(test.pairs for test in tests)
    }
    if table := final.targets_table(scores, report_data.targets.get(scores.objective.label, ())):
        details["Evaluations to reach a target"] = [table]
    details["Cost"] = cost.blocks(scores, styles, with_phases=alone)
    yield from (Collapsible(title, blocks, open=alone) for title, blocks in details.items() if blocks)


def curve_plots(scores: ObjectiveScores, styles: Mapping[str, Style]) -> list[Plot]:
    """Plot regret, if the optimum is known, and then the best so far."""
    if not any(method.drawn[1] for method in scores.methods):
        return []
    band = "mean over seeds, within one standard error. The initial design is shaded."
    band += variations.legend(styles[method.label] for method in scores.methods)
    top, goal = ("largest hypervolume", "whole Pareto front") if scores.by_hypervolume else ("optimum",) * 2
    captions = {"best": f"The {scores.measure} so far: {band}"}
    if scores.has_regret:
        zero = f" A curve drops to a separate 0 once all its runs have found the {goal}."
        captions = {
            "regret": f"Distance from the {top}: {band}"
            + zero * (scores.can_reach_optimum and not scores.beats_optimum),
            "best": f"{captions['best']} The thin black line is the {top}.",
        }
    return [
        Plot(
            file_stem(kind, scores.objective.key),
            caption,
            partial(draw_curves, scores, styles, regret=kind == "regret"),
        )
        for kind, caption in captions.items()
    ]


def _slices(scores: ObjectiveScores) -> Iterator[Plot]:
    seeds = Counter(seed for method in scores.methods for seed in method.slices)
    if not seeds:
        return
    seed, objective = min(seeds, key=lambda seed: (-seeds[seed], seed)), scores.objective
    slices = {method.label: method.slices[seed] for method in scores.methods if seed in method.slices}
    caption = (
        f"Each surrogate's posterior of the latent function at the last step of its run with seed {seed}, "
        "and the observations that it had."
    )
    if all(own["truth"] is None for own in slices.values()):
        caption += " The objective itself is drawn only if it is cheap."
    draw = partial(draw_slices, slices, objective.output_names, objective.transform)
    yield Plot(file_stem("posterior", objective.key), caption, draw, wide=True)


def _front_plots(scores: ObjectiveScores, styles: Mapping[str, Style]) -> Iterator[Plot]:
    if not has_fronts(scores):
        return
    caption = (
        "For each method, the final Pareto front of its run with the median hypervolume. Thin grey lines "
        "meet at the reference point (+), and one that lies far from the fronts is left out."
        if scores.measurable
        else "For each method, the final Pareto front of the first seed that it finished."
    )
    if wide := len(scores.objective.targets) > 2:
        caption += " A point that looks beaten in one panel is better in another output."
    if any(method.added_noise for method in scores.methods):
        caption += " The points are those on the front as observed, drawn at their true values."
    yield Plot(file_stem("fronts", scores.objective.key), caption, partial(draw_fronts, scores, styles), wide)

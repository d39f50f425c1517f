"""A campaign's page: the batch, the choice of surrogate, and what the model has learned."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from surrobench.campaigns import effects, figures, wording
from surrobench.campaigns.proposing import Advice
from surrobench.campaigns.sheet import PREDICTIONS
from surrobench.campaigns.validation import COVERAGE, DEFAULT, FOLDS, MEAN, MOST_DESIGNS, REPEATS
from surrobench.core.seeds import generator
from surrobench.core.space.parameters import Categorical, Lattice
from surrobench.reporting.document import (
    Block,
    Collapsible,
    Gallery,
    Notes,
    Plot,
    Section,
    Table,
    Text,
    records,
)
from surrobench.reporting.drawing.styles import assign_styles
from surrobench.reporting.formats.exports import page_files
from surrobench.reporting.formats.files import file_stem
from surrobench.reporting.statistics.inference import LEVEL
from surrobench.reporting.wording.phrases import MISSING, listed, number, p_value

COLOUR = assign_styles({DEFAULT: "surrogate"})[DEFAULT].colour
_VALIDATION = "method output designs rmse log_score coverage p_mean beats_mean p_gp beats_gp chosen rescues"


def added_columns(advice: Advice) -> list[str]:
    return [form.format(name) for name in advice.outputs for form in PREDICTIONS]


def files(advice: Advice, rows: Sequence[Mapping[str, Any]]) -> dict[str, str | bytes]:
    opening = [
        Text(wording.facts(advice), "facts"),
        Text(wording.verdict(advice), "verdict"),
        Text(" ".join(wording.details(advice)), "lead"),
        *(Text(warning, "warning") for warning in wording.warnings(advice, len(rows))),
    ]
    comparison = _comparison(advice)
    sections = [
        Section(advice.campaign.name, list(opening)),
        Section("The next experiments", list(_batch(advice, rows))),
        *([Section("The choice of surrogate", [comparison])] if comparison.shown else []),
        *(Section(name, list(_output(advice, name))) for name in advice.validation.outputs),
    ]
    # Excel takes a file for UTF-8 only if it starts with this mark.
    batch = advice.sheet.layout.csv(rows, added_columns(advice)).encode("utf-8-sig")
    return page_files(sections, {}) | {"next.csv": batch, "validation.csv": comparison.csv()}


def _batch(advice: Advice, rows: Sequence[Mapping[str, Any]]) -> Iterator[Block]:
    def predicted(row: Mapping[str, Any], name: str) -> str:
        value, low, high = (row[form.format(name)] for form in PREDICTIONS)
        return MISSING if value != value else f"{value:.12g} [{low:.12g}, {high:.12g}]"

    space = advice.problem.space
    shown = [
        {name: _text(row[name]) for name in space.parameters}
        | {PREDICTIONS[0].format(name): predicted(row, name) for name in advice.outputs}
        for row in rows
    ]
    if shown:
        caption = (
            f"Each interval should hold {COVERAGE:.0%} of measurements. The CSV is laid out as your table is."
        )
        yield Table("next", caption, records(rows), shown, labels=len(space.parameters))
    yield Notes(wording.notes(advice))
    bounds = advice.problem.bounds.described(advice.sheet.outputs) if advice.problem.bounds else []
    limits = [
        *(f"{name}: {_range(each)}" for name, each in space.parameters.items()),
        *space.constraints,
        *bounds,
    ]
    yield Collapsible("What may be proposed", [Notes(limits)], open=len(limits) <= 12)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:.15g}"


def _range(parameter: Any) -> str:
    if isinstance(parameter, Categorical):
        values = parameter.values[: parameter.levels]
        return listed(list(map(_text, values))) if len(values) <= 12 else f"{len(values):,} values"
    steps = f", in steps of {parameter.step:g}" if isinstance(parameter, Lattice) else ""
    return f"{_text(parameter.low)} to {_text(parameter.high)}{steps}"


def _comparison(advice: Advice) -> Table:
    validation, data, shown = advice.validation, [], []
    for output in validation.outputs:
        for name in (*validation.surrogates, MEAN):
            held, p_gp = validation.held_out[name][output], validation.p_default.get(name)
            p_mean, chosen = (
                validation.p_mean.get((name, output)),
                advice.is_guided and name == validation.chosen,
            )
            scores = len(held.output), held.rmse, held.log_score, held.coverage
            tests = p_mean, validation.beats_mean(name, output), p_gp, p_gp is not None and p_gp <= LEVEL
            data.append(
                dict(
                    zip(
                        _VALIDATION.split(),
                        (name, output, *scores, *tests, chosen, held.rescues.total()),
                        strict=True,
                    )
                )
            )
            shown.append(
                ({"Output": output} if len(advice.outputs) > 1 else {})
                | {
                    "Method": name + " (chosen)" * chosen,
                    "Error": number(held.rmse),
                    "Log score": number(held.log_score),
                    "Coverage": f"{held.coverage:.0%}",
                    "Beats the mean": _answer(p_mean),
                    f"Beats {DEFAULT}": _answer(p_gp),
                }
            )
    sample = f", on {MOST_DESIGNS} random designs" * any(
        len(each) > MOST_DESIGNS for each in advice.outputs.values()
    )
    caption = (
        f"{FOLDS}-fold cross-validation, repeated {REPEATS} times{sample}, with replicates kept together. "
        "The error is the root mean square, and a lower log score is better. Coverage is that of the "
        f"{COVERAGE:.0%} intervals, before any widening. The tests allow for the folds sharing rows, and "
        "for the number of surrogates."
    )
    caption += f" The test against {DEFAULT} is over all outputs together." * (len(validation.outputs) > 1)
    return Table(
        "validation", caption, records(data, _VALIDATION.split()), shown, labels=1 + (len(advice.outputs) > 1)
    )


def _answer(p: float | None) -> str:
    return MISSING if p is None else f"{'yes' if p <= LEVEL else 'not shown'} (p = {p_value(p)})"


def _output(advice: Advice, name: str) -> Iterator[Block]:
    space, chosen = advice.problem.space, advice.validation.chosen
    held_out = advice.validation.held_out[chosen][name]
    agreement = Plot(
        file_stem("predicted", name),
        f"What {chosen} predicted for each design without having seen it, and its interval. The line is a "
        "perfect prediction.",
        functools.partial(figures.predicted_against_measured, held_out, name, COLOUR),
    )
    if not advice.validation.is_predictable(name):
        yield Gallery([agreement])
        yield Text("The inputs' effects are not drawn, since they could be nothing but noise.")
        return
    fit, output, rng = advice.fits[name], advice.outputs[name], generator(advice.campaign.seed, "effects")
    shares = effects.importances(fit, space, output, rng)
    importance = Plot(
        file_stem("importance", name),
        "How much of the variation in the predictions each input takes part in. Inputs that act together "
        "count in both bars, so the sum can pass 100%.",
        functools.partial(figures.importance_bars, shares, COLOUR),
    )
    yield Gallery([agreement, importance])
    found = [effects.effect(fit, space, output, each, rng) for each in list(shares)[: figures.MOST_INPUTS]]
    caption = (
        f"The prediction as one input changes, averaged over the table's designs, with a {COVERAGE:.0%} "
        "band for its shape. Ticks mark the values that were tried, and a category shows its "
        f"{effects.GRID} commonest. These are the model's beliefs, and inputs that were changed together "
        "can stand in for each other."
    )
    caption += " An input changes here as if it had no constraint." * bool(space.constraints)
    yield Plot(
        file_stem("effects", name),
        caption,
        functools.partial(figures.effect_panels, found, name, COLOUR),
        wide=True,
    )

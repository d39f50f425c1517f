"""What the methods proposed on a grammar, what hWL learned, and the best architecture."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from surrobench.core.errors import InputError
from surrobench.nas_spaces.space import Grammar
from surrobench.reporting.document import Block, Gallery, Plot, Table, Text, records
from surrobench.reporting.drawing.architectures import (
    draw_activation,
    draw_architecture,
    draw_errors,
    draw_levels,
    draw_sizes,
)
from surrobench.reporting.drawing.styles import Style
from surrobench.reporting.formats.files import file_stem
from surrobench.reporting.statistics.bootstrap import Interval
from surrobench.reporting.statistics.diagnostics.architectures import MOST_DOTS, Levels, Proposals
from surrobench.reporting.statistics.inference import estimate
from surrobench.reporting.statistics.scores import ObjectiveScores
from surrobench.reporting.wording.phrases import bracketed, by_name, listed, number, plus_minus
from surrobench.studies.store.details import SIZES, grammar_of

_EXTRAS = {"test_error": "Its test error", "parameters": "Its parameters", "operations": "Its operations"}


def blocks(scores: ObjectiveScores, styles: Mapping[str, Style]) -> list[Block]:
    """Make the blocks. There are none until an architecture has been evaluated."""
    proposals = {method.label: method.proposals for method in scores.methods if method.proposals}
    if not proposals:
        return []
    levels = {method.label: method.levels for method in scores.methods if method.levels}
    return [
        *_best(scores, proposals),
        _proposals_table(scores, proposals),
        Gallery(list(_plots(scores, proposals, levels, styles))),
        *([_levels_table(scores, levels)] if levels else []),
    ]


def _error_name(scores: ObjectiveScores) -> str:
    return scores.objective.output_names[scores.objective.targets[0]]


def _best(scores: ObjectiveScores, proposals: Mapping[str, Proposals]) -> Iterator[Block]:
    objective = scores.objective
    best = max((own.best for own in proposals.values()), key=lambda best: objective.signs[0] * best.value)
    finders = [label for label, own in proposals.items() if own.best.term == best.term]
    origin = f"was found by {by_name(finders)}" if best.step else "was in an initial design"
    facts = (
        f"The best architecture of any run {origin}. Its {_error_name(scores)} is {number(best.value, 4)}."
    )
    try:
        grammar = grammar_of(scores.by_label[finders[0]].origin or objective, best.term)
    except InputError as error:
        yield Text(f"{facts} It cannot be drawn. {error}", "warning")
    else:
        draw = partial(draw_architecture, grammar, best.term)
        yield Plot(file_stem("architecture", objective.key), facts, draw, natural=True)
        if grammar.network == "activation":
            yield _activation(scores, grammar, best.term)
    yield Text(best.term, "code")


def _activation(scores: ObjectiveScores, grammar: Grammar, term: str) -> Block:
    from surrobench.objectives.architectures import networks  # Other reports do without the objectives.

    x = np.linspace(-4, 4, 401)
    try:
        found = networks.activation_values(grammar, term, x)
    except InputError as error:  # It needs PyTorch, and a user's own primitives are not stored.
        return Text(f"The function itself cannot be drawn here. {error}", "caption")
    caption = "The best activation function beside ReLU and Swish, with each β at its starting value of 1."
    return Plot(file_stem("activation", scores.objective.key), caption, partial(draw_activation, x, found))


def _proposals_table(scores: ObjectiveScores, proposals: Mapping[str, Proposals]) -> Table:
    stated = [name for name in _EXTRAS if any(name in own.best.extras for own in proposals.values())]
    data, shown = [], []
    for label, own in proposals.items():
        best, (low, median, high) = own.best, map(own.quantile, (0.25, 0.5, 0.75))
        data.append(
            {"method": label, "proposals": own.count}
            | {"median": median, "lower_quartile": low, "upper_quartile": high}
            | {"best": best.value, "seed": best.seed, "evaluation": best.evaluation}
            | {name: best.extras.get(name) for name in _EXTRAS}
            | {"term": best.term}
        )
        spread = bracketed(Interval(median, low, high)) if low < high else number(median)
        shown.append(
            {"Method": label, "Proposals": f"{own.count:,}", "Median [quartiles]": spread}
            | {"Best of any run": number(best.value, 4)}
            | {_EXTRAS[name]: _extra(name, best.extras.get(name, np.nan)) for name in stated}
        )
    caption = (
        f"The {_error_name(scores)} of the architectures that were proposed after the initial design and did "
        "not fail, in all runs. The best of any run is a lucky extreme, and no way to compare methods; its "
        "term is in the CSV."
    )
    return Table(file_stem("architectures", scores.objective.key), caption, records(data), shown)


def _extra(name: str, value: float) -> str:
    return f"{value:,.0f}" if name in SIZES and 1000 <= value < 1e15 else number(value, 4)


def _plots(
    scores: ObjectiveScores,
    proposals: Mapping[str, Proposals],
    levels: Mapping[str, Levels],
    styles: Mapping[str, Style],
) -> Iterator[Plot]:
    label, name = scores.objective.label, _error_name(scores)
    if proposing := {method: own for method, own in proposals.items() if own.count}:
        side = "right" if scores.objective.signs[0] > 0 else "left"
        yield Plot(
            file_stem("proposals", label),
            f"The distribution of the proposed architectures' {name}. Further {side} is better on the whole, "
            "though a method that explores may still find the best.",
            partial(draw_errors, proposing, name, styles),
        )
    if learned := {method: own for method, own in levels.items() if own.learned}:
        yield Plot(
            file_stem("levels", label),
            "The weights that the hierarchical WL kernel learned for its levels: the mean over runs.",
            partial(draw_levels, learned),
        )
    if sized := {method: own for method, own in proposals.items() if own.dots}:
        sizes = [size for size in SIZES if any(size in own.dots for own in sized.values())]
        thinned = any(own.thinned for own in sized.values())
        yield Plot(
            file_stem("sizes", label),
            f"The proposed architectures' {name} against their {listed(sizes)}."
            + f" At most {MOST_DOTS} of each method's are drawn, chosen at random." * thinned,
            partial(draw_sizes, sized, name, styles),
            wide=len(sizes) > 1,
        )


def _levels_table(scores: ObjectiveScores, levels: Mapping[str, Levels]) -> Table:
    data, shown = [], []
    for label, own in levels.items():
        for name, weights, rounds in zip(own.names, own.weights.T, own.rounds, strict=True):
            weight = estimate(weights)
            data.append(
                {"method": label, "level": name, "runs": len(weights)}
                | {"weight": weight.mean, "weight_standard_error": weight.error}
                | {"commonest_rounds": next(iter(rounds)), "share_of_fits": next(iter(rounds.values()))}
            )
            used = ", ".join(f"{count}" + f" ({share:.0%})" * (share < 1) for count, share in rounds.items())
            shown.append({"Method": label, "Level": name, "Weight": plus_minus(weight), "WL rounds": used})
    caption = (
        f"The WL kernel's levels{f' for {_error_name(scores)}' * scores.by_hypervolume}. “full” is the whole "
        "graph, and in the fold Fn each operator at depth n is one node, so F2 is the coarsest. A weight is "
        "the mean ± standard error over runs. In brackets is the share of fits that chose those rounds."
    )
    return Table(file_stem("level_weights", scores.objective.key), caption, records(data), shown, 2, True)

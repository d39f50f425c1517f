"""Choose a campaign's next experiments, and predict their results."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from surrobench.bo_loop.history import History
from surrobench.bo_loop.loop import Loop
from surrobench.bo_loop.settings import LoopSettings
from surrobench.campaigns.designs import Designs, Fit, Output
from surrobench.campaigns.file import PROTOCOL, Campaign, blamed, read_campaign
from surrobench.campaigns.inputs import Problem, read_problem
from surrobench.campaigns.sheet import PREDICTIONS, Sheet, read_sheet
from surrobench.campaigns.validation import COVERAGE, Validation, cheap_surrogates, validate
from surrobench.core.seeds import generator
from surrobench.core.space import Codes, Point
from surrobench.core.space.spreading import spread_out
from surrobench.surrogates.base import Surrogate

LOOP = LoopSettings.read({"acquisition": "log_nei", "draws": 256, "warm_start": False}, PROTOCOL)
"""Measurements are noisy, so the improvement is on the best latent value, and not on the luckiest row."""
CHOICES = 16
"""Each point of a spread-out batch is the loneliest of so many. With more, all would be corners."""


@dataclass(frozen=True)
class Advice:
    campaign: Campaign
    sheet: Sheet
    problem: Problem
    designs: Designs
    outputs: dict[str, Output]
    validation: Validation
    fits: dict[str, Fit]
    """The chosen surrogate on each output for which some surrogate is promising."""
    notes: list[str]

    @property
    def is_guided(self) -> bool:
        """Whether a model chooses the batch."""
        return any(self.sheet.directions[self.sheet.outputs.index(name)] for name in self.fits)

    def predict(self, name: str, codes: Codes) -> np.ndarray:
        """A value and its interval for each point. Where no model has skill, they are those of the mean."""
        output = self.outputs[name]
        if name in self.fits:
            mean, spread = self.fits[name].predict(codes)
            reach = self.validation.held_out[self.validation.chosen][name].reach * spread
        elif len(output) > 1 and np.ptp(np.concatenate(output.replicates)):
            mean = np.full(len(codes), output.means.mean())
            variance = output.blind_variance
            reach = stats.t.ppf((1 + COVERAGE) / 2, len(output) - 1) * np.sqrt(variance)
        else:
            return np.full((len(codes), 3), np.nan)
        return np.column_stack([mean, mean - reach, mean + reach])


def advise(source: Any) -> tuple[Advice, list[dict[str, Any]]]:
    """What the table shows, and the next experiments with their predictions, by column."""
    notes: list[str] = []
    campaign = read_campaign(source)
    sheet = read_sheet(campaign, notes)
    problem = read_problem(campaign, sheet, notes)
    with blamed(campaign.nodes["table"]):
        LOOP.check_problem(problem.searched, sum(map(bool, sheet.directions)))
    designs, surrogates = Designs.of(problem, sheet.values), cheap_surrogates(problem.space)
    named = _add_named(campaign, problem, surrogates)
    outputs = {name: designs.output(place) for place, name in enumerate(sheet.outputs)}
    validation = validate(surrogates, problem.space, outputs, campaign.seed, named, notes)
    chosen, rng = surrogates[validation.chosen], generator(campaign.seed, "fit")
    fits = {
        name: Fit(chosen, problem.space, outputs[name], rng)
        for name in outputs
        if validation.is_promising(name)
    }
    advice = Advice(campaign, sheet, problem, designs, outputs, validation, fits, notes)

    rescues: Counter[str] = Counter()
    points = _guided(advice, chosen, rescues) if advice.is_guided else _spread(advice)
    rows = [dict(point) for point in points]
    for name in outputs if points else ():
        for row, numbers in zip(rows, advice.predict(name, problem.space.to_codes(points)), strict=True):
            row.update(zip((form.format(name) for form in PREDICTIONS), _rounded(numbers), strict=True))
    for fit in fits.values():
        rescues.update(fit.model.diagnostics.as_dict()["rescues"])
    if rescues:
        counts = ", ".join(f"{name} ({count:,})" for name, count in sorted(rescues.items()))
        notes.append(f"Fitting and searching needed numerical rescues: {counts}.")
    return advice, rows


def _add_named(campaign: Campaign, problem: Problem, surrogates: dict[str, Surrogate]) -> str | None:
    if (recipe := campaign.surrogate) is None:
        return None
    with blamed(campaign.nodes["surrogate"]):
        built = recipe.build()
        built.check_space(problem.space)
    label = (
        recipe.name
        if surrogates.get(recipe.name, built) == built and recipe.name != "mean"
        else f"your {recipe.name}"
    )
    surrogates[label] = built
    return label


def _history(advice: Advice, values: np.ndarray, modelled: list[int]) -> History:
    """It allows no point twice, since a user who wants a replicate needs no advice."""
    bounds, directions = advice.problem.bounds, advice.sheet.directions
    bounds = bounds and bounds.read([bounds.pairs[place] for place in modelled], len(modelled))
    history = History(
        advice.problem.searched, [directions[place] for place in modelled], False, bounds=bounds
    )
    history.tell_all(advice.designs.points, list(values[:, modelled]))
    for point in advice.designs.pending:
        history.add(point)
    return history


def _guided(advice: Advice, surrogate: Surrogate, rescues: Counter[str]) -> list[Point]:
    """A blank is filled with its prediction, so that the design's other outputs stay in use."""
    designs, outputs = advice.designs, list(advice.outputs.items())
    values = np.column_stack([advice.predict(name, designs.codes)[:, 0] for name, _ in outputs])
    for place, (_, output) in enumerate(outputs):
        if len(output):
            values[:, place] = np.nan_to_num(values[:, place], nan=output.means.mean())
            values[output.designs, place] = output.means
    modelled = [place for place, (_, output) in enumerate(outputs) if len(output) > 1]
    advice.notes.extend(
        f"{name} has under two results, so it plays no part in this batch."
        for name, output in outputs
        if len(output) < 2
    )
    step = Loop(surrogate, LOOP, advice.campaign.seed, 0, measured=True).step(
        _history(advice, values, modelled), advice.campaign.batch
    )
    rescues.update(step.diagnostics.get("rescues", {}))
    if flat := step.diagnostics.get("flat"):
        advice.notes.append(
            f"The model expects next to no gain from {flat} of these, so they are spread out."
        )
    return step.points


def _spread(advice: Advice) -> list[Point]:
    """Far from each other and from every row, and likely to meet any bound that can be predicted."""
    space, outputs = advice.problem.searched, list(range(len(advice.outputs)))
    history = _history(advice, np.zeros((len(advice.designs.points), len(outputs))), outputs)
    start, rng = len(history), generator(advice.campaign.seed, "spread", len(history))
    for _ in range(advice.campaign.batch):
        drawn = (history.random_allowed(rng) for _ in range(CHOICES * (4 if advice.fits else 1)))
        if not (points := [point for point in drawn if point is not None]):
            break
        codes = advice.problem.space.to_codes(points)
        if advice.fits and (bounds := advice.problem.bounds):
            means = np.column_stack([advice.predict(name, codes)[:, 0] for name in advice.outputs])
            known = [name in advice.fits for name in advice.outputs]
            misses = (
                bounds.excess(means)[:, known] / [advice.outputs[name].means.std() for name in advice.fits]
            ).sum(1)
            points = [point for point, miss in zip(points, misses, strict=True) if miss == misses.min()]
        taken = space.embed(history.codes()) if len(history) else np.zeros((0, space.dim))
        history.add(points[spread_out(space.embed(space.to_codes(points)), taken, 1)[0]])
    return history.points[start:]


def _rounded(numbers: np.ndarray) -> list[float]:
    """At the third digit of the interval's width."""
    width = numbers[2] - numbers[1]
    return [
        round(number, 2 - int(np.floor(np.log10(width)))) if width > 0 else number
        for number in numbers.tolist()
    ]

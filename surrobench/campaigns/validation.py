"""Compare surrogates with each other and with the mean, by repeated cross-validation."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import stats

from surrobench.campaigns.designs import Fit, Output
from surrobench.campaigns.file import PROTOCOL
from surrobench.core.errors import NumericalError
from surrobench.core.seeds import generator
from surrobench.core.space.parameters import Categorical
from surrobench.core.space.vector import Space
from surrobench.reporting.statistics.inference import LEVEL, holm
from surrobench.surrogates import surrogate
from surrobench.surrogates.base import Surrogate
from surrobench.surrogates.tanimoto import fingerprints

FOLDS, REPEATS = 5, 4
FEWEST_DESIGNS = 8
MOST_DESIGNS = 300
"""Of more, a random sample is validated, so that the time stops growing."""
WIDE = 100
"""With more columns than this, networks are too slow to refit so often."""
PROMISING = 0.25
"""A claim of skill takes dozens of designs. A campaign that waited for one would spend them all at random."""
COVERAGE = 0.9
DEFAULT, MEAN = "gp", "mean"


def cheap_surrogates(space: Space) -> dict[str, Surrogate]:
    names = [DEFAULT, *(["linear"] if space.dim > WIDE else ["ibnn", "lla"])]
    names += ["heat"] * any(
        type(each) is Categorical and each.width > 1 for each in space.parameters.values()
    )
    names += ["tanimoto"] * bool(fingerprints(space))
    return {name: surrogate(name, protocol=PROTOCOL) for name in names}


@dataclass(frozen=True)
class HeldOut:
    """One method's predictions of one output, each made without the design's own rows."""

    output: Output
    folds: np.ndarray
    """The fold of each design in each repeat. The next two have the same shape, (repeats, designs)."""
    mean: np.ndarray
    spread: np.ndarray
    rescues: Counter[str] = field(default_factory=Counter)

    @cached_property
    def losses(self) -> np.ndarray:
        """Each fold's mean squared error in the designs' means, as a share of their variance."""
        errors = ((self.mean - self.output.means) / (self.output.means.std() or 1)) ** 2
        return np.array(
            [
                row[of == fold].mean()
                for row, of in zip(errors, self.folds, strict=True)
                for fold in range(FOLDS)
            ]
        )

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean((self.mean - self.output.means) ** 2)))

    @cached_property
    def _by_row(self) -> tuple[np.ndarray, np.ndarray]:
        """Each measurement's error in predicted standard deviations, and those."""
        counts = list(map(len, self.output.replicates))
        spread = np.maximum(self.spread, 1e-150).repeat(counts, axis=1)
        return (np.concatenate(self.output.replicates) - self.mean.repeat(counts, axis=1)) / spread, spread

    @property
    def log_score(self) -> float:
        """Minus the log density of a measurement. Lower is better."""
        errors, spread = self._by_row
        return float(np.mean(np.log(spread) - stats.norm.logpdf(errors)))

    @property
    def coverage(self) -> float:
        return float(np.mean(np.abs(self._by_row[0]) <= stats.norm.ppf((1 + COVERAGE) / 2)))

    @property
    def reach(self) -> float:
        """Half an interval's width in standard deviations: a normal's, or more if the errors need it."""
        return max(float(np.quantile(np.abs(self._by_row[0]), COVERAGE)), stats.norm.ppf((1 + COVERAGE) / 2))


def p_better(differences: np.ndarray) -> float:
    """The one-sided p-value that the folds' gains are positive, by Nadeau and Bengio's (2003) corrected t.

    Folds share most of their rows, so their gains are correlated. The plain t test would find skill in noise.
    """
    variance = differences.var(ddof=1) * (1 / len(differences) + 1 / (FOLDS - 1))
    return (
        float(stats.t.sf(differences.mean() / np.sqrt(variance), len(differences) - 1))
        if variance > 1e-20
        else 1.0
    )


@dataclass(frozen=True)
class Validation:
    held_out: dict[str, dict[str, HeldOut]]
    """By method and output. An output with too few designs is absent."""
    named: str | None = None
    """The surrogate that the user asked for."""

    @property
    def surrogates(self) -> list[str]:
        return [name for name in self.held_out if name != MEAN]

    @property
    def outputs(self) -> list[str]:
        return list(self.held_out[MEAN])

    @cached_property
    def _uncorrected(self) -> dict[tuple[str, str], float]:
        return {
            (name, output): p_better(self.held_out[MEAN][output].losses - self.held_out[name][output].losses)
            for name in self.surrogates
            for output in self.outputs
        }

    @cached_property
    def p_mean(self) -> dict[tuple[str, str], float]:
        """That each surrogate predicts each output better than the mean does, corrected for all of these."""
        adjusted = holm(np.array(list(self._uncorrected.values())))
        return dict(zip(self._uncorrected, adjusted.tolist(), strict=True))

    def is_promising(self, output: str) -> bool:
        """Whether some surrogate did well enough to be worth following, though it may not be shown to."""
        return any(self._uncorrected.get((name, output), 1) <= PROMISING for name in self.surrogates)

    def beats_mean(self, name: str, output: str) -> bool:
        return self.p_mean.get((name, output), 1) <= LEVEL

    def is_predictable(self, output: str) -> bool:
        return any(self.beats_mean(name, output) for name in self.surrogates)

    def _losses(self, name: str) -> np.ndarray:
        return np.mean([each.losses for each in self.held_out[name].values()], axis=0)

    @cached_property
    def p_default(self) -> dict[str, float]:
        """That each other surrogate is better than `gp` over all outputs, corrected for all of these."""
        rivals = [name for name in self.surrogates if name != DEFAULT and self.outputs]
        gains = [self._losses(DEFAULT) - self._losses(name) for name in rivals]
        return dict(zip(rivals, holm(np.array(list(map(p_better, gains)))).tolist(), strict=True))

    @cached_property
    def chosen(self) -> str:
        better = [name for name, p in self.p_default.items() if p <= LEVEL]
        return self.named or min(better, key=lambda name: self._losses(name).mean(), default=DEFAULT)


def validate(
    surrogates: Mapping[str, Surrogate],
    space: Space,
    outputs: Mapping[str, Output],
    seed: int,
    named: str | None = None,
    notes: list[str] | None = None,
) -> Validation:
    """Every method meets the same folds. Replicates are one design, so they stay in one fold."""
    splits = {name: _split(output, seed) for name, output in outputs.items() if len(output) >= FEWEST_DESIGNS}
    held_out = {MEAN: {name: _held_out(_by_mean, *split) for name, split in splits.items()}}
    for label, method in surrogates.items():
        try:
            predict = _by_surrogate(method, space, seed)
            held_out[label] = {name: _held_out(predict, *split) for name, split in splits.items()}
        except NumericalError as error:
            if label in (DEFAULT, named) or notes is None:
                raise
            notes.append(f"{label} is left out of the comparison, since a fit failed: {error}")
    return Validation(held_out, named)


_Predict = Callable[[Output, Output, Counter[str]], Sequence[np.ndarray | float]]


def _split(output: Output, seed: int) -> tuple[Output, np.ndarray]:
    rng = generator(seed, "folds")
    output = output[np.sort(rng.permutation(len(output))[:MOST_DESIGNS])]
    return output, np.array([rng.permutation(len(output)) % FOLDS for _ in range(REPEATS)])


def _held_out(predict: _Predict, output: Output, folds: np.ndarray) -> HeldOut:
    found = HeldOut(output, folds, np.empty(folds.shape), np.empty(folds.shape))
    for repeat, fold in np.ndindex(REPEATS, FOLDS):
        held, kept = np.flatnonzero(folds[repeat] == fold), np.flatnonzero(folds[repeat] != fold)
        found.mean[repeat, held], found.spread[repeat, held] = predict(
            output[kept], output[held], found.rescues
        )
    return found


def _by_mean(known: Output, new: Output, rescues: Counter[str]) -> tuple[float, float]:
    return known.means.mean(), np.sqrt(known.blind_variance)


def _by_surrogate(method: Surrogate, space: Space, seed: int) -> _Predict:
    def predict(known: Output, new: Output, rescues: Counter[str]) -> tuple[np.ndarray, np.ndarray]:
        fit = Fit(method, space, known, generator(seed, "fold", int(new.designs.sum())))
        mean, spread = fit.predict(new.codes)
        if not np.isfinite([mean, spread]).all():
            raise NumericalError("Its predictions are not finite. Run `surrobench check` on the surrogate.")
        rescues.update(fit.model.diagnostics.as_dict()["rescues"])
        return mean, spread

    return predict

"""How well the surrogates predicted on one objective. This explains scores, and decides nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from surrobench.core.scoring_rules import LEVEL, SCORES
from surrobench.reporting.document import Block, Gallery, Notes, Plot, Table, records
from surrobench.reporting.drawing.calibration import KINDS, draw_against_regret, draw_forecasts
from surrobench.reporting.drawing.styles import Style
from surrobench.reporting.formats.files import file_stem
from surrobench.reporting.statistics.bootstrap import Interval
from surrobench.reporting.statistics.diagnostics.predictive_scores import (
    HEAVY_TAILED,
    HELD_OUT,
    PredictiveScores,
)
from surrobench.reporting.statistics.inference import estimate
from surrobench.reporting.statistics.scores import ObjectiveScores
from surrobench.reporting.wording import predictions
from surrobench.reporting.wording.phrases import MISSING, bracketed, number

_TITLES = {"log_score": "Log score", "crps": "CRPS", "coverage": "Coverage (%)", "kendall_tau": "Kendall's τ"}
_OVER_SEEDS = "median and quartiles of log score and CRPS, mean and standard error of coverage and τ"


def blocks(scores: ObjectiveScores, styles: Mapping[str, Style]) -> list[Block]:
    """Make the blocks. There are none until a run with forecasts is scored."""
    if not any(method.forecasts.quality for method in scores.methods):
        return []
    plots = [*_curve_plots(scores, styles), *_regret_plots(scores, styles)]
    return [_table(scores), Notes(list(predictions.notes(scores))), Gallery(plots)]


def _table(scores: ObjectiveScores) -> Table:
    objective, data, shown = scores.objective, [], []
    for output in objective.targets:
        name = objective.output_names[output]
        for kind, title in KINDS.items():
            for label, quality in scores.quality(kind, output).items():
                record = {"method": label, "output": name, "points": kind, "scored_runs": quality.seeds}
                row = {"Output": name} if scores.by_hypervolume else {}
                row |= {"Points": title.split()[0], "Method": label}
                for score in SCORES:
                    fields, row[_TITLES[score]] = _summary(quality, score)
                    record |= fields
                data.append(record)
                shown.append(row | {"Seeds": f"{quality.seeds:,}"})
    units = "of the logarithms of the values" if objective.transform == "log" else "of the values"
    caption = (
        f"Forecasts {units}, noise included, scored over all of a run's steps. Over seeds: {_OVER_SEEDS}. "
        f"Larger is better, except for CRPS, and coverage should be {LEVEL:.0%}. Each method chooses its own "
        "new points, so only the held-out set compares accuracy fairly."
    )
    labels = 2 + scores.by_hypervolume
    return Table(file_stem("prediction", objective.key), caption, records(data), shown, labels)


def _summary(quality: PredictiveScores, score: str) -> tuple[dict[str, Any], str]:
    """The columns of the CSV, and the text of the cell."""
    if score in HEAVY_TAILED:
        low, middle, high = quality.overall(score)
        fields = {f"{score}_median": middle, f"{score}_lower_quartile": low, f"{score}_upper_quartile": high}
        return fields, bracketed(Interval(middle, low, high)) if low < high else number(middle)
    values = quality.runs[score]
    mean, error = asdict(estimate(values[~np.isnan(values)])).values()
    unit, decimals = (100, 1) if score == "coverage" else (1, 2)
    texts = (f"{unit * part:z.{decimals}f}" for part in (mean, error) if not np.isnan(part))
    return {score: mean, f"{score}_standard_error": error}, " ± ".join(texts) or MISSING


def _curve_plots(scores: ObjectiveScores, styles: Mapping[str, Style]) -> Iterator[Plot]:
    objective = scores.objective
    for output in objective.targets:
        if rows := {kind: row for kind in KINDS if (row := scores.quality(kind, output))}:
            kind, subject = "prediction", ""
            if scores.by_hypervolume:
                kind, subject = f"prediction_{output + 1}", f" for {objective.output_names[output]}"
            yield Plot(
                file_stem(kind, objective.key),
                f"Predictive scores{subject} as the runs go on. Over seeds: {_OVER_SEEDS}. Neighbouring "
                "steps are pooled where they are many, or have few points.",
                partial(draw_forecasts, rows, styles),
                wide=True,
            )


def _regret_plots(scores: ObjectiveScores, styles: Mapping[str, Style]) -> Iterator[Plot]:
    """Plot final results against τ, on any held-out set. τ has no unit, so outputs can be averaged."""
    kind, taus = next(((kind, taus) for kind in KINDS if (taus := _taus(scores, kind))), (HELD_OUT, {}))
    if taus:
        end = "regret" if scores.has_regret else scores.measure
        yield Plot(
            file_stem("prediction_regret", scores.objective.key),
            f"Each run's final {end} against its τ{', averaged over the outputs' * scores.by_hypervolume}. "
            "Large markers are medians. The cause can run either way: where a run searches also decides "
            "what its surrogate learns.",
            partial(draw_against_regret, scores, taus, kind, styles),
        )


def _taus(scores: ObjectiveScores, kind: str) -> dict[str, np.ndarray]:
    taus = {}
    for method in scores.methods:
        own = [q.runs["kendall_tau"] for key, q in method.forecasts.quality.items() if key[0] == kind]
        if (means := pd.DataFrame(own).mean()).notna().any():
            taus[method.label] = means.to_numpy()
    return taus

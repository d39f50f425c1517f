"""Numerical rescues and the samplers' diagnostics, side by side. They explain scores, and decide nothing."""

from dataclasses import asdict, fields

from surrobench.reporting.document import Table, records
from surrobench.reporting.formats.files import file_stem
from surrobench.reporting.statistics.diagnostics.mixing import R_HAT_LIMIT, Mixing
from surrobench.reporting.statistics.scores import MethodScores, ObjectiveScores
from surrobench.reporting.wording.phrases import MISSING, number

_MIXING = (
    "Split R-hat and the effective sample size (ESS) are of a fit's predictions at random points: the median "
    "over fits, and in brackets the worst at any point of any fit. Unmixed fits have an R-hat above "
    f"{R_HAT_LIMIT}, so their samples may not represent the posterior."
)


def diagnostics_table(scores: ObjectiveScores) -> Table | None:
    """Make the table, or return None if nothing was sampled and nothing needed rescue."""
    methods = [method for method in scores.methods if method.mixing or method.counts["rescues"]]
    if not methods:
        return None
    sampled = any(method.mixing for method in methods)
    data = [
        {"method": method.label, "fits": method.totals.fits, "rescues": method.counts["rescues"]}
        | (asdict(method.mixing) if method.mixing else {})
        for method in methods
    ]
    return Table(
        file_stem("diagnostics", scores.objective.key),
        "Over all runs, scored or not. These explain scores, and decide nothing." + f" {_MIXING}" * sampled,
        records(data, ["method", "fits", "rescues", *(field.name for field in fields(Mixing))]),
        [_row(method, sampled) for method in methods],
        remarks=True,
    )


def _row(method: MethodScores, sampled: bool) -> dict[str, str]:
    row = {"Method": method.label, "Fits": f"{method.totals.fits:,}"}
    if sampled:
        row |= dict.fromkeys(("R-hat", "Unmixed fits", "ESS", "Divergences"), MISSING)
    if (mixing := method.mixing) and mixing.unmixed_fits is not None:
        row["R-hat"] = f"{mixing.r_hat:.2f} ({mixing.r_hat_max:.2f})".replace("inf", "∞").replace(
            "nan", MISSING
        )
        row["Unmixed fits"] = f"{mixing.unmixed_fits:,}"
        row["ESS"] = f"{number(mixing.ess, 2)} ({number(mixing.ess_min, 2)})"
    if mixing and mixing.divergences is not None:
        row["Divergences"] = f"{mixing.divergences:,}"
    rescues = (f"{count:,} × {name}" for name, count in (+method.totals.rescues).most_common())
    return row | {"Numerical rescues": ", ".join(rescues) or "none"}

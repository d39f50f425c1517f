"""The methods paragraph: what was run and how it was judged, from what the store recorded."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from surrobench import __version__
from surrobench.bo_loop.settings import CHILDREN, GENERATIONS, LoopSettings
from surrobench.core.diagnostics import SearchKind
from surrobench.core.terminal import counted
from surrobench.reporting.statistics.bootstrap import RESAMPLES
from surrobench.reporting.statistics.boundary import FLAT
from surrobench.reporting.statistics.diagnostics.predictive_scores import HELD_OUT, NEW_POINTS
from surrobench.reporting.statistics.inference import LEVEL
from surrobench.reporting.statistics.scores import MethodScores, ObjectiveScores
from surrobench.reporting.statistics.verdict import POOLED, POOLED_IN_ROUNDS, Verdict
from surrobench.reporting.wording import variations
from surrobench.reporting.wording.notes import incidents
from surrobench.reporting.wording.phrases import by_name, listed, quoted, settings_text
from surrobench.studies.rules import LOOKS, Rules
from surrobench.studies.store.details import Provenance
from surrobench.studies.store.frames import DiagnosticTotals
from surrobench.studies.store.outline import StoredGroup

_SEARCHES: dict[SearchKind, str] = {
    "gradient": "with gradients, {effort}",
    "gradient_free": "without gradients, {evolving}",
    "local": "by local moves, {effort}",
    "evolution": "by an evolutionary search",
    "exhaustive": "over all untried points",
    "sampled": "over a random sample of points",
}
_PACKAGES = {"python": "Python", "numpy": "NumPy", "scipy": "SciPy", "jax": "JAX", "sklearn": "scikit-learn"}
_PACKAGES |= {"gpytorch": "GPyTorch", "optuna": "Optuna", "smac": "SMAC"}
_CLOCKS = {"simulated": "on a simulated clock", "real": "asynchronously, in real time", "rounds": "in rounds"}


def methods_paragraph(verdict: Verdict, provenance: Provenance) -> str:
    objectives = [comparison.scores for comparison in verdict.comparisons]
    methods = [method for scores in objectives for method in scores.methods]
    labels = list(dict.fromkeys(method.label for method in methods))
    seeds = max((method.runs["seed"].tolist() for method in methods), key=len)
    counting = len(seeds) > 2 and seeds == list(range(seeds[0], seeds[-1] + 1))
    sentences = [
        f"We {'compared' if len(labels) > 1 else 'ran'} {variations.cast(objectives)} on "
        f"{listed([scores.objective.label for scores in objectives])}, with "
        f"{'up to ' * verdict.rules.sequential}{counted(len(seeds), 'seed')} "
        f"({f'{seeds[0]} to {seeds[-1]}' if counting else listed(list(map(str, seeds)))}).",
        *variations.on_coverage(objectives),
        *_design(objectives, provenance),
        *_optimisers(objectives),
        *_scoring(objectives, methods),
        *_statistics(verdict),
        *_prediction(methods),
        _software(provenance),
    ]
    return " ".join(sentences)


def _with_exceptions(
    objectives: Sequence[ObjectiveScores], phrase: Callable[[StoredGroup], str | None]
) -> str:
    """Say what is true of most groups, and then each exception. A phrase of None leaves a group out."""
    phrases = {
        (scores.objective.label, group.method): said
        for scores in objectives
        for group in scores.objective.groups
        if (said := phrase(group)) is not None
    }
    sharing: dict[str, list[tuple[str, str]]] = {}
    for key, said in phrases.items():
        sharing.setdefault(said, []).append(key)
    usual, *others = sorted(sharing, key=lambda said: -len(sharing[said]))
    exceptions = [f"{said} {_where(sharing[said], list(phrases))}" for said in others]
    return f"{usual} ({'; '.join(exceptions)})" if exceptions else usual


def _where(groups: list[tuple[str, str]], everywhere: list[tuple[str, str]]) -> str:
    for side, word in enumerate(("on", "for")):
        names = list(dict.fromkeys(group[side] for group in groups))
        if sum(group[side] in names for group in everywhere) == len(groups):
            return f"{word} {by_name(names)}"
    return f"for {listed([f'{quoted(method)} on {quoted(objective)}' for objective, method in groups])}"


def _design(objectives: Sequence[ObjectiveScores], provenance: Provenance) -> Iterator[str]:
    groups = [group for scores in objectives for group in scores.objective.groups]
    budget = _with_exceptions(objectives, lambda group: counted(group.budget, "evaluation"))
    initial = _with_exceptions(objectives, lambda group: counted(group.details["initial"], "point"))
    batch = _with_exceptions(objectives, lambda group: f"{group.details['batch']:,}")
    yield f"Each run had {budget}, with an initial design of {initial} and then batches of {batch}."

    def design(group: StoredGroup) -> Any:
        return provenance.identities[group.number]["initial"]

    if arms := [m for s in objectives for m in s.methods if m.origin]:
        names = by_name(dict.fromkeys(m.origin.label for m in arms if m.origin))
        kinds = by_name(dict.fromkeys(m.group.details["type"] for m in arms))
        yield f"These were runs of {kinds} on {names}, which were paired by seed."
    elif all(
        design(group) == design(s.objective.groups[0]) for s in objectives for group in s.objective.groups
    ):
        yield "For a given objective and seed, all methods had the same initial design."
    if any(group.concurrency > 1 for group in groups):  # otherwise the clock changes no proposal
        flight = _with_exceptions(
            objectives, lambda group: f"a concurrency of {group.concurrency}, {_CLOCKS[group.clock]}"
        )
        yield f"Evaluations ran with {flight}."
    if any(group.details["time_limit"] for group in groups):
        limit = _with_exceptions(
            objectives, lambda group: f"{t:g} s" if (t := group.details["time_limit"]) else "none"
        )
        yield f"A run's time limit was {limit}."
    loops = {group.number: provenance.identities[group.number].get("loop") for group in groups}
    if any(loops.values()):
        protocol = _with_exceptions(
            objectives, lambda group: loops[group.number] and f"the {group.details['protocol']} protocol"
        )
        rule = _with_exceptions(
            objectives,
            lambda group: loops[group.number] and _acquisition(provenance.identities[group.number]),
        )
        totals = {m.group.number: m.totals for scores in objectives for m in scores.methods}
        search = _with_exceptions(
            objectives, lambda group: (loop := loops[group.number]) and _search(loop, totals[group.number])
        )
        yield f"Surrogates were refitted at every step, under {protocol}."
        yield from variations.on_warm_starts(objectives, provenance)
        yield from variations.on_marginals(objectives)
        whose = "With a surrogate, points" if variations.optimisers(objectives) else "Points"
        yield f"{whose} were chosen by {rule}, maximised {search}."
        yield from variations.on_trust_regions(objectives)


def _optimisers(objectives: Sequence[ObjectiveScores]) -> Iterator[str]:
    if variations.optimisers(objectives):
        yield (
            "A whole optimiser was told the results of the initial design, and then chose points by its own "
            "rules, so it differs from the other methods in more than a model."
        )


def _acquisition(identity: dict[str, Any]) -> str:
    if "source" in (own := identity.get("acquisition", {})):
        settings = f" [{settings_text(own['settings'])}]" if own["settings"] else ""
        return f"our own acquisition {own['type']}{settings}"
    named = {key: identity["loop"][key] for key in ("acquisition", "ucb_beta")}
    return LoopSettings(**named).built_acquisition.description


def _search(loop: dict[str, Any], totals: DiagnosticTotals) -> str:
    """Describe the search as the steps recorded it, since it depends on the space and surrogate too."""
    starts = f"from {counted(loop['raw_samples'], 'raw sample')} and {counted(loop['restarts'], 'restart')}"
    effort = f"{starts} of at most {counted(loop['iterations'], 'iteration')}"
    evolving = (
        f"{starts} of {counted(min(GENERATIONS, loop['iterations']), 'generation')} of {CHILDREN} children"
    )
    searches = dict(_SEARCHES)
    if loop.get("racing"):
        searches["gradient"] += ", of which those that fell far behind were given up"
    if totals.one_pass:
        searches["sampled"] = f"over a single set of {counted(loop['raw_samples'], 'candidate')}"
    phrases = (
        searches.get(kind, kind).format(effort=effort, evolving=evolving) for kind in sorted(totals.searches)
    )
    return " or ".join(phrases) or effort


def _scoring(objectives: Sequence[ObjectiveScores], methods: list[MethodScores]) -> Iterator[str]:
    if several := [scores.objective.label for scores in objectives if scores.by_hypervolume]:
        yield f"On {by_name(several)}, acquisition and score were in terms of hypervolume."
    if bounded := [scores.objective.label for scores in objectives if scores.objective.bounds]:
        yield (
            f"On {by_name(bounded)}, outputs had bounds: surrogates modelled each, only feasible evaluations "
            "were scored, and tests took a run with none as worse than every run with one."
        )
    noisy = ((m.origin or s.objective).label for s in objectives for m in s.methods if m.added_noise)
    if labels := dict.fromkeys(noisy):
        yield f"Noise was added to {by_name(labels)}, and scores are true values of the best observed points."
    runs, scored = sum(len(m.scored) for m in methods), sum(int(m.scored.sum()) for m in methods)
    counts = f"; the study had {listed(found)}" if (found := incidents(*methods)) else ""
    share = "Every run was scored" if scored == runs else f"We scored {scored:,} of {counted(runs, 'run')}"
    yield f"{share}{counts}."


def _statistics(verdict: Verdict) -> Iterator[str]:
    if not verdict.tests:
        return
    by_mean_regret = [each.scores.objective.label for each in verdict.comparisons if each.mean_regret]
    where = "" if len(by_mean_regret) == len(verdict.comparisons) else f" on {by_name(by_mean_regret)} also"
    also = f", and{where} regret averaged over the run," if by_mean_regret else ""
    yield (
        f"Final scores{also} were compared by two-sided Wilcoxon signed-rank tests, paired by seed, "
        f"with Holm's correction at the {LEVEL:.0%} level."
    )
    yield from _rules(verdict.rules)
    if any(len(comparison.scores.budgets) > 1 for comparison in verdict.comparisons):
        yield "Methods with different budgets were compared at the smaller."
    if verdict.pooled:
        yield (
            "To compare two methods over all objectives, each seed's signed ranks were summed over the "
            "objectives and the sums given the same test. The overall verdict corrects these and all "
            f"per-objective tests together ({len(verdict.tests):,} in all) by a weighted Holm procedure, "
            f"with {POOLED_IN_ROUNDS if verdict.rules.sequential else POOLED:.0%} of the level for the "
            "former."
        )
    elif by_mean_regret:
        yield "The verdict corrects for both measures together."
    kind = (
        "repeated confidence intervals, with standard errors"
        if verdict.rules.sequential
        else "expanded percentile intervals"
    )
    yield (
        f"Other intervals are 95% {kind} from {RESAMPLES:,} bootstrap resamples of the seeds"
        f"{', stratified by objective' if verdict.pooled else ''}, and are not corrected for multiplicity."
    )


def _rules(rules: Rules) -> Iterator[str]:
    if rules.focus:
        yield f"Only {quoted(rules.focus)} was tested against each other method."
    if rules.sequential:
        yield (
            f"Seeds were added in rounds, with looks at {listed(list(map(str, rules.looks)))} seeds, and "
            "each comparison stopped once it was decided. P-values and intervals are repeated ones "
            f"(Jennison and Turnbull 1989), from a boundary that is Pocock's (1977) up to {FLAT} seeds, and "
            f"then rises to allow for looks up to {LOOKS[-1]:,}."
        )
    yield (
        "Two methods were called equal if the simultaneous 95% interval of their win rate lay within "
        f"{rules.margin:g} of a half."
    )


def _prediction(methods: list[MethodScores]) -> Iterator[str]:
    kinds = {kind for method in methods for kind, _ in method.forecasts.quality}
    places = {NEW_POINTS: "at each step's new points", HELD_OUT: "on a fixed set of random held-out points"}
    if where := [place for kind, place in places.items() if kind in kinds]:
        yield (
            f"Surrogates' predictions were scored {listed(where)}, as Gaussians that include observation "
            "noise, and took no part in the ranking."
        )


def _software(provenance: Provenance) -> str:
    environments = provenance.environments
    versions: dict[str, set[str]] = {"surrobench": set(), "python": set()}
    for environment in environments:
        for package, version in environment["versions"].items():
            versions.setdefault(package, set()).add(version or "(version unknown)")
    if not environments:
        return f"The analysis used surrobench {__version__}."
    packages = [
        f"{_PACKAGES.get(name, name)} {' or '.join(sorted(found))}" for name, found in versions.items()
    ]
    machines = sorted(
        {f"{environment['platform']} ({environment['device']})" for environment in environments}
    )
    later = "" if versions["surrobench"] == {__version__} else f" The analysis used surrobench {__version__}."
    return f"The runs used {listed(packages)}, on {listed(machines)}.{later}"

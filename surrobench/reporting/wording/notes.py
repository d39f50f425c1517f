"""What a reader must know of one objective, to trust its numbers."""

import textwrap
from collections import Counter
from collections.abc import Iterator

import numpy as np

from surrobench.core.terminal import counted
from surrobench.reporting.statistics.comparisons import Comparison
from surrobench.reporting.statistics.inference import LEVEL, holm, pairs_needed, smallest_p_value
from surrobench.reporting.statistics.scores import MethodScores, ObjectiveScores
from surrobench.reporting.wording import reference, rescues, variations
from surrobench.reporting.wording.phrases import by_name, listed, number
from surrobench.studies.rules import covers_space
from surrobench.studies.store.outline import StoredObjective

MAX_CAUSES = MOST_LIMITS = 3
FEWEST_IDENTICAL_SEEDS = 3
_COUNTS = {
    "failed_runs": "failed run",
    "unfinished_runs": "unfinished run",
    "out_of_time_runs": "out-of-time run",
    "valueless_runs": "valueless run",
    "infeasible_runs": "infeasible run",
    "exhausted_runs": "exhausted run",
    "failed_evaluations": "failed evaluation",
    "rescues": "numerical rescue",
}
_NO_GRADIENTS = {  # By whether the surrogate has them, and whether the acquisition has.
    (True, True): "",
    (False, True): ", as the surrogate has no gradients",
    (True, False): ", as the acquisition has no gradients, though the surrogate has",
    (False, False): ", as neither it nor the surrogate has gradients",
}


def description(scores: ObjectiveScores) -> str:
    objective, budgets = scores.objective, scores.budgets
    goals = [
        f"{direction} {name}"
        for direction, name in zip(objective.directions, objective.output_names, strict=True)
        if direction
    ]
    parts = [listed(goals)]
    if limits := limits_of(objective):
        parts[0] += (
            f" subject to {listed(limits) if len(limits) <= MOST_LIMITS else f'{len(limits)} constraints'}"
        )
    if objective.optimum is not None:
        name, digits = ("largest hypervolume", 7) if scores.by_hypervolume else ("optimum", 6)
        parts.append(f"{name} {number(objective.optimum, digits)}")
    if objective.size is not None and objective.size < 10**12:
        parts.append(counted(objective.size, "possible point"))
    shortest = f"{budgets[0]:,} to " if len(budgets) > 1 else ""
    return " · ".join([*parts, f"{shortest}{counted(budgets[-1], 'evaluation')} per run"])


def limits_of(objective: StoredObjective) -> list[str]:
    bounds = objective.bounds.described(objective.output_names) if objective.bounds else []
    return [*objective.constraints, *bounds]


def _on_feasibility(scores: ObjectiveScores) -> Iterator[str]:
    if lacking := [method for method in scores.methods if method.infeasible.any()]:
        counts = [f"{m.infeasible.sum():,} of {len(m.runs):,} runs of {by_name([m.label])}" for m in lacking]
        yield f"No feasible point was found in {listed(counts)}."
        yield (
            "Final means and curves leave out the runs that found nothing feasible, and so flatter their "
            "methods. Tests and ranks count them as worse than any run that found a feasible point."
        )


def incidents(*methods: MethodScores) -> list[str]:
    """The counts that stand beside a score, where they are not zero."""
    totals = {noun: sum(method.counts[name] for method in methods) for name, noun in _COUNTS.items()}
    return [counted(count, noun) for noun, count in totals.items() if count]


def too_few_seeds(comparison: Comparison) -> Iterator[str]:
    if pairs := [test.pairs for test in comparison.final if test.pairs]:
        hopeless = int((holm(np.array([smallest_p_value(count) for count in pairs])) > LEVEL).sum())
        which = "no test can" if hopeless == len(pairs) else f"{hopeless} of the {len(pairs)} tests cannot"
        if hopeless:
            yield (
                f"Too few seeds: {which} reach significance, whatever the results. "
                f"That takes at least {pairs_needed(len(pairs))} scored seeds for "
                f"{counted(len(pairs), 'test')}, and more where results tie."
            )


def warnings(scores: ObjectiveScores) -> Iterator[str]:
    """Warn of whatever limits the verdict, besides too few seeds."""
    if len(scores.budgets) > 1 and scores.measurable:
        yield (
            "Budgets differ. The table scores each method at its own budget; "
            "each test compares its two methods at the smaller of theirs."
        )
    if scores.beats_optimum:
        values = "hypervolumes" if scores.by_hypervolume else "values"
        yield f"Some {values} are better than the stated optimum, so their regret is negative. Check it."
    if any((method.scored & (method.runs["state"] == "out_of_time")).any() for method in scores.methods):
        yield (
            "Some runs are scored as they stood at their time limit, so speed counts. A training that is "
            "already in the cache takes no time, which favours the runs that came later."
        )
    if covers_space(scores.budgets[0], scores.objective.size, scores.objective.noisy) and scores.methods[1:]:
        yield (
            "The budget covers every possible point, so all methods end alike, and no number of seeds will "
            "part their final scores. Compare how soon they get there, or lower the budget."
        )
    yield from _on_feasibility(scores)
    yield from reference.warnings(scores)
    yield from rescues.warnings(scores)
    yield from _identical_methods(scores)


def _identical_methods(scores: ObjectiveScores) -> Iterator[str]:
    """Name methods with the same curves. It takes a few seeds and some progress to rule out chance."""
    alike: dict[tuple[bytes, bytes], list[MethodScores]] = {}
    for method in scores.methods:
        best = method.best[method.scored]
        start = method.best_after(max(1, method.group.details["initial"]))[method.scored]
        if len(best) >= FEWEST_IDENTICAL_SEEDS and (best[:, -1] != start).any():
            alike.setdefault((method.scored.tobytes(), best.tobytes()), []).append(method)
    for twins in (methods for methods in alike.values() if len(methods) > 1):
        unstarted = {"random", "evolution"} <= {method.group.details["type"] for method in twins}
        yield (
            f"{by_name(method.label for method in twins)} have the same {scores.measure} at every "
            "evaluation of every seed."
            + " Evolution is random until its population is full: raise the budget, or lower “population”."
            * unstarted
        )


def notes(scores: ObjectiveScores) -> Iterator[str]:
    """The fine print of an objective. Methods of which the same is true share a sentence."""
    yield from scores.objective.notes
    if len(limits := limits_of(scores.objective)) > MOST_LIMITS:
        yield f"The constraints are {listed(limits)}."
    if scores.objective.bounds:
        yield f"Only evaluations that met every bound count towards the {scores.measure}."
        if whole := [method.label for method in scores.methods if method.group.is_whole_optimiser]:
            yield f"{by_name(whole)}: an infeasible evaluation was told as a failure, whatever it missed by."
    yield from _on_scoring(scores)
    yield from _on_test_errors(scores)
    searches = [method.totals.searches for method in scores.methods if method.totals.searches.total()]
    level = len(searches) > 1 and all(kinds["gradient_free"] == kinds.total() for kinds in searches)
    if level:
        yield "Every surrogate's acquisition was searched gradient-free, so all had the same search."
    labels: dict[str, list[str]] = {}
    for method in scores.methods:
        curve = _on_curve(method) if scores.measurable else ()
        for remark in (
            *curve,
            *_on_model(method),
            *_on_search(method, level),
            *rescues.remarks(method.totals),
            *_on_failures(method),
        ):
            labels.setdefault(remark, []).append(method.label)
    yield from (f"{by_name(names)}: {remark}" for remark, names in labels.items())


def _on_scoring(scores: ObjectiveScores) -> Iterator[str]:
    if scores.by_hypervolume:
        true, score = "the hypervolume of the true values of the front as observed", "hypervolume"
    else:
        true, score = "the true value of the best observed point", "best value"
    if any(method.added_noise for method in scores.methods):
        yield f"Noise was added. Scores are {true}, so a curve can worsen."
    elif scores.objective.noisy:
        yield f"The objective is noisy and its true values are unknown, so the observed {score} flatters."
    if any(method.counts["exhausted_runs"] for method in scores.methods):
        yield f"An exhausted run had no new point left to try. Its {score} is carried on to the budget."
    if scores.can_reach_optimum and any(
        np.isnan(method.best[method.scored]).any() for method in scores.methods
    ):
        charge = f"any run's worst {score} so far" + ", worsened by the range of those," * bool(
            scores.objective.bounds
        )
        yield f"In mean regret, a run is charged {charge} until its first success."


def _on_test_errors(scores: ObjectiveScores) -> Iterator[str]:
    partial = [
        summary.method.label
        for summary in scores.summaries
        if summary.best and summary.method.test_errors is not None and not summary.test_error
    ]
    if partial:
        yield f"{by_name(partial)}: no test error is shown, since some scored runs' chosen points have none."


def _on_curve(method: MethodScores) -> Iterator[str]:
    runs, span = method.drawn
    if not span:
        yield "there are no values to draw a curve from."
        return
    if not method.scored.any():
        yield (
            f"no run is scored. The curve is provisional: the mean of {counted(int(runs.sum()), 'run')} "
            f"as far as the shortest has got, evaluation {span[-1]:,}."
        )
    elif not runs.all():
        yield (
            f"the curve and the scores cover {runs.sum():,} of {len(runs):,} runs. "
            "They are biased if the runs that are left out would have done better or worse."
        )
    if span.start > 1:
        yield f"the curve starts at evaluation {span.start:,}, the first by which all its runs have a value."


def _on_model(method: MethodScores) -> Iterator[str]:
    if method.totals.marginal:
        yield f"the surrogate gave only a mean and a variance at each point. {variations.JOINING_RULE}"
    if variations.took_no_warm_start(method):
        yield "the surrogate takes no warm starts, so every fit started cold."


def _on_search(method: MethodScores, level: bool) -> Iterator[str]:
    totals = method.totals
    if not level and (steps := totals.searches["gradient_free"]):
        share = (
            "" if steps == totals.searches.total() else f" in {steps:,} of {totals.searches.total():,} steps"
        )
        reason = _NO_GRADIENTS[totals.differentiable, totals.acquisition_differentiable]
        yield (
            f"the acquisition was searched gradient-free{share}{reason}. That can find worse points than a "
            "gradient search; the loop setting “search: gradient_free” puts every method on it."
        )
    if totals.one_pass:
        yield (
            "at the surrogate's request, only one set of candidates was scored for each point, and none was "
            "refined. That can find worse points than the other methods' search."
        )
    if restarts := list(totals.restarts_by_seed.values()):
        yield f"the search kept to a trust region, with {variations.restarts_in(restarts)}."
    if totals.flat:
        yield f"the acquisition was flat for {counted(totals.flat, 'point')}, which a fallback rule chose."


def _on_failures(method: MethodScores) -> Iterator[str]:
    if method.totals.imputing:
        yield "the surrogate was shown failed points with the worst value so far, to steer away from them."
    met = Counter(method.runs["cause"].dropna())
    for cause, count in (shown := causes(met)):
        yield f"{counted(count, 'run')} met “{cause}”."
    if sum(count for _, count in shown) < met.total():
        yield "there were further causes of failure, which `surrobench status` lists."


def causes(counts: Counter[str]) -> list[tuple[str, int]]:
    """List the commonest few causes, shortened, with their counts."""
    short: Counter[str] = Counter()
    for cause, count in counts.items():
        short[textwrap.shorten(cause, 300) or "no cause given"] += count
    return short.most_common(MAX_CAUSES)

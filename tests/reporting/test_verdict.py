"""The opening verdict and the summaries across objectives, on scores made in memory."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from surrobench.reporting.data import ReportData
from surrobench.reporting.sections import across
from surrobench.reporting.statistics.gaps import measure_gap
from surrobench.reporting.statistics.ranks import cliques, rank_methods
from surrobench.reporting.statistics.scores import SECONDS, MethodScores, ObjectiveScores
from surrobench.reporting.statistics.verdict import judge, worst_case_verdict
from surrobench.reporting.wording import verdicts
from surrobench.reporting.wording.outcomes import outright
from surrobench.studies.store.outline import StoredGroup, StoredObjective

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
COUNTS = {"evaluations": 1, "failed_evaluations": 0, "rescues": 0} | dict.fromkeys(SECONDS, 0.0)
DONE = {seeds: pd.DataFrame({"state": ["done"] * seeds} | COUNTS) for seeds in range(1, 111)}


def study(values, optimum=None, direction="minimize", size=None):
    """From best-so-far curves by objective, method and seed, or their ends. A run of NaN has no score."""

    def method(index, best):
        best = np.array(best, dtype=float).reshape(len(best), -1)
        details = {"initial": 1, "kind": "surrogate", "clock": "rounds"}
        group = StoredGroup(index, "abcdefgh"[index], best.shape[1], details)
        return MethodScores(group, DONE[len(best)], best)

    return [
        ObjectiveScores(
            StoredObjective(f"f{position}", (direction,), ("y",), optimum, False, size, (), ()),
            tuple(itertools.starmap(method, enumerate(methods))),
        )
        for position, methods in enumerate(values)
    ]


def winners(tests):
    """The better and the worse method of each test that passes the study-wide correction."""
    return {outcome for test in tests if (outcome := test.outcome(study_wide=True))}


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.slow
@pytest.mark.parametrize("luck", [0, 3], ids=["independent", "a seed's luck follows it to every objective"])
def test_identical_methods_on_15_objectives_give_a_winner_at_most_5_times_in_100(luck):
    trials = noise(200, 16, 2, 12)
    found = [judge(study(trial[1:] + luck * trial[0])) for trial in trials]
    named = [verdict for verdict in found if verdict.names_a_winner]
    # The rate is near 5% by design, so allow for chance. benchmarks/false_winners.py measures it closely.
    assert 0 < len(named) <= stats.binom.ppf(0.95, len(found), 0.05)
    uncorrected = [v for v in found if any(test.better for each in v.comparisons for test in each.final)]
    assert len(uncorrected) > 2 * len(named)
    for verdict in (verdict for verdict in uncorrected if not verdict.names_a_winner):
        assert "beats" not in " ".join([verdicts.headline(verdict), *verdicts.details(verdict)])
        assert any(map(verdicts.correction, verdict.comparisons))


def test_a_small_edge_on_every_objective_is_found_though_no_single_one_shows_it():
    values = noise(15, 3, 20) - np.array([0, 0.5, 0])[:, None]
    verdict = judge(study(values))
    assert winners(verdict.pooled) == {("b", "a"), ("b", "c")}
    assert "b beats a and c" in verdicts.headline(verdict)
    chances = [np.mean(values[:, 1, :, None] < values[:, rival, None]) for rival in (0, 2)]
    margin, _ = verdicts.details(verdict)
    rival, percent = re.search(r"of (\w), \D*(\d+)%", margin).groups()
    assert (rival, int(percent)) == ("ac"[np.argmin(chances)], pytest.approx(100 * min(chances), abs=0.51))
    assert [chance.value for chance in verdicts.chances(verdict, "b").values()] == pytest.approx(
        sorted(chances)
    )
    assert not any(outright(each.final) for each in verdict.comparisons)
    for chance in verdicts.chances(verdict, "b").values():
        assert 0.5 < chance.low < chance.value < chance.high < 0.75


def test_opposite_winners_are_named_by_objective_and_not_overall():
    verdict = judge(study(noise(4, 2, 12) + 9 * np.array([[0, 1], [1, 0], [0, 0], [0, 0]])[..., None]))
    assert not winners(verdict.pooled)
    assert [outright(each.final) for each in verdict.comparisons] == ["a", "b", None, None]
    assert "beats" not in verdicts.headline(verdict)
    assert re.search(r"\ba .*on f0\b.*\bb on f1\b", " ".join(verdicts.details(verdict)))


def test_the_pooled_test_matches_swapping_the_methods_on_every_set_of_seeds():
    def statistic(differences):
        signed = np.sign(differences) * stats.rankdata(np.abs(differences), axis=-1)
        sums = signed.sum(axis=-2)
        sizes = np.where(
            sums == 0, 0, stats.rankdata(np.abs(sums), axis=-1) - (sums == 0).sum(-1, keepdims=True)
        )
        return np.abs((np.sign(sums) * sizes).sum(axis=-1))

    values = noise(3, 2, 8) * np.array([1, 1e6, 1e-6])[:, None, None] + np.array([[0], [0.4]])
    differences = values[:, 0] - values[:, 1]
    swaps = np.array(list(itertools.product((-1, 1), repeat=8)))[:, None]
    (test,) = judge(study(values)).pooled
    assert test.p_value == np.mean(statistic(swaps * differences) >= statistic(differences))


def test_copies_of_an_objective_are_no_further_evidence_and_a_third_method_changes_no_test():
    values = noise(1, 3, 10)
    pooled = judge(study(np.repeat(values, 15, axis=0))).pooled[0]
    assert pooled.p_value == pytest.approx(stats.wilcoxon(values[0, 0], values[0, 1]).pvalue)
    values = noise(4, 3, 10)
    assert judge(study(values)).pooled[0].p_value == judge(study(values[:, :2])).pooled[0].p_value


@pytest.mark.parametrize(("objectives", "methods", "needed"), [(1, 2, 6), (1, 3, 7), (15, 2, 7), (2, 4, 9)])
def test_the_seeds_said_to_be_needed_are_the_fewest_that_can_name_a_winner(objectives, methods, needed):
    few, enough = (
        judge(study(noise(objectives, methods, seeds) + 99 * np.arange(methods)[:, None]))
        for seeds in (needed - 1, needed)
    )
    assert (few.names_a_winner, enough.names_a_winner) == (False, True)
    assert f"at least {needed}," in next(verdicts.too_few_seeds(few))
    assert ["too few seeds" in verdicts.headline(each) for each in (few, enough)] == [True, False]
    assert "no result could pass" not in " ".join(verdicts.too_few_seeds(enough))


def test_a_race_is_corrected_for_having_two_measures():
    verdict = judge(study([[[[9, 0, 0]] * 6, [[9, 9, 0]] * 6]], optimum=0, size=5))
    assert verdict.comparisons[0].mean_regret[0].better == "a"
    assert not verdict.names_a_winner
    assert "too few seeds" in verdicts.headline(verdict)


def test_a_method_that_wins_by_failing_on_its_hard_seeds_is_flagged():
    values = noise(2, 2, 20) + np.array([[0], [5]])
    assert worst_case_verdict(judge(study(values))) is None
    for failures, flagged in ((1, False), (10, True)):
        values[:, 0, :failures] = np.nan
        verdict = judge(study(values))
        worst_case = worst_case_verdict(verdict)
        assert winners(verdict.pooled) == {("a", "b")}
        assert winners(worst_case.pooled) == (set() if flagged else {("a", "b")})
        assert any(verdicts.sensitivity(verdict, worst_case)) == flagged


def test_a_finding_is_stated_over_the_objectives_that_its_test_used():
    values = noise(3, 3, 12) + np.array([[0], [50], [99]])
    values[1:, 0] = np.nan
    data = ReportData("study", study(values), None)
    scopes = {test.outcome(study_wide=True): len(test.parts) for test in data.verdict.pooled}
    assert scopes == {("a", "b"): 1, ("a", "c"): 1, ("b", "c"): 3}
    assert re.search("3 objectives, b beats c;.* 1 of 3 .* a beats b and c", verdicts.headline(data.verdict))
    assert "f1 (without a)" in " ".join(verdicts.details(data.verdict))
    assert across.critical_difference(data, data.ranking).caption.endswith("objectives: a.")


def test_a_finding_on_one_objective_is_told_and_not_denied():
    values = noise(3, 4, 14) + np.array([[0], [0], [0], [99]])
    values[:2, :2] += 9 * np.array([[-1, 1], [1, -1]])[..., None]
    values[:2, 2] -= 9
    values[2, :2] = 0
    verdict = judge(study(values))
    assert "no other difference" not in verdicts.headline(verdict)
    assert "f1, b and c each beat a" in " ".join(verdicts.details(verdict))


@pytest.mark.parametrize(("objectives", "seeds"), [(1, 7), (2, 8)])
def test_a_method_that_always_fails_is_no_rival_and_changes_no_finding(objectives, seeds):
    values = noise(objectives, 4, seeds) + np.array([[0], [50], [99], [np.nan]])
    verdict = judge(study(values))
    assert verdicts.headline(verdict).endswith(", a beats b and c.")
    assert verdicts.details(verdict)[-1].startswith("d could not be tested")
    assert "d could not be tested" in verdicts.on_objective(verdict.comparisons[0])
    assert not list(verdicts.sensitivity(verdict, worst_case_verdict(verdict)))


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_ranks_and_normalised_regret_match_scipy(direction, sign):
    curves = np.minimum.accumulate(np.abs(3 * noise(3, 4, 8, 5)).round() + 1, axis=-1)
    curves[..., 0] = 20 + np.arange(8)
    curves *= np.array([1, 1e3, 1e-3])[:, None, None, None]
    ranking = rank_methods(study(sign * curves, optimum=0, direction=direction))
    ranks = stats.rankdata(curves, axis=1)
    regrets = curves[..., -1] / np.median(curves[:, :1, :, :1], axis=2)
    for row, ranked in enumerate(ranking.methods):
        np.testing.assert_allclose(ranked.ranks, ranks[:, row].mean(axis=(0, 1)))
        error = np.sqrt((stats.sem(ranks[:, row], axis=1) ** 2).sum(axis=0)) / 3
        np.testing.assert_allclose(ranked.rank_errors, error, atol=1e-12)
        assert ranked.rank.low < ranked.rank.value == pytest.approx(ranks[:, row, :, -1].mean())
        assert ranked.regret.value == pytest.approx(stats.trim_mean(regrets[:, row].ravel(), 0.25))


def test_ranks_are_at_the_smallest_budget_and_on_the_seeds_that_all_have():
    short, long = [[5, 4], [np.nan, 4], [5, 9]], [[6, 6, 0], [6, 6, 0], [np.nan] * 3]
    a, b = rank_methods(study([[short, long]] * 2)).methods
    assert (a.ranks.tolist(), b.ranks.tolist()) == ([1.5, 1], [1.5, 2])


def test_an_absent_method_or_objective_is_left_out_so_that_the_most_remains():
    def block(values):
        found = rank_methods(study(values))
        return found and ([s.scores.objective.label for s in found.strata], [s.method for s in found.methods])

    values = noise(5, 3, 2)
    values[0, 2] = np.nan
    assert block(values) == (["f1", "f2", "f3", "f4"], ["a", "b", "c"])
    assert [len(test.parts) for test in judge(study(values)).pooled] == [5, 4, 4]
    values[1:3, 2] = np.nan
    assert block(values) == (["f0", "f1", "f2", "f3", "f4"], ["a", "b"])
    assert (block(values[:1]), block(values[:, :1])) == ((["f0"], ["a", "b"]), None)


def test_without_an_optimum_the_gap_ends_at_the_best_value_found():
    (scores,) = study([[[[10, 4], [np.nan, 30]], [[10, 2], [np.nan, 6]]]])
    gap = measure_gap(scores)
    assert (gap.top, gap.size, gap.stated) == (-2, (8 + 28) / 2, False)
    (flat,) = study([[[[3, 3]], [[3, 3]]]], optimum=3)
    assert measure_gap(flat).normalised_regret(np.array([-3.0])) == 0


@given(st.sets(st.frozensets(st.sampled_from("abcdef"), min_size=2, max_size=2)))
def test_two_methods_share_a_bar_just_when_they_do_not_differ(differing):
    bars = cliques("abcdef", lambda a, b: {a, b} in differing)
    for pair in map(set, itertools.combinations("abcdef", 2)):
        assert any(pair <= set(bar) for bar in bars) == (pair not in differing)

"""Sequential tests, the three outcomes, the focus, and the summaries that go with them."""

import numpy as np
import pytest
from scipy import optimize, stats

from surrobench.reporting.data import ReportData
from surrobench.reporting.document import Plot, named
from surrobench.reporting.sections import across, main
from surrobench.reporting.statistics import boundary
from surrobench.reporting.statistics.attainment import shares_reached
from surrobench.reporting.statistics.decisions import decide, win_rate
from surrobench.reporting.statistics.looks import take_looks
from surrobench.reporting.statistics.problems import by_trait
from surrobench.reporting.statistics.problems import tests_over_problems as over_problems
from surrobench.reporting.statistics.ranks import rank_methods
from surrobench.reporting.statistics.rating import bradley_terry, rate
from surrobench.reporting.statistics.verdict import judge
from surrobench.reporting.wording import decisions, verdicts
from surrobench.studies.rules import LOOKS, Rules
from tests.reporting.test_verdict import study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def drawn(lags, seeds, objectives=1, seed=0):
    return np.random.default_rng(seed).normal(size=(objectives, len(lags), seeds)) + np.reshape(lags, (-1, 1))


def outcomes(verdict):
    return {"".join(each.pair): each.winner or each.outcome for each in decide(verdict)}


@pytest.mark.parametrize(("looks", "height"), [(2, 2.178), (5, 2.413), (10, 2.555), (20, 2.672)])
def test_the_recursion_gives_pococks_published_constants(looks, height):
    assert boundary.crossing([height] * looks, tuple(range(1, looks + 1))) == pytest.approx(0.05, abs=1e-4)


def test_a_random_walk_crosses_the_boundary_as_often_as_stated():
    steps = np.random.default_rng(0).normal(size=(100_000, len(LOOKS))) * np.sqrt(np.diff([0, *LOOKS]))
    heights = stats.norm.isf([boundary.nominal(0.05, look) / 2 for look in LOOKS])
    assert (np.abs(steps.cumsum(axis=1)) > heights * np.sqrt(LOOKS)).any(axis=1).mean() == pytest.approx(
        0.05, abs=0.002
    )
    assert boundary.repeated(boundary.nominal(1e-3, 400), 400) == pytest.approx(1e-3)


def test_work_stops_for_a_method_once_its_comparisons_are_decided():
    values = drawn([0, 0, 50], 100, 3)
    values[:, 1] = values[:, 0] + np.tile([1e-3, -1e-3], 50)
    looks = take_looks(study(values), Rules(100, margin=0.2))
    assert outcomes(looks.verdict) == {"ab": "equal", "ac": "a", "bc": "b"}
    assert looks.wanted == {"a": 80, "b": 80, "c": 10}
    assert not looks.waiting


def test_a_decision_is_the_same_whatever_is_stored_beyond_it_and_whatever_the_max():
    values = drawn([0, 0.8, 3], 100, 2)
    whole = take_looks(study(values), Rules(100))
    needed = [[own[: whole.wanted[label]] for label, own in zip("abc", rows, strict=True)] for rows in values]
    for other in (take_looks(study(needed), Rules(100)), take_looks(study(values), Rules(1000))):
        assert [test.p_study for test in other.verdict.tests] == [t.p_study for t in whole.verdict.tests]
    assert whole.wanted["c"] < whole.wanted["a"] < 100


def test_a_look_waits_for_all_its_runs():
    scores = study(drawn([0, 0], 15))
    runs = scores[0].methods[1].runs
    object.__setattr__(
        scores[0].methods[1], "runs", runs.assign(state=runs.state.mask(runs.index == 11, "unfinished"))
    )
    looks = take_looks(scores, Rules(100))
    assert (list(looks.taken), looks.wanted) == ([10], {"a": 12, "b": 12})


def test_a_method_that_always_fails_keeps_no_other_running():
    looks = take_looks(study(drawn([0, np.nan], 40)), Rules(40))
    assert (looks.wanted, outcomes(looks.verdict)) == ({"a": 10, "b": 10}, {"ab": "open"})


@pytest.mark.slow
def test_errors_stay_under_five_percent_though_every_look_is_used():
    at_margin = np.sqrt(2) * stats.norm.ppf(0.65)
    ended = {
        lag: [take_looks(study(drawn([0, lag], 100, 1, seed)), Rules(100)).verdict for seed in range(300)]
        for lag in (0, at_margin)
    }
    assert sum(verdict.names_a_winner for verdict in ended[0]) <= 15
    found = [decide(verdict)[0] for verdict in ended[at_margin]]
    assert sum(each.outcome == "equal" for each in found) <= 15
    assert sum(not each.win_rate.low <= 0.65 <= each.win_rate.high for each in found) <= 15
    assert sum(each.winner == "a" for each in found) > 200


def test_a_few_ties_prove_nothing_and_the_interval_nears_students():
    assert win_rate(np.full(5, 0.5), 0.05).high > 0.65
    shares = np.random.default_rng(0).random(5000)
    rate_ = win_rate(shares, 0.05)
    assert (rate_.low, rate_.high) == pytest.approx(
        stats.ttest_1samp(shares, 0).confidence_interval(), abs=1e-4
    )


def test_the_seeds_that_are_said_to_settle_a_comparison_do_so_if_the_results_repeat():
    values = drawn([0, 0.9], 10, seed=3)
    data = ReportData("study", study(values), None)
    (decision,) = data.decisions
    look = decisions.outlook(data, decision).look
    assert decision.outcome == "open"
    assert f"About {look - 10} more seeds" in " ".join(decisions.on_open(data))
    settled = max(take_looks(study(np.tile(values, 10)), Rules(100)).taken)
    assert abs(LOOKS.index(settled) - LOOKS.index(look)) <= 1


def test_a_focus_is_corrected_for_its_own_tests_alone():
    scores = study(drawn([9, 0, 9, 9, -9], 8))
    focused = judge(scores, Rules(focus="b"))
    assert not judge(scores).names_a_winner
    assert [(test.a, test.p_study) for test in focused.tests] == [("b", 4 * 2 / 2**8)] * 4
    assert verdicts.headline(focused) == "On f0, b beats a, c and d, and loses to e."


def test_a_lead_on_a_few_problems_wins_the_seeds_and_not_the_problems():
    values = drawn([0, 0], 20, 10)
    names = {f"f{at}": str(at) for at in range(10)}
    values[:4, 1] += 50
    verdict = judge(study(values))
    assert (verdict.pooled[0].better, over_problems(verdict, names)[0].better) == ("a", None)
    values[4:, 1] += 2
    assert over_problems(judge(study(values)), names)[0].better == "a"
    assert not over_problems(judge(study(values)), dict.fromkeys(names, "one problem"))


def test_luck_that_all_problems_share_does_not_generalise():
    values = np.repeat(drawn([0, 0], 5), 12, axis=0)
    (test,) = over_problems(judge(study(values)), {f"f{at}": str(at) for at in range(12)})
    assert (test.p_value < 0.001, test.better) == (True, None)


def test_the_leader_changes_with_the_trait_that_was_planted():
    scores = study(np.concatenate([drawn([0, 9], 4, 3), drawn([9, 0], 4, 3)]))
    for at, each in enumerate(scores):
        each.methods[0].group.details["space"] = {"kind": "continuous", "inputs": 2 if at < 3 else 50}
    traits = by_trait(rank_methods(scores), {f"f{at}": str(at) for at in range(6)})
    assert [(t.value, t.leader, t.firsts) for t in traits] == [("1 to 5", "a", 3), ("over 20", "b", 3)]


def test_ratings_maximise_the_likelihood():
    wins = np.random.default_rng(0).random((5, 5)) ** 3 * (1 - np.eye(5))
    found = optimize.minimize(
        lambda s: (wins * np.logaddexp(0, s - s[:, None])).sum() + s.sum() ** 2, np.zeros(5)
    )
    assert bradley_terry(wins[None])[0] == pytest.approx(found.x, abs=1e-3)


def test_each_problem_weighs_the_same_in_a_rating_whatever_its_seeds():
    scores = study([[[0] * 20, [1] * 20], [[1] * 4, [0] * 4]])
    assert [rating.value for rating in rate(scores).methods.values()] == pytest.approx([1000, 1000])


def test_ten_wins_to_one_is_about_400_points_and_no_rating_is_infinite():
    ten_to_one = rate(study([[[0] * 100 + [2] * 10, [1] * 110]])).methods["b"]
    assert ten_to_one.value == pytest.approx(1000 - 400 * np.log10(100.5 / 10.5))
    assert ten_to_one.low < 600 < ten_to_one.high
    assert rate(study([[[0] * 10, [1] * 10]])).methods["b"].value == pytest.approx(1000 - 400 * np.log10(21))


def test_the_share_of_targets_counts_ten_to_a_decade_and_never_falls():
    ranking = rank_methods(study([[[[1, 0.009, 0.5, 0]], [[1, 1, 1, 1]]]], optimum=0.0))
    evaluations, shares = shares_reached(ranking)
    assert evaluations.tolist() == [1, 2, 3, 4]
    assert 51 * shares == pytest.approx(np.array([[1, 21, 21, 51], [1] * 4]))


def report_on(values, rules):
    return ReportData("study", study(values), None, rules=rules)


def test_several_objectives_can_be_drawn_before_the_first_look():
    (section,) = across.sections(report_on(drawn([0, 1], 5, 2), Rules(5)))
    assert "improvement" not in named(Plot, [section])


def test_a_method_that_lost_every_game_may_still_win_one_in_ten():
    low, high = reversed(rate(study(drawn([0, 50], 10))).methods.values())
    nearest = (high.low - low.high) / 400
    assert 1 / (1 + 10**nearest) > 0.1


def test_with_a_focus_only_what_was_tested_against_the_best_is_underlined():
    values = drawn([0, 0, 0], 8)
    values[0, 1] = values[0, 0] + np.tile([-1, 0.1], 4)
    values[0, 2] = values[0, 0] + np.tile([-0.1, 0.1], 4)
    marks = main.table(report_on(values, Rules(focus="a"))).marks
    assert marks == {(0, 1): "level", (1, 1): "best"}

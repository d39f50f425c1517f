import pytest

import surrobench as sb


class Error(sb.Objective):
    space = sb.Space({"x": sb.Real(0, 1)})
    directions = ("minimize",)
    transform, clock, cheap, trains = "log", "real", True, True

    def evaluate(self, point, seed=0):
        return point["x"]


def test_the_transform_is_the_objectives_own_unless_it_is_set():
    found = [sb.objective(Error, transform=given).transform for given in (None, "none", "log")]
    assert found == ["log", None, "log"]
    plain, logged = sb.objective("branin"), sb.objective("branin", transform="log")
    assert (plain.transform, logged.transform) == (None, "log")
    assert logged.evaluate([1, 2]) == plain.evaluate([1, 2])


def test_the_log_transform_is_refused_where_values_can_be_negative():
    with pytest.raises(sb.InputError, match="Added noise can make a value negative"):
        sb.objective("branin", transform="log", noise_std=1)
    with pytest.raises(sb.InputError, match=r"the optimum is -3\.32"):
        sb.objective("hartmann6", transform="log")


def test_wrappers_keep_what_scheduling_needs_and_add_no_proxy():
    wrapped = sb.objective(Error, transform="none", noise_std=1)
    assert (wrapped.clock, wrapped.cheap, wrapped.trains) == ("real", True, True)
    assert not hasattr(wrapped, "proxy")


def test_an_unknown_clock_is_refused():
    with pytest.raises(sb.InputError, match=r"clock is .* got 'wall'"):
        sb.objective(type("Walled", (Error,), {"clock": "wall"}))

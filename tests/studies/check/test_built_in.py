import pytest

import surrobench as sb


@pytest.mark.parametrize("name", ["multitask_gp", "dkl", "hmc", "sghmc", "ensemble", "lla", "vbll"])
def test_a_built_in_surrogate_passes_with_its_defaults(name):
    results = sb.check(name, quiet=True)
    assert len(results) > 20 and results[~results.passed].detail.tolist() == []

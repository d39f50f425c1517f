import sys
from importlib import metadata

import pytest

from surrobench.core import extras
from surrobench.core.errors import InputError
from surrobench.core.extras import require


def advice(extra):
    with pytest.raises(InputError, match=f"A lander needs no_such_module, .* {extra} extra") as caught:
        require("no_such_module", extra, "A lander")
    return str(caught.value)


@pytest.mark.parametrize(
    ("has_pip", "installer"),
    [(True, "'/my env/python' -m pip install"), (False, "uv pip install --python '/my env/python'")],
)
def test_the_command_installs_the_extras_packages_into_this_environment(has_pip, installer, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", {"pip": has_pip}.get)
    requirements = [
        "jax",
        "torch>=2; extra == 'nas'",
        'gym[box]>=1 ; extra == "nas"',
        "dask; extra == 'nasa'",
    ]
    monkeypatch.setattr(metadata, "requires", {"surrobench": requirements}.get)
    monkeypatch.setattr(sys, "executable", "/my env/python")
    assert advice("nas").endswith(f'Run: {installer} "torch>=2" "gym[box]>=1"')


def test_source_that_was_never_installed_is_a_checkout(monkeypatch):
    monkeypatch.setattr(metadata, "requires", lambda name: metadata.distribution("no-such-package").requires)
    assert "checkout" in advice("nas") and advice("nas").endswith('".[nas]"')


def test_a_package_that_breaks_on_import_gets_the_same_advice(tmp_path, monkeypatch):
    (tmp_path / "mismatched.py").write_text("import os\nos.script\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=r"no attribute 'script'.* botorch extra\. Run: .*botorch>="):
        require("mismatched", "botorch", "A model")

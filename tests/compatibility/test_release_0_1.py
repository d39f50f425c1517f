"""What was written against release 0.1.0 keeps working, and its runs keep their hashes.

`v0_1/` is a user's folder and `v0_1.json` describes that release. When a test here fails, mend the package:
neither may be edited to suit it. The folder's files are hashed into its runs, down to their comments.
"""

import ast
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import surrobench as sb
from tests.compatibility import describe

RELEASED = json.loads(Path(__file__).with_name("v0_1.json").read_text(encoding="utf-8"))
PROGRAM = (describe.FOLDER / "program.py").read_text(encoding="utf-8")
QUICK_STUDIES = ("demo", "standard", "keys.yaml", "methods.yaml", "small.yaml")


def test_every_name_is_still_public():
    assert len(RELEASED["names"]) == 29 and set(RELEASED["names"]) <= set(sb.__all__)


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_a_signature_has_gained_only_optional_parameters(name):
    old, new = RELEASED["signatures"][name], describe.signature(name)
    positional = [parameter for parameter in old if parameter[1].startswith("POSITIONAL")]
    assert new[: len(positional)] == positional
    assert [parameter for parameter in old if parameter not in new] == []
    assert [p for p in new if p not in old and p[2] is None and not p[1].startswith("VAR_")] == []


def test_every_flag_keeps_its_default_and_no_new_one_is_required():
    now = describe.flags()
    for command, old in RELEASED["flags"].items():
        assert {flag: now[command].get(flag) for flag in old} == old, command
        assert "(required)" not in [default for flag, default in now[command].items() if flag not in old]


def test_every_built_in_keeps_its_settings_with_their_defaults_and_choices():
    now = describe.settings()
    for name, old in RELEASED["settings"].items():
        assert old.keys() <= now[name].keys(), name
        for key, (default, *choices) in now[name].items():
            if key in old:
                assert default == old[key][0] and set(old[key][1:]) <= set(choices), f"{name}: {key}"
            else:
                assert default != repr("(required)"), f"{name}: {key}"


@pytest.mark.parametrize(
    "study",
    [pytest.param(s, marks=() if s in QUICK_STUDIES else pytest.mark.slow) for s in RELEASED["hashes"]],
)
def test_a_study_plans_the_same_runs(study):
    # A folder that holds the release's runs gives them these settings: see test_former_defaults.py.
    former = {
        "extras.yaml": ["surrogates.botorch.gradients=false"],
        "small_activation": ["surrogates.hwl.argument_order=false"],
    }.get(study, [])
    try:
        now = describe.hashes(study, former)
    except sb.InputError as error:
        if "pip install" not in str(error):
            raise
        pytest.skip(f"needs an extra: {error}")
    assert now == RELEASED["hashes"][study]


def test_the_program_uses_every_name_keyword_and_flag():
    nodes = list(ast.walk(ast.parse(PROGRAM + (describe.FOLDER / "plug_ins.py").read_text(encoding="utf-8"))))
    used = {ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute)}
    assert {f"sb.{name}" for name in RELEASED["names"]} <= used

    calls = [node for node in nodes if isinstance(node, ast.Call)]
    given = {(ast.unparse(call.func), keyword.arg) for call in calls for keyword in call.keywords}
    keywords = {
        (f"sb.{name}", keyword)
        for name, parameters in RELEASED["signatures"].items()
        if name.partition(".")[0] not in describe.METHODS or "." not in name
        for keyword, kind, _ in parameters
        if kind in ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")
    }
    assert keywords - given == set()

    lines = [
        ast.unparse(c.args[0]).lstrip("f").strip("'\"").split()
        for c in calls
        if ast.unparse(c.func) == "command"
    ]
    for name, flags in RELEASED["flags"].items():
        words = {word for line in lines if line[0] == name or not name for word in line}
        assert words and {flag for flag in flags if flag.startswith("-")} <= words, name


@pytest.mark.parametrize(
    "part",
    [
        "spaces",
        *(
            pytest.param(p, marks=pytest.mark.slow)
            for p in ("ask_and_tell", "studies", "commands", "analyses", "networks")
        ),
    ],
)
def test_the_program_runs(part, tmp_path):
    if part == "networks":
        pytest.importorskip("transformers", reason="needs the nas extra")
    if part == "studies":
        pytest.importorskip("dask_jobqueue", reason="needs the cluster extra")
    folder = shutil.copytree(describe.FOLDER, tmp_path / "user")
    done = subprocess.run([sys.executable, "program.py", part], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith(f"{part}: ok\n")

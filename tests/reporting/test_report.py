"""The report as a user meets it: the folder, the page and the terminal."""

import base64
import csv
import io
import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest
from rich.console import Console

from surrobench import __version__
from surrobench.core.errors import InputError
from surrobench.reporting.drawing.canvas import as_bytes
from surrobench.reporting.formats import files
from surrobench.reporting.public import figures, tables, write_report
from surrobench.studies.store import database
from surrobench.studies.store.writer import open_writer
from tests.reporting.stores import Run, facts, store, undrawn_report

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
LABELS = ["<b>a_b & 50%</b>", "$x$", "_hidden", "../x", "=1+1", "[/red]:smile:", "深度核", '"><b x="']


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def printed(report):
    console = Console(file=io.StringIO(), width=80)
    console.print(report.summary())
    return console.file.getvalue()


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def drawings(report):
    return sorted(path.name for path in report.path.parent.glob("*.svg"))


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    runs = {
        (LABELS[0], label): [Run(["<b>boom</b>", 2 + index]), [3, 1]] for index, label in enumerate(LABELS)
    }
    objectives = {LABELS[0]: facts(optimum=1, size=9, names=("<b>$y$\x1b[2J",))}
    return write_report(store(tmp_path_factory.mktemp("awkward"), runs, 2, objectives, name="<b>study"))


@pytest.mark.slow
def test_labels_stay_text_on_the_page(awkward):
    page = Page(awkward.path)
    assert "b" not in page.tags
    assert all(text in page.text for text in [*LABELS, "<b>study", "<b>boom</b>"])


@pytest.mark.slow
def test_labels_stay_text_in_the_figure(awkward):
    for name in drawings(awkward):
        assert set(LABELS) <= set(ElementTree.parse(awkward.path.parent / name).getroot().itertext())
    assert len(drawings(awkward)) == 7
    assert "font lacks some characters of 深度核," in Page(awkward.path).text


def test_labels_stay_text_in_the_terminal(awkward):
    text = printed(awkward)
    assert all(label in text for label in LABELS)
    assert "\x1b" not in text


def test_labels_stay_text_in_csv(awkward):
    expected = [label.replace("=1", "'=1") for label in LABELS]
    assert [row["method"] for row in rows(awkward.path.with_name("summary.csv"))] == expected
    pairs = rows(awkward.path.with_name("pairwise.csv"))
    assert len(pairs) == 28
    assert [(row["method_b"], row["mean_difference"]) for row in pairs[2:4]] == [
        ("../x", "-1.5"),
        ("'=1+1", "-2.0"),
    ]


def test_figure_names_are_plain_and_distinct_even_where_case_is_ignored():
    names = [files.file_stem("best", label) for label in [*LABELS, "x", "X", "x" * 999, "x" * 998, ".."]]
    assert len({name.lower() for name in names}) == len(names)
    assert all(name.isascii() and len(name) < 100 and not set(name) & set('/\\<>:" ') for name in names)
    assert files.file_stem("best", "branin_currin") == "best-branin_currin"


def test_the_page_holds_its_figure_and_links_only_to_its_neighbours(awkward):
    page, folder = Page(awkward.path), awkward.path.parent
    images = (address for address in page.addresses if address.startswith("data:image/svg+xml;base64,"))
    assert {base64.b64decode(image.partition(",")[2]) for image in images} == {
        (folder / name).read_bytes() for name in drawings(awkward)
    }
    assert all(
        address.startswith(("data:", "#")) or (folder / address).is_file() for address in page.addresses
    )
    assert "script" not in page.tags


def test_the_terminal_cuts_nothing_off_at_80_columns(tmp_path):
    runs = {("f", "ibnn[depth=3,activation=relu]"): [[15234.5], [15235.5]], ("f", "gp"): [[9, 9], [9, 9]]}
    budgets = dict(zip((method for _, method in runs), (1, 2), strict=True))
    text = printed(undrawn_report(store(tmp_path, runs, budgets, {"f": facts(optimum=9, size=5)})))
    assert all(part in text for part in ("15235.00", "15226.00", "0.50", "0/2", "relu]", "Seeds"))
    assert "…" not in text


@pytest.mark.parametrize("objective", [facts(), facts(optimum=0, size=3)])
def test_a_report_can_be_made_before_any_evaluation_while_the_writer_is_open(tmp_path, objective):
    store(tmp_path, {("f", "a"): [[]], ("f", "b"): [[]]}, 5, {"f": objective})
    with open_writer(tmp_path):
        report = write_report(tmp_path)
    assert report.path == tmp_path / "report" / "index.html"
    assert "This study is unfinished" in Page(report.path).text
    assert "1 unfinished run" in printed(report)
    (pair,) = rows(report.path.with_name("pairwise.csv"))
    assert (pair["pairs"], pair["p_value"], pair["better"]) == ("0", "", "")


@pytest.mark.slow
def test_several_optimised_outputs_are_reported_as_hypervolume(tmp_path):
    whole, part = [[1, 1], [3, 3], [2, 2]], [[1, 1], [9, 0], [1, 0]]
    names = ("<b>$cost$", "yield")
    objective = facts("minimize", "maximize", reference=(4, 0), optimum=6, size=9, names=names)
    runs = {("f", "gp"): [whole] * 6, ("f", LABELS[0]): [part] * 5 + [Run([[0, 9]], ending="failed")]}
    report = write_report(store(tmp_path, runs | {("f", "c"): [part] * 6}, 3, {"f": objective}))
    page, folder = Page(report.path), report.path.parent
    for text in (page.text, " ".join(printed(report).split())):
        assert "reference point (4, 0), the objective's own." in text
        assert "too few seeds to name a winner" in text
        assert "inal best" not in text
    assert all(part in page.text for part in ("Found front", "Paired tests of final hypervolume"))
    assert "b" not in page.tags
    assert all(a.startswith(("data:", "#")) or (folder / a).is_file() for a in page.addresses)
    assert [name for name in drawings(report) if "-f" in name] == [
        "best-f.svg",
        "fronts-f.svg",
        "regret-f.svg",
        "seconds-f.svg",
    ]
    assert "Hypervolume regret" in (folder / "regret-f.svg").read_text(encoding="utf-8")
    assert "<b>$cost$: lower is better" in ElementTree.parse(folder / "fronts-f.svg").getroot().itertext()
    columns = ("measure", "reference_point", "best", "regret", "median_evaluations_to_optimum")
    assert [[row[name] for name in columns] for row in rows(folder / "summary.csv")[:2]] == [
        ["hypervolume", "[4, 0]", "6.0", "0.0", "3.0"],
        ["hypervolume", "[4, 0]", "3.0", "3.0", ""],
    ]
    pair = rows(folder / "pairwise.csv")[1]
    assert (pair["measure"], pair["mean_difference"], pair["wins"]) == ("hypervolume", "3.0", "6")


def test_without_a_reference_point_the_page_says_why_and_still_shows_fronts(tmp_path):
    runs = {("f", method): [[[1, 2], [2, 3]]] for method in "ab"}
    store(tmp_path, runs, 2, {"f": facts("minimize", "maximize")}, initial={"a": 1, "b": 2})
    report = write_report(tmp_path)
    for text in (Page(report.path).text, " ".join(printed(report).split())):
        assert all(part in text for part in ("No run is scored", "designs differ", "reference_point:"))
    assert drawings(report) == ["fronts-f.svg", "main_figure.svg"]
    row = rows(report.path.with_name("summary.csv"))[0]
    assert (row["best"], row["scored_runs"], row["valueless_runs"]) == ("", "0", "0")


def test_a_frozen_chain_is_flagged_in_the_terminal_and_rescues_are_explained(tmp_path):
    rescues = {"frozen_chain": 2, "smaller_step": 1, "trial_failed": 3, "trial_frozen_chain": 5, "own": 1}
    stuck, tuned = (Run([1, 1], diagnostics={"rescues": r}) for r in (rescues, {"trial_frozen_chain": 1}))
    report = undrawn_report(store(tmp_path, {("f", "hmc"): [stuck, tuned], ("f", "tuned"): [tuned] * 2}, 2))
    assert "hmc: a chain never moved in 2 of 4 fits." in printed(report)
    assert printed(report).count("never moved") == 1
    text = Page(report.path).text
    assert "2 × smaller_step (training or sampling diverged" in text
    assert "and 2 × own." in text
    assert "propose no points, had 12 × trial_frozen_chain (a sampler's chain never moved)." in text
    assert "6 trial fits failed" in text


def test_the_page_passes_on_what_the_objective_and_the_steps_recorded(tmp_path):
    blind = Run([1], true=[2], diagnostics={"search": "gradient_free", "differentiable": False, "flat": 3})
    runs = {("f", "plugin"): [blind], ("f", "gp"): [Run([1], diagnostics={"search": "gradient"})]}
    text = Page(undrawn_report(store(tmp_path, runs, 1, {"f": facts(notes=("Rows merged.",))})).path).text
    assert "plugin: the acquisition was searched gradient-free, as the surrogate has no gradients" in text
    assert text.count("searched gradient-free") == 1
    assert re.search(r"maximised without gradients, [^(]*\(with gradients, [^)]* for gp\)", text)
    assert all(note in text for note in ("Rows merged.", "Noise was added", "flat for 3 points"))


def test_rewriting_removes_stale_files_and_nothing_of_the_users(tmp_path):
    store(tmp_path, {(f, "gp"): [[1]] for f in ("a", "b", "c")}, 1)
    folder = undrawn_report(tmp_path).path.parent
    (folder / "scores-mine.tex").write_text("mine")
    (folder / "scores-c.tex").write_text("retouched")
    undrawn_report(store(tmp_path, {("a", "gp"): [[1]]}, 1, write=False))
    assert sorted(path.stem for path in folder.glob("scores-*.tex")) == [
        "scores-a",
        "scores-c",
        "scores-mine",
    ]


@pytest.mark.slow
def test_python_has_the_same_figures_and_tables_as_the_files(awkward):
    folder = awkward.path.parent
    frames, plots = tables(folder.parent), figures(folder.parent)
    assert set(frames) == {path.stem for path in folder.glob("*.csv")}
    assert (
        {*frames, "methods"} - {"targets_reached"}  # It is too long to print.
        == {p.stem for p in folder.glob("*.tex")}
        == {p.stem for p in folder.glob("*.md")}
    )
    for name, frame in frames.items():
        written = pd.read_csv(folder / f"{name}.csv").replace("'=1+1", "=1+1")
        pd.testing.assert_frame_equal(frame, written, check_dtype=False, rtol=1e-12)
    assert frames["summary"].dtypes[["best", "runs", "test_error"]].tolist() == [float, int, float]
    assert set(plots) == {p.stem for p in folder.glob("*.pdf")} == {p.stem for p in folder.glob("*.svg")}
    assert plots["phases"] is plots["phases"]
    assert as_bytes(plots["phases"], "pdf") == (folder / "phases.pdf").read_bytes()
    with pytest.raises(KeyError, match=r"no figure 'phase'.* phases"):
        plots["phase"]


def test_the_methods_paragraph_states_the_protocol_and_its_exceptions(tmp_path):
    runs = {
        (f, m): [[1, 1, 1], [2, 2, 2], Run([1], ending="failed")]
        for f in "fg"
        for m in ("gp", "a_b", "random")
    }
    store(tmp_path, runs, {"gp": 2, "a_b": 2, "random": 3}, initial={"gp": 1, "a_b": 2, "random": 1})
    text = undrawn_report(tmp_path).path.with_name("methods.md").read_text(encoding="utf-8")
    for part in (
        *("gp, a_b and random", "f and g", "3 seeds (0 to 2)", "modern", "log expected improvement"),
        *("2 evaluations (3 evaluations for random)", "1 point (2 points for a_b)"),
        *("512 raw samples", "10 restarts", "200 iterations", "12 of 18 runs", "6 failed runs"),
        *("at the smaller", "(9 in all)", "surrobench 0.0.1", "Python 3.11.2", "JAX 0.10.2", "Linux (cpu)"),
        f"surrobench {__version__}",
    ):
        assert part in text
    assert "same initial design" not in text


@pytest.mark.parametrize("manifest", ["{", "3", json.dumps({"../results.sqlite": ""})])
def test_a_damaged_manifest_does_no_harm(tmp_path, manifest):
    folder = store(tmp_path, {("f", "gp"): [[]]}, 1) / "report"
    folder.mkdir()
    (folder / files.MANIFEST).write_text(manifest)
    assert write_report(tmp_path).path.is_file()
    assert (tmp_path / database.FILE_NAME).is_file()


def test_a_report_that_cannot_be_written_is_explained(tmp_path):
    (store(tmp_path, {("f", "gp"): [[]]}, 1) / "report").write_text("a file")
    with pytest.raises(InputError, match="Cannot write the report"):
        write_report(tmp_path)


@pytest.mark.slow
def test_another_process_imports_nothing_heavy_and_writes_the_same_bytes(tmp_path):
    def contents():
        return {path.name: path.read_bytes() for path in (tmp_path / "report").iterdir()}

    script = (
        "import sys, surrobench.reporting.public as report; report.write_report(sys.argv[1]); "
        "print({'jax', 'torch', 'scipy.stats', 'matplotlib.pyplot', 'surrobench.objectives'} "
        "& set(sys.modules))"
    )
    runs = {("two", m): [[[seed * len(m), 2]] for seed in range(5)] for m in ("a", "bb")}
    write_report(store(tmp_path, runs, 1, {"two": facts("minimize", "maximize", reference=(9, 0))}))
    ours = contents()
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "set()\n"
    assert contents() == ours

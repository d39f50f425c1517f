import json

import page
import pytest
import run
import suite_tables
from contrasts import Summaries


@pytest.mark.slow
def test_the_page_is_up_to_date_with_the_summaries():
    """If not, run: python findings/page.py"""
    summaries = Summaries.read(run.SOURCE / run.SUMMARIES)
    drawn = {path.stem for path in (run.SOURCE / page.FIGURES).glob("*.svg")} & set(page.DRAWINGS)
    pages = [(run.SOURCE / path).read_text(encoding="utf-8") for path in page.PAGES]
    assert (
        page.filled(pages, page.blocks(summaries, drawn) | suite_tables.blocks(suite_tables.board())) == pages
    )
    assert not any(about["changes"] for about in summaries.about.values())


def test_only_what_lies_between_markers_is_rewritten():
    text = "Prose\n<!-- begin a -->\nold\n<!-- end -->\nMore\n"
    assert page.filled([text], {"a": r"new \1"}) == [text.replace("old", r"new \1")]
    with pytest.raises(SystemExit, match="Mend: b"):
        page.filled([text], {"a": "", "b": ""})


def test_a_part_with_a_summary_is_not_run_again(tmp_path):
    (tmp_path / run.SUMMARIES).mkdir(parents=True)
    (tmp_path / run.SUMMARIES / "evidence.csv").touch()
    assert run.main(["evidence", "--into", str(tmp_path), "--commit", "abc"]) == 0
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("arguments", "message"), [(["evidense"], '"evidence"'), (["--set", "seeds=2"], "scratch folder")]
)
def test_mistakes_are_refused(arguments, message, capsys):
    with pytest.raises(SystemExit):
        run.read_options(arguments)
    assert message in capsys.readouterr().err


def test_sittings_add_up_and_unknown_time_stays_unknown(tmp_path):
    (tmp_path / "results.sqlite").touch()  # begun by surrobench run
    with pytest.raises(KeyboardInterrupt), run.sitting(tmp_path, "abc"):
        raise KeyboardInterrupt
    with run.sitting(tmp_path, "def") as log:
        pass
    entries = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(e["commit"], e["cpu_seconds"]) for e in entries] == [(None, None), ("abc", 0), ("def", 0)]

"""Rebuild the figures, tables and verdicts of the findings and the leaderboard, from committed results alone.

    python findings/page.py

It rewrites what lies between the pages' markers, and prints the verdicts and any signs of broken defaults.
"""

import argparse
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import figures
import suite_tables
import tables
from claims import CLAIMS, HIGH_MODERN, HIGH_PAPER, KERNELS, MODERN, PAPER, RANKINGS, SEARCHES
from contrasts import Score, Summaries
from design import NETWORKS
from faults import faults
from rules import Judgement, Statement, all_of
from run import SOURCE, SUMMARIES

from surrobench.core.files import write_whole
from surrobench.reporting.drawing.canvas import as_bytes
from surrobench.suites import tables as leaderboard

PAGES = [Path(name) for name in ("docs/claims.md", "docs/findings.md", "docs/leaderboard.md", "README.md")]
FIGURES = Path("docs/figures")
NOT_RUN = "*Not run.*"
_BLOCK = re.compile(r"(<!-- begin (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _titled(scores: list[Score], suffix: str = "") -> dict[str, Score]:
    return {score.label + suffix: score for score in scores}


HIGH = _titled(HIGH_PAPER, ", paper") | _titled(HIGH_MODERN, ", modern")
TABLES = dict(zip(("NB201", "The table"), SEARCHES, strict=True))
_COMPARED = ("hwl", "nasbot", "gp", *NETWORKS)
DRAWINGS: dict[str, tuple[str, Callable[[Summaries], Any]]] = {
    "paper": ("Searches under the paper protocol", partial(figures.searches, scores=_titled(PAPER))),
    "modern": ("Searches under the modern protocol", partial(figures.searches, scores=_titled(MODERN))),
    "high_dimensions": ("Searches in high dimensions", partial(figures.searches, scores=HIGH)),
    "evidence": ("Marginal likelihoods by dimension; the level line is white noise", figures.evidence),
    "kernels": (
        "Rank correlations of the graph kernels",
        partial(
            figures.rankings,
            panels={
                "Published settings": ("table_kernels", ("hwl[paper]", "wl[paper]", "nasbot[paper]")),
                "Our defaults": ("table_kernels", ("hwl", "wl", "nasbot", "nasbot[padded]")),
            },
        ),
    ),
    "rankings": (
        "Rank correlations of networks and graph kernels",
        partial(
            figures.rankings,
            panels={"NB201": ("nb201_ranking", _COMPARED), "The table": ("table_ranking", _COMPARED)},
        ),
    ),
    "architectures": ("Searches of architectures", partial(figures.searches, scores=TABLES)),
}


def blocks(summaries: Summaries, drawn: set[str]) -> dict[str, str]:
    """The text between each pair of markers. `drawn` names the figures that exist."""
    found, overview = {}, []
    for key, claim in CLAIMS.items():
        judged = [statement.judge(summaries) for statement in claim.statements]
        verdict = _worded(all_of(each.verdict for each in judged), judged)
        overview.append([key, claim.text, verdict])
        sections = [f"Verdict: {verdict}.", *map(_section, claim.statements, judged)]
        if claim.asides:
            sections.append("These leave the verdict alone:")
            sections += [_section(aside, aside.judge(summaries)) for aside in claim.asides]
        found[f"claim-{key}"] = "\n\n".join(sections)

    signs = [[f"`{part}`", f"`{method}`", sign] for part, method, sign in faults(summaries)]
    kernels = {"τ, over all sizes": KERNELS}
    architectures = {"NB201: τ": RANKINGS[0], "The table: τ": RANKINGS[1]}
    architectures |= {f"{title}, mean": score for title, score in TABLES.items()}
    architectures |= {f"{title}, final": replace(score, column="final") for title, score in TABLES.items()}
    found |= {
        "verdicts": tables.markdown(["", "Claim", "Verdict"], overview),
        "paper": tables.of_scores(summaries, _titled(PAPER)),
        "modern": tables.of_scores(summaries, _titled(MODERN)),
        "high_dimensions": tables.of_scores(summaries, HIGH),
        "unfitted": tables.of_evidence(summaries, fitted=False),
        "evidence": tables.of_evidence(summaries, fitted=True),
        "kernels": tables.of_scores(summaries, kernels),
        "noise": tables.of_noise(summaries),
        "rankings": "",
        "architectures": tables.of_scores(summaries, architectures),
        "faults": tables.markdown(["Part", "Method", "Sign"], signs) or "None in the parts that have run.",
        "parts": tables.of_parts(summaries),
    }
    for name in drawn:
        found[name] = f"![{DRAWINGS[name][0]}]({FIGURES.name}/{name}.svg)\n\n{found[name]}".strip()
    return {name: text or NOT_RUN for name, text in found.items()}


def _worded(verdict: str, judged: list[Judgement]) -> str:
    """An undecided verdict says whether running more of the design could change it."""
    waiting = any(each.verdict == "undecided" and not each.complete for each in judged)
    reason = "parts have yet to run" if waiting else "the evidence is too weak either way"
    return f"**{verdict}**" + (f" ({reason})" if verdict == "undecided" else "")


def _section(statement: Statement, judgement: Judgement) -> str:
    line = f"- {statement.text}: {_worded(judgement.verdict, [judgement])}."
    table = tables.of_findings(judgement.findings)
    folded = f"<details><summary>Tests</summary>\n\n{table}\n\n</details>"
    return line if not table else f"{line}\n\n" + re.sub("(?m)^(?=.)", "  ", folded)


def filled(pages: list[str], texts: dict[str, str]) -> list[str]:
    marked = [match[2] for page in pages for match in _BLOCK.finditer(page)]
    if sorted(marked) != sorted(texts):
        odd = {name for name in (*marked, *texts) if marked.count(name) != (name in texts)}
        raise SystemExit(
            f"The pages need one pair of markers for each block. Mend: {', '.join(sorted(odd))}."
        )
    return [_BLOCK.sub(lambda match: f"{match[1]}{texts[match[2]]}\n{match[3]}", page) for page in pages]


def draw(summaries: Summaries, folder: Path) -> set[str]:
    """Write each figure that has data, and remove the others."""
    drawn = set()
    for name, (_, drawing) in DRAWINGS.items():
        if (figure := drawing(summaries)) is None:
            (folder / f"{name}.svg").unlink(missing_ok=True)
            continue
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(folder / f"{name}.svg", as_bytes(figure, "svg"))
        drawn.add(name)
    return drawn


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--into", type=Path, default=SOURCE, help="as for run.py: the summaries' checkout")
    root = parser.parse_args(arguments).into
    if not root.is_dir():
        parser.error(f"There is no folder {root}. Name the one that run.py wrote into.")
    summaries = Summaries.read(root / SUMMARIES)
    pages = [
        (root / own if (root / own).exists() else SOURCE / own).read_text(encoding="utf-8") for own in PAGES
    ]
    board = suite_tables.board()
    texts = blocks(summaries, draw(summaries, root / FIGURES)) | suite_tables.blocks(board)
    (root / FIGURES).mkdir(parents=True, exist_ok=True)
    ratings = leaderboard.figure(board, leaderboard.styles(board)).draw()
    write_whole(root / FIGURES / "leaderboard.svg", as_bytes(ratings, "svg"))
    for path, page in zip(PAGES, filled(pages, texts), strict=True):
        write_whole(root / path, page.encode())
    print(texts["verdicts"], "Signs of broken defaults:", texts["faults"], sep="\n\n")
    print(f"\nWrote the pages in {root}", file=sys.stderr)


if __name__ == "__main__":
    main()

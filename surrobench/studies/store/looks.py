"""The record of a sequential study's looks. Decisions are always worked out again, and never read here."""

import json
import sqlite3
from collections.abc import Mapping
from typing import Any

from surrobench.studies.plan.rules import LOOKS, Rules


def record_looks(connection: sqlite3.Connection, rules: Rules, decisions: Mapping[int, Any]) -> None:
    """`decisions` is by the number of seeds."""
    rows = (
        (_design(rules), LOOKS.index(seeds) + 1, seeds, json.dumps(found))
        for seeds, found in decisions.items()
    )
    connection.executemany("INSERT OR REPLACE INTO looks VALUES (?, ?, ?, ?)", rows)


def earlier_rules(connection: sqlite3.Connection, rules: Rules) -> list[Rules]:
    """The other rules under which the folder's results have been looked at."""
    designs = connection.execute("SELECT design, max(seeds) FROM looks GROUP BY design ORDER BY design")
    return [
        Rules(seeds, **json.loads(design))
        for design, seeds in designs
        if design != _design(rules) or not rules.sequential
    ]


def _design(rules: Rules) -> str:
    return json.dumps({"margin": rules.margin, "focus": rules.focus})

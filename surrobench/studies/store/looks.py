"""The record of the rules under which results were tested. Decisions are worked out again, not read here."""

import json
import sqlite3
from collections.abc import Collection, Mapping
from typing import Any

from surrobench.studies.rules import LOOKS, Rules

FEWEST_SEEDS = 6
"""With fewer, no test can reach 5%, so a pilot spends none of the error."""


def record_looks(connection: sqlite3.Connection, rules: Rules, decisions: Mapping[int, Any]) -> None:
    """`decisions` is by the number of seeds. A study of fixed seeds has the one look 0."""
    design = json.dumps(
        {"margin": rules.margin, "focus": rules.focus} | ({"compare": rules.compare} if rules.compare else {})
    )
    rows = (
        (design, LOOKS.index(seeds) + 1 if rules.sequential else 0, seeds, json.dumps(found))
        for seeds, found in decisions.items()
        if seeds >= FEWEST_SEEDS
    )
    connection.executemany("INSERT OR REPLACE INTO looks VALUES (?, ?, ?, ?)", rows)


def earlier_rules(connection: sqlite3.Connection, rules: Rules, methods: Collection[str]) -> list[Rules]:
    """The other rules under which these methods' results have been tested."""
    found = []
    query = "SELECT design, look > 0, max(seeds) FROM looks GROUP BY 1, 2 ORDER BY 1, 2"
    for design, sequential, seeds in connection.execute(query):
        own = Rules(seeds if sequential else None, **json.loads(design))
        refocused = own.focus != rules.focus and (own.focus is None or own.focus in methods)
        if refocused or (own.sequential, own.margin, own.compare) != (
            rules.sequential,
            rules.margin,
            rules.compare,
        ):
            found.append(own)
    return found

"""Unite the folders' rules and display names. The first folder's win."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import replace

from surrobench.core.errors import InputError
from surrobench.studies.rules import Display, Rules


def united_rules(given: Sequence[Rules], methods: Collection[str], notes: list[str]) -> Rules:
    """Seeds that were added until a decision can only be tested by the looks that chose them."""
    sequential = [rules for rules in given if rules.sequential]
    first = (sequential or given)[0]
    most = max((rules.most_seeds or 0 for rules in sequential), default=None)
    if sequential and len(sequential) < len(given):
        notes.append(
            f"Some seeds were added until decided, so all are tested at the looks up to {most:,}. A look "
            "waits for every method in an open comparison, so run the whole study into this folder."
        )
    if any((rules.margin, rules.focus) != (first.margin, first.focus) for rules in given):
        focus = f'the focus "{first.focus}"' if first.focus else "no focus"
        notes.append(
            f"The margins or focuses differ. The report has the margin {first.margin:g} and {focus}."
        )
    if any(rules.compare != first.compare for rules in given):
        notes.append(f"The studies differ in compare. The report has {', '.join(first.compare) or 'none'}.")
    return replace(
        first, most_seeds=most, focus=first.focus if first.compare or first.focus in methods else None
    )


def united_display(given: Sequence[Display], labels: Sequence[tuple[str, str]], notes: list[str]) -> Display:
    display = functools.reduce(Display.over, given)
    try:
        for kind in zip(*labels, strict=True):
            display.check_distinct(kind)
    except InputError as error:
        notes.append(f"The display names are left out. {error}")
        return Display(order=display.order)
    return display

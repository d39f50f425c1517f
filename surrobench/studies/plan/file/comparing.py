"""Read `compare`, and check that what it puts side by side has one measure."""

from collections import Counter
from collections.abc import Sequence

from surrobench.core.errors import brief, match, suggest
from surrobench.studies.arms import Cell, arms
from surrobench.studies.plan import ObjectiveFacts, Study
from surrobench.studies.plan.file.entries import read_label
from surrobench.studies.plan.file.sweeps import Variant
from surrobench.studies.plan.file.tree import Node
from surrobench.studies.rules import Rules

_MEASURE = {
    "output_names": "outputs",
    "directions": "directions",
    "output_bounds": "output bounds",
    "reference_point": "reference points",
}


def read_compare(node: Node | None, objectives: Sequence[Variant]) -> list[str]:
    labels = dict.fromkeys(variant.entry.label for variant in objectives)
    known = [*labels, *dict.fromkeys(key for variant in objectives for key in variant.swept.values())]
    found: dict[str, None] = {}
    for item in node.listed() if node else ():
        word = read_label(item, "compare")
        if (name := match(word, known) or match(f"loop.{word}", known)) is None:
            raise item.error(
                f"compare names objectives, or settings that they or the study sweep, and {brief(word)} is "
                f"neither. {suggest(word, known)}"
            )
        found[name] = None
    if node and len(named := found.keys() & labels) == 1:
        raise node.error(
            f"compare has the one objective {named.pop()}. Add another, or name a swept setting."
        )
    return list(found)


def arms_of(node: Node, rules: Rules, objectives: Sequence[Variant], methods: Sequence[Variant]) -> list[str]:
    """The labels of the whole study's arms. Every objective must have another to be compared with."""
    shown = arms(rules, (Cell(o.label, m.label, o.swept, "") for o in objectives for m in methods))
    problems = {label: problem for (label, _), (problem, _) in shown.items()}
    sizes = Counter(problems.values())
    if alone := [
        own.label for own in objectives if own.label not in problems or sizes[problems[own.label]] < 2
    ]:
        raise node.error(
            f"compare leaves {alone[0]} with nothing to be compared with. Name it too, give it the others' "
            "sweeps, or move it to a study of its own."
        )
    return list(dict.fromkeys(arm for _, arm in shown.values()))


def check_compared(node: Node, study: Study) -> None:
    firsts: dict[str, tuple[str, ObjectiveFacts]] = {}
    shown = study.shown()
    for (label, _), (problem, _) in shown.items():
        facts = study.objectives[label]
        first, theirs = firsts.setdefault(problem, (label, facts))
        if first == label:
            continue
        for name, words in _MEASURE.items():
            if getattr(facts, name) != getattr(theirs, name):
                raise node.error(
                    f"{first} and {label} cannot be compared, since their {words} differ: "
                    f"{brief(getattr(theirs, name))} and {brief(getattr(facts, name))}. Compare only "
                    "objectives that measure the same thing."
                )
        if sum(map(bool, facts.directions)) > 1 and facts.reference_point is None:
            raise node.error(f"To compare hypervolumes, give {first} and {label} the same reference_point.")
    if len(set(shown.values())) < len(shown):
        raise node.error("Under compare, two entries would have one name. Give one of them another label.")

"""Turn the tree of a study into its plan."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from surrobench.core.errors import brief, match, suggest
from surrobench.core.tracking import SILENT, Tracker
from surrobench.studies.plan import ObjectiveFacts, RunGroup, Study
from surrobench.studies.plan.file import selection, sweeps, typo_hints
from surrobench.studies.plan.file.choices import RUN_KEYS, LayerReader, blamed
from surrobench.studies.plan.file.cluster import KEYS as CLUSTER_KEYS
from surrobench.studies.plan.file.cluster import read_cluster
from surrobench.studies.plan.file.comparing import arms_of, check_compared, read_compare
from surrobench.studies.plan.file.entries import (
    SECTIONS,
    STUDY_KEYS,
    Entry,
    read_entry,
    read_label,
    where_it_belongs,
)
from surrobench.studies.plan.file.groups import Planner, UnsuitedError
from surrobench.studies.plan.file.mistakes import Mistakes
from surrobench.studies.plan.file.overrides import OverrideReader
from surrobench.studies.plan.file.rules import MAX_RUNS, read_display, read_focus, read_margin, read_seeds
from surrobench.studies.plan.file.sweeps import Variant
from surrobench.studies.plan.file.tree import Node, fields
from surrobench.studies.rules import Rules


def with_defaults(root: Node, name: str) -> Node:
    """The tree with its default name, seeds and baselines written in, where assignments can reach them."""
    if not isinstance(root.value, dict):
        got = "is empty" if root.value is None else f"holds {brief(root.plain())}"
        raise root.error(
            f"A study maps keys such as objectives and surrogates to values, but this one {got}."
            f"{typo_hints.in_value(root.value) or ' `surrobench init` writes one to start from.'}"
        )
    defaults = {"name": name, "seeds": 10, "baselines": "random"}
    missing = {key: Node(value, f"{root.place} (the default {key})") for key, value in defaults.items()}
    return Node({key: node for key, node in missing.items() if not root.get(key)} | root.value, root.place)


def plan(
    root: Node,
    folder: Path,
    mistakes: Mistakes,
    tracker: Tracker = SILENT,
    only: Sequence[str] = (),
    declined: dict[str, str] | None = None,
) -> Study:
    given = fields(root, STUDY_KEYS, _unknown, mistakes)
    with mistakes.noted():
        name = read_label(given["name"], "The study's name")
    with mistakes.noted():
        seeds, most = read_seeds(given["seeds"], mistakes)
    with mistakes.noted():
        margin = read_margin(given.get("margin"))
    with mistakes.noted():
        display = read_display(given.get("display"), mistakes)
    with mistakes.noted():
        cluster = read_cluster(given.get("cluster"), mistakes)
    shared = LayerReader("", {}, folder, mistakes).read({k: v for k, v in given.items() if k in RUN_KEYS})
    entries: dict[str, list[Entry]] = {section: [] for section in SECTIONS}
    for section in SECTIONS:
        for node in given[section].listed() if section in given else ():
            with mistakes.noted():
                entries[section].append(read_entry(node, section, folder, mistakes))
    mistakes.settle()

    objectives, methods = entries["objectives"], entries["surrogates"] + entries["baselines"]
    if not objectives:
        raise given.get("objectives", root).error("The study has no objectives. Add: objectives: [branin]")
    if not methods:
        raise given["baselines"].error("The study has no surrogates and no baselines. Add: surrogates: [gp]")
    sizes = sweeps.count(objectives, shared), sweeps.count(methods, {}), most or len(seeds)
    if (runs := sizes[0] * sizes[1] * sizes[2]) > MAX_RUNS:
        raise root.error(
            f"The study has {runs:,} runs (objectives × methods × seeds = {sizes[0]:,} × {sizes[1]:,} × "
            f"{sizes[2]:,}), more than the limit of {MAX_RUNS:,}. Shorten its sweeps, or split it."
        )
    variants = sweeps.expand(objectives, shared, mistakes), sweeps.expand(methods, {}, mistakes)
    with mistakes.noted():
        compare = read_compare(given.get("compare"), variants[0])
        rules = Rules(compare=compare, several_methods=bool(compare) and len(variants[1]) > 1)
        labels = arms_of(given["compare"], rules, *variants) if compare else [m.label for m in variants[1]]
        focus = read_focus(given.get("focus"), labels)
    for kind in variants if display.names else ():
        with mistakes.noted(), blamed(given["display"], "display"):
            display.check_distinct(variant.label for variant in kind)
    facts, groups = _groups(*variants, folder, mistakes, tracker, only, declined)
    mistakes.settle()
    rules = replace(rules, most_seeds=most, margin=margin)
    study = Study(name, seeds, facts, groups, cluster, rules=rules, display=display)
    if compare:
        check_compared(given["compare"], study)
    present = focus and any(arm == focus for _, arm in study.shown().values())
    return replace(study, rules=replace(study.rules, focus=focus)) if present else study


def _unknown(word: str) -> str:
    if name := match(word.removeprefix("cluster."), CLUSTER_KEYS.keys() - {"type"}):
        return f'A study has no key "{word}". It belongs under cluster, as in cluster: {{{name}: ...}}.'
    return f'A study has no key "{word}". {where_it_belongs(word) or suggest(word, STUDY_KEYS)}'


def _groups(
    objectives: list[Variant],
    methods: list[Variant],
    folder: Path,
    mistakes: Mistakes,
    tracker: Tracker,
    only: Sequence[str],
    declined: dict[str, str] | None,
) -> tuple[dict[str, ObjectiveFacts], tuple[RunGroup, ...]]:
    reader = OverrideReader(methods, folder, mistakes)
    overrides = {entry: reader.read(entry) for entry in dict.fromkeys(each.entry for each in objectives)}
    mistakes.settle()

    planner, facts, groups = Planner(folder), {}, []
    pairs = selection.pairs(objectives, methods, only, mistakes)
    turns = tracker.over(itertools.count(), sum(map(len, pairs.values())), "Checking settings")
    for objective, met in pairs.items():
        with mistakes.noted():
            problem = planner.problem(objective)
            facts[objective.label] = problem.facts
            for method, _ in zip(met, turns, strict=False):
                with mistakes.noted():
                    override = overrides[objective.entry].get(method, {})
                    try:
                        groups.append(planner.group(objective, problem, method, override))
                    except UnsuitedError as error:
                        if declined is None:
                            raise
                        declined[objective.label] = str(error.__cause__)
    return facts, tuple(groups)

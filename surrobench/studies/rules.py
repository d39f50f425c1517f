"""What a study asks of its verdict, and how its report names things. Neither is part of a run's identity."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from surrobench.core.errors import InputError, brief, suggest

LOOKS = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100, 120, 150, 200, 250, 300, 400, 500, 600, 800, 1000)
"""The numbers of seeds at which a sequential study is tested. Its boundary allows for all of them."""
MARGIN = 0.15
MAX_LABEL = 200


@dataclass(frozen=True)
class Rules:
    most_seeds: int | None = None
    """The `max` of a study that adds seeds until it is decided. None if the seeds are fixed."""
    margin: float = MARGIN
    """Two methods are equal if the share of runs that each wins is within this of a half."""
    focus: str | None = None
    """The only method that is tested against the others."""
    compare: list[str] = field(default_factory=list)
    """The objectives' labels and the swept settings that are compared, as methods are."""
    several_methods: bool = False
    """Whether a study that compares has several, so that a part of it names its arms as the whole does."""

    @property
    def sequential(self) -> bool:
        return self.most_seeds is not None

    @property
    def looks(self) -> list[int]:
        return [look for look in LOOKS if look <= (self.most_seeds or 0)]


@dataclass(frozen=True)
class Display:
    """Both fields go by the labels of methods and objectives. A sweep's own label stands for its variants."""

    names: dict[str, str] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)
    """Those that come first. The rest keep the study's order."""

    def name(self, label: str) -> str:
        key = _key(label, self.names)
        return label if key is None else self.names[key] + label.removeprefix(key)

    def place(self, label: str) -> int:
        key = _key(label, self.order)
        return len(self.order) if key is None else self.order.index(key)

    def over(self, other: "Display") -> "Display":
        return Display(other.names | self.names, self.order or other.order)

    def strays(self, labels: Collection[str]) -> list[str]:
        """A sentence for each key that is no label."""
        return [
            f"No method or objective is labelled {brief(key)}. {suggest(key, labels)}"
            for key in dict.fromkeys([*self.names, *self.order])
            if not any(_key(label, [key]) for label in labels)
        ]

    def check_distinct(self, labels: Iterable[str]) -> None:
        firsts: dict[str, str] = {}
        for label in labels:
            if (first := firsts.setdefault(self.name(label), label)) != label:
                raise InputError(
                    f"{brief(first)} and {brief(label)} would both be shown as {brief(self.name(label))}. "
                    "Give one another name."
                )


def covers_space(budget: int, size: int | None, noisy: bool) -> bool:
    """Whether every run will try every point. On a noisy objective, a run may repeat some instead."""
    return size is not None and budget >= size and not noisy


def _key(label: str, keys: Collection[str]) -> str | None:
    return label if label in keys else next((key for key in keys if label.startswith(f"{key}[")), None)

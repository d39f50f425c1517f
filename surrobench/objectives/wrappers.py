"""Change one thing about an objective, and leave the objective itself as it was."""

from collections.abc import Sequence
from typing import Any

from surrobench.core.errors import InputError, SettingError
from surrobench.core.reference import read_reference_point
from surrobench.core.space import Point
from surrobench.objectives.base import Objective

_ATTRIBUTES = (
    "space",
    "directions",
    "noisy",
    "optimum",
    "reference_point",
    "transform",
    "clock",
    "cheap",
    "output_names",
    "notes",
)


class Wrapper(Objective):
    """The same as the objective inside it."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        for name in _ATTRIBUTES:
            setattr(self, name, getattr(objective, name))

    def prepare(self) -> None:
        self.objective.prepare()

    def evaluate(self, point: Point, seed: int = 0) -> Any:
        return self.objective.evaluate(point, seed=seed)


class WithReferencePoint(Wrapper):
    """Hypervolume is measured from the user's point, so the objective's largest one no longer applies."""

    def __init__(self, objective: Objective, reference_point: Sequence[float]) -> None:
        try:
            read_reference_point(reference_point, objective.directions)
        except InputError as error:
            raise SettingError(str(error), "reference_point") from None
        super().__init__(objective)
        self.reference_point = tuple(reference_point)
        self.optimum = None

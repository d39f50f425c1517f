"""Things to optimise."""

from typing import Any

from surrobench.core.lookup import Recipe, Registry
from surrobench.core.settings import NonNegative, Setting
from surrobench.objectives.base import Objective, check_objective
from surrobench.objectives.noise import Noisy

OBJECTIVES = Registry(
    "objective",
    base="surrobench.objectives.base:Objective",
    built_in={
        "branin": "surrobench.objectives.synthetic:Branin",
        "hartmann6": "surrobench.objectives.synthetic:Hartmann6",
        "ackley": "surrobench.objectives.synthetic:Ackley",
        "pest_control": "surrobench.objectives.pest_control:PestControl",
        "table": "surrobench.objectives.table:Table",
    },
    shared=(Setting("noise_std", NonNegative, 0.0),),
)


def build_objective(recipe: Recipe) -> Objective:
    built = recipe.build()
    check_objective(built, recipe.name)
    noise_std = recipe.shared.get("noise_std")
    return Noisy(built, noise_std) if noise_std else built


def objective(name: str | type, /, **settings: Any) -> Objective:
    """Build an objective from its name, or `file.py:Class`, and its settings.

    Every objective takes `noise_std`, the standard deviation of seeded Gaussian observation noise.
    """
    return build_objective(OBJECTIVES.recipe(name, settings))

"""Search an acquisition function by evolution, as in BOHNAS (Schrodi et al. 2023, Appendix H)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from surrobench.bo_loop.settings import LoopSettings
from surrobench.core.space import Codes, SearchSpace

FOUNDERS = 10
"""The best observed points, which start the population beside random ones."""
TOURNAMENT_SHARE = 0.2
PATIENCE = 5
MOST_GENERATIONS = 5
"""Times the least."""


def evolve(
    space: SearchSpace,
    score: Callable[[Codes], np.ndarray],
    best_codes: Codes,
    settings: LoopSettings,
    rng: np.random.Generator,
) -> tuple[Codes, np.ndarray]:
    """All the distinct candidates met, and their scores. It stops once the best stands still."""
    size, founders = settings.population, best_codes[: min(FOUNDERS, settings.population // 2)]
    population = np.concatenate([founders, space.random_codes(size - len(founders), rng)])
    met: dict[Any, float] = {}
    records: list[float] = []
    while True:
        fresh = [code for code in dict.fromkeys(population) if code not in met]
        if fresh:
            met.update(zip(fresh, score(np.fromiter(fresh, object, len(fresh))), strict=True))
        records.append(max(met.values()))
        settled = len(records) > settings.generations and np.allclose(records[-1 - PATIENCE :], records[-1])
        if settled or len(records) > MOST_GENERATIONS * settings.generations:
            return np.fromiter(met, object, len(met)), np.fromiter(met.values(), float, len(met))
        ranked = population[np.argsort([-met[code] for code in population], kind="stable")]
        entrants = np.sort(rng.integers(size, size=(size, max(round(TOURNAMENT_SHARE * size), 2))), axis=1)
        population = space.breed(ranked[entrants[:, 0]], ranked[entrants[:, 1]], rng)

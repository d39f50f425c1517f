"""A campaign's rows gathered into designs, and a surrogate fitted to one output of them."""

from dataclasses import dataclass

import numpy as np

from surrobench.campaigns.inputs import Problem
from surrobench.core.errors import InputError
from surrobench.core.space import Codes, Point
from surrobench.core.space.vector import Space
from surrobench.surrogates.base import Surrogate
from surrobench.surrogates.scaling import Scaling

MAX_DESIGNS = 3_000


@dataclass(frozen=True)
class Designs:
    """The distinct points that have a result, in an order that the rows' order has no say in."""

    points: list[Point]
    codes: Codes
    replicates: list[np.ndarray]
    """For each design, its rows' values (rows, outputs), with NaN for a blank."""
    pending: list[Point]

    @classmethod
    def of(cls, problem: Problem, values: np.ndarray) -> "Designs":
        keyed = dict(zip(keys := list(map(problem.space.key, problem.points)), problem.points, strict=True))
        rows: dict[str, list[list[float]]] = {}
        for key, row in zip(keys, values, strict=True):
            rows.setdefault(key, []).extend([] if np.isnan(row).all() else [row.tolist()])
        if len(rows) > MAX_DESIGNS:
            raise InputError(
                f"The table has {len(rows):,} different experiments, and the limit for a campaign is "
                f"{MAX_DESIGNS:,}. Keep those that bear on the next ones."
            )
        done = [key for key in sorted(rows) if rows[key]]
        waiting = {key for key, row in zip(keys, values, strict=True) if np.isnan(row).all()}
        points, replicates = (
            [keyed[key] for key in done],
            [np.array(sorted(rows[key], key=repr)) for key in done],
        )
        return cls(
            points, problem.space.to_codes(points), replicates, [keyed[key] for key in sorted(waiting)]
        )

    def output(self, place: int) -> "Output":
        found = [rows[~np.isnan(rows[:, place]), place] for rows in self.replicates]
        (known,) = np.nonzero(list(map(len, found)))
        return Output(known, self.codes[known], [found[design] for design in known])


@dataclass(frozen=True)
class Output:
    """The designs at which one output was measured."""

    designs: np.ndarray
    codes: Codes
    replicates: list[np.ndarray]

    def __len__(self) -> int:
        return len(self.designs)

    def __getitem__(self, rows: np.ndarray) -> "Output":
        return Output(self.designs[rows], self.codes[rows], [self.replicates[row] for row in rows])

    @property
    def means(self) -> np.ndarray:
        return np.array([values.mean() for values in self.replicates])

    @property
    def scatter(self) -> float:
        """The variance that one measurement has, beyond that of a design's mean."""
        return float(np.mean([values.var() for values in self.replicates]))

    @property
    def blind_variance(self) -> float:
        """That of a new measurement around the mean, for a prediction that knows nothing of the inputs."""
        return self.means.var(ddof=1) * (1 + 1 / len(self)) + self.scatter


class Fit:
    """A surrogate's posterior for one output, in natural units. It is fitted to each design's mean."""

    def __init__(self, surrogate: Surrogate, space: Space, output: Output, rng: np.random.Generator) -> None:
        self._surrogate, self._space, self._scatter = surrogate, space, output.scatter
        self._scaling = Scaling.of(means := output.means[:, None])
        self.model = surrogate.fit_model(self._inputs(output.codes), self._scaling.apply(means), rng)

    def _inputs(self, codes: Codes) -> np.ndarray:
        return self._surrogate.model_inputs(self._space, codes)

    def predict(self, codes: Codes) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of one more measurement."""
        mean, variance = self.model.moments(self._inputs(codes))
        noise = 0 if self.model.noise_variance is None else self.model.noise_variance
        spread = np.sqrt((variance + noise) * self._scaling.scale**2 + self._scatter)
        return self._scaling.undo(mean)[:, 0], spread[:, 0]

    def sample(self, codes: Codes, count: int, rng: np.random.Generator) -> np.ndarray:
        """Joint draws (count, points) of the latent function."""
        return self._scaling.undo(self.model.sample(self._inputs(codes), count, rng))[:, :, 0]

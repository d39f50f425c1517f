"""What a surrogate is, and the posterior that users get from one."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from surrobench.core.errors import InputError, brief
from surrobench.core.outputs import read_values
from surrobench.core.seeds import generator
from surrobench.core.space import Codes, Point, SearchSpace
from surrobench.surrogates.memory import memory_explained
from surrobench.surrogates.model import Model
from surrobench.surrogates.scaling import Scaling


class Surrogate(ABC):
    """The base class of every surrogate: a way to model an objective from its evaluations.

    A surrogate holds settings only, which are its constructor's typed keywords. Fitting leaves it as it
    was. To add one, it is simplest to derive from `ArraySurrogate`. Derive from this class, and write
    `fit_model`, to give exact moments, record diagnostics or have the acquisition searched by gradient.

    Example:
        >>> import surrobench as sb
        >>> import numpy as np
        >>> class Level(sb.Model):
        ...     def __init__(self, y):
        ...         self.mean, self.variance, self.diagnostics = y.mean(axis=0), 1 / len(y), sb.Diagnostics()
        ...     def sample(self, x, count, rng):
        ...         levels = rng.normal(self.mean, self.variance**0.5, (count, 1, len(self.mean)))
        ...         return levels.repeat(len(x), axis=1)
        ...     def moments(self, x):
        ...         mean = np.tile(self.mean, (len(x), 1))
        ...         return mean, np.full_like(mean, self.variance)
        >>> class Constant(sb.Surrogate):
        ...     def fit_model(self, x, y, rng):
        ...         return Level(y)
        >>> posterior = Constant().fit(sb.Space({"x": sb.Real(0, 1)}), [[0.2], [0.8]], [10, 20])
        >>> posterior.predict([[0.5]])[0]
        array([[15.]])
    """

    revision: ClassVar[int] = 1
    """Raise it when results change, so that stored runs are not mixed with new ones."""

    @abstractmethod
    def fit_model(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Model:
        """Fit to scaled data. A subclass writes this, and the loop calls it at every step.

        To take warm starts, add the parameter `previous=None`. Under `loop.warm_start` it is then the model
        that the last fit returned, which may carry a `state`. Start from it, but do not change it. The
        outputs are standardised afresh at each step, so the old points have new values.

        Args:
            x: Inputs in the unit cube, of shape (n, d). Rows may repeat, and n may be 1.
            y: Standardised, finite outputs, of shape (n, m). In the loop, larger is better.
            rng: The only source of randomness that the fit may use.

        Returns:
            The fitted model. The acquisition of a `DifferentiableModel` is searched by gradient.
        """

    def check_space(self, space: SearchSpace) -> None:  # noqa: B027
        """Refuse a space before any run starts. By default every space is accepted.

        Args:
            space: The space that is to be modelled.

        Raises:
            InputError: If this surrogate cannot model the space.
        """

    def model_inputs(self, space: SearchSpace, codes: Codes) -> np.ndarray:
        """What the model sees of some points: by default their encoding."""
        return space.embed(codes)

    def fit(
        self, space: SearchSpace, points: Iterable[Point], values: Iterable[Any], seed: int = 0
    ) -> "Posterior":
        """Fit to evaluations in their natural units.

        Args:
            space: The space in which the points lie.
            points: A list of points, or a data frame with a row for each.
            values: For each point a number, or one number per output.
            seed: Seeds any randomness in the fit.

        Returns:
            The posterior, which predicts in the units of `values`.

        Raises:
            InputError: If a point is outside the space, a value is not finite, or their counts differ.
        """
        return posterior_of(self, space, points, values, seed)


class Posterior:
    """What a fitted surrogate believes about the latent function: the objective without its noise.

    `Surrogate.fit` returns one. It takes points of the space, and answers in the units of the data.

    Example:
        >>> import surrobench as sb
        >>> space = sb.Space({"x": sb.Real(0, 4)})
        >>> posterior = sb.surrogate("gp").fit(space, [[0], [1], [2], [3], [4]], [0, 1, 4, 9, 16])
        >>> mean, variance = posterior.predict([[2.5]])
        >>> mean.round()
        array([[6.]])
        >>> posterior.sample([[0.5], [2.5]], count=100).shape
        (100, 2, 1)
    """

    def __init__(self, surrogate: Surrogate, space: SearchSpace, model: Model, scaling: Scaling) -> None:
        self._surrogate = surrogate
        self._space = space
        self._model = model
        self._scaling = scaling

    def predict(self, points: Iterable[Point]) -> tuple[np.ndarray, np.ndarray]:
        """Predict the latent function. Add `noise_variance` to the variance to predict an observation.

        Args:
            points: A list of points, or a data frame with a row for each.

        Returns:
            The mean and the variance, each of shape (points, outputs).
        """
        x = inputs_of(self._surrogate, self._space, points)
        with memory_explained(self._surrogate, f"predicting at {len(x):,} points", "Ask for fewer at once."):
            mean, variance = self._model.moments(x) if len(x) else np.zeros((2, 0, len(self._scaling.scale)))
        return self._scaling.undo(mean), variance * self._scaling.scale**2

    def sample(self, points: Iterable[Point], count: int, seed: int = 0) -> np.ndarray:
        """Draw the latent function jointly at some points.

        Args:
            points: A list of points, or a data frame with a row for each.
            count: The number of draws, 1 or more.
            seed: The same seed gives the same draws.

        Returns:
            An array of shape (count, points, outputs).
        """
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"The number of draws is a whole number, 1 or more; got {brief(count)}.")
        x = inputs_of(self._surrogate, self._space, points)
        if not len(x):
            return np.zeros((count, 0, len(self._scaling.scale)))
        with memory_explained(self._surrogate, f"{count:,} draws at {len(x):,} points", "Ask for fewer."):
            return self._scaling.undo(self._model.sample(x, int(count), generator(seed, "draws")))

    @property
    def noise_variance(self) -> np.ndarray | None:
        """The variance of an observation around the latent function, per output, if the model states it."""
        noise = self._model.noise_variance
        return None if noise is None else noise * self._scaling.scale**2

    @property
    def diagnostics(self) -> dict[str, Any]:
        """What the fit found, in scaled units, and under "rescues" each numerical rescue so far."""
        return dict(self._model.diagnostics.as_dict())


def posterior_of(
    surrogate: Surrogate, space: SearchSpace, points: Iterable[Point], values: Iterable[Any], seed: int = 0
) -> Posterior:
    """Do what `Surrogate.fit` does. The package calls this, since a plug-in may have a `fit` of its own."""
    check_is_space(space)
    surrogate.check_space(space)
    x = inputs_of(surrogate, space, points)
    y = _read_values(values, len(x))
    scaling = Scaling.of(y)
    model = surrogate.fit_model(x, scaling.apply(y), generator(seed, "fit"))
    return Posterior(surrogate, space, model, scaling)


@functools.singledispatch
def under_exact_bounds(surrogate: Surrogate) -> Surrogate:
    """The surrogate as it is to be fitted where outputs have bounds and no noise."""
    return surrogate


@functools.singledispatch
def idle_settings(surrogate: Surrogate, space: Any) -> dict[str, Any]:
    """Added settings that change nothing on this space, at the values that stored runs had."""
    return {}


def check_is_space(space: object) -> None:
    if not isinstance(space, SearchSpace):
        raise InputError(f"Expected a space, such as sb.Space or an objective's .space; got {brief(space)}.")


def inputs_of(surrogate: Surrogate, space: SearchSpace, points: Iterable[Point]) -> np.ndarray:
    check_is_space(space)
    return surrogate.model_inputs(space, space.to_codes(space.read_points(points)))


def _read_values(values: Iterable[Any], count: int) -> np.ndarray:
    rows = read_values(values)
    if not count or len(rows) != count:
        raise InputError(
            f"A fit needs one or more points, and a value for each; got {count} and {len(rows)}."
        )
    for number, row in enumerate(rows, start=1):
        if len(row) != len(rows[0]):
            raise InputError(f"Value {number} has {len(row)} output(s), but the first has {len(rows[0])}.")
        if not np.isfinite(row).all():
            raise InputError(f"Value {number} is {row.tolist()}. Leave failed evaluations out of a fit.")
    return np.array(rows)

"""Draws and moments from fitted BoTorch models."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from surrobench.core.diagnostics import Rescue
from surrobench.core.errors import NumericalError, describe
from surrobench.core.seeds import derived_seed, draw_seed, generator
from surrobench.surrogates.array import CHUNK, ArrayModel
from surrobench.surrogates.blocks import BlockDraws, BlockModel
from surrobench.surrogates.model import BaseSamples, Diagnostics
from surrobench.surrogates.tensors import pulling_back, seeded

WIDE = 16
"""From so many inputs, a GP's copies of its data for each block cost more than one joint covariance."""


class BoTorchDraws(ArrayModel):
    """Models that share out the outputs in order. A posterior's batch dimensions are an equal mixture."""

    def __init__(
        self, name: str, models: list[Any], x: np.ndarray, outputs: int, seed: int, diagnostics: Diagnostics
    ) -> None:
        super().__init__(name, self._draw, outputs, seed)
        self.state, self.diagnostics = models, diagnostics
        self.length_scales = _length_scales(models, x.shape[1])
        with contextlib.suppress(NotImplementedError):  # not every model states its noise
            noise = (self._exact(x[:CHUNK], observation_noise=True) - self._exact(x[:CHUNK]))[1].mean(axis=0)
            self.noise_variance = noise if (noise > 0).all() else None

    def _posteriors(self, x: np.ndarray, observation_noise: bool = False) -> list[Any]:
        import torch

        with torch.no_grad():
            return [
                model.posterior(torch.tensor(x), observation_noise=observation_noise) for model in self.state
            ]

    def _draw(self, x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        import torch

        parts = []
        with seeded(draw_seed(rng)), recorded(self.diagnostics), torch.no_grad():
            for posterior in self._posteriors(x):
                draws = _plain(posterior.rsample(torch.Size([count])))
                mixture = draws.reshape(count, -1, *draws.shape[-2:])
                parts.append(mixture[np.arange(count), rng.integers(mixture.shape[1], size=count)])
        return np.concatenate(parts, axis=-1)

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            with seeded(draw_seed(generator(self.seed, "moments"))), recorded(self.diagnostics):
                parts = [self._exact(x[at : at + CHUNK]) for at in range(0, len(x), CHUNK)]
        except NotImplementedError:  # as after a non-linear outcome transform
            return super().moments(x)
        mean, variance = np.concatenate(parts, axis=1)
        return mean, variance

    def _exact(self, x: np.ndarray, observation_noise: bool = False) -> np.ndarray:
        """The mean and the variance, stacked."""
        parts = []
        for posterior in self._posteriors(x, observation_noise):
            if not hasattr(posterior, "variance"):
                raise NotImplementedError
            both = np.array([_plain(posterior.mean), _plain(posterior.variance)])
            means, variances = both.reshape(2, -1, *both.shape[-2:])
            parts.append([means.mean(axis=0), variances.mean(axis=0) + means.var(axis=0)])
        return np.concatenate(parts, axis=-1)


class BoTorchGradients(BoTorchDraws, BlockModel):
    """Draws at all blocks in one batch, from BoTorch's own quasi-random samplers."""

    has_gradients = True

    def __init__(self, name: str, models: list[Any], x: np.ndarray, *arguments: Any) -> None:
        super().__init__(name, models, x, *arguments)
        self._wide = x.shape[1] >= WIDE and all(_is_one_gaussian(model, x) for model in models)
        self._samplers: dict[tuple[int, ...], Callable[[Any], Any]] = {}

    def block_draws(self, fixed: np.ndarray, x: np.ndarray, base: BaseSamples, gradients: bool) -> BlockDraws:
        import torch

        leaf, parts = torch.tensor(x, requires_grad=gradients), []
        start, known = torch.tensor(fixed), len(fixed)
        at_blocks = _as_marginals if self._wide and x.shape[1] == 1 else _as_batch
        with seeded(base.seed), recorded(self.diagnostics), torch.set_grad_enabled(gradients):
            for number, posterior in enumerate(_parts([at_blocks(own, start, leaf) for own in self.state])):
                if (key := (number, known + x.shape[1], base.draws, base.seed)) not in self._samplers:
                    seed = derived_seed(base.seed, "sampler", number)
                    self._samplers[key] = _sampler(posterior, base.draws, seed)
                draws = self._samplers[key](posterior)
                mixture = draws.reshape(base.draws, len(x), -1, *draws.shape[-2:])
                turns = torch.arange(base.draws)
                lone = mixture.shape[2] == 1
                parts.append(mixture[:, :, 0] if lone else mixture[turns, :, turns % mixture.shape[2]])
        draws = torch.cat(parts, dim=-1).transpose(0, 1)
        values = _plain(draws)
        pull_back = pulling_back(draws[:, :, known:], leaf) if gradients else None
        return BlockDraws(values[:, :, :known], values[:, :, known:], pull_back)


def _as_batch(model: Any, fixed: Any, x: Any) -> Any:
    """The posterior at the fixed points and a block, for each block."""
    import torch

    return model.posterior(torch.cat([fixed.expand(len(x), -1, -1), x], dim=1))


def _as_marginals(model: Any, fixed: Any, x: Any) -> Any:
    """The same for blocks of one point, cut from the Gaussian posterior at all the points."""
    import torch
    from botorch.posteriors import GPyTorchPosterior
    from gpytorch.distributions import MultivariateNormal
    from linear_operator import to_linear_operator

    whole = model.posterior(torch.cat([fixed, x[:, 0]])).distribution
    rows = torch.arange(len(fixed) + 1).repeat(len(x), 1)
    rows[:, -1] += torch.arange(len(x))
    covariances = whole.covariance_matrix[rows[:, :, None], rows[:, None]]
    return GPyTorchPosterior(MultivariateNormal(whole.mean[rows], to_linear_operator(covariances)))


def _is_one_gaussian(model: Any, x: np.ndarray) -> bool:
    """Whether it is an exact GP with one value at each point, which a transform or a batch would undo."""
    import torch
    from botorch.posteriors import GPyTorchPosterior
    from gpytorch.distributions import MultivariateNormal
    from gpytorch.models import ExactGP

    if not isinstance(model, ExactGP):
        return False
    with torch.no_grad():
        posterior = model.posterior(torch.tensor(x[[0, 0]]))
    plain = type(posterior) is GPyTorchPosterior and type(posterior.distribution) is MultivariateNormal
    return plain and posterior.mean.shape == (2, 1)


def _parts(posteriors: list[Any]) -> Iterator[Any]:
    """With lists taken apart, since BoTorch's sampler would give each part of one the same random numbers."""
    from botorch.posteriors import PosteriorList

    for posterior in posteriors:
        yield from _parts(posterior.posteriors) if isinstance(posterior, PosteriorList) else [posterior]


def _sampler(posterior: Any, draws: int, seed: int) -> Callable[[Any], Any]:
    """From such a posterior to its draws (draws, blocks, ...), with one set of numbers for all blocks."""
    import torch
    from botorch.posteriors.ensemble import EnsemblePosterior
    from botorch.sampling.get_sampler import get_sampler

    if not isinstance(posterior, EnsemblePosterior):
        sampler = get_sampler(posterior, torch.Size([draws]), seed=seed)
        # In their own order two Sobol sequences are correlated, however they are scrambled.
        order = torch.tensor(generator(seed, "order").permutation(draws))
        return lambda given: sampler(given)[order]
    # BoTorch's own sampler would choose other members for each block.
    weights = _plain(posterior.mixture_weights[0]).ravel()
    members = torch.tensor(generator(seed, "members").choice(len(weights), draws, p=weights / weights.sum()))
    return lambda ensemble: ensemble.values.flatten(1, -3).transpose(0, 1)[members]


def have_gradients(models: list[Any], x: np.ndarray) -> bool:
    """Whether each model takes batches and has a gradient. One that wraps a forest, say, does neither."""
    import torch

    probe = torch.tensor(x[:1]).repeat(2, 1, 1).requires_grad_()

    def has_one(posterior: Any) -> bool:
        draws = _sampler(posterior, 2, 0)(posterior)
        return bool(torch.autograd.grad(draws.sum(), probe, retain_graph=True)[0].isfinite().all())

    try:
        return all(map(has_one, _parts([model.posterior(probe) for model in models])))
    except Exception:  # The step's diagnostics then say that it has none, and so does the report.
        return False


def _length_scales(models: list[Any], dim: int) -> np.ndarray | None:
    """Their geometric mean over outputs and samples, if each model has one kernel on the inputs as given."""
    found = []
    for model in (part for whole in models for part in getattr(whole, "models", [whole])):
        kernel = getattr(model, "covar_module", None)
        if type(kernel).__name__ == "ScaleKernel":
            kernel = getattr(kernel, "base_kernel", None)
        scales = getattr(kernel, "lengthscale", None)
        indirect = getattr(model, "input_transform", None), getattr(kernel, "active_dims", None)
        if scales is None or scales.shape[-1] != dim or any(part is not None for part in indirect):
            return None
        found.append(_plain(scales).reshape(-1, dim))
    return np.exp(np.log(np.concatenate(found)).mean(axis=0))


def _plain(tensor: Any) -> np.ndarray:
    return tensor.detach().cpu().double().numpy()


@contextlib.contextmanager
def recorded(diagnostics: Diagnostics) -> Iterator[None]:
    """Count the warnings that tell of a rescue, and let all others through."""
    from botorch.exceptions import InputDataWarning, OptimizationWarning
    from linear_operator.utils.errors import NanError, NotPSDError
    from linear_operator.utils.warnings import NumericalWarning

    def record(show: Callable[..., None], message: Warning, category: type[Warning], *place: Any) -> None:
        if issubclass(category, NumericalWarning):
            diagnostics.rescue(Rescue.JITTER if "jitter" in str(message) else Rescue.NUMERICAL_WARNING)
        elif issubclass(category, OptimizationWarning):
            diagnostics.rescue(Rescue.FIT_RESTART)
        else:
            show(message, category, *place)

    with warnings.catch_warnings():
        warnings.simplefilter("always", NumericalWarning)
        warnings.simplefilter("always", OptimizationWarning)
        warnings.simplefilter("ignore", InputDataWarning)  # equal values cannot have the spread it asks for
        warnings.showwarning = functools.partial(record, warnings.showwarning)
        try:
            yield
        except (NanError, NotPSDError) as error:
            raise NumericalError(f"BoTorch could not factor a covariance. {describe(error)}") from error

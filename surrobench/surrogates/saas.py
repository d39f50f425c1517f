"""`saas`: a fully Bayesian Gaussian process with sparse axis-aligned priors (Eriksson and Jankowiak 2021)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import jax
import numpy as np
from pydantic import Field
from scipy import linalg

from surrobench.core.errors import SettingError
from surrobench.core.settings import Positive
from surrobench.surrogates.base import Surrogate
from surrobench.surrogates.gaussian.factor import cholesky
from surrobench.surrogates.gaussian.hyperpriors import NOISE_START
from surrobench.surrogates.gaussian.matern import MaternPrior, gram_and_chain_rule
from surrobench.surrogates.gaussian.mixture import MixtureModel
from surrobench.surrogates.gaussian.model import CONDITIONING_MATRICES, GaussianModel, summarised
from surrobench.surrogates.gaussian.nuts import ChainState, Nuts, Transitions, fitted_scales
from surrobench.surrogates.gaussian.sparse import Hyperparameters, SparsePosterior
from surrobench.surrogates.memory import DataSize, Need, gram_matrices, least_memory, within_memory
from surrobench.surrogates.mixing import PROBES, record_ess_and_r_hat, record_frozen
from surrobench.surrogates.model import Diagnostics, Model
from surrobench.surrogates.time_hints import StepTime, gaussian_time, step_time

Count = Annotated[int, Field(ge=0, le=1_000_000)]
Several = Annotated[int, Field(ge=1, le=1_000_000)]

FIRST_STEP_SIZE = 0.1
FEWEST_FOR_MASS = 64
"""With fewer samples than this, a warm start keeps the mass matrix that they were drawn with."""
TYPICAL_PATH = 12
"""In likelihoods of `gp`, the cost of a usual path. Only the time hint uses it."""


@dataclass(frozen=True, kw_only=True)
class SAAS(Surrogate):
    """A Matérn-5/2 Gaussian process whose prior switches most inputs off, sampled by NUTS (SAASBO).

    Each output has a chain of its own, and the model is an equal mixture of exact Gaussian processes, one for
    each kept sample. The priors and the defaults are those of BoTorch's `SaasFullyBayesianSingleTaskGP`:

        1 / length scale² = τρ,   τ ~ HalfCauchy(shrinkage),   ρ ~ HalfCauchy(1) for each input,
        output scale ~ Gamma(2, 0.15),   noise variance - 10⁻⁴ ~ Gamma(0.9, 10),   mean ~ N(0, 1).

    Args:
        shrinkage: The scale of the prior on τ. A smaller one expects fewer inputs to matter.
        noise_variance: The variance of the observation noise, in scaled units. A learned one is at least
            10⁻⁴, and a fixed one at least 10⁻⁶.
        warmup: The paths on which the step size and a dense mass matrix are adapted.
        samples: The paths that follow the warm-up.
        thinning: One sample in so many joins the mixture.
        tree_depth: A path has at most 2 to this power, less one, leapfrog steps.
        warm_start_warmup: Replaces `warmup`, if it is less, in a fit that starts from the position, step size
            and mass matrix of the one before. Only the step size is then adapted.
    """

    shrinkage: Positive = 0.1
    noise_variance: Annotated[float, Field(ge=1e-6, le=1e6)] | Literal["learn"] = "learn"
    warmup: Count = 512
    samples: Several = 256
    thinning: Several = 16
    tree_depth: Annotated[int, Field(ge=1, le=12)] = 6
    warm_start_warmup: Count = 64

    protocols: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "fast": {"warmup": 128, "samples": 64, "thinning": 8, "warm_start_warmup": 16}
    }

    def __post_init__(self) -> None:
        if self.thinning > self.samples:
            raise SettingError(
                f"saas keeps one sample in {self.thinning}, but draws only {self.samples}. "
                "Lower thinning, or raise samples.",
                "thinning",
            )

    @within_memory
    def fit_model(
        self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator, previous: Model | None = None
    ) -> MixtureModel:
        diagnostics = Diagnostics()
        noise = None if self.noise_variance == "learn" else float(self.noise_variance)
        posteriors = [SparsePosterior.of(x, column, self.shrinkage, noise) for column in y.T]
        starts = previous.state if previous else [None] * len(posteriors)
        states, chains = zip(
            *(self._chain(*pair, rng) for pair in zip(posteriors, starts, strict=True)), strict=True
        )
        made = Transitions(*map(np.array, zip(*chains, strict=True)))
        # Each of these has the shape (samples, outputs), and the length scales one more axis for the inputs.
        mean, output_scale, noises, squares = (
            values.T for values in posteriors[0].hyperparameters(made.position.transpose(2, 0, 1), np.exp)
        )
        scales = squares**-0.5

        kept = slice(self.thinning - 1, None, self.thinning)
        members = [
            GaussianModel(list(map(MaternPrior, *values)), x, y, own_noise, diagnostics)
            for *values, own_noise in zip(
                scales[kept], output_scale[kept], mean[kept], noises[kept], strict=True
            )
        ]
        model, typical = MixtureModel(members, diagnostics), np.median(scales, axis=0)
        model.length_scales = np.exp(np.log(typical).mean(axis=0))
        model.state = [
            state._replace(scales=fitted_scales(chain)) if self.samples >= FEWEST_FOR_MASS else state
            for state, chain in zip(states, chains, strict=True)
        ]

        del diagnostics.known["log_evidence"]  # It is that of the last member alone.
        diagnostics.record(
            length_scale=summarised(typical),
            output_scale=np.median(output_scale, axis=0),
            mean=np.median(mean, axis=0),
            noise_variance=model.noise_variance,
            particles=len(members),
            acceptance=made.acceptance.mean(),
            divergences=int(made.diverged.sum()),
            leapfrog_steps=made.leapfrog_steps.mean(),
            step_size=np.array([state.step_size for state in states]),
        )
        record_frozen(made.position, diagnostics)
        points = np.concatenate([x, rng.random((PROBES, x.shape[1]))])
        predictions = [
            [
                _mean_beyond(points, column, posterior.hyperparameters(at, np.exp), diagnostics)
                for at in positions
            ]
            for column, posterior, positions in zip(y.T, posteriors, made.position, strict=True)
        ]
        record_ess_and_r_hat(np.concatenate(predictions, axis=1)[None], diagnostics)
        return model

    def _chain(
        self, posterior: SparsePosterior, warm: ChainState | None, rng: np.random.Generator
    ) -> tuple[ChainState, Transitions]:
        nuts = Nuts(self.tree_depth)
        with jax.enable_x64(True):
            posterior = jax.device_put(posterior)
            if warm is None:
                state = nuts.warm_up(posterior, _cold_start(posterior.x.shape[1]), self.warmup, True, rng)
            else:
                state = nuts.warm_up(posterior, warm, min(self.warmup, self.warm_start_warmup), False, rng)
            return nuts.run(posterior, state, self.samples, rng)


def _cold_start(dim: int) -> ChainState:
    """Length scales start at √dim. From much less, the likelihood is flat in them."""
    position = np.array([0, 0, NOISE_START, -math.log(dim), *np.zeros(dim)])
    return ChainState(position, FIRST_STEP_SIZE, np.eye(len(position)))


def _mean_beyond(
    points: np.ndarray, y: np.ndarray, values: Hyperparameters, diagnostics: Diagnostics
) -> np.ndarray:
    """The posterior mean at the rest of `points`, given `y` at the first of them."""
    gram, _ = gram_and_chain_rule(points, -np.log(values.inverse_squares) / 2, math.log(values.output_scale))
    known = len(y)
    covariance = gram[:known, :known] + values.noise_variance * np.eye(known)
    factor = cholesky(covariance, values.output_scale, diagnostics)
    return values.mean + gram[known:, :known] @ linalg.cho_solve((factor, True), y - values.mean)


@least_memory.register
def _memory(surrogate: SAAS, data: DataSize) -> Need:
    members, unknowns = surrogate.samples // surrogate.thinning, data.dim + 4
    chains = Need(
        8 * data.outputs * unknowns * (unknowns + 4 * surrogate.samples),
        f"{surrogate.samples:,} samples of {data.dim:,} length scales and their mass matrix",
        "Use fewer samples or inputs, or choose gp.",
    )
    return max(gram_matrices(CONDITIONING_MATRICES + members * data.outputs, data.count), chains)


@step_time.register
def _time(surrogate: SAAS, data: DataSize) -> StepTime:
    path = min(TYPICAL_PATH, 2**surrogate.tree_depth - 1)
    one = gaussian_time(data, likelihoods=(surrogate.warmup + surrogate.samples) * path)
    return StepTime(one.fit, one.prediction * (surrogate.samples // surrogate.thinning), compiling=5.0)

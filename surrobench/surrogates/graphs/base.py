"""What the graph surrogates share: a weighted sum of kernels, fitted by the marginal likelihood."""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np
from scipy import special

from surrobench.core.diagnostics import Rescue
from surrobench.core.errors import InputError
from surrobench.core.space import Codes, Point, SearchSpace
from surrobench.nas_spaces.genomes import Genome
from surrobench.nas_spaces.space import Grammar
from surrobench.surrogates.base import Surrogate, inputs_of
from surrobench.surrogates.gaussian import hyperpriors
from surrobench.surrogates.gaussian.evidence import log_evidence_and_slope, minimise
from surrobench.surrogates.gaussian.hyperpriors import Learnable, Protocol, log_bounds
from surrobench.surrogates.gaussian.indefinite import nugget_for
from surrobench.surrogates.gaussian.model import CONDITIONING_MATRICES
from surrobench.surrogates.gaussian.scaled import VARIANCE_BOUNDS, Spectrum
from surrobench.surrogates.gaussian.tabulated import FittedOutput, Kernel, TabulatedModel
from surrobench.surrogates.graphs.hyperparameters import HyperparameterKernel
from surrobench.surrogates.memory import DataSize, Need, gram_matrices, least_memory, within_memory
from surrobench.surrogates.model import Diagnostics, Model
from surrobench.surrogates.time_hints import StepTime, gaussian_time, step_time

Mixture: TypeAlias = Mapping[Any, tuple[Any, float]]
"""For each kernel of the sum, the option chosen for it and its weight."""
Table: TypeAlias = Callable[[Sequence[str]], np.ndarray]
LOGIT_BOUNDS = (-5.0, 5.0)


@dataclass(frozen=True, slots=True)
class Architecture:
    """What a graph model sees of a point. Its input is a column of these."""

    space: Grammar
    genome: Genome


class _Fitted(NamedTuple):
    """One output's option for each kernel, and its parameters as `negative_log_posterior` takes them."""

    chosen: tuple[Hashable, ...]
    parameters: np.ndarray


class GraphSurrogate(Surrogate):
    """It sees a grammar's terms themselves, and no encoding of them."""

    name: ClassVar[str]

    def check_space(self, space: SearchSpace) -> None:
        if not isinstance(space, Grammar):
            raise InputError(
                f"{self.name} compares graphs, but this space has none. Use it on a grammar, such as that of "
                "the objective nb201, or choose a surrogate such as gp."
            )

    def model_inputs(self, space: SearchSpace, codes: Codes) -> np.ndarray:
        assert isinstance(space, Grammar)
        return np.fromiter((Architecture(space, genome) for genome in codes), object, len(codes))[:, None]


@dataclass(frozen=True, kw_only=True)
class GraphGP(GraphSurrogate):
    """An exact Gaussian process on a kernel between the graphs of a grammar's terms.

    A warm fit keeps the rounds or length scale that the last cold fit chose, and fits the rest again.

    Args:
        priors: The priors on the hyperparameters, as for `gp`.
        output_scale: The kernel's variance.
        noise_variance: The variance of the observation noise.
        mean: The constant prior mean.
    """

    priors: Protocol = "modern"
    output_scale: Learnable = "learn"
    noise_variance: Learnable = "learn"
    mean: float | Literal["learn"] = "learn"

    option_name: ClassVar[Literal["rounds", "length_scale"]]
    protocols: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {"priors": "paper", "output_scale": 1.0, "mean": 0.0}
    }

    @abstractmethod
    def options(self, space: Grammar) -> dict[Any, Sequence[Hashable]]:
        """The kernels of the sum, each with the options to choose among. The first holds before fitting."""

    @abstractmethod
    def against(self, space: Grammar, mixture: Mixture, anchors: Sequence[str]) -> Table:
        """The weighted sum between any derivations and these."""

    @property
    def definite(self) -> bool:
        return True

    @property
    def learns_weights(self) -> bool:
        return True

    def gram(self, space: SearchSpace, points: Iterable[Point]) -> np.ndarray:
        """The kernel between all pairs of terms, before any fitting: weights are equal, and scales are 1."""
        self.check_space(space)
        assert isinstance(space, Grammar)
        x, options = inputs_of(self, space, points), self.options(space)
        mixture = {slot: (own[0], 1 / len(options)) for slot, own in options.items()}
        log_scales = np.zeros(HyperparameterKernel(space.hyperparameters).count)
        return self._kernel(space, mixture, log_scales)(x)(x) if len(x) else np.zeros((0, 0))

    def _kernel(self, space: Grammar, mixture: Mixture, log_scales: np.ndarray) -> Kernel:
        others = HyperparameterKernel(space.hyperparameters)

        def kernel(anchors: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
            table, codes = self.against(space, mixture, derivations_of(anchors)), values_of(anchors)
            if not others.count:
                return lambda x: table(derivations_of(x))
            return lambda x: table(derivations_of(x)) * others.between(values_of(x), codes, log_scales)

        return kernel

    @within_memory
    def fit_model(
        self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator, previous: Model | None = None
    ) -> TabulatedModel:
        space, derivations, diagnostics = x[0, 0].space, derivations_of(x), Diagnostics()

        @functools.cache
        def gram(slot: Hashable, option: Hashable) -> np.ndarray:
            matrix = self.against(space, {slot: (option, 1.0)}, derivations)(derivations)
            return matrix if self.definite else matrix + nugget_for(matrix) * np.eye(len(matrix))

        starts = previous.state if previous else [None] * y.shape[1]
        fit = functools.partial(self._fit_output, space, gram, values_of(x), rng, diagnostics)
        outputs, state = zip(*map(fit, y.T, starts), strict=True)
        diagnostics.record(mean=[o.mean for o in outputs], output_scale=[o.scale for o in outputs])
        model = TabulatedModel(list(outputs), x, y, diagnostics)
        model.state = state
        return model

    def _fit_output(
        self,
        space: Grammar,
        gram: Callable[[Any, Any], np.ndarray],
        codes: np.ndarray,
        rng: np.random.Generator,
        diagnostics: Diagnostics,
        y: np.ndarray,
        warm: _Fitted | None,
    ) -> tuple[FittedOutput, _Fitted]:
        """As in the paper: first each kernel's option under equal weights, then the weights."""
        options, others = self.options(space), HyperparameterKernel(space.hyperparameters)
        evidence = functools.partial(
            negative_log_posterior, others=others, codes=codes, y=y, priors=self.priors
        )
        start_scales = np.full(
            others.count, hyperpriors.length_scale_prior("modern", others.count or 1).log_mode + 1
        )
        by_others = others.between(codes, codes, start_scales)

        def grams_of(chosen: Sequence[Hashable]) -> np.ndarray:
            return np.array([gram(slot, option) for slot, option in zip(options, chosen, strict=True)])

        @functools.cache
        def trial(*chosen: Hashable) -> tuple[float, np.ndarray, np.ndarray]:
            grams = grams_of(chosen)
            mean, scale, noise = Spectrum.of(grams.mean(axis=0) * by_others).fit(
                y,
                rng,
                diagnostics,
                mean=self.mean,
                scale=self.output_scale,
                noise_variance=self.noise_variance,
                priors=self.priors,
            )
            parameters = np.array(
                [mean, math.log(scale), math.log(noise), *np.zeros(len(grams)), *start_scales]
            )
            return evidence(parameters, grams)[0], parameters, grams

        if warm:
            chosen, parameters, grams = list(warm.chosen), warm.parameters, grams_of(warm.chosen)
        else:
            chosen = [own[0] for own in options.values()]
            for place, own in enumerate(options.values()):
                losses = [trial(*chosen[:place], option, *chosen[place + 1 :])[0] for option in own]
                chosen[place] = own[int(np.argmin(np.nan_to_num(losses, nan=np.inf).round(9)))]
            _, parameters, grams = trial(*chosen)

        weighs = self.learns_weights and len(grams) > 1
        if warm or weighs or others.count:
            bounds = [
                hyperpriors.mean_bounds(self.mean),
                log_bounds(self.output_scale, VARIANCE_BOUNDS),
                log_bounds(self.noise_variance, hyperpriors.NOISE_BOUNDS),
                *[LOGIT_BOUNDS if weighs else (0.0, 0.0)] * len(grams),
                *[log_bounds("learn", hyperpriors.LENGTH_SCALE_BOUNDS)] * others.count,
            ]
            parameters = minimise(
                lambda at: evidence(at, grams), parameters, np.array(bounds), rng, diagnostics
            )
        weights, log_scales = special.softmax(parameters[3 : 3 + len(grams)]), parameters[3 + len(grams) :]

        diagnostics.known.setdefault(self.option_name, []).append(chosen)
        diagnostics.known.setdefault("level_weights", []).append(weights.round(4).tolist())
        if others.count:
            diagnostics.known.setdefault("hyperparameter_scales", []).append(np.exp(log_scales).tolist())
        diagnostics.known["levels"] = [str(slot) for slot in options]
        mixture = dict(zip(options, zip(chosen, weights, strict=True), strict=True))
        nugget = None if self.definite else float(weights @ grams[:, 0, 0] - 1)
        if nugget:
            diagnostics.rescue(Rescue.INDEFINITE_KERNEL)
            diagnostics.largest("nugget", nugget)
        scale, noise = np.exp(parameters[1:3])
        output = FittedOutput(self._kernel(space, mixture, log_scales), parameters[0], scale, noise, nugget)
        return output, _Fitted(tuple(chosen), parameters)


def negative_log_posterior(
    parameters: np.ndarray,
    grams: np.ndarray,
    others: HyperparameterKernel,
    codes: np.ndarray,
    y: np.ndarray,
    priors: Protocol,
) -> tuple[float, np.ndarray]:
    """Per observation, with its gradient.

    The parameters are the mean, the logarithms of the output scale and the noise variance, the logits of the
    weights, and the logarithms of the hyperparameters' length scales.
    """
    mean, log_scale, log_noise = parameters[:3]
    weights, log_scales = special.softmax(parameters[3 : 3 + len(grams)]), parameters[3 + len(grams) :]
    scale, noise = math.exp(log_scale), math.exp(log_noise)
    by_graphs = scale * np.tensordot(weights, grams, 1)
    by_others, by_log_scales = others.gram_and_chain_rule(codes, log_scales)
    value, slope, alpha = log_evidence_and_slope(by_graphs * by_others, noise, y - mean)

    noise_prior, scale_prior = (
        hyperpriors.NOISE_PRIORS[priors],
        hyperpriors.length_scale_prior(priors, others.count or 1),
    )
    value += noise_prior.log_density(log_noise) + scale_prior.log_density(log_scales).sum()
    shares = scale * weights * np.tensordot(grams, slope * by_others)
    gradient = [
        [alpha.sum(), shares.sum(), noise * slope.trace() + noise_prior.slope(log_noise)],
        shares - weights * shares.sum(),
        by_log_scales(slope * by_graphs) + scale_prior.slope(log_scales),
    ]
    return -value / len(y), -np.concatenate(gradient) / len(y)


def derivations_of(x: np.ndarray) -> list[str]:
    return [row.space.genomes.substituted(row.genome) for row in x.flat]


def values_of(x: np.ndarray) -> np.ndarray:
    return np.array([row.genome.values for row in x.flat], dtype=float)


@least_memory.register
def _memory(surrogate: GraphGP, data: DataSize) -> Need:
    """Besides conditioning, a Gram matrix is cached, and each output has its table of the anchors."""
    return gram_matrices(CONDITIONING_MATRICES + 2 * data.outputs + 1, data.count)


@step_time.register
def _time(surrogate: GraphGP, data: DataSize) -> StepTime:
    return gaussian_time(data._replace(dim=0), likelihoods=150)

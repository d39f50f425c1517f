"""The settings of the loop, which a study holds equal across surrogates."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, StrictBool

from surrobench.bo_loop.acquisition import ACQUISITIONS, AnyAcquisition
from surrobench.bo_loop.trust_region import check_trust_region
from surrobench.core.errors import InputError, SettingError, brief
from surrobench.core.lookup import protocol_defaults
from surrobench.core.reference import MAX_OBJECTIVES
from surrobench.core.settings import NonNegative, resolve, settings_of
from surrobench.core.space import EncodingName, SearchSpace

MAX_BATCH = 256
WARM_CHAIN = 10
GENERATIONS, CHILDREN = 16, 24
"""The most generations of a gradient-free climb, and the children in each."""
MAX_JOINT_POINTS = 2048
"""The most points at which a surrogate is asked for one joint draw."""


@dataclass(frozen=True, kw_only=True)
class LoopSettings:
    """How a batch is chosen, given a fitted surrogate.

    Args:
        acquisition: The rule that scores candidates.
        draws: The posterior draws behind each acquisition value, fixed within a step. `auto` is 512, or 128
            for several optimised outputs. A model of fewer particles uses each once.
        ucb_beta: For `ucb` only, which scores the mean plus √β standard deviations.
        raw_samples: The random candidates, the best of which start the search.
        near_best: The share of raw samples, and of restarts, drawn near the five best observations.
        restarts: The starts of the search; at most `raw_samples`.
        iterations: The most steps of one climb.
        climber: How gradients are followed. `bfgs` is quicker, since a JAX model's whole climb is compiled.
            It leaves a climb of over 64 numbers to `lbfgs`.
        racing: Whether a climb by gradient is given up once it has no prospect of overtaking the best.
        search: `gradient_free` ignores gradients, to search all surrogates alike when one has none.
        discrete: `moves` steps between neighbours. `rounding` relaxes each discrete parameter to one number,
            and rounds after the climb.
        batching: Whether a batch is chosen one point after another, or all together.
        front: With several optimised outputs, the front to improve on: that of the observations, or of the
            posterior means there.
        pending: How a Gaussian posterior treats points in flight: by the Kriging Believer, or by drawing
            jointly with them as other posteriors do.
        outliers: What the surrogate sees of very bad values. `auto` tames only extreme ones, such as
            penalties; `clip` all beyond three interquartile ranges; `keep` none.
        population: For a grammar, the size of a generation of the search.
        generations: For a grammar, the least number of generations.
        encoding: For a grammar, what vector surrogates see of a term. Null takes the space's own.
        trust_region: Search only a region around the best point, which grows with success and shrinks with
            failure, and start afresh once it is tiny. With `gp` and `thompson` this is TuRBO-1.
        warm_start: Start each fit from the one before. Every tenth fit starts cold, or with a number in
            place of true, one in that many.
    """

    acquisition: Literal[tuple(ACQUISITIONS.built_in)] = "log_ei"  # type: ignore[valid-type]
    draws: Annotated[int, Field(ge=2, le=8192)] | Literal["auto"] = "auto"
    ucb_beta: NonNegative = 2.0
    raw_samples: Annotated[int, Field(ge=1, le=65536)] = 512
    near_best: Annotated[float, Field(ge=0, le=1)] = 0.25
    restarts: Annotated[int, Field(ge=1, le=256)] = 10
    iterations: Annotated[int, Field(ge=0, le=10_000)] = 200
    climber: Literal["lbfgs", "bfgs"] = "lbfgs"
    racing: bool = False
    search: Literal["auto", "gradient_free"] = "auto"
    discrete: Literal["moves", "rounding"] = "moves"
    batching: Literal["greedy", "joint"] = "greedy"
    front: Literal["observed", "predicted"] = "observed"
    pending: Literal["believer", "joint"] = "believer"
    outliers: Literal["auto", "clip", "keep"] = "auto"
    population: Annotated[int, Field(ge=2, le=4096)] = 200
    generations: Annotated[int, Field(ge=0, le=1000)] = 10
    encoding: EncodingName | None = None
    trust_region: bool = False
    warm_start: StrictBool | Annotated[int, Field(ge=2, le=10_000)] = False

    revision: ClassVar[int] = 1
    added_settings: ClassVar[Mapping[str, Any]] = {
        "trust_region": False,
        "warm_start": False,
        "climber": "lbfgs",
        "racing": False,
    }
    protocols: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "fast": {"draws": 128, "climber": "bfgs", "racing": True, "warm_start": True},
        "paper": {
            "acquisition": "ei",
            "draws": 128,
            "raw_samples": 16,
            "near_best": 0.0,
            "restarts": 2,
            "iterations": 10,
            "discrete": "rounding",
            "batching": "joint",
            "front": "predicted",
            "outliers": "keep",
        },
    }

    def __post_init__(self) -> None:
        if self.restarts > self.raw_samples:
            raise SettingError(
                f"loop has {self.restarts} restarts but only {self.raw_samples} raw_samples to start them "
                "from. Lower restarts, or raise raw_samples.",
                "restarts",
            )
        self.built_acquisition.check_loop(self)

    @property
    def acquisition_settings(self) -> dict[str, Any]:
        """A built-in acquisition's settings stand among the loop's."""
        return {name: getattr(self, name) for name in settings_of(ACQUISITIONS.find(self.acquisition)[1])}

    @functools.cached_property
    def built_acquisition(self) -> AnyAcquisition:
        return ACQUISITIONS.recipe(self.acquisition, self.acquisition_settings).build()

    @property
    def chain_length(self) -> int:
        """The fits from one cold start to the next."""
        return WARM_CHAIN if self.warm_start is True else self.warm_start or 1

    def clips(self, transform: str | None) -> bool:
        return self.outliers == "clip" or (self.outliers == "auto" and transform == "log")

    def draws_for(self, objectives: int) -> int:
        """`auto` takes what BoTorch does."""
        return (512 if objectives == 1 else 128) if self.draws == "auto" else self.draws

    def check_problem(self, space: SearchSpace, objectives: int) -> None:
        """Refuse a space, or a number of optimised outputs, that a surrogate's search cannot handle."""
        if self.trust_region:
            check_trust_region(space, objectives)
        if objectives > MAX_OBJECTIVES:
            raise InputError(
                f"At most {MAX_OBJECTIVES} outputs can be optimised at once; got {objectives}. "
                "Combine some, or set their directions to None."
            )
        if objectives > 1 and not self.built_acquisition.several_outputs:
            raise SettingError(
                f"The acquisition {self.acquisition} is for one optimised output, but there are "
                f"{objectives}. Use log_ei, ei, log_nei or thompson, which then improve the hypervolume.",
                "acquisition",
            )

    @classmethod
    def read(cls, given: Mapping[str, Any], protocol: str = "modern") -> "LoopSettings":
        """Check a user's settings, and fill in the protocol's defaults."""
        if not isinstance(given, Mapping):
            raise InputError(f'loop maps settings to values, as in {{"restarts": 10}}; got {brief(given)}.')
        return cls(**resolve("loop", settings_of(cls), given, protocol_defaults(cls, protocol), Path.cwd()))

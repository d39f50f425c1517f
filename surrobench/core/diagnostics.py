"""The keys of a step's diagnostics, declared once for the code that writes them and the code that reads them.

They are stored as JSON, so a key keeps its name and meaning for good. A plug-in may add keys of its own.
Values of the model are in standardised units. `Numbers` is an array when written, and lists when read.
"""

from collections.abc import Mapping
from enum import StrEnum, auto
from typing import Any, Literal, TypeAlias, TypedDict

Numbers: TypeAlias = Any
SearchKind: TypeAlias = Literal["gradient", "gradient_free", "local", "evolution", "exhaustive", "sampled"]


class Rescue(StrEnum):
    """The numerical rescues of built-in methods."""

    JITTER = auto()
    FIT_RESTART = auto()
    FIT_NOT_CONVERGED = auto()
    FIT_FAILED = auto()
    NUMERICAL_WARNING = auto()
    SMALLER_STEP = auto()
    FROZEN_CHAIN = auto()
    SCORE_NOT_FINITE = auto()
    GRADIENT_NOT_FINITE = auto()
    RANDOM_POINT = auto()
    INDEFINITE_KERNEL = auto()
    VARIANCE_FLOOR = auto()
    PROXY_NOT_FINITE = auto()
    TRIAL_FAILED = auto()
    FIXED_DRAWS_MOVED = auto()
    REPLAY_DIFFERED = auto()
    PLAIN_LAYOUT = auto()


TRIAL = "trial_"
"""It leads the name of a rescue in a trial fit, which chooses settings and proposes no point."""
MEANINGS: Mapping[str, str] = {
    Rescue.JITTER: "a covariance matrix needed a small addition to its diagonal",
    Rescue.FIT_RESTART: "a search for hyperparameters was begun again",
    Rescue.FIT_NOT_CONVERGED: "no search for hyperparameters converged, so the best values met were used",
    Rescue.FIT_FAILED: "a fit failed, so its starting hyperparameters were used",
    Rescue.NUMERICAL_WARNING: "the library warned of numerical trouble",
    Rescue.SMALLER_STEP: "training or sampling diverged, and was repeated with smaller steps",
    Rescue.FROZEN_CHAIN: "a sampler's chain never moved",
    Rescue.SCORE_NOT_FINITE: "a candidate's acquisition was not finite, so it was passed over",
    Rescue.GRADIENT_NOT_FINITE: (
        "a candidate's acquisition or its gradient was not finite, so it was passed over"
    ),
    Rescue.RANDOM_POINT: "the search met only known points, so a random one was taken",
    Rescue.INDEFINITE_KERNEL: "the kernel was no covariance, and was mended",
    Rescue.VARIANCE_FLOOR: "such a kernel gave too small a variance, which was raised",
    Rescue.PROXY_NOT_FINITE: "a candidate had no proxy score, and came last",
    Rescue.TRIAL_FAILED: "a trial fit failed, so tuning had no score for it",
    Rescue.FIXED_DRAWS_MOVED: (
        "the draws at earlier points of a batch changed with the candidate, so its gradient was inexact"
    ),
    Rescue.REPLAY_DIFFERED: (
        "on resuming, an optimiser did not repeat one of its steps, so it was told the stored points instead"
    ),
    Rescue.PLAIN_LAYOUT: "a GPU's gradient check did not pass, so shared weights trained in the plain layout",
}


class FitDiagnostics(TypedDict, total=False):
    """What a built-in surrogate records of a fit. `Numbers` have one entry for each output."""

    noise_variance: Numbers
    log_evidence: float
    mean: Numbers
    output_scale: Numbers
    output_covariance: Numbers
    length_scale: Numbers
    """For each input, or their median if there are over 32."""
    molecule_weight: Numbers
    category_correlation: Numbers
    """Of `heat`: for each category, that between two of its values, or their median if there are over 32."""
    radius: Numbers
    """Of `linear`: the distance from the centre that is mapped to the sphere's equator."""
    fit_evaluations: int
    """Of the evidence, in the search for hyperparameters."""
    jitter: float
    """The largest addition to a diagonal."""
    correlation_length: float
    """That by which a marginal surrogate's predictions are joined."""

    # These are of networks.
    training_rmse: Numbers
    particles: int
    precision_factor: float
    feasible: int
    """The observations that could be the answer. It is stored only where some might not."""
    outside: int
    """Those beyond the space's bounds or constraints."""
    prior_variance: float
    bias_variance: float
    input_scale: Numbers
    """For each input, or their median if there are over 32."""
    width: int
    """It is stored only if it was `auto`."""
    held_out: int
    """The points on which the prior variance was chosen."""
    held_out_log_score: float

    # These are of samplers. ESS and R-hat are those of predictions at random points.
    acceptance: float
    divergences: int
    leapfrog_steps: float
    step_size: Numbers
    frozen_chains: int
    ess: float
    ess_min: float
    r_hat: float
    r_hat_max: float

    # These are of graph kernels.
    levels: list[str]
    level_weights: Numbers
    rounds: Numbers
    hyperparameter_scales: Numbers
    nugget: float


class HeldOutScores(TypedDict, total=False):
    points: int
    failed: int
    log_score: Numbers
    crps: Numbers
    coverage: Numbers
    kendall_tau: Numbers


class SliceNotes(TypedDict):
    """The latent function along one input, as modelled. `Numbers` have a row of outputs for each point."""

    input: str
    log: bool
    x: list[float]
    mean: Numbers
    variance: Numbers
    truth: Numbers | None
    observed_x: list[float]
    observed: Numbers


class ForecastNotes(TypedDict, total=False):
    """What the posterior predicted for the step's points, as modelled, before it saw their values."""

    mean: Numbers
    variance: Numbers
    noise_stated: bool
    held_out: HeldOutScores
    slice: SliceNotes
    """It is stored at the last step of a run on an objective of one input."""
    error: str


class StepDiagnostics(FitDiagnostics, total=False):
    """All that is stored with a step."""

    rescues: dict[str, int]
    design: int
    """The points that the initial design gave."""
    rounded: bool
    """Whether the search allowed for the user's rounding."""
    imputed: int
    """Failed evaluations that were given the worst value."""
    missing: int
    """Blank values of outputs that are not optimised."""
    clipped: int
    believed: int
    """Pending points that were given their predicted means."""
    search: SearchKind
    differentiable: bool
    """Whether the surrogate has gradients."""
    acquisition_differentiable: bool
    """It is stored only if false."""
    one_pass: bool
    """Whether only one set of candidates was scored, as the surrogate asked. It is stored only if true."""
    candidates: int
    flat: int
    """Points chosen by the rule for a flat acquisition."""
    warm: bool
    """Under `warm_start`, whether the fit started from the one before."""
    region_side: float
    region_restarts: int
    forecast: ForecastNotes


ADDED_UP = (
    *("rescues", "search", "flat", "imputed", "differentiable", "acquisition_differentiable", "one_pass"),
    *("correlation_length", "warm", "region_restarts"),
)
"""The keys that `status` and reports add up. They are stored apart too, to be read quickly."""
MIXING = ("r_hat", "r_hat_max", "ess", "ess_min", "divergences")

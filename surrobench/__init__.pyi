# What editors and type checkers read in place of __init__.py. A test holds the two equal.

from surrobench.analyses import public as analysis
from surrobench.analyses.replay.replaying import replay
from surrobench.analyses.retrain.retraining import retrain
from surrobench.bo_loop.acquisition.own import Acquisition
from surrobench.bo_loop.baselines.outside import Baseline
from surrobench.bo_loop.optimizer import Optimizer
from surrobench.campaigns.public import suggest
from surrobench.commands.available import available
from surrobench.commands.init import init
from surrobench.commands.merge import merge
from surrobench.commands.report import report
from surrobench.commands.run import run
from surrobench.conformance import check
from surrobench.core.errors import InputError, SurrobenchError
from surrobench.core.space import SearchSpace
from surrobench.core.space.parameters import Categorical, Integer, Ordinal, Real
from surrobench.core.space.pool import Pool
from surrobench.core.space.vector import Space
from surrobench.nas_spaces import grammar
from surrobench.nas_spaces.space import Grammar
from surrobench.nas_spaces.term import Term
from surrobench.objectives import objective
from surrobench.objectives.architectures.networks import build_network
from surrobench.objectives.base import Objective, Result
from surrobench.reporting.frames import load, status
from surrobench.reporting.public import figures, tables
from surrobench.suites.public import rank
from surrobench.surrogates import surrogate
from surrobench.surrogates.array import ArraySurrogate
from surrobench.surrogates.base import Posterior, Surrogate
from surrobench.surrogates.marginal import MarginalSurrogate
from surrobench.surrogates.model import BaseSamples, Diagnostics, DifferentiableModel, Model, Sampler
from surrobench.surrogates.tensors import TorchSurrogate

__version__: str
__all__ = [
    "Acquisition",
    "ArraySurrogate",
    "BaseSamples",
    "Baseline",
    "Categorical",
    "Diagnostics",
    "DifferentiableModel",
    "Grammar",
    "InputError",
    "Integer",
    "MarginalSurrogate",
    "Model",
    "Objective",
    "Optimizer",
    "Ordinal",
    "Pool",
    "Posterior",
    "Real",
    "Result",
    "Sampler",
    "SearchSpace",
    "Space",
    "SurrobenchError",
    "Surrogate",
    "Term",
    "TorchSurrogate",
    "analysis",
    "available",
    "build_network",
    "check",
    "figures",
    "grammar",
    "init",
    "load",
    "merge",
    "objective",
    "rank",
    "replay",
    "report",
    "retrain",
    "run",
    "status",
    "suggest",
    "surrogate",
    "tables",
]

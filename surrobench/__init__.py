"""Find out which surrogate model should drive Bayesian optimisation on your problem, and why.

The names below are the whole public interface. Each is imported on first use, so that
`import surrobench` loads neither JAX nor pandas. `__init__.pyi` gives their types.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_HOMES = {
    "Acquisition": "bo_loop.acquisition.own",
    "ArraySurrogate": "surrogates.array",
    "BaseSamples": "surrogates.model",
    "Baseline": "bo_loop.baselines.outside",
    "Categorical": "core.space.parameters",
    "Diagnostics": "surrogates.model",
    "DifferentiableModel": "surrogates.model",
    "Grammar": "nas_spaces.space",
    "InputError": "core.errors",
    "Integer": "core.space.parameters",
    "MarginalSurrogate": "surrogates.marginal",
    "Model": "surrogates.model",
    "Objective": "objectives.base",
    "Optimizer": "bo_loop.optimizer",
    "Ordinal": "core.space.parameters",
    "Pool": "core.space.pool",
    "Posterior": "surrogates.base",
    "Real": "core.space.parameters",
    "Result": "objectives.base",
    "Sampler": "surrogates.model",
    "SearchSpace": "core.space",
    "Space": "core.space.vector",
    "SurrobenchError": "core.errors",
    "Surrogate": "surrogates.base",
    "Term": "nas_spaces.term",
    "TorchSurrogate": "surrogates.tensors",
    "analysis": "analyses.public",
    "available": "commands.available",
    "build_network": "objectives.architectures.networks",
    "check": "conformance",
    "figures": "reporting.public",
    "grammar": "nas_spaces",
    "init": "commands.init",
    "load": "reporting.frames",
    "merge": "commands.merge",
    "objective": "objectives",
    "rank": "suites.public",
    "replay": "analyses.replay.replaying",
    "report": "commands.report",
    "retrain": "analyses.retrain.retraining",
    "run": "commands.run",
    "status": "reporting.frames",
    "suggest": "campaigns.public",
    "surrogate": "surrogates",
    "tables": "reporting.public",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'surrobench' has no attribute {name!r}")
    home = import_module(f"surrobench.{_HOMES[name]}")
    return home if name == "analysis" else getattr(home, name)


def __dir__() -> list[str]:
    return __all__

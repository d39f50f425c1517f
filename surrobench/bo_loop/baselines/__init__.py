"""Methods that propose points without a surrogate of ours: simple rules, and whole optimisers."""

from abc import ABC
from importlib import import_module
from typing import ClassVar

from surrobench.core.lookup import Registry
from surrobench.core.space import SearchSpace

BASELINES = Registry(
    "baseline",
    base="surrobench.bo_loop.baselines:AnyBaseline",
    public_base="surrobench.Baseline",
    built_in={
        "random": "surrobench.bo_loop.baselines.sampling:RandomSearch",
        "evolution": "surrobench.bo_loop.baselines.sampling:Evolution",
        "area": "surrobench.bo_loop.baselines.sampling:AssistedEvolution",
        "naswot": "surrobench.bo_loop.baselines.sampling:BestByProxy",
        "darts": "surrobench.bo_loop.baselines.sampling:DARTS",
        "sobol": "surrobench.bo_loop.baselines.sampling:Sobol",
        "tpe": "surrobench.bo_loop.baselines.tpe:TPE",
        "optuna_gp": "surrobench.bo_loop.baselines.optuna_gp:OptunaGP",
        "cma_es": "surrobench.bo_loop.baselines.cma_es:CMAES",
        "nsga2": "surrobench.bo_loop.baselines.nsga2:NSGA2",
        "smac": "surrobench.bo_loop.baselines.smac:SMAC",
    },
)


class AnyBaseline(ABC):  # noqa: B024
    """What `baselines` in a study can name: a `SamplingRule`, or a `Baseline` that wraps an optimiser."""

    revision: ClassVar[int] = 1
    """Raise it when results change, so that stored runs are not mixed with new ones."""
    needs_proxy: ClassVar[bool] = False
    _hook: ClassVar[str] = "proxy"
    """The objective's method that it is given, if it needs one."""
    _lacking: ClassVar[str] = (
        "ranks networks by a zero-cost proxy, which {} does not have. Use an objective that has one, such as "
        "train, or give yours the method proxy(point, seed=0)."
    )

    def check_problem(self, space: SearchSpace, objectives: int) -> None:  # noqa: B027
        """Refuse a problem that this method cannot search, before any run starts.

        Args:
            space: The problem's space.
            objectives: The number of optimised outputs.

        Raises:
            InputError: If it cannot.
        """


def __getattr__(name: str) -> type:
    """Optimizers that version 0.1.0 pickled look for these two classes here."""
    if name not in ("RandomSearch", "Evolution"):
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.sampling"), name)

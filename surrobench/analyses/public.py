"""Look inside a surrogate: its function draws, diversity and best settings. And judge zero-cost proxies."""

from surrobench.analyses.diversity import ensemble_diversity
from surrobench.analyses.grids import posterior_grid, prior_grid
from surrobench.analyses.proxies import proxy_correlations
from surrobench.analyses.results import Analysis
from surrobench.analyses.slices import posterior_slice
from surrobench.analyses.tuning import Tuning, tune

__all__ = [
    "Analysis",
    "Tuning",
    "ensemble_diversity",
    "posterior_grid",
    "posterior_slice",
    "prior_grid",
    "proxy_correlations",
    "tune",
]

"""Look inside a surrogate: its function draws, diversity and best settings. And judge zero-cost proxies."""

from surrobench.studies.analysis.diversity import ensemble_diversity
from surrobench.studies.analysis.grids import posterior_grid, prior_grid
from surrobench.studies.analysis.proxies import proxy_correlations
from surrobench.studies.analysis.tuning import tune

__all__ = ["ensemble_diversity", "posterior_grid", "prior_grid", "proxy_correlations", "tune"]

"""Look inside a surrogate: its function draws, an ensemble's diversity, and its own best settings."""

from surrobench.studies.analysis.diversity import ensemble_diversity
from surrobench.studies.analysis.grids import posterior_grid, prior_grid
from surrobench.studies.analysis.tuning import tune

__all__ = ["ensemble_diversity", "posterior_grid", "prior_grid", "tune"]

"""The peer in every comparison: a stock BoTorch loop on one thread.

Run as a script, it is the cold process that a whole study is timed against.
"""

import sys
import warnings

import numpy as np
import torch
from botorch.acquisition import qLogExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.models.utils.gpytorch_modules import get_covar_module_with_dim_scaled_prior
from botorch.optim import optimize_acqf
from gpytorch.mlls import ExactMarginalLogLikelihood

import surrobench as sb
from surrobench.core.seeds import generator

torch.set_num_threads(1)
warnings.simplefilter("ignore")


def step(x: np.ndarray, y: np.ndarray, batch: int, matern: bool = False) -> np.ndarray:
    """Fit and search in the unit cube, where larger is better. The stock kernel is the RBF."""
    inputs, targets = torch.tensor(x), torch.tensor(y).reshape(-1, 1)
    dim = x.shape[1]
    kernel = get_covar_module_with_dim_scaled_prior(dim, use_rbf_kernel=False) if matern else None
    model = SingleTaskGP(inputs, targets, covar_module=kernel)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    bounds = torch.tensor([[0.0] * dim, [1.0] * dim], dtype=torch.float64)
    acquisition = qLogExpectedImprovement(model, best_f=targets.max())
    points, _ = optimize_acqf(acquisition, bounds, q=batch, num_restarts=10, raw_samples=512)
    return points.numpy()


def run(name: str, seed: int, budget: int, initial: int = 10, matern: bool = False) -> list[float]:
    """The values met while minimising an objective, from surrobench's initial design for that seed."""
    torch.manual_seed(seed)
    problem = sb.objective(name)
    design = problem.space.design(generator(seed, "design"))
    points = [next(design) for _ in range(initial)]
    values = [float(problem.evaluate(point)[0]) for point in points]
    while len(points) < budget:
        points += problem.space.to_points(step(problem.space.encode(points), -np.array(values), 1, matern))
        values.append(float(problem.evaluate(points[-1])[0]))
    return values


if __name__ == "__main__":
    for seed in range(int(sys.argv[2])):
        print(min(run(sys.argv[1], seed, int(sys.argv[3]))))

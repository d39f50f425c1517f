"""The exact Gaussian-process core, and the kernels that run on it. All of it is float64."""

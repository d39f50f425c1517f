"""What a network believes before and after nine points, as its design changes one setting at a time.

Each new depth, width or activation is compiled, which is what takes the time.
"""

import surrobench as sb

SMALL, QUIET = {"depth": 2, "width": 32}, {"noise_variance": 0.01}

design = {"depth": [2, 4], "width": [8, 32], "activation": ["tanh", "relu"], "prior_variance": [2, 30]}
sb.analysis.prior_grid("hmc", design, settings=SMALL).save("results/hmc")
design["noise_variance"] = [0.001, 1]
sb.analysis.posterior_grid("hmc", design, settings=SMALL | QUIET).save("results/hmc")

kernel = {"depth": [1, 3, 6], "weight_variance": [1, 10, 100], "activation": ["relu", "erf", "sin"]}
sb.analysis.posterior_grid("ibnn", kernel, settings=QUIET).save("results/ibnn")

data = {"points": [3, 9, 27]}
sb.analysis.posterior_grid("ensemble", data, settings=SMALL | QUIET).save("results/ensemble")

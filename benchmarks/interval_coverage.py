"""How often each surrogate's intervals hold the latent function, when that is drawn from its own prior.

Exact inference would give the nominal rates. Nothing is standardised and the noise variance is known, so
only the inference is on trial. The six networks share the prior of `hmc`'s defaults, which is what `lla`,
`vbll` and `dkl` approximate or replace.
"""

import harness
import numpy as np
from scipy import stats

import surrobench as sb

FUNCTIONS, DIM, OBSERVED, TESTED, NOISE_VARIANCE = 40, 3, 30, 100, 0.01
LEVELS = np.array([0.5, 0.9, 0.95])
HMC = sb.surrogate("hmc")
PRIOR = {name: getattr(HMC, name) for name in ("depth", "width", "prior_variance", "bias_variance")}
SURROGATES = {
    "gp": {"length_scale": 0.5, "mean": 0.0},
    "ibnn": {"output_scale": 1.0, "mean": 0.0},
    **dict.fromkeys(("hmc", "sghmc", "ensemble", "lla", "vbll", "dkl"), PRIOR),
}


def draw_function(name: str, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if name == "gp":
        r = 5**0.5 * np.linalg.norm(x[:, None] - x, axis=2) / 0.5
        gram = (1 + r + r**2 / 3) * np.exp(-r)
    elif name == "ibnn":
        gram = sb.surrogate("ibnn").gram(sb.Space({f"x{i}": sb.Real(0, 1) for i in range(DIM)}), x)
    else:
        z = x - 0.5
        for layer, size in enumerate([HMC.width] * HMC.depth + [1]):
            weight = rng.normal(0, (HMC.prior_variance / z.shape[1]) ** 0.5, (z.shape[1], size))
            z = (np.tanh(z) if layer else z) @ weight + rng.normal(0, HMC.bias_variance**0.5, size)
        return z
    return rng.multivariate_normal(np.zeros(len(x)), gram, method="eigh")[:, None]


def trial(name: str, seed: int) -> np.ndarray:
    """The coverage at each level, then the root mean square error."""
    rng = np.random.default_rng(seed)
    x = rng.random((OBSERVED + TESTED, DIM))
    truth = draw_function(name, x, rng)
    y = truth[:OBSERVED] + rng.normal(0, NOISE_VARIANCE**0.5, (OBSERVED, 1))
    surrogate = sb.surrogate(name, noise_variance=NOISE_VARIANCE, **SURROGATES[name])
    model = surrogate.fit_model(x[:OBSERVED], y, rng)
    mean, variance = model.moments(x[OBSERVED:])
    reach = stats.norm.ppf((1 + LEVELS) / 2)
    if k := model.diagnostics.values.get("particles"):  # the interval for one more draw, from k of them
        reach = stats.t.ppf((1 + LEVELS) / 2, k - 1) * np.sqrt((k + 1) / (k - 1))
    errors = truth[OBSERVED:] - mean
    inside = np.abs(errors) / np.sqrt(variance) < reach
    return np.append(inside.mean(axis=0), np.sqrt(np.mean(errors**2)))


def main() -> None:
    rows = []
    for name in SURROGATES:
        found = np.array([trial(name, seed) for seed in range(FUNCTIONS)])
        rows.append(
            [name, *(f"{m:.2f} ± {e:.2f}" for m, e in zip(found.mean(0), stats.sem(found), strict=True))]
        )
    harness.print_table(["Surrogate", *(f"{level:.0%}" for level in LEVELS), "RMSE"], rows)


if __name__ == "__main__":
    main()

"""How well each vector surrogate ranks NB201 cells under each encoding: Kendall's τ on 500 held-out cells.

The default encoding is the best on CIFAR-10. The other two data sets only judge that choice.
"""

import functools

import harness
import numpy as np
from scipy import stats

import surrobench as sb

SURROGATES = ("gp", "ibnn", "dkl", "lla", "vbll", "ensemble", "sghmc", "hmc")
ENCODINGS = ("positions", "wl", "both")
DATASETS = ("cifar10", "cifar100", "imagenet16")
SIZES, SEEDS, HELD_OUT = (30, 100), 5, 500


@functools.cache
def sample(dataset: str, seed: int) -> tuple[list, np.ndarray]:
    problem = sb.objective("nb201", dataset=dataset)
    terms = list(dict.fromkeys(problem.space.sample(2 * HELD_OUT, seed)))[: max(SIZES) + HELD_OUT]
    return terms, np.log([problem.evaluate(term).values[0] for term in terms])


def taus(name: str, encoding: str | None, dataset: str, **settings: str) -> list[float]:
    """For each size, the mean over seeds."""

    def tau(size: int, seed: int) -> float:
        terms, values = sample(dataset, seed)
        space = sb.grammar("nb201", encoding=encoding)
        posterior = sb.surrogate(name, **settings).fit(space, terms[:size], values[:size], seed)
        return stats.kendalltau(posterior.predict(terms[-HELD_OUT:])[0][:, 0], values[-HELD_OUT:])[0]

    return harness.remembered(
        "-".join(["term_encodings/tau", name, *settings.values(), str(encoding), dataset]),
        lambda: [np.mean([tau(size, seed) for seed in range(SEEDS)]) for size in SIZES],
    )


def main() -> None:
    found = np.array([[[taus(s, e, d) for s in SURROGATES] for e in ENCODINGS] for d in DATASETS])
    show = "{:.2f} / {:.2f}".format
    rows = [[name, *(show(*own) for own in found[0, :, place])] for place, name in enumerate(SURROGATES)]
    rows += [
        [f"Mean, {name}", *(show(*own) for own in found[at].mean(axis=1))] for at, name in enumerate(DATASETS)
    ]
    harness.print_table([f"τ from {SIZES[0]} / {SIZES[1]} cells", *ENCODINGS], rows)
    kernels = [("wl", {}), ("nasbot", {}), ("nasbot", {"degrees": "padded", "length_scale": "learn"})]
    rows = [
        [" ".join([name, *settings.values()]), *(show(*taus(name, None, d, **settings)) for d in DATASETS)]
        for name, settings in kernels
    ]
    harness.print_table(["Graph kernel", *DATASETS], rows)


if __name__ == "__main__":
    main()

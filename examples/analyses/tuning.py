"""Search for the best infinite-width network on Hartmann-6, then judge it on seeds that it never saw."""

import surrobench as sb

study = {"objectives": ["hartmann6"], "surrogates": ["ibnn"], "seeds": 8, "budget": 25}
space = sb.Space(
    {"weight_variance": sb.Real(0.1, 100, log=True), "bias_variance": sb.Real(0.01, 10, log=True)}
)

found = sb.analysis.tune(study, space, "results/tuning", trials=10, seeds_per_trial=2)
print(found.settings)
print(found.tables["verdict"].to_string(index=False))
found.save("results/tuning")

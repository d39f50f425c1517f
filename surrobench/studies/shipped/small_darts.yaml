# Search DARTS cells on scikit-learn's digits, training each for a few seconds.
name: small_darts
seeds: 2
budget: 20
initial: 8
objectives:
  - {type: train, grammar: darts}
surrogates:
  - hwl
baselines:
  - random

# Search hierarchical networks for scikit-learn's digits, training each for a few seconds.
name: small_hierarchical
seeds: 2
budget: 20
initial: 8
objectives:
  - {type: train, grammar: hierarchical_nb201}
surrogates:
  - hwl
baselines:
  - random

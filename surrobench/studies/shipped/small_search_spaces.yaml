# Compare three spaces of architectures on scikit-learn's digits, training each network for a second or two.
name: small_search_spaces
protocol: fast
seeds: 8
budget: 10
initial: 5
objectives:
  - {type: train, label: nb201, grammar: nb201, epochs: 2}
  - {type: train, label: nb101, grammar: nb101, epochs: 2}
  - {type: train, label: mobilenet, grammar: mobilenet, epochs: 2}
compare: [nb201, nb101, mobilenet]
surrogates:
  - hwl
baselines: []

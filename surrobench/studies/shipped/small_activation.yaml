# Search activation functions for a small ResNet on scikit-learn's digits. Some of them diverge.
name: small_activation
seeds: 2
budget: 20
initial: 8
objectives:
  - {type: train, grammar: activation}
surrogates:
  - hwl
baselines:
  - random

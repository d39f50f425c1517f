# Search small transformers on Tiny Shakespeare, which is downloaded once (1 MB).
name: small_nanogpt
seeds: 2
budget: 20
initial: 8
objectives:
  - {type: train, grammar: nanogpt}
surrogates:
  - hwl
baselines:
  - random

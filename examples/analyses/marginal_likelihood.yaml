# Whose prior suits many inputs? The comparison of the BNN study's Table A.1, which has 1,000 points:
#
#   surrobench replay examples/analyses/marginal_likelihood.yaml --sizes 50,200 --held-out 100
name: marginal-likelihood
seeds: 3
objectives:
  - branin
  - hartmann6
  - {type: ackley, dim: {sweep: [10, 50]}}
  - {type: nn_draw, dim: {sweep: [10, 100]}}
surrogates:
  # A number in place of "learn" leaves a hyperparameter unfitted.
  - {type: gp, label: gp unfitted, length_scale: 0.7, output_scale: 1, noise_variance: 0.01, mean: 0}
  - {type: ibnn, label: ibnn unfitted, output_scale: 1, noise_variance: 0.01, mean: 0}
  - gp
  - ibnn

# Two surrogates against random search on two test functions, in about a minute.
name: demo
seeds: 10
budget: 32
initial: 8
objectives:
  - branin
  - hartmann6
surrogates:
  - gp
  - ibnn

# Run this study with:  surrobench run study.yaml
# `surrobench list` shows every objective and method, with its settings.

seeds: 10                    # runs of each method on each objective: a count, a list, or {until: decided, max: 100}
budget: 30                  # evaluations per run, the initial design included
# focus: gp                 # test only this method against each other
# name: my-study            # by default, this file's name
# initial: 10               # the initial design, which all methods share: a count, or a list of points
# batch: 1                  # points proposed per step
# time_limit: 600           # seconds per run
# protocol: modern          # a named set of defaults: modern, fast or paper
# loop: {acquisition: log_ei, restarts: 10}

objectives:
  - branin
  - hartmann6
  # - {type: ackley, dim: 10, noise_std: 0.1, budget: 60}
  # - {type: table, path: experiments.csv, maximize: yield}   # paths start at this file's folder
  # - my_problem.py:Reactor

surrogates:
  - gp
  - ibnn
  # - {type: ibnn, label: deep, depth: 8}
  # - {type: ibnn, depth: {sweep: [1, 3, 5]}}                 # labelled ibnn[depth=1], ...
  # - my_model.py:MyModel

baselines: [random]         # methods with no model; [] for none

# To run on Slurm, from a login node; --set cluster=null then runs the study on this machine instead.
# cluster: {type: slurm, jobs: 4, workers_per_job: 8, memory: 16G, walltime: "4:00:00", interface: ib0}

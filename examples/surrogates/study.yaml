# Two plug-ins against the built-in GP: surrobench run examples/surrogates/study.yaml
name: plug-ins
seeds: 5
budget: 30
objectives: [branin]
surrogates:
  - gp
  - {type: forest.py:Forest, leaf_size: {sweep: [1, 3]}}
  - {type: fourier.py:Fourier, length_scale: {sweep: [0.15, 0.3]}}

# The forest has no gradients. For a level comparison, put every method on its search:
# loop: {search: gradient_free}

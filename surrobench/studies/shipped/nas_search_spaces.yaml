# NAS paper, Figure 3: hwl in five variants of the NAS-Bench-201 space, on five data sets.
#
# Schrodi et al., Section 6 and Appendix J.2. The data are those of nas_hierarchical. The two non-linear grammars are
# reconstructed from the paper's architectures, and the cell-based one includes the 341 disconnected cells.
name: nas_search_spaces
protocol: paper
seeds: [777, 888, 999]
budget: 100
initial: 10
loop: {concurrency: 8}
objectives:
  - type: train
    label: cell_based
    grammar: nb201
    preset: &five {sweep: [cifar10, cifar100, imagenet16, cifartile, addnist]}
  - {type: train, label: hierarchical, grammar: hierarchical_nb201, preset: *five}
  - {type: train, label: shared, grammar: hierarchical_nb201_shared, preset: *five}
  - {type: train, label: nonlinear, grammar: hierarchical_nb201_nonlinear, preset: *five}
  - {type: train, label: shared_nonlinear, grammar: hierarchical_nb201_shared_nonlinear, preset: *five}
compare: [cell_based, hierarchical, shared, nonlinear, shared_nonlinear]
surrogates: [hwl]
baselines: []

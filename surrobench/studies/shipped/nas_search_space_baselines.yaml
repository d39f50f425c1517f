# NAS paper, Figure 18: wl, evolution and random search in three variants of the space, on five data sets.
#
# Schrodi et al., Appendix J.3. Its text names these three variants, though the figure's caption says only "shared"
# of the last. The data and departures are those of nas_search_spaces.
name: nas_search_space_baselines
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
  - {type: train, label: shared_nonlinear, grammar: hierarchical_nb201_shared_nonlinear, preset: *five}
compare: [cell_based, hierarchical, shared_nonlinear]
surrogates: [wl]
baselines: [random, evolution]

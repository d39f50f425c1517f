# NAS paper, Figure 17: hwl with searched convolutional blocks and with NAS-Bench-201's two, on five data sets.
#
# Schrodi et al., Appendix J.3. The data are those of nas_hierarchical.
name: nas_conv_blocks
protocol: paper
seeds: [777, 888, 999]
budget: 100
initial: 10
loop: {concurrency: 8}
objectives:
  - type: train
    label: hierarchical
    grammar: hierarchical_nb201
    preset: &five {sweep: [cifar10, cifar100, imagenet16, cifartile, addnist]}
  - {type: train, label: fixed_blocks, grammar: hierarchical_nb201_fixed_blocks, preset: *five}
compare: [hierarchical, fixed_blocks]
surrogates: [hwl]
baselines: []

# An own grammar with an own primitive: surrobench run examples/architectures/study.yaml
name: gated
seeds: 3
budget: 20
initial: 8
objectives:
  # To train each network on the same digits, write "type: train" and drop "proxy".
  - {type: proxy, proxy: synflow, grammar: gated.grammar, primitives: primitives.py:Gate}
surrogates: [hwl]
baselines: [random, evolution]

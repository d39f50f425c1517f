# Search a classifier on frozen BERT. IMDb (84 MB) and BERT (440 MB) are downloaded once.
name: small_sentiment
seeds: 2
budget: 20
initial: 8
objectives:
  - {type: train, grammar: sentiment_head}
surrogates:
  - hwl
baselines:
  - random

# bayesrun experiment=model-choice
# Two families with the same mean compete, as an axis of labels.
# The counts are simulated, from a geometric distribution of mean 3.
description: Are these counts Poisson, or more spread out than that?
space:
  family: {values: [poisson, geometric]}
  mean: {start: 0, stop: auto, points: auto, prior: {kind: exponential, rate: 0.2}}
likelihood:
  - {kind: poisson, rate: mean, where: family == 'poisson'}
  - {kind: geometric, p: 1 / (1 + mean), where: family == 'geometric'}
observations: [0, 1, 4, 7, 1, 0, 1, 0, 3, 0, 1, 11, 0, 4, 1, 7, 3, 5, 1, 0]

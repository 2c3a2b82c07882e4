# bayesrun experiment=coin-bias
# A Belgian euro, spun 250 times, showed 140 heads. Reported in The Guardian, 4 January 2002,
# and discussed by David MacKay in Information Theory, Inference, and Learning Algorithms.
description: Does this coin favour heads?
space:
  p: {start: 0, stop: 1, points: auto}
likelihood: {kind: binomial, observed: heads, n: spins}
observations:
  values: {heads: [140], spins: [250]}
derived:
  favours_heads: p > 0.5
predict:
  given: {spins: 100}
sweep:
  prior: [uniform, jeffreys-probability, {kind: beta, a: 50, b: 50}]

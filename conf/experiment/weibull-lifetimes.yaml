# bayesrun experiment=weibull-lifetimes
# 30 units on a test that stopped at 1,000 hours, with some still running.
# The lifetimes are simulated, from a Weibull of scale 1,000 and shape 2.
description: How long do these units last?
space:
  scale: {start: 100, stop: 10000, points: auto}
  shape: {start: 0.2, stop: 10, points: auto}
prior: power-law
likelihood: {kind: weibull, observed: hours, censored: failed == 0}
observations:
  values:
    hours: [841, 1000, 754, 946, 454, 1000, 99, 1000, 759, 548, 736, 559, 949, 1000, 1000, 471,
      1000, 858, 590, 940, 274, 245, 1000, 879, 1000, 689, 722, 1000, 726, 149]
    failed: [1, 0, 1, 1, 1, 0, 1, 0, 1, 1, 1, 1, 1, 0, 0, 1, 0, 1, 1, 1, 1, 1, 0, 1, 0, 1, 1, 0,
      1, 1]
derived:
  median_life: scale * log(2) ** (1 / shape)
  wears_out: shape > 1

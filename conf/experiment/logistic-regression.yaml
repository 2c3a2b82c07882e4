# bayesrun experiment=logistic-regression
# O-ring damage on the 23 shuttle flights before Challenger, against launch temperature (F).
# From Dalal, Fowlkes and Hoadley (1989). Challenger was launched at 31 F.
description: How does the risk of O-ring damage depend on temperature?
space:
  at_70: {start: -10, stop: 10, points: auto}
  slope: {start: -3, stop: 3, points: auto}
likelihood: {kind: bernoulli, observed: damaged, logit: at_70 + slope * (temp - 70)}
observations:
  values:
    temp: [66, 70, 69, 68, 67, 72, 73, 70, 57, 63, 70, 78, 67, 53, 67, 75, 70, 81, 76, 79, 75,
      76, 58]
    damaged: [0, 1, 0, 0, 0, 0, 0, 0, 1, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 1]
derived:
  cold_is_worse: slope < 0
predict:
  given: {temp: 31}

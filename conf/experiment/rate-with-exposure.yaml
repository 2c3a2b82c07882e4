# bayesrun experiment=rate-with-exposure
# Fatal accidents on scheduled airline flights, 1976 to 1985, against passenger miles flown (in
# units of 10^11). Worked out from table 2.2 of Gelman and others, Bayesian Data Analysis.
description: How many fatal accidents happen per 100 billion passenger miles?
space:
  rate: {start: 0, stop: auto, points: auto}
likelihood: {kind: poisson, observed: accidents, rate: rate * miles}
observations:
  values:
    accidents: [24, 25, 31, 31, 22, 21, 26, 20, 16, 22]
    miles: [3.863, 4.300, 5.027, 5.481, 5.814, 6.033, 5.877, 6.223, 7.433, 7.107]
predict:
  given: {miles: 8}

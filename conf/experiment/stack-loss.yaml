# bayesrun experiment=stack-loss
# Ammonia lost by a nitric acid plant on 21 days, in tenths of a percent. From Brownlee (1965).
description: What makes this plant lose ammonia?
space:
  base: real
  per_air: real
  per_degree: real
  per_acid: real
  noise: positive
likelihood:
  kind: normal
  observed: loss
  mean: base + per_air * air + per_degree * water + per_acid * acid
  sd: noise
observations:
  values:
    air: [80, 80, 75, 62, 62, 62, 62, 62, 58, 58, 58, 58, 58, 58, 50, 50, 50, 50, 50, 56, 70]
    water: [27, 27, 25, 24, 22, 23, 24, 24, 23, 18, 18, 17, 18, 19, 18, 18, 19, 19, 20, 20, 20]
    acid: [89, 88, 90, 87, 87, 87, 93, 93, 87, 80, 89, 88, 82, 93, 89, 86, 72, 79, 80, 82, 91]
    loss: [42, 37, 37, 28, 18, 18, 19, 20, 15, 14, 14, 13, 11, 12, 8, 7, 8, 8, 9, 15, 15]
derived:
  warmer_is_worse: per_degree > 0
predict:
  given: {air: 60, water: 20, acid: 85}

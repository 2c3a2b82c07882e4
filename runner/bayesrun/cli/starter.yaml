# Run it:                 bayesrun THIS-FILE.yaml
# Compare priors:         bayesrun -m THIS-FILE.yaml
# Use a data file:        bayesrun THIS-FILE.yaml observations=visits.csv
# See other families:     bayesrun list
description: What share of visitors sign up?

# The unknowns. With auto, the runner finds a grid that is fine enough.
space:
  p: {start: 0, stop: 1, points: auto}

# What was believed before the data.
prior: uniform

# How each row arises: `signed_up` of `visitors`, each with probability p.
likelihood: {kind: binomial, observed: signed_up, n: visitors, p: p}

# Invented numbers; replace them. For a file: {file: visits.csv}
observations:
  values:
    signed_up: [14, 9, 21]
    visitors: [120, 95, 160]

# Further questions. A condition's mean is its probability.
derived:
  above_ten_percent: p > 0.1

# How many of the next 100 visitors will sign up?
predict:
  given: {visitors: 100}

# What -m runs.
sweep:
  prior: [uniform, {kind: beta, a: 2, b: 20}]

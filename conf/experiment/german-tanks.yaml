# bayesrun experiment=german-tanks
# Four tanks were captured. How many were built? A tank cannot be captured twice.
# The serials are those of the worked example in Wikipedia's "German tank problem".
description: How many tanks were built, given the serials of those captured?
space:
  tanks: {start: 1, stop: auto, step: 1}
likelihood: {kind: uniform-serial, replacement: false}
observations: [19, 40, 42, 60]
derived:
  over_100: tanks > 100
sweep:
  prior: [uniform, power-law]

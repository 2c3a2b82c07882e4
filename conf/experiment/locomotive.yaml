# bayesrun -m experiment=locomotive
# A railroad numbers its locomotives 1..N, and we have seen three of them.
# From Allen Downey, Think Bayes. The limit is fixed here to show that it matters.
description: How many locomotives does the railroad have?
space:
  fleet: {start: 1, stop: 1000, step: 1}
prior: uniform
likelihood: uniform-serial
observations: three-trains
sweep:
  - {prior: [uniform], space.fleet.stop: [500, 1000, 2000]}
  - {prior: [power-law], space.fleet.stop: [500, 1000, 2000, 5000, 10000]}

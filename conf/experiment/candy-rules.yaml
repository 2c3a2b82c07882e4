# bayesrun experiment=candy-rules
# The candy bags again, in 2,000 simulated histories, each with a bag drawn from the prior.
defaults: [candy]
description: Which rule predicts best while there is little data?
observations:
  simulate: {truth: prior, n: 30, histories: 2000}

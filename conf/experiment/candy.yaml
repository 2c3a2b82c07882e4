# bayesrun -m experiment=candy
# Five kinds of bag hold 0, 25, 50, 75 and 100% lime. The draws are simulated.
# From Stuart Russell and Peter Norvig, Artificial Intelligence: A Modern Approach, chapter 20.
description: Which kind of bag is this, and will the next candy be lime?
space: bags
prior: bag-shares
likelihood: candy-bags
observations:
  simulate: {truth: {bag: h3}, n: 100, seed: 0}
sweep:
  observations.simulate.truth.bag: [h1, h2, h3, h4, h5]

"""The built-in priors and likelihoods: one file a kind, named after it."""

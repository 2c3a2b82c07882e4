# Jeffreys's prior for a probability.
kind: beta
a: 0.5
b: 0.5

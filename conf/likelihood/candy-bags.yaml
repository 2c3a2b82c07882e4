# The chance of each flavour from each of the five kinds of candy bag.
kind: categorical-bag
probabilities:
  cherry: [1, 0.75, 0.5, 0.25, 0]
  lime: [0, 0.25, 0.5, 0.75, 1]

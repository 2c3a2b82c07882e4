# How common each of the five kinds of candy bag is.
kind: table
weights: [0.1, 0.2, 0.4, 0.2, 0.1]

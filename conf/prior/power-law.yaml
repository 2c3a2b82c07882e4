# Weight x^-alpha: with alpha 1, each order of magnitude weighs the same.
kind: power-law
alpha: 1

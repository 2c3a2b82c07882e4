# The three locomotives seen in Think Bayes.
values: [60, 30, 90]

# The single locomotive first seen in Think Bayes.
values: [60]

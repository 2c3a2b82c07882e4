# A probability, on a grid that the runner chooses.
p: {start: 0, stop: 1, points: auto}

# A fleet of any size: the runner widens the range until the answer settles.
fleet: {start: 1, stop: auto, step: 1}

# Fleets of up to 1,000.
fleet: {start: 1, stop: 1000, step: 1}

"""From a mapping to a validated Experiment, and from that to a Model with its data."""

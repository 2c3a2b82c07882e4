"""From files and overrides to one mapping a run. The only layer that imports Hydra."""

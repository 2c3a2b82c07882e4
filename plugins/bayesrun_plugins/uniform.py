import numpy as np

from bayesrun.plugin import Array, Prior


class Uniform(Prior):
    """Every hypothesis weighs the same."""

    kind = "uniform"
    needs_numbers = False

    def log_weight(self, x: Array) -> Array:
        return np.zeros(())

import numpy as np

from bayesrun.plugin import Array, Prior, Values


class Uniform(Prior):
    """Every hypothesis weighs the same."""

    kind = "uniform"
    needs_numbers = False

    def log_weight(self, x: Array) -> Values:
        return np.zeros(())

import numpy as np

from bayesrun.plugin import Array, NonNegative, Prior, Values


class Formula(Prior):
    """Any weight, as an expression over the axes."""

    kind = "formula"
    joint = True
    needs_numbers = False
    weight: NonNegative

    def log_weight(self, x: Array) -> Values:
        return np.log(self.weight)

import numpy as np

from bayesrun.plugin import Array, Number, Prior, Range, Values, log_difference


class PowerLaw(Prior):
    """Weight x^-alpha, for x from 0 up."""

    kind = "power-law"
    alpha: Number = 1

    def extent(self) -> Range | None:
        return Range(0) if self.alpha else None

    def log_weight(self, x: Array) -> Values:
        return -self.alpha * np.log(x) if self.alpha else np.zeros(())

    def log_mass(self, low: Array, high: Array) -> Values:
        if self.alpha >= 1 and (low <= 0).any():
            raise ValueError("its mass at 0 is infinite. Start the axis above 0")
        if not (power := 1 - self.alpha):
            return np.log(np.log(high / low))
        ends = power * np.log(low), power * np.log(high)
        return log_difference(np.maximum(*ends), np.minimum(*ends))

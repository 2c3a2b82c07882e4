import numpy as np

from bayesrun.plugin import Array, Number, Prior, log_difference


class PowerLaw(Prior):
    """Weight x^-alpha, for x from 0 up."""

    kind = "power-law"
    alpha: Number = 1

    def log_weight(self, x: Array) -> Array:
        return -self.alpha * np.log(x) if self.alpha else np.zeros(())

    def log_mass(self, low: Array, high: Array) -> Array:
        if self.alpha >= 1:
            raise ValueError("its mass at 0 is infinite. Start the axis above 0")
        power = 1 - self.alpha
        return log_difference(power * np.log(high), power * np.log(low))

import numpy as np
import scipy

from bayesrun.plugin import Array, Likelihood, Positive, Range
from bayesrun_plugins.gamma import power


class Weibull(Likelihood):
    """A lifetime that exceeds x with probability exp(-(x / scale)^shape)."""

    kind = "weibull"
    support = Range(0)
    scale: Positive
    shape: Positive

    def log_density(self, x: Array) -> Array:
        log_ratio = np.log(x / self.scale)
        log_hazard = np.log(self.shape / self.scale) + power(self.shape - 1, log_ratio)
        return log_hazard - np.exp(self.shape * log_ratio)

    def log_cdf(self, x: Array) -> Array:
        return np.log(-np.expm1(self.log_sf(x)))

    def log_sf(self, x: Array) -> Array:
        return -np.exp(self.shape * np.log(x / self.scale))

    def expectation(self) -> Array:
        return self.scale * scipy.special.gamma(1 + 1 / self.shape)

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        return self.scale * rng.weibull(self.shape, shape)

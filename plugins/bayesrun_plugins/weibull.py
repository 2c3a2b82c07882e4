import numpy as np
import scipy

from bayesrun.plugin import Array, Likelihood, Positive, Range, Values
from bayesrun_plugins.gamma import power


class Weibull(Likelihood):
    """A lifetime that exceeds x with probability exp(-(x / scale)^shape)."""

    kind = "weibull"
    support = Range(0)
    scale: Positive
    shape: Positive

    def log_density(self, x: Array) -> Values:
        log_ratio = np.log(x / self.scale)
        log_hazard = np.log(self.shape / self.scale) + power(self.shape - 1, log_ratio)
        return log_hazard - np.exp(self.shape * log_ratio)

    def log_cdf(self, x: Array) -> Values:
        return np.log(-np.expm1(self.log_sf(x)))

    def log_sf(self, x: Array) -> Values:
        return -np.exp(self.shape * np.log(x / self.scale))

    def expectation(self) -> Values:
        return self.scale * scipy.special.gamma(1 + 1 / self.shape)

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return self.scale * rng.weibull(self.shape, shape)

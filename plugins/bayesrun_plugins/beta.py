import numpy as np
import scipy

from bayesrun.plugin import Array, Likelihood, Positive, Range, Values
from bayesrun_plugins.gamma import power


class Beta(Likelihood):
    """A proportion with density proportional to x^(a - 1) * (1 - x)^(b - 1)."""

    kind = "beta"
    support = Range(0, 1)
    serves_as_prior = True
    a: Positive
    b: Positive

    def log_density(self, x: Array) -> Values:
        return self.log_total((np.ones(()), np.log(x), np.log1p(-x)))

    def statistics(self, x: Array, weights: Array) -> tuple[float, ...]:
        return weights.sum(), float(weights @ np.log(x)), float(weights @ np.log1p(-x))

    def log_total(self, statistics: tuple[Array, ...]) -> Values:
        n, logs, logs_of_rest = statistics
        log_gamma = scipy.special.gammaln
        constant = log_gamma(self.a + self.b) - log_gamma(self.a) - log_gamma(self.b)
        return power(self.a - 1, logs) + power(self.b - 1, logs_of_rest) + n * constant

    def log_cdf(self, x: Array) -> Values:
        return np.log(scipy.special.betainc(self.a, self.b, x))

    def log_sf(self, x: Array) -> Values:
        return np.log(scipy.special.betainc(self.b, self.a, 1 - x))

    def expectation(self) -> Values:
        return self.a / (self.a + self.b)

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return rng.beta(self.a, self.b, shape)

import numpy as np
import scipy

from bayesrun.plugin import Array, Likelihood, Positive, Range, Values


def power(exponent: Array, logs: Array) -> Values:
    """log(x^exponent) from log(x), with 0^0 = 1."""
    product: Array = exponent * logs
    return product if np.isfinite(logs).all() else np.where(exponent == 0, 0, product)


class Gamma(Likelihood):
    """A positive value with density proportional to x^(shape - 1) * exp(-rate * x)."""

    kind = "gamma"
    support = Range(0)
    serves_as_prior = True
    shape: Positive
    rate: Positive

    def log_density(self, x: Array) -> Values:
        return self.log_total((np.ones(()), x, np.log(x)))

    def statistics(self, x: Array, weights: Array) -> tuple[Values, ...]:
        return weights.sum(), weights @ x, weights @ np.log(x)

    def log_total(self, statistics: tuple[Array, ...]) -> Values:
        n, total, total_log = statistics
        constant = self.shape * np.log(self.rate) - scipy.special.gammaln(self.shape)
        return n * constant + power(self.shape - 1, total_log) - self.rate * total

    def log_cdf(self, x: Array) -> Values:
        return np.log(scipy.special.gammainc(self.shape, self.rate * x))

    def log_sf(self, x: Array) -> Values:
        return np.log(scipy.special.gammaincc(self.shape, self.rate * x))

    def expectation(self) -> Values:
        return self.shape / self.rate

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return rng.gamma(self.shape, 1 / self.rate, shape)

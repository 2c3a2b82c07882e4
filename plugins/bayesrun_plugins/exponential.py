import numpy as np

from bayesrun.plugin import Array, Likelihood, Positive, Range, Values


class Exponential(Likelihood):
    """A waiting time, with density rate * exp(-rate * x)."""

    kind = "exponential"
    support = Range(0)
    serves_as_prior = True
    rate: Positive

    def log_density(self, x: Array) -> Values:
        return self.log_total((np.ones(()), x))

    def statistics(self, x: Array, weights: Array) -> tuple[Values, ...]:
        return weights.sum(), weights @ x

    def log_total(self, statistics: tuple[Array, ...]) -> Values:
        n, total = statistics
        return n * np.log(self.rate) - self.rate * total

    def log_cdf(self, x: Array) -> Values:
        return np.log(-np.expm1(self.log_sf(x)))

    def log_sf(self, x: Array) -> Values:
        return -self.rate * x

    def expectation(self) -> Values:
        return 1 / self.rate

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return rng.exponential(1 / self.rate, shape)

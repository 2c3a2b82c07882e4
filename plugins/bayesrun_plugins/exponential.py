import numpy as np

from bayesrun.plugin import Array, Likelihood, Positive, Range


class Exponential(Likelihood):
    """A waiting time, with density rate * exp(-rate * x)."""

    kind = "exponential"
    support = Range(0)
    serves_as_prior = True
    rate: Positive

    def log_density(self, x: Array) -> Array:
        return self.log_total((np.ones(()), x))

    def statistics(self, x: Array, weights: Array) -> tuple[float, ...]:
        return weights.sum(), weights @ x

    def log_total(self, statistics: tuple[Array, ...]) -> Array:
        n, total = statistics
        return n * np.log(self.rate) - self.rate * total

    def log_cdf(self, x: Array) -> Array:
        return np.log(-np.expm1(self.log_sf(x)))

    def log_sf(self, x: Array) -> Array:
        return -self.rate * x

    def expectation(self) -> Array:
        return 1 / self.rate

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        return rng.exponential(1 / self.rate, shape)

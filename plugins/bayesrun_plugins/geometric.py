import numpy as np

from bayesrun.plugin import Array, Likelihood, PositiveProbability, Range
from bayesrun_plugins.binomial import times


class Geometric(Likelihood):
    """Failures, from 0, before the first success; each trial succeeds with probability p."""

    kind = "geometric"
    support = Range(0, whole=True)
    serves_as_prior = True
    p: PositiveProbability

    def log_density(self, x: Array) -> Array:
        return self.log_total((np.ones(()), x))

    def statistics(self, x: Array, weights: Array) -> tuple[float, ...]:
        return weights.sum(), weights @ x

    def log_total(self, statistics: tuple[Array, ...]) -> Array:
        n, failures = statistics
        return n * np.log(self.p) + times(failures, np.log1p(-self.p))

    def log_cdf(self, x: Array) -> Array:
        return np.log(-np.expm1(self.log_sf(x)))

    def log_sf(self, x: Array) -> Array:
        return (x + 1) * np.log1p(-self.p)

    def expectation(self) -> Array:
        return (1 - self.p) / self.p

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        return rng.geometric(self.p, shape) - 1

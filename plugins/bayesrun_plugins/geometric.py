import numpy as np

from bayesrun.plugin import Array, Likelihood, PositiveProbability, Range, Values
from bayesrun_plugins.binomial import times


class Geometric(Likelihood):
    """Failures, from 0, before the first success; each trial succeeds with probability p."""

    kind = "geometric"
    support = Range(0, whole=True)
    serves_as_prior = True
    p: PositiveProbability

    def log_density(self, x: Array) -> Values:
        return self.log_total((np.ones(()), x))

    def statistics(self, x: Array, weights: Array) -> tuple[Values, ...]:
        return weights.sum(), weights @ x

    def log_total(self, statistics: tuple[Array, ...]) -> Values:
        n, failures = statistics
        return n * np.log(self.p) + times(failures, np.log1p(-self.p))

    def log_cdf(self, x: Array) -> Values:
        return np.log(-np.expm1(self.log_sf(x)))

    def log_sf(self, x: Array) -> Values:
        return (x + 1) * np.log1p(-self.p)

    def expectation(self) -> Values:
        return (1 - self.p) / self.p

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return rng.geometric(self.p, shape) - 1

import numpy as np
import scipy

from bayesrun.plugin import Array, Likelihood, NonNegative, Range, Values
from bayesrun_plugins.binomial import times


class Poisson(Likelihood):
    """A count of independent events, with mean rate."""

    kind = "poisson"
    support = Range(0, whole=True)
    serves_as_prior = True
    rate: NonNegative

    def log_density(self, x: Array) -> Values:
        return self.log_total((np.ones(()), x, scipy.special.gammaln(x + 1)))

    def statistics(self, x: Array, weights: Array) -> tuple[Values, ...]:
        return weights.sum(), weights @ x, weights @ scipy.special.gammaln(x + 1)

    def log_total(self, statistics: tuple[Array, ...]) -> Values:
        n, events, log_factorials = statistics
        return times(events, np.log(self.rate)) - n * self.rate - log_factorials

    def log_cdf(self, x: Array) -> Values:
        return np.log(scipy.special.gammaincc(x + 1, self.rate))

    def log_sf(self, x: Array) -> Values:
        return np.log(scipy.special.gammainc(x + 1, self.rate))

    def expectation(self) -> Values:
        return self.rate

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return rng.poisson(self.rate, shape)

import numpy as np

from bayesrun.plugin import Array, Likelihood, Positive, Range, Real, Values
from bayesrun_plugins.normal import Normal


class Lognormal(Likelihood):
    """A positive value whose log is normal, with mean mu and standard deviation sigma."""

    kind = "lognormal"
    support = Range(0, open_low=True)
    serves_as_prior = True
    mu: Real
    sigma: Positive

    @property
    def _of_log(self) -> Normal:
        return Normal.model_construct(mean=self.mu, sd=self.sigma)

    def log_density(self, x: Array) -> Values:
        return self._of_log.log_density(np.log(x)) - np.log(x)

    def statistics(self, x: Array, weights: Array) -> tuple[Values, ...]:
        return self._of_log.statistics(np.log(x), weights)

    def log_total(self, statistics: tuple[Array, ...]) -> Values:
        n, mean_log, _ = statistics
        return self._of_log.log_total(statistics) - n * mean_log

    def log_cdf(self, x: Array) -> Values:
        return self._of_log.log_cdf(np.log(x))

    def log_sf(self, x: Array) -> Values:
        return self._of_log.log_sf(np.log(x))

    def expectation(self) -> Values:
        return np.exp(self.mu + self.sigma**2 / 2)

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return rng.lognormal(self.mu, self.sigma, shape)

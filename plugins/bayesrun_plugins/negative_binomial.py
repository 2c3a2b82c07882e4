import numpy as np
import scipy

from bayesrun.plugin import Array, Likelihood, Positive, PositiveProbability, Range, Values
from bayesrun_plugins.binomial import times


class NegativeBinomial(Likelihood):
    """Failures, from 0, before success number r; each trial succeeds with probability p."""

    kind = "negative-binomial"
    support = Range(0, whole=True)
    p: PositiveProbability
    r: Positive

    def log_density(self, x: Array) -> Values:
        ways = -np.log(x + self.r) - scipy.special.betaln(self.r, x + 1)
        return ways + self.r * np.log(self.p) + times(x, np.log1p(-self.p))

    def log_cdf(self, x: Array) -> Values:
        return np.log(scipy.special.betainc(self.r, x + 1, self.p))

    def log_sf(self, x: Array) -> Values:
        return np.log(scipy.special.betainc(x + 1, self.r, 1 - self.p))

    def expectation(self) -> Values:
        return self.r * (1 - self.p) / self.p

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return rng.negative_binomial(self.r, self.p, shape)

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
        shape = power(self.a - 1, np.log(x)) + power(self.b - 1, np.log1p(-x))
        return shape - scipy.special.betaln(self.a, self.b)

    def log_cdf(self, x: Array) -> Values:
        return np.log(scipy.special.betainc(self.a, self.b, x))

    def log_sf(self, x: Array) -> Values:
        return np.log(scipy.special.betainc(self.b, self.a, 1 - x))

    def expectation(self) -> Values:
        return self.a / (self.a + self.b)

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return rng.beta(self.a, self.b, shape)

from functools import reduce

import numpy as np
import scipy

from bayesrun.plugin import Array, Likelihood, Probability, Range, Real, Values, log_product


def log_expit(logit: Array) -> Values:
    """log(1 / (1 + exp(-logit))), in place where it can be: several times faster than scipy's."""
    excess = np.asarray(np.copysign(logit, -1))
    np.log1p(np.exp(excess, out=excess), out=excess)
    return np.subtract(np.minimum(logit, 0), excess, out=excess)


class Bernoulli(Likelihood):
    """1 with probability p, else 0. For regression, give logit = log(p / (1 - p)) instead."""

    kind = "bernoulli"
    support = Range(0, 1, whole=True)
    alternatives = ("p", "logit")
    p: Probability | None = None
    logit: Real | None = None

    def log_density(self, x: Array) -> Values:
        if self.p is None:
            return log_expit(self.logit * (2 * x - 1))
        return np.where(x == 1, np.log(self.p), np.log1p(-self.p))

    def log_joint(self, x: Array) -> Values:
        if self.logit is None:
            return self.log_density(x).sum(0)
        # exp(a + b * dose) is exp(a) * exp(b * dose), and those two are far smaller tables.
        parts = self.summands["logit"]
        if 2 * sum(part.size for part in parts) > self.logit.size:
            parts = [self.logit]
        odds_against = reduce(np.multiply, [np.exp(part * (1 - 2 * x)) for part in parts])
        odds_against += 1
        return -log_product(odds_against)

    def log_cdf(self, x: Array) -> Values:
        return self.log_density(np.zeros_like(x))

    def log_sf(self, x: Array) -> Values:
        return self.log_density(np.ones_like(x))

    def expectation(self) -> Values:
        return self.p if self.logit is None else scipy.special.expit(self.logit)

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return rng.random(shape) < self.expectation()

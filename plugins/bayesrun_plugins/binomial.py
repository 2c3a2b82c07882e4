import numpy as np
import scipy

from bayesrun.plugin import Array, Count, Likelihood, Probability, Range, Real, Values
from bayesrun_plugins.bernoulli import log_expit


def log_choose(n: Array, k: Array) -> Values:
    """log C(n, k), and -inf for k outside 0..n. Accurate for huge n, unlike three gammalns."""
    logs = -np.log1p(n) - scipy.special.betaln(n - k + 1, k + 1)
    return np.where((k >= 0) & (k <= n), np.where((k == 0) | (k == n), 0, logs), -np.inf)


def times(count: Array, logs: Array) -> Values:
    """count * logs, where something impossible that never happened costs nothing."""
    product: Array = count * logs
    return product if np.isfinite(logs).all() else np.where(count > 0, product, 0)


class Binomial(Likelihood):
    """Successes in n trials, each with probability p, or with log odds logit."""

    kind = "binomial"
    support = Range(0, whole=True)
    alternatives = ("p", "logit")
    p: Probability | None = None
    logit: Real | None = None
    n: Count

    def log_density(self, x: Array) -> Values:
        if self.p is not None:
            success, failure = np.log(self.p), np.log1p(-self.p)
        else:
            assert self.logit is not None
            success, failure = log_expit(self.logit), log_expit(-self.logit)
        return times(x, success) + times(self.n - x, failure) + log_choose(self.n, x)

    def _chance(self, sign: int) -> Values:
        """Of success for sign 1, of failure for -1."""
        if self.logit is not None:
            return scipy.special.expit(sign * self.logit)
        assert self.p is not None
        return self.p if sign > 0 else 1 - self.p

    def log_cdf(self, x: Array) -> Values:
        below = scipy.special.betainc(self.n - x, x + 1, self._chance(-1))
        return np.log(np.where(x < self.n, below, 1))

    def log_sf(self, x: Array) -> Values:
        above = scipy.special.betainc(x + 1, self.n - x, self._chance(1))
        return np.log(np.where(x < self.n, above, 0))

    def expectation(self) -> Values:
        return self.n * self._chance(1)

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return rng.binomial(self.n.astype(int), self._chance(1), shape)

    def advice(self) -> str:
        return "Successes cannot exceed n."

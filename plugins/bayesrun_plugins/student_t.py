import numpy as np
import scipy

from bayesrun.plugin import Array, Likelihood, Positive, Real, Values, log_product


class StudentT(Likelihood):
    """A bell with heavy tails, centred on loc; fewer degrees of freedom df make them heavier."""

    kind = "student-t"
    serves_as_prior = True
    loc: Real
    scale: Positive
    df: Positive

    def log_density(self, x: Array) -> Values:
        return self._log_peak() - (self.df + 1) / 2 * np.log1p(self._excess(x))

    def log_joint(self, x: Array) -> Values:
        by_row = any(value.ndim == x.ndim for value in (self.df, self.scale))
        # Adding 1 rounds the excess, and a huge df would magnify that.
        if by_row or self.df.max() > 1000:
            return self.log_density(x).sum(0)
        factors = self._excess(x)
        factors += 1
        return len(x) * self._log_peak() - (self.df + 1) / 2 * log_product(factors)

    def _excess(self, x: Array) -> Values:
        return (x - self.loc) ** 2 * (1 / (self.df * self.scale**2))

    def _log_peak(self) -> Values:
        return -np.log(self.scale * np.sqrt(self.df)) - scipy.special.betaln(self.df / 2, 0.5)

    def log_cdf(self, x: Array) -> Values:
        return np.log(scipy.special.stdtr(self.df, (x - self.loc) / self.scale))

    def log_sf(self, x: Array) -> Values:
        return np.log(scipy.special.stdtr(self.df, (self.loc - x) / self.scale))

    def expectation(self) -> Values:
        return np.where(self.df > 1, self.loc, np.nan)

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return self.loc + self.scale * rng.standard_t(self.df, shape)

import numpy as np
import scipy

from bayesrun.plugin import Array, Likelihood, Positive, Real, Values


class StudentT(Likelihood):
    """A bell with heavy tails, centred on loc; fewer degrees of freedom df make them heavier."""

    kind = "student-t"
    serves_as_prior = True
    loc: Real
    scale: Positive
    df: Positive

    def log_density(self, x: Array) -> Values:
        spread = self.df * self.scale**2
        logs = np.asarray((x - self.loc) ** 2 * (1 / spread))
        np.log1p(logs, out=logs)
        logs *= -(self.df + 1) / 2
        logs -= np.log(spread) / 2 + scipy.special.betaln(self.df / 2, 0.5)
        return logs

    def log_cdf(self, x: Array) -> Values:
        return np.log(scipy.special.stdtr(self.df, (x - self.loc) / self.scale))

    def log_sf(self, x: Array) -> Values:
        return np.log(scipy.special.stdtr(self.df, (self.loc - x) / self.scale))

    def expectation(self) -> Values:
        return np.where(self.df > 1, self.loc, np.nan)

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return self.loc + self.scale * rng.standard_t(self.df, shape)

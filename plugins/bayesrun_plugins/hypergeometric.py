import numpy as np

from bayesrun.plugin import Array, Count, Likelihood, Range, Values
from bayesrun_plugins.binomial import log_choose


class Hypergeometric(Likelihood):
    """How many of draws, taken without replacement from population, are among the marked."""

    kind = "hypergeometric"
    support = Range(0, whole=True)
    population: Count
    marked: Count
    draws: Count

    def log_density(self, x: Array) -> Values:
        unmarked = log_choose(self.population - self.marked, self.draws - x)
        return log_choose(self.marked, x) + unmarked - log_choose(self.population, self.draws)

    def possible(self) -> Values:
        return self.population >= np.maximum(self.marked, self.draws)

    def _log_tail(self, x: Array, upper: bool) -> Values:
        """Sums the tail away from the mean, whose terms shrink, and takes the other from it."""
        above_mean = x >= self.expectation()
        step = np.where(above_mean, 1.0, -1.0)
        value = x + above_mean
        first = self.log_density(value)
        term = total = np.where(first > -np.inf, 1.0, 0.0)
        rest = self.population - self.marked - self.draws
        while (term > 1e-17 * total).any():
            k = np.minimum(value, value + step)
            rise = (self.marked - k) * (self.draws - k) / ((k + 1) * (rest + k + 1))
            term = np.where(term > 0, term * np.maximum(rise**step, 0), 0)
            total, value = total + term, value + step
        far = first + np.log(total)
        return np.where(above_mean == upper, far, np.log(-np.expm1(np.minimum(far, 0))))

    def log_cdf(self, x: Array) -> Values:
        return self._log_tail(x, upper=False)

    def log_sf(self, x: Array) -> Values:
        return self._log_tail(x, upper=True)

    def expectation(self) -> Values:
        return self.draws * self.marked / np.maximum(self.population, 1)

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        marked, unmarked = self.marked.astype(int), (self.population - self.marked).astype(int)
        return rng.hypergeometric(marked, unmarked, self.draws.astype(int), shape)

    def advice(self) -> str:
        return (
            "The count cannot exceed marked or draws, and population must hold all that was seen."
        )

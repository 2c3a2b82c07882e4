import numpy as np

from bayesrun.plugin import Array, Likelihood, Positive, Real, Values


class Cauchy(Likelihood):
    """Centred on loc, with half its mass within scale of it, and tails too heavy for a mean."""

    kind = "cauchy"
    serves_as_prior = True
    loc: Real
    scale: Positive

    def log_density(self, x: Array) -> Values:
        return np.log(self.scale / np.pi) - np.log((x - self.loc) ** 2 + self.scale**2)

    def log_cdf(self, x: Array) -> Values:
        return np.log(np.arctan2(self.scale, self.loc - x) / np.pi)

    def log_sf(self, x: Array) -> Values:
        return np.log(np.arctan2(self.scale, x - self.loc) / np.pi)

    def expectation(self) -> Values:
        return np.full((), np.nan)

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return self.loc + self.scale * rng.standard_cauchy(shape)

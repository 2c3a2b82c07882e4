import numpy as np
import scipy

from bayesrun.plugin import Array, Likelihood, Positive, Real, Values


class Normal(Likelihood):
    """The bell curve, with this mean and standard deviation."""

    kind = "normal"
    serves_as_prior = True
    least_squares = "mean"
    mean: Real
    sd: Positive

    def log_density(self, x: Array) -> Values:
        return self.log_total((np.ones(()), x, np.zeros(())))

    def statistics(self, x: Array, weights: Array) -> tuple[Values, ...]:
        # Squares are taken about the centre, so that data far from 0 loses no digits.
        centre = np.average(x, weights=weights)
        return weights.sum(), centre, weights @ (x - centre) ** 2

    def log_total(self, statistics: tuple[Array, ...]) -> Values:
        n, centre, squares = statistics
        constant = n * np.log(self.sd * np.sqrt(2 * np.pi)) + squares / (2 * self.sd**2)
        return (centre - self.mean) ** 2 * (-n / (2 * self.sd**2)) - constant

    def log_cdf(self, x: Array) -> Values:
        return scipy.special.log_ndtr((x - self.mean) / self.sd)

    def log_sf(self, x: Array) -> Values:
        return scipy.special.log_ndtr((self.mean - x) / self.sd)

    def expectation(self) -> Values:
        return self.mean

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return rng.normal(self.mean, self.sd, shape)

import numpy as np

from bayesrun.plugin import Array, Likelihood, Positive, Real, Values
from bayesrun_plugins.student_t import StudentT


class Cauchy(Likelihood):
    """Centred on loc, with half its mass within scale of it, and tails too heavy for a mean."""

    kind = "cauchy"
    serves_as_prior = True
    loc: Real
    scale: Positive

    @property
    def _as_student(self) -> StudentT:
        return StudentT.model_construct(loc=self.loc, scale=self.scale, df=np.ones(()))

    def log_density(self, x: Array) -> Values:
        return self._as_student.log_density(x)

    def log_joint(self, x: Array) -> Values:
        return self._as_student.log_joint(x)

    def log_cdf(self, x: Array) -> Values:
        return np.log(np.arctan2(self.scale, self.loc - x) / np.pi)

    def log_sf(self, x: Array) -> Values:
        return np.log(np.arctan2(self.scale, x - self.loc) / np.pi)

    def expectation(self) -> Values:
        return np.full((), np.nan)

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        return self.loc + self.scale * rng.standard_cauchy(shape)

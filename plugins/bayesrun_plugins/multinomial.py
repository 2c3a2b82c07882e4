from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import scipy
from pydantic import Field

from bayesrun.plugin import Array, Count, Likelihood, Probability, Range, Values
from bayesrun_plugins.binomial import times


def not_adding_to_one(probabilities: Sequence[Array]) -> Iterator[tuple[Array, str]]:
    total = np.asarray(sum(probabilities))
    wrong = np.abs(total - 1) > 1.0000001e-6
    if wrong.any():
        yield wrong, f"the probabilities must add up to 1, not {total[wrong].flat[0]:.8g}"


class Multinomial(Likelihood):
    """Counts in several categories, with probabilities p. n sizes predictions and simulations."""

    kind = "multinomial"
    support = Range(0, whole=True)
    p: list[Probability] = Field(min_length=2)
    n: Count = cast(Array, 1)

    def parts(self) -> int:
        return len(self.p)

    def faults(self) -> Iterator[tuple[Array, str]]:
        return not_adding_to_one(self.p)

    def log_density(self, x: list[Array]) -> Values:
        log_factorial = scipy.special.gammaln
        logs: Values = log_factorial(sum(x) + 1) - sum(log_factorial(count + 1) for count in x)
        for count, p in zip(x, self.p, strict=True):
            logs = logs + times(count, np.log(p))
        return logs

    def expectation(self) -> list[Array]:
        return [self.n * p for p in self.p]

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> list[Array]:
        p = np.stack(np.broadcast_arrays(*self.p), axis=-1)
        counts = rng.multinomial(self.n.astype(int), p / p.sum(-1, keepdims=True), shape)
        return list(np.moveaxis(counts, -1, 0))

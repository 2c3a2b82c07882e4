from typing import Annotated, Literal, TypeAlias, cast

import numpy as np
import scipy
from pydantic import Field, StrictBool

from bayesrun.plugin import Array, Count, Likelihood, Range, Values

_First: TypeAlias = Literal["unknown"] | Annotated[Array, Range(whole=True)]
_REMEMBERED = ("drawn", "least", "most", "repeat", "sum")


class UniformSerial(Likelihood):
    """Serial numbers drawn evenly from count consecutive ones, beginning at first.

    Each has probability 1/count, or 1/(count - drawn) without replacement. With `first: unknown`
    the likelihood is multiplied by the number of starts that fit every serial seen.
    """

    kind = "uniform-serial"
    support = Range(whole=True)
    count: Count
    first: _First = Field(default=cast(Array, 1), union_mode="left_to_right")
    replacement: StrictBool = True

    def remember(self, x: Array) -> dict[str, Array]:
        if self.replacement and not isinstance(self.first, str):
            return {}

        def running(step: np.ufunc, values: Array, start: float) -> Values:
            return step.accumulate(np.insert(values.astype(float), 0, start, axis=0))

        ordered = np.sort(x, axis=0, kind="stable")
        repeats = np.zeros(x.shape, dtype=bool)
        later = np.argsort(x, axis=0, kind="stable")[1:]
        np.put_along_axis(repeats, later, ordered[1:] == ordered[:-1], axis=0)
        return {
            "drawn": running(np.add, np.ones(x.shape), 0),
            "least": running(np.minimum, x, np.inf),
            "most": running(np.maximum, x, -np.inf),
            "repeat": np.insert(repeats, len(x), False, axis=0),
            "sum": running(np.add, x, 0),
        }

    def log_density(self, x: Array) -> Values:
        return self.log_total((np.ones(()), x, x, *self.memory.values()))

    def statistics(self, x: Array, weights: Array) -> tuple[Values, ...]:
        earlier = [v.any() if name == "repeat" else v[0] for name, v in self.memory.items()]
        return weights.sum(), x.min(), x.max(), *earlier

    def log_total(self, statistics: tuple[Array, ...]) -> Values:
        n, least, most, *remembered = statistics
        if not isinstance(self.first, str) and self.count.max() <= (most - self.first).min():
            return np.full((), -np.inf)  # A block of counts that are all too small.
        before = dict(zip(_REMEMBERED, remembered, strict=False))
        if self.replacement:
            logs = -n * np.log(self.count)
        else:
            left = self.count - before["drawn"]
            ways = scipy.special.gammaln(n) - scipy.special.betaln(left - n + 1, n)
            logs = np.where((left >= n) & (before["repeat"] == 0), -ways, -np.inf)
        if not isinstance(self.first, str):
            fits = (self.count > most - self.first) & (least >= self.first)
            return np.where(fits, logs, -np.inf)
        spread = np.maximum(most, before["most"]) - np.minimum(least, before["least"])
        starts, starts_before = self.count - spread, self.count - (before["most"] - before["least"])
        share = starts / np.where(before["drawn"] > 0, starts_before, 1)
        return np.where(starts > 0, logs + np.log(share), -np.inf)

    def possible(self) -> Array | bool:
        return self.count > (0 if self.replacement else self.memory.get("drawn", 0))

    def is_proper(self) -> bool:
        return not isinstance(self.first, str)

    def advice(self) -> str:
        advice = "The range of count must reach every serial, and none may lie below first."
        if self.replacement:
            return advice
        return f"{advice} With replacement: false, a serial can appear only once."

    def _starts(self) -> tuple[Array, Array]:
        """The lowest and highest first number that the serials so far allow."""
        if isinstance(self.first, str):
            return self.memory["most"] - self.count + 1, self.memory["least"]
        return self.first, self.first

    def expectation(self) -> Values:
        lowest, highest = self._starts()
        middle = (lowest + highest + self.count - 1) / 2
        if self.replacement:
            return middle
        return (middle * self.count - self.memory["sum"]) / (self.count - self.memory["drawn"])

    def _share_up_to(self, x: Array) -> Values:
        lowest, highest = self._starts()
        reached = np.clip(x - lowest + 1, 0, self.count)
        if isinstance(self.first, str):
            # Average over the starts: each later one reaches one serial fewer, down to none.
            starts, fewest = highest - lowest + 1, np.clip(x - highest, 0, self.count)
            in_full = np.clip(x - lowest + 1 - self.count, 0, starts)
            in_part = (reached - fewest) * (reached + fewest + 1) / 2
            reached = (in_part + in_full * self.count) / starts
        if self.replacement:
            return reached / self.count
        taken = np.searchsorted(np.sort(self.seen), x, side="right")
        return np.clip((reached - taken) / (self.count - len(self.seen)), 0, 1)

    def log_cdf(self, x: Array) -> Values:
        return np.log(self._share_up_to(x))

    def log_sf(self, x: Array) -> Values:
        return np.log1p(-self._share_up_to(x))

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        first = 1 if isinstance(self.first, str) else self.first
        if self.replacement:
            return first + rng.integers(self.count.astype(int), size=shape)
        counts = np.broadcast_to(self.count, shape)[0].astype(int)
        if counts.min() < shape[0]:
            raise ValueError(f"{counts.min()} serials are too few for {shape[0]} draws")
        draws = [rng.choice(count, shape[0], replace=False) for count in counts]
        return first + np.transpose(draws)

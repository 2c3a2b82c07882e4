"""Maps an axis's range onto the real line, where a posterior is more nearly normal."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.core.grid import as_decimals
from bayesrun.model.axis import AxisSpec

_LARGEST, _SMALLEST = 1e100, 1e-280
"""Squares of the first, and volumes near the second, are still floating-point numbers."""
_NEAREST = 1e-12
"""The least distance from a bound, as a share of it. Nearer than that, rounding takes over."""
_STRAIGHT = 40
"""A range that is straight in the middle bends only within one such part of each end."""


@dataclass(frozen=True)
class Coordinate:
    """The real line itself. A position z stands for the value x(z)."""

    name: str
    spec: AxisSpec
    low: float
    high: float
    among: int
    """How many axes share its points, whose volumes are products over them all."""
    computable: tuple[float, ...] = ()
    """Its limits, if the model's formulas give out before floating point does."""

    def values(self, positions: Array) -> Array:
        return positions

    def positions(self, values: Array) -> Array:
        return values

    def log_slope(self, positions: Array) -> Array:
        """log |dx/dz|."""
        return np.zeros(positions.shape)

    @property
    def middle(self) -> float:
        """A plain value: 0 if the range holds both signs, and else its middle or 1 from its end."""
        if self.low < 0 < self.high:
            return 0
        if math.isfinite(self.high - self.low):
            return (self.low + self.high) / 2
        return self.low + 1 if math.isfinite(self.low) else self.high - 1

    def is_logarithmic(self, position: float) -> bool:
        """Whether a step in position multiplies the distance from a bound here, and not adds."""
        return bool(np.ptp(self.log_slope(position + np.array([-1.0, 0, 1]))) > 0.2)

    def allowed(self, positions: Array) -> Array:
        """The nearest positions that can be evaluated as they are."""
        return np.asarray(positions[~np.isnan(positions)].clip(*self.limits))

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The values that the lowest and the highest positions approach."""
        return self.low, self.high

    @cached_property
    def limits(self) -> Array:
        """The lowest and the highest position whose value can be computed with."""
        if self.computable:
            return np.array(self.computable)
        gaps = [
            max(_NEAREST * abs(end), _SMALLEST ** (1 / self.among)) for end in (self.low, self.high)
        ]
        low = self.low + gaps[0] if math.isfinite(self.low) else -_LARGEST
        high = self.high - gaps[1] if math.isfinite(self.high) else _LARGEST
        return np.sort(self.positions(np.array([low, high])))


class HalfLine(Coordinate):
    """The distance from the only bound is exp(z), as suits a scale.

    Where the range holds both signs, it is a multiple of log(1 + exp(z)), which soon runs straight.
    """

    @cached_property
    def ends(self) -> tuple[float, float]:
        return (self.low, self.high) if math.isfinite(self.low) else (self.high, self.low)

    @cached_property
    def _unit(self) -> float:
        return 2 * abs(self.ends[0]) / _STRAIGHT if self.low < 0 < self.high else 0

    def values(self, positions: Array) -> Array:
        distances = self._unit * _softplus(positions) if self._unit else np.exp(positions)
        return np.asarray(self.ends[0] + np.sign(self.ends[1]) * distances)

    def positions(self, values: Array) -> Array:
        distances = (values - self.ends[0]) * np.sign(self.ends[1])
        return _unsoftplus(distances / self._unit) if self._unit else np.log(distances)

    def log_slope(self, positions: Array) -> Array:
        return math.log(self._unit) - _softplus(-positions) if self._unit else positions


class Interval(Coordinate):
    """x - low is a multiple of softplus(z) - softplus(z - length).

    With a length of 1 that is nearly a logistic curve. A range that holds both signs, or lies far
    from 0, is one for a location, and gets a long straight middle so that ridges stay straight.
    """

    @cached_property
    def _length(self) -> float:
        is_a_scale = 0 <= 3 * self.low <= self.high or self.low <= 3 * self.high <= 0
        return 1 if is_a_scale else _STRAIGHT

    @cached_property
    def _unit(self) -> float:
        return (self.high - self.low) / self._length

    def values(self, positions: Array) -> Array:
        nearer = np.minimum(positions, self._length - positions)
        distances = self._unit * (_softplus(nearer) - _softplus(nearer - self._length))
        return np.asarray(
            np.where(nearer == positions, self.low + distances, self.high - distances)
        )

    def positions(self, values: Array) -> Array:
        above, below = (values - self.low) / self._unit, (self.high - values) / self._unit
        return np.asarray(_unsoftplus(above) - np.log(-np.expm1(-below)))

    def log_slope(self, positions: Array) -> Array:
        scale = math.log(-self._unit * math.expm1(-self._length))
        return np.asarray(scale - _softplus(-positions) - _softplus(positions - self._length))


class Steps(Coordinate):
    """Separate values, each of which owns the positions that round to it.

    z is log(1 + the count of steps) above a lowest value or, if there is none, that count.
    """

    @cached_property
    def step(self) -> float:
        return self.spec.step or 1

    @cached_property
    def _origin(self) -> float:
        return self.low if math.isfinite(self.low) else self.spec.origin

    def counts(self, positions: Array) -> Array:
        """Of steps from the origin, before rounding."""
        return np.expm1(positions) if math.isfinite(self.low) else positions

    def at_counts(self, counts: Array) -> Array:
        return np.log1p(counts) if math.isfinite(self.low) else counts

    def rounded(self, positions: Array) -> Array:
        return self.at_counts(np.rint(self.counts(positions)))

    def allowed(self, positions: Array) -> Array:
        return self.rounded(super().allowed(positions))

    def beside(self, position: float, steps: Array) -> Array:
        return self.at_counts(self.counts(np.array([position])) + steps)

    def values_at_counts(self, counts: Array) -> Array:
        values = np.asarray(self._origin + self.step * counts, dtype=float)
        if self.step % 1 or self._origin % 1:
            ordinary = np.abs(counts) < 1e6
            values[ordinary] = as_decimals(values[ordinary], abs(self._origin) + 1e6 * self.step)
        return values

    def values(self, positions: Array) -> Array:
        return self.values_at_counts(np.rint(self.counts(positions)))

    def positions(self, values: Array) -> Array:
        return self.at_counts((values - self._origin) / self.step)

    def log_slope(self, positions: Array) -> Array:
        """Volumes count values, whatever the step."""
        return positions if math.isfinite(self.low) else np.zeros(positions.shape)

    @cached_property
    def limits(self) -> Array:
        ends = np.array([self.low - 0.4999 * self.step, self.high + 0.4999 * self.step])
        return self.positions(ends.clip(-_LARGEST, _LARGEST))


def coordinate(name: str, spec: AxisSpec, low: float, high: float, among: int) -> Coordinate:
    if spec.step:
        first, last = (np.round((end - spec.origin) / spec.step, 6) for end in (low, high))
        low, high = spec.origin + spec.step * np.array([np.ceil(first), np.floor(last)])
        return Steps(name, spec, low, high, among)
    bounds = math.isfinite(low) + math.isfinite(high)
    return (Coordinate, HalfLine, Interval)[bounds](name, spec, low, high, among)


def _softplus(z: Array) -> Array:
    return np.asarray(np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))))


def _unsoftplus(x: Array) -> Array:
    return np.asarray(x + np.log(-np.expm1(-x)))

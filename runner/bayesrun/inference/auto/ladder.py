"""The mass along one axis, the spine, as a row of rungs.

At each rung the spine is held fixed and the other axes get a normal approximation, as in Tierney
and Kadane (1986). So a ladder bends with a ridge, widens with a funnel, and measures how its tails
fall off. With one axis, it is simply an adaptive grid.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.coordinates import Coordinate, Steps

_OUTERMOST = 0.1
"""A sum is judged to have a limit by this last share of a tail, on a log scale."""
_HEAVY = 1e6
_PRESSED = 25
"""A tail that reaches the limit of arithmetic at less than this depth has mass beyond it."""


@dataclass(frozen=True)
class Ladder:
    coordinate: Coordinate
    spine: int
    stratum: int
    peaks: Array
    widths: Array
    """The position and the standard deviation of each peak that it starts from, heaviest first."""
    centres: Array
    """A row for each rung, in the order of the spine."""
    factors: Array
    """Of the other axes' covariance, by Cholesky."""
    logs: Array
    """The log of the spine's marginal density."""

    @cached_property
    def positions(self) -> Array:
        return self.centres[:, self.spine]

    @cached_property
    def others(self) -> Array:
        return np.delete(np.arange(self.centres.shape[1]), self.spine)

    @cached_property
    def tails(self) -> tuple["Tail", "Tail"]:
        return Tail(self, -1), Tail(self, 1)

    @cached_property
    def log_total(self) -> float:
        return self._log_integral(self.logs)

    @cached_property
    def log_shares(self) -> Array:
        """Three rows: the log density of the shares of the total, the mean and the variance."""
        growth = np.log1p(self.distances(0))
        rows = [self.logs + power * growth for power in range(3)]
        return np.array([row - self._log_integral(row) for row in rows])

    def _log_integral(self, logs: Array) -> float:
        total = np.logaddexp.reduce(log_areas(self.positions, logs))
        if isinstance(self.coordinate, Steps):  # It is at least what any one value holds.
            total = max(total, (logs - self.coordinate.log_slope(self.positions)).max())
        return float(total)

    def distances(self, peak: int) -> Array:
        """Of each rung's value from one peak's, in that peak's widths."""
        each, centre, width = self.coordinate, self.peaks[[peak]], self.widths[peak]
        width = min(width, 1) if each.is_logarithmic(centre[0]) else width
        unit = max(np.exp(each.log_slope(centre))[0] * width, 1e-290)
        unit = max(unit, 1) * each.step if isinstance(each, Steps) else unit
        distances = np.abs(each.values(self.positions) - each.values(centre)) / unit
        return np.asarray(distances.clip(max=1e150))

    def quantiles(self, levels: Array) -> Array:
        """Roughly, as positions."""
        below = np.cumsum(np.exp(log_areas(self.positions, self.logs) - self.log_total))
        return np.asarray(np.interp(levels, np.append(0, below), self.positions))


class Tail:
    """The rungs past a ladder's last peak on one side. Its arrays run outwards."""

    def __init__(self, ladder: Ladder, sign: int) -> None:
        self.sign, self._ladder, side = sign, ladder, int(sign > 0)
        self._peak = int(np.argmax(sign * ladder.peaks))
        self.start, self.width = ladder.peaks[self._peak], ladder.widths[self._peak]
        outwards = np.arange(len(ladder.logs))[::sign]
        first = np.searchsorted(sign * ladder.positions[outwards], sign * self.start)
        self._rungs = outwards[min(first, len(outwards) - 1) :]
        self.positions, self.logs = ladder.positions[self._rungs], ladder.logs[self._rungs]
        each = ladder.coordinate
        self.bound = each.ends[side]
        """The value that it approaches."""
        self.is_open = math.isinf(self.bound)
        self.is_at_limit = bool(self.positions[-1] == each.allowed(each.limits)[side])
        has_last_step = isinstance(each, Steps) and self.is_at_limit and not self.is_open
        self.is_walled = bool(self.logs[-1] == -np.inf or has_last_step)

    @cached_property
    def depths(self) -> Array:
        """How far the log mass for each doubling of the distance lies below the total."""
        way = np.abs(self.positions - self.start) + self.width
        return np.asarray(self._ladder.log_total - self.logs - np.log(way))

    @cached_property
    def distances(self) -> Array:
        return self._ladder.distances(self._peak)[self._rungs]

    @property
    def is_heavy(self) -> bool:
        """Whether it has gone very far and is still not deep, as under a power law of low order."""
        return self.is_open and not self.is_walled and self.distances[-1] > _HEAVY

    @property
    def is_rising(self) -> bool:
        """Whether each doubling of the distance still adds more mass than the one before."""
        earlier = np.searchsorted(self.distances, self.distances[-1] / _HEAVY**0.5)
        return self.is_heavy and bool(self.depths[-1] < self.depths[earlier] - 3)

    @cached_property
    def outermost(self) -> float:
        """The position at which its outermost stretch starts."""
        way = np.arcsinh(self.distances) if self.is_open else np.abs(self.positions - self.start)
        start = (1 - _OUTERMOST) * way[-1]
        if self.depths[-1] > 2 * _PRESSED:  # It may have passed over another peak on its way down.
            start = max(start, way[np.flatnonzero(self.depths < _PRESSED).max(initial=-1) + 1])
        return float(np.interp(start, way, self.positions))

    def outer_share(self, power: int) -> float:
        """How much of the total (power 0), or of a moment, is due to its outermost stretch."""
        logs = self._ladder.log_shares[power, self._rungs].clip(-1e300)
        way, start = self.sign * self.positions, self.sign * self.outermost
        outer = np.append(start, way[way > start])
        return float(np.exp(log_areas(outer, np.interp(outer, way, logs))).sum())

    @property
    def decay(self) -> float:
        """The rate at which its log density goes on falling, too near a bound to compute.

        inf if no mass is left there.
        """
        if self.is_open or self.is_walled or not self.is_at_limit or self.depths[-1] > _PRESSED:
            return math.inf
        positions, logs = self._ladder.positions, self._ladder.logs
        away = np.abs(positions - self.positions[-1])
        inner = np.argmin(np.where(away >= min(3, away.max()), away, np.inf))
        return float((logs[inner] - self.logs[-1]) / away[inner])


def log_areas(positions: Array, logs: Array) -> Array:
    """The log of the integral across each gap, of a density whose log is linear there."""
    rises = np.abs(np.diff(logs.clip(-1e300))).clip(1e-12)
    tops = np.maximum(logs[:-1], logs[1:])
    return np.asarray(tops + np.log(np.diff(positions) * -np.expm1(-rises) / rises))

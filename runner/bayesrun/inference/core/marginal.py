"""The distribution of one quantity: its quantiles, its interval and its highest-mass set."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from bayesrun.arrays import Array
from bayesrun.inference.core.sums import at_shares, first_to_reach, less_rounding

_SMOOTHED_SDS, _SMOOTHED_POINTS, _SMOOTHING = 3.5, 175, 4
"""A smooth density reaches so many sds each way, on so many points, averaged over so many."""
_VALLEY = 5
"""A gap between quantiles that is so many times its neighbours spans a valley."""
_UNDEFINED_MASS = 1e-7
"""A quantity that is undefined with more probability than this has no quantiles."""


@dataclass(frozen=True)
class Marginal:
    values: Array
    """Increasing, unless they are labels' codes."""
    probabilities: Array
    """Along the last dimension. Any before it are for steps or histories."""
    widths: Array | None = None
    interpolated: bool = False
    """True if the runner chose the values, which then must not show in the quantiles."""
    within_bin: Callable[[int], "Marginal"] | None = None
    """Set if the values are the upper ends of bins. It gives the values that one bin holds."""

    @classmethod
    def pooled(cls, values: Array, mass: Array) -> "Marginal":
        """Of values in any order. Those that differ only by rounding become one."""
        if not len(values):
            return cls(values, mass)
        order = np.argsort(values)
        values = values[order]
        slack = np.minimum(1e-12 * np.abs(values[1:]), 1e-3)
        starts = np.flatnonzero(np.concatenate([[True], np.diff(values) > slack]))
        if len(starts) == len(values):
            return cls(values, mass[..., order])
        return cls(values[starts], np.add.reduceat(mass[..., order], starts, -1))

    @property
    def heights(self) -> Array:
        """What ranks the values, however they are spaced."""
        return self.probabilities if self.widths is None else self.probabilities / self.widths

    def part(self, kept: slice | Array) -> "Marginal":
        values, mass = self.values[kept], self.probabilities[..., kept]
        widths = None if self.widths is None else self.widths[kept]
        return replace(self, values=values, probabilities=mass, widths=widths)

    def finite(self) -> "Marginal":
        return self.part(slice(*np.searchsorted(self.values, [np.finfo(float).min, np.inf])))

    def binned(self, most: int) -> "Marginal":
        """Neighbours added together under the first of them, if there are too many."""
        if len(self.values) <= most:
            return self
        starts = np.arange(0, len(self.values), -(-len(self.values) // most))
        return Marginal(self.values[starts], np.add.reduceat(self.probabilities, starts))

    def smoothed(self) -> "Marginal":
        """A smooth density, from the uneven weights of scattered points.

        The gaps between quantiles at even steps of the probit are averaged with their neighbours'.
        That leaves a normal as it is, and adapts by itself to skew, bounds and several peaks.
        """
        probits = np.linspace(-_SMOOTHED_SDS, _SMOOTHED_SDS, _SMOOTHED_POINTS + 1)
        levels = scipy.special.ndtr(probits)
        edges = replace(self, interpolated=True).quantiles(*levels)
        gaps = np.diff(edges)
        if not (gaps > 0).all():
            return self
        logs = np.log(gaps)
        nearby = np.median(sliding_window_view(np.pad(logs, 6, "edge"), 13), 1)
        is_valley = logs > nearby + np.log(_VALLEY)
        kernel = np.exp(-0.5 * (np.arange(-12, 13) / _SMOOTHING) ** 2)
        padded = np.pad(np.where(is_valley, nearby, logs), 12, "reflect", reflect_type="odd")
        widths = np.exp(np.convolve(padded, kernel / kernel.sum(), "valid"))
        # A gap that spans a valley keeps its width, and is a low point at either side of that.
        insets = np.where(is_valley, np.minimum(widths, gaps / 3), gaps / 2)
        values = np.concatenate([edges[:-1] + insets, (edges[1:] - insets)[is_valley]])
        order, owners = (
            np.argsort(values),
            np.append(np.arange(len(gaps)), np.flatnonzero(is_valley)),
        )
        mass = np.diff(levels) / np.ptp(levels) / (1 + is_valley)
        widths = np.where(is_valley, gaps / 2, widths)
        return Marginal(values[order], mass[owners[order]], widths[owners[order]], True)

    def at_shares(self, *shares: float) -> Array:
        return np.take(self.values, at_shares(self.probabilities, *shares))

    def quantiles(self, *levels: float) -> Array:
        """The smallest values whose cumulative probability reaches each level."""
        mass = self.probabilities
        total = mass.sum(-1, keepdims=True)
        if total.min() < 1 - _UNDEFINED_MASS:
            return np.full(len(levels), np.nan)
        targets = less_rounding(np.array(levels), len(self.values)) * total
        if self.interpolated:
            below = np.cumsum(mass) - mass / 2
            below[[0, -1]] = 0, total[0]
            return np.asarray(np.interp(targets, below, self.values))
        indices = first_to_reach(mass, targets)
        if self.within_bin is None:
            return np.take(self.values, indices)
        remainders = targets - (np.cumsum(mass) - mass)[indices]
        bins = zip(map(self.within_bin, indices), remainders, strict=True)
        return np.array([b.values[first_to_reach(b.probabilities, rest)] for b, rest in bins])

    def interval(self, level: float) -> Array:
        """The equal-tailed credible interval."""
        return self.quantiles((1 - level) / 2, (1 + level) / 2)

    def highest_mass_set(self, level: float, slack: float = 0) -> Array:
        """A mask of the smallest set of highest values that reaches the level.

        Heights within the ratio `slack` of each other are tied, and of those the first are taken.
        """
        mass, heights, count = self.probabilities, self.heights, len(self.values)
        target = less_rounding(np.array([level]), count)
        if self.widths is None and mass.ndim == 1:
            # Values below this floor hold under 1 - level between them, so none can be needed.
            ranked = mass[mass >= (1 - level) / count]
            ranked[::-1].sort()
            floor = ranked[first_to_reach(ranked, target)]
            del ranked
        else:
            floor = lowest_height_needed(heights, mass, target)
        inside: Array = heights >= floor * (1 - slack)
        tied = inside & (heights <= floor * (1 + slack))
        if np.count_nonzero(tied) > floor.size:
            above = mass.sum(-1, keepdims=True, where=inside ^ tied)
            last = first_to_reach(mass * tied, target - above)
            inside ^= tied & (np.arange(count, dtype=np.int32) > last)
        return inside


def lowest_height_needed(heights: Array, mass: Array, targets: Array) -> Array:
    """For each target, the height above which that much of the mass lies."""
    order = np.argsort(-heights, -1)
    last = first_to_reach(np.take_along_axis(mass, order, -1), targets)
    return np.take_along_axis(heights, np.take_along_axis(order, last, -1), -1)

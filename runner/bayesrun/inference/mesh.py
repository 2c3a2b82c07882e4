"""Axes that the runner lays out: even where the mass is, ever sparser towards the limits.

The sparse values carry the width that they stand for, so sums over the axis stay sums over its
whole range, and a tail that reaches a billion times further costs only a few more values.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.grid import Axis, as_decimals
from bayesrun.model.sections import AxisSpec

Window: TypeAlias = tuple[float, float]
_GROWTHS = 1 + np.geomspace(0.002, 1e4, 200)
_MOST_WINDOWS = 4
_FAINT = 1e-7
_END_SHARES = 0.5 ** np.arange(1, 9)


@dataclass(frozen=True)
class Span:
    """The room that an axis has, as positions: counts of steps, logs of values, or values."""

    name: str
    spec: AxisSpec
    low: float
    high: float
    """Infinite for `stop: auto`."""

    @classmethod
    def declared(cls, name: str, spec: AxisSpec) -> "Span":
        unlimited = cls(name, spec, 0, np.inf)
        stop = np.inf if spec.stop == "auto" else spec.stop
        low, high = unlimited.positions(np.array([spec.start, stop], dtype=float))
        return cls(name, spec, float(low), float(high))

    @property
    def whole(self) -> bool:
        return self.spec.step is not None

    def positions(self, values: Array) -> Array:
        if self.spec.step is not None:
            return np.rint((values - (self.spec.start or 0)) / self.spec.step)
        return np.log(values) if self.spec.spacing == "log" else values

    def values(self, positions: Array) -> Array:
        if self.spec.step is not None:
            values = (self.spec.start or 0) + self.spec.step * positions
            ordinary = np.abs(positions) < 1e6
            largest = np.abs(values[ordinary]).max(initial=0)
            values[ordinary] = as_decimals(values[ordinary], largest)
            return values
        if self.spec.spacing != "log":
            return positions
        values = np.exp(positions)
        for end in (self.spec.start, self.spec.stop):
            if isinstance(end, int | float):
                values[np.isclose(values, end, rtol=1e-13, atol=0)] = end
        return values

    def value(self, position: float) -> float:
        return float(self.values(np.array([position], dtype=float))[0])

    def axis(self, positions: Array) -> Axis:
        values = self.values(positions)
        edges = np.concatenate([positions[:1] - self.whole, positions, positions[-1:] + self.whole])
        widths = (edges[2:] - edges[:-2]) / 2 * (values if self.spec.spacing == "log" else 1)
        far = values - values[0] > (values[-1] - values[0]) / 1000 if self.high == np.inf else None
        return Axis(self.name, values, (), not self.whole, widths, far)

    def first_window(self, points: int) -> Window:
        if self.high < np.inf:
            return self.low, self.high
        return self.low, self.low + (points if self.whole else max(1, abs(self.low)))

    def snapped(self, window: Window) -> Window:
        """An edge that misses an end only by rounding moves onto it, leaving no sliver between."""
        low, high = window
        slack = (high - low) * 1e-6
        return (
            self.low if low < self.low + slack else low,
            self.high if high > self.high - slack else high,
        )

    def core(self, windows: list[Window], points: int) -> list[Array]:
        """The evenly spaced positions in each window."""
        count = max(points // len(windows), 2)
        if not self.whole:
            return [np.unique(np.linspace(low, high, count)) for low, high in windows]
        strides = [np.ceil((high - low + 1) / count) for low, high in windows]
        return [
            np.append(np.arange(*ends, step), ends[1])
            for ends, step in zip(windows, strides, strict=True)
        ]

    def layout(self, windows: list[Window], points: int, tail: int, reach: float) -> Array:
        """Positions: `points` in the windows, and up to `tail` on each side of each.

        An open axis goes `reach` times as far as its last window.
        """
        cores = self.core(windows, points)
        middles = [(left[-1] + right[0]) / 2 for left, right in pairwise(cores)]
        high = self.high if self.high < np.inf else self._beyond(cores[-1][-1], reach)
        parts = list(cores)
        for core, below, above in zip(cores, [self.low, *middles], [*middles, high], strict=True):
            spacing = core[1] - core[0] if len(core) > 1 else 1
            parts.append(_stretch(core[0], below, spacing, tail))
            parts.append(_stretch(core[-1], above, spacing, tail))
        positions = np.concatenate(parts)
        positions = np.unique(np.rint(positions) if self.whole else positions)
        return positions if self.whole or points < 200 else self._with_fine_ends(positions)

    def further(self, position: float, count: int) -> Array:
        """Positions past the last of an open axis, for a tail that falls off very slowly."""
        return np.array([self._beyond(position, far) for far in np.geomspace(0.2, 1e40, count)])

    def _beyond(self, position: float, reach: float) -> float:
        if self.spec.spacing == "log":
            return position + float(np.log1p(reach))
        return position + reach * (position - self.low + self.whole)

    def _with_fine_ends(self, positions: Array) -> Array:
        """A density such as x^0.01 does all its rising inside the first gap, so split that."""
        ends = [positions[:2]] if self.high == np.inf else [positions[:2], positions[:-3:-1]]
        splits = [
            end + (inner - end) * _END_SHARES
            for end, inner in ends
            if abs(inner - end) > 1e-11 * abs(end)
        ]
        return np.union1d(positions, splits)


def _stretch(start: float, end: float, spacing: float, most: int) -> Array:
    """Positions after `start` up to `end`, whose gaps grow from `spacing` as slowly as they can."""
    if start == end:
        return np.zeros(0)
    spacing = max(spacing, abs(end - start) * 1e-300)
    counts = np.log1p(abs(end - start) / spacing * (1 - 1 / _GROWTHS)) / np.log(_GROWTHS)
    choice = min(int(np.searchsorted(-counts, -most)), len(counts) - 1)
    count = max(min(round(counts[choice]), most), 1)
    distances = np.cumsum(_GROWTHS[choice] ** np.arange(count))
    return np.append(start + (end - start) * distances[:-1] / distances[-1], end)


def find_windows(
    positions: Array, mass: Array, heights: Array | None, tail: float, *, is_open: bool
) -> list[Window]:
    """Where an axis's mass lies, or may yet turn out to lie.

    `heights` is the log density's profile. A window holds all but `tail` of its peak's mass at
    each end, with room to spare.
    """
    alive = mass > _FAINT**2
    summits = np.ones(len(mass), dtype=bool)
    if heights is not None and len(heights) > 2:
        summits, hopes = _summits(heights)
        alive |= summits & (hopes > heights.max() + np.log(_FAINT))
    ends = np.flatnonzero(np.diff(alive, prepend=False, append=False)).reshape(-1, 2)
    runs = [slice(*run) for run in ends] if len(ends) <= 100 else [slice(ends[0, 0], ends[-1, 1])]
    # Where cells grow wider, a tail's mass can rise again without being a peak.
    runs = [run for run in runs if summits[run].any() or mass[run].sum() > 1e-3]
    return _merged([_window(positions, mass, run, tail, is_open) for run in runs])


def _summits(heights: Array) -> tuple[Array, Array]:
    """The local maxima, and how high a peak beside each could be: a part of the drop higher."""
    drops = heights - np.array([np.roll(heights, 1), np.roll(heights, -1)])
    drops[0, 0] = drops[1, -1] = 0
    return np.all(drops >= 0, axis=0), heights + np.where(np.isfinite(drops), drops, 0).max(0) / 2


def _window(positions: Array, mass: Array, run: slice, tail: float, is_open: bool) -> Window:
    cumulative = np.cumsum(mass[run] + 1e-300)

    def around(lower: float, upper: float) -> Window:
        marks = run.start + np.searchsorted(cumulative, np.array([lower, upper]) * cumulative[-1])
        return positions[max(marks[0] - 1, 0)], positions[min(marks[1] + 1, len(positions) - 1)]

    least, most = around(_FAINT, 1 - _FAINT)
    low, high = around(tail, 1 - tail)
    room = 2 * (high - low)
    quartile, last_quartile = around(0.25, 0.75)
    if is_open and high - low > 200 * (last_quartile - quartile):
        # Even spacing across so heavy a tail would step over the body.
        low, high = around(0.25, 0.5)
        room = 30 * (high - low)
    return max(least, low - room), min(most, high + room)


def _merged(windows: list[Window]) -> list[Window]:
    while len(windows) > 1:
        apart = [(c - b) / max(b - a, d - c) for (a, b), (c, d) in pairwise(windows)]
        if min(apart) > 2 and len(windows) <= _MOST_WINDOWS:
            break
        nearest = int(np.argmin(apart))
        windows[nearest : nearest + 2] = [(windows[nearest][0], windows[nearest + 1][1])]
    return windows

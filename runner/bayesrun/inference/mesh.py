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
        cores, high = self.core(windows, points), self.high
        if high == np.inf:
            end = cores[-1][-1]
            high = end + (
                np.log(reach)
                if self.spec.spacing == "log"
                else reach * (end - self.low + self.whole)
            )
        middles = [(left[-1] + right[0]) / 2 for left, right in pairwise(cores)]
        parts = list(cores)
        for core, below, above in zip(cores, [self.low, *middles], [*middles, high], strict=True):
            spacing = core[1] - core[0] if len(core) > 1 else 1
            parts += [
                _stretch(core[0], below, spacing, tail),
                _stretch(core[-1], above, spacing, tail),
            ]
        positions = np.concatenate(parts)
        return np.unique(np.rint(positions) if self.whole else positions)


def _stretch(start: float, end: float, spacing: float, most: int) -> Array:
    """Positions after `start` up to `end`, whose gaps grow from `spacing` as slowly as they can."""
    if start == end:
        return np.zeros(0)
    counts = np.log1p(abs(end - start) / spacing * (1 - 1 / _GROWTHS)) / np.log(_GROWTHS)
    choice = min(int(np.searchsorted(-counts, -most)), len(counts) - 1)
    count = max(min(round(counts[choice]), most), 1)
    distances = np.cumsum(_GROWTHS[choice] ** np.arange(count))
    return np.append(start + (end - start) * distances[:-1] / distances[-1], end)


def find_windows(positions: Array, mass: Array, heights: Array | None, tail: float) -> list[Window]:
    """Where an axis's mass lies, or may yet turn out to lie.

    `heights` is the log density's profile. A window holds all but `tail` of its peak's mass at
    each end, with room to spare.
    """
    alive = mass > _FAINT**2
    if heights is not None and len(heights) > 2:
        # A peak between two values can be far higher than either, by a part of the drop beside it.
        drops = heights - np.array([np.roll(heights, 1), np.roll(heights, -1)])
        drops[0, 0] = drops[1, -1] = 0
        hope = heights + np.where(np.isfinite(drops), drops, 0).max(0) / 2
        alive |= (drops >= 0).all(0) & (hope > heights.max() + np.log(_FAINT))
    last = len(positions) - 1
    runs = np.flatnonzero(np.diff(alive, prepend=False, append=False)).reshape(-1, 2)
    if len(runs) > 100:
        runs = np.array([[runs[0, 0], runs[-1, 1]]])
    windows: list[Window] = []
    for start, stop in runs:
        cumulative = np.cumsum(mass[start:stop] + 1e-300)
        marks = np.searchsorted(
            cumulative, np.array([_FAINT, tail, 1 - tail, 1 - _FAINT]) * cumulative[-1]
        )
        least, low, high, most = positions[np.clip(start + marks + [-1, -1, 1, 1], 0, last)]
        windows.append((max(least, low - 2 * (high - low)), min(most, high + 2 * (high - low))))
    while len(windows) > 1:
        apart = [(c - b) / max(b - a, d - c) for (a, b), (c, d) in pairwise(windows)]
        if min(apart) > 2 and len(windows) <= _MOST_WINDOWS:
            break
        nearest = int(np.argmin(apart))
        windows[nearest : nearest + 2] = [(windows[nearest][0], windows[nearest + 1][1])]
    return windows

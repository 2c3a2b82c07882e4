"""Axes that the runner lays out: even where the mass is, ever sparser towards the limits.

The sparse values carry the width that they stand for, so sums over the axis stay sums over its
whole range, and a tail that reaches a billion times further costs only a few more values.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.windows import Window
from bayesrun.inference.core import Axis, Dimension
from bayesrun.inference.core.grid import as_decimals
from bayesrun.model.sections import AxisSpec

_GROWTHS = 1 + np.geomspace(0.002, 1e4, 200)
"""The ratios by which gaps may grow outside a window."""
_FINE_ENOUGH = 200
"""With fewer points, splitting the end gaps would take too large a share of them."""
_OUTERMOST = 1000
"""An open axis's outermost values are those past its length divided by this."""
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
    def has_step(self) -> bool:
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

    def dimension(self, positions: Array) -> Dimension:
        """With the weights of the trapezoid rule as volumes."""
        values = self.values(positions)
        edges = np.concatenate(
            [positions[:1] - self.has_step, positions, positions[-1:] + self.has_step]
        )
        widths = (edges[2:] - edges[:-2]) / 2 * (values if self.spec.spacing == "log" else 1)
        outermost = values - values[0] > (values[-1] - values[0]) / _OUTERMOST
        axis = Axis(self.name, values, self.spec)
        return Dimension((axis,), widths, outermost if self.high == np.inf else None)

    def first_window(self, points: int) -> Window:
        if self.high < np.inf:
            return self.low, self.high
        return self.low, self.low + (points if self.has_step else max(1, abs(self.low)))

    def snapped(self, window: Window) -> Window:
        """An edge that misses an end only by rounding moves onto it, leaving no sliver between."""
        low, high = window
        slack = (high - low) * 1e-6
        return (
            self.low if low < self.low + slack else low,
            self.high if high > self.high - slack else high,
        )

    def even_positions(self, windows: list[Window], points: int) -> list[Array]:
        """The evenly spaced positions in each window."""
        count = max(points // len(windows), 2)
        if not self.has_step:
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
        evens = self.even_positions(windows, points)
        middles = [(left[-1] + right[0]) / 2 for left, right in pairwise(evens)]
        high = self.high if self.high < np.inf else self._beyond(evens[-1][-1], reach)
        parts = list(evens)
        for even, below, above in zip(evens, [self.low, *middles], [*middles, high], strict=True):
            spacing = even[1] - even[0] if len(even) > 1 else 1
            parts.append(_stretch(even[0], below, spacing, tail))
            parts.append(_stretch(even[-1], above, spacing, tail))
        positions = np.concatenate(parts)
        positions = np.unique(np.rint(positions) if self.has_step else positions)
        return (
            positions if self.has_step or points < _FINE_ENOUGH else self._with_fine_ends(positions)
        )

    def further(self, position: float, count: int) -> Array:
        """Positions past the last of an open axis, for a tail that falls off very slowly."""
        return np.array([self._beyond(position, reach) for reach in np.geomspace(0.2, 1e40, count)])

    def _beyond(self, position: float, reach: float) -> float:
        if self.spec.spacing == "log":
            return position + float(np.log1p(reach))
        return position + reach * (position - self.low + self.has_step)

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

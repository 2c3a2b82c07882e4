"""Finds the windows of an axis: the stretches, one for each peak, in which its mass lies."""

from itertools import pairwise
from typing import TypeAlias

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.core.sums import at_shares

Window: TypeAlias = tuple[float, float]
_MOST_WINDOWS = 4
_MOST_PEAKS, _NOTABLE = 100, 1e-3
"""More peaks are a comb, which gets one window. A stretch with this mass gets one, peak or not."""
_HEAVY_TAIL, _BODY_ROOM = 200, 30
"""Past this many interquartile ranges, a window is fitted to the second quartile, with room."""
_FAINT = 1e-7
"""A peak or a tail with less mass than this needs no fine spacing."""
_FILLED, _OVERHANG, _FEW_STEPS = 0.6, 0.15, 20
"""Moving a window that fits this well would gain under twice the resolution, or a few steps."""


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
        summits, ceilings = _summits(heights)
        alive |= summits & (ceilings > heights.max() + np.log(_FAINT))
    ends = np.flatnonzero(np.diff(alive, prepend=False, append=False)).reshape(-1, 2)
    runs = (
        [slice(*run) for run in ends]
        if len(ends) <= _MOST_PEAKS
        else [slice(ends[0, 0], ends[-1, 1])]
    )
    # Where cells grow wider, a tail's mass can rise again without being a peak.
    runs = [run for run in runs if summits[run].any() or mass[run].sum() > _NOTABLE]
    return _merged([_window(positions, mass, run, tail, is_open) for run in runs])


def _summits(heights: Array) -> tuple[Array, Array]:
    """The local maxima, and how high a peak beside each could be: a part of the drop higher."""
    drops = heights - np.array([np.roll(heights, 1), np.roll(heights, -1)])
    drops[0, 0] = drops[1, -1] = 0
    return np.all(drops >= 0, axis=0), heights + np.where(np.isfinite(drops), drops, 0).max(0) / 2


def _window(positions: Array, mass: Array, run: slice, tail: float, is_open: bool) -> Window:
    def around(lower: float, upper: float) -> Window:
        marks = run.start + at_shares(mass[run] + 1e-300, lower, upper)
        return positions[max(marks[0] - 1, 0)], positions[min(marks[1] + 1, len(positions) - 1)]

    least, most = around(_FAINT, 1 - _FAINT)
    low, high = around(tail, 1 - tail)
    room = 2 * (high - low)
    quartile, last_quartile = around(0.25, 0.75)
    if is_open and high - low > _HEAVY_TAIL * (last_quartile - quartile):
        # Even spacing across so heavy a tail would step over the body.
        low, high = around(0.25, 0.5)
        room = _BODY_ROOM * (high - low)
    return max(least, low - room), min(most, high + room)


def _merged(windows: list[Window]) -> list[Window]:
    while len(windows) > 1:
        apart = [(c - b) / max(b - a, d - c) for (a, b), (c, d) in pairwise(windows)]
        if min(apart) > 2 and len(windows) <= _MOST_WINDOWS:
            break
        nearest = int(np.argmin(apart))
        windows[nearest : nearest + 2] = [(windows[nearest][0], windows[nearest + 1][1])]
    return windows


def are_close(windows: list[Window], found: list[Window], whole: bool) -> bool:
    """Whether each window found fills most of the earlier one, and hardly reaches out of it."""
    if len(windows) != len(found):
        return False
    for (low, high), (new_low, new_high) in zip(windows, found, strict=True):
        is_filled = new_high - new_low + _FEW_STEPS * whole > _FILLED * (high - low)
        if not is_filled or max(low - new_low, new_high - high) > _OVERHANG * (high - low):
            return False
    return True

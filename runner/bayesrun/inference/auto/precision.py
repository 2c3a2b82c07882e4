"""Finds where rounding has turned a formula into noise, as it does r / (r + 3) for a huge r.

A search would take the noise for peaks and its end for a wall. A smooth density has next to no
fourth difference across a short stretch, so that is the test.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.coordinates import Steps
from bayesrun.inference.auto.density import Density
from bayesrun.inference.auto.ladder import Ladder

_OFFSETS = 0.02 * np.arange(-3, 4)
"""In standard deviations."""
_EXTREME, _CLEAN_STRETCH = 20, 9
"""In logs: a scale this far from 1 is suspect, if the ladder also goes this far back from it."""
_FAINT_NOISE, _LOUD_NOISE = 1e-5, 0.01
_PROBED, _MOST_NOISY = np.linspace(0.004, 0.996, 64), 1


def without_noise(density: Density, ladders: Sequence[Ladder]) -> Density | None:
    """With each scale's limits drawn in to where the noise begins. None if there is none."""
    coordinates = list(density.coordinates)
    for ladder in _of_smooth_axes(density, ladders):
        each, positions = coordinates[ladder.spine], ladder.positions
        scales = each.log_slope(positions)
        for side, sign in enumerate((-1, 1)):
            is_outer = sign * (positions - each.positions(np.array([each.middle]))) > 0
            suspects = np.flatnonzero((np.abs(scales) > _EXTREME) & is_outer)
            noisy = suspects[_noise(density, ladder, ladder.centres[suspects]) > _FAINT_NOISE]
            if not len(noisy):
                continue
            limit = positions[noisy[::sign][0]] - 3 * sign
            if (sign * (limit - positions)).max() > _CLEAN_STRETCH:
                limits = each.limits.copy()
                limits[side] = limit
                coordinates[ladder.spine] = each = replace(each, computable=tuple(limits))
    is_same = coordinates == list(density.coordinates)
    return None if is_same else replace(density, coordinates=coordinates)


def noisy_axes(density: Density, ladders: Sequence[Ladder]) -> list[str]:
    """Those along which a part of the mass lies in noise, before a wall."""
    names = []
    walled = [ladder for ladder in ladders if any(tail.is_walled for tail in ladder.tails)]
    for ladder in _of_smooth_axes(density, walled):
        at = ladder.quantiles(_PROBED)
        centres = np.column_stack(
            [np.interp(at, ladder.positions, row) for row in ladder.centres.T]
        )
        if np.count_nonzero(_noise(density, ladder, centres) > _LOUD_NOISE) > _MOST_NOISY:
            names.append(ladder.coordinate.name)
    return list(dict.fromkeys(names))


def _of_smooth_axes(density: Density, ladders: Sequence[Ladder]) -> Iterator[Ladder]:
    """A linear model cancels nothing, and an axis under a comparison makes real steps."""
    for ladder in () if density.is_plain else ladders:
        name = ladder.coordinate.name
        is_stepped = any(each.has_steps_in(name) for _, each in density.target.model.expressions)
        if not is_stepped and not isinstance(ladder.coordinate, Steps):
            yield ladder


def _noise(density: Density, ladder: Ladder, centres: Array) -> Array:
    lines = np.repeat(centres[:, None], len(_OFFSETS), 1)
    lines[..., ladder.spine] += _OFFSETS * min(ladder.widths.min(), 1)
    logs = density(lines, np.full(len(centres), ladder.stratum))
    differences = np.abs(np.diff(logs, 4)).min(1) - 1e-6 * np.ptp(logs, axis=1)
    return np.asarray(np.where(np.isfinite(logs).all(1), differences, 0))

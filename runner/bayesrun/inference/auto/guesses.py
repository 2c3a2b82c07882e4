"""Where to start a climb from: scattered points, lines through a peak, and its reflections."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.coordinates import Coordinate
from bayesrun.inference.auto.density import Density
from bayesrun.inference.auto.newton import Fits

_CANDIDATES, _MORE_CANDIDATES = 256, 16_384
"""Starts are picked from so many random points: more, and wilder, if none has any density."""
_STARTS, _CHEAP_POINT = 8, 2e4
"""There are fewer where a point takes more densities than this."""
_SCAN_WORK, _FEWEST_SCANNED, _MOST_SCANNED = 1e6, 64, 4096
"""Lines get as many points as this work allows, within these numbers."""
_PLAIN_SEARCH, _WIDE_SEARCH = (3e5, 100), (1e7, 4000)
"""A round of looking for surprises takes at most this work, or these points a pair of axes."""
_ORDERS = 12
"""Lines reach this many powers of ten each way. Further out, formulas lose all their digits."""
_SURPRISING = 0.6
"""A point is worth a climb if it has dropped less than this share of what a normal peak would."""
_NEAREST, _FURTHEST = 3, 100
"""A peak's neighbourhood, in its standard deviations."""
_LOWEST = 700
"""A point whose log density is further below its peak's is not worth a climb."""


def scattered(density: Density, count: int, orders: float, rng: np.random.Generator) -> Array:
    """Random positions. Their values are up to 10^orders, or as small, but most are modest."""
    spreads = orders * rng.random(count) ** 3
    columns = []
    for each in density.coordinates:
        sizes = 10 ** (spreads * rng.uniform(-1, 1, count)) * rng.exponential(size=count)
        values = sizes * rng.choice([-1, 1], count)
        if math.isfinite(each.high - each.low):
            is_even = (rng.random(count) < 0.5) | (values <= each.low) | (values >= each.high)
            values = np.where(is_even, rng.uniform(each.low, each.high, count), values)
        values = np.where(values <= each.low, each.low + sizes, values)
        values = np.where(values >= each.high, each.high - sizes, values)
        columns.append(each.positions(values))
    positions = np.nan_to_num(np.column_stack(columns))
    # A model may ask for its axes to be in order, which chance would seldom give.
    positions[3::8], positions[7::8] = np.sort(positions[3::8]), -np.sort(-positions[7::8])
    return np.asarray(positions.clip(*density.limits))


def first_starts(
    density: Density, hint: Mapping[str, float], rng: np.random.Generator
) -> tuple[Array, Array]:
    """For each stratum: a plain point, the best candidates, and some others for variety."""
    plain = np.array([_plain_position(each, hint) for each in density.coordinates])
    wanted = _STARTS * min(1, _CHEAP_POINT / density.work) / math.sqrt(density.strata)
    wanted = 2 if density.is_plain else max(int(wanted), 2)
    starts, strata, left = [], [], np.arange(density.strata)
    for count, orders in ((_CANDIDATES, 6), (_MORE_CANDIDATES, 18)):
        count = max(
            min(count, int(count * _CHEAP_POINT / density.work)) // math.isqrt(len(left)), 32
        )
        candidates = np.vstack([plain, scattered(density, count, orders, rng)])
        logs = density(np.broadcast_to(candidates, (len(left), *candidates.shape)), left)
        for stratum, own in zip(left, logs, strict=True):
            possible = np.flatnonzero(own > -np.inf)
            best = possible[np.argsort(-own[possible], kind="stable")]
            picked = np.union1d(best[: wanted // 2], possible[: wanted // 2])
            starts.append(candidates[picked])
            strata.append(np.full(len(picked), stratum))
        if not len(left := left[logs.max(1) == -np.inf]):
            break
    return np.vstack(starts), np.concatenate(strata)


def _plain_position(each: Coordinate, hint: Mapping[str, float]) -> float:
    position = each.positions(np.array([hint.get(each.name, each.middle)], dtype=float))
    return float(np.nan_to_num(position).clip(*each.limits)[0])


def summits_on_lines(density: Density, peaks: Fits) -> Fits:
    """The local maxima met on moving each coordinate of each peak across its whole range."""
    size = len(density.coordinates)
    affordable = _SCAN_WORK / (density.work * size * len(peaks))
    most = _MOST_SCANNED / (max(size**2, 4) if density.is_plain else 1)
    count = int(max(min(affordable, most), _FEWEST_SCANNED))
    lines = np.empty((len(peaks), size, 3 * (count // 3) + 1, size))
    lines[...] = peaks.centres[:, None, None]
    for i, each in enumerate(density.coordinates):
        lines[:, i, :, i] = _line(each, peaks.centres[:, i], peaks.sds[:, i], count // 3)
    logs = density(lines, peaks.strata)
    padded = np.pad(logs, [(0, 0), (0, 0), (1, 1)], constant_values=-np.inf)
    slack = 1e-6 + 1e-9 * np.abs(logs)
    is_summit = (logs >= padded[..., :-2]) & (logs >= padded[..., 2:])
    is_summit &= logs > np.minimum(padded[..., :-2], padded[..., 2:]) + slack
    is_summit &= (lines != peaks.centres[:, None, None]).any(-1)
    peak, axis, place = np.nonzero(is_summit)
    found = replace(peaks[peak], centres=lines[peak, axis, place], heights=logs[is_summit])
    return found[np.argsort(-found.heights, kind="stable")]


def _line(each: Coordinate, centres: Array, sds: Array, count: int) -> Array:
    """Sorted positions: the centre, `count` evenly spread, and as many ever sparser each way."""
    centre = each.values(centres)[:, None]
    near = np.exp(each.log_slope(centres)) * np.minimum(sds, 1 if each.low >= 0 else np.inf)
    shares, sides = np.linspace(0, 1, count), []
    for end, sign in ((each.low, -1), (each.high, 1)):
        room = np.minimum(np.abs(end - centre), 10.0**_ORDERS + 100 * np.abs(centre))
        sides.append(centre + sign * room * (near[:, None] / room).clip(1e-16, 1) ** shares)
    is_bounded = math.isfinite(each.high - each.low)
    if each.low == 0 and not is_bounded:
        even = centre * 10 ** (_ORDERS * (shares - 1))
    elif is_bounded:
        even = np.tile(each.low + (each.high - each.low) * shares, (len(centres), 1))
    else:
        even = centre + (10 * np.abs(centre) + 100 * near[:, None]) * (2 * shares - 1)
    positions = each.positions(np.hstack([even, *sides]).clip(each.low, each.high))
    is_usable = (positions > each.limits[0]) & (positions < each.limits[1])
    positions = each.allowed(np.where(is_usable, positions, centres[:, None]))
    return np.sort(np.column_stack([centres, positions.reshape(len(centres), -1)]))


def surprises(density: Density, peaks: Fits, known: Fits, rng: np.random.Generator) -> Fits:
    """Random points that are far higher than the known peaks' slopes would make them.

    The most surprising come first.
    """
    size = len(density.coordinates)
    work, most = _PLAIN_SEARCH if density.is_plain else _WIDE_SEARCH
    count = int(max(min(work / density.work, most * min(size, 5) ** 2) / len(peaks), 9))
    around = peaks[np.repeat(np.arange(len(peaks)), count // 3)]
    radii = _NEAREST * (_FURTHEST / _NEAREST) ** rng.random((len(around), 1)) / math.sqrt(size)
    offsets = around.bases @ (radii * rng.normal(size=around.centres.shape))[..., None]
    sizes = np.abs(known.centres).max(0) + known.sds.max(0)
    anywhere = (
        1.5
        * np.where(rng.random((len(around), 1)) < 0.5, sizes, sizes.max())
        * rng.uniform(-1, 1, around.centres.shape)
    )
    points = np.vstack(
        [around.centres + offsets[..., 0], anywhere, _reflections(density, around, rng)]
    )
    logs = density(points, (around := around + around + around).strata)
    is_high = logs > around.heights - _LOWEST
    found = replace(around, centres=points, heights=logs)[is_high]
    # A normal peak drops by half the squared distance. This is the largest share of that.
    ratios = np.zeros(len(found))
    for i in range(len(known) if len(found) else 0):
        drops = 2 * (known.heights[i] - found.heights + 2) / known.distances(i, found.centres) ** 2
        ratios = np.maximum(ratios, np.where(found.strata == known.strata[i], drops, 0))
    return found[np.argsort(ratios, kind="stable")[: np.count_nonzero(ratios < _SURPRISING)]]


def _reflections(density: Density, peaks: Fits, rng: np.random.Generator) -> Array:
    """With signs flipped and like axes exchanged, where a symmetry would put another peak."""
    values = np.column_stack([axis.values for axis in density.axes(peaks.centres.T)])
    kinds = [(each.low, each.high, each.spec.step) for each in density.coordinates]
    for kind in dict.fromkeys(kinds):
        alike = [i for i, other in enumerate(kinds) if other == kind]
        values[:, alike] = _exchanged(values[:, alike], rng)
    for column, each in zip(values.T, density.coordinates, strict=True):
        mirrored = -column if each.low < 0 else each.low + each.high - column
        is_flipped = (
            (rng.random(len(column)) < 0.3) & (each.low < mirrored) & (mirrored < each.high)
        )
        column[:] = each.positions(np.where(is_flipped, mirrored, column))
    return values


def _exchanged(values: Array, rng: np.random.Generator) -> Array:
    """Each row has a pair of its values swapped, or all of them shuffled, or is left alone."""
    rows = np.arange(len(values))
    first, second = rng.integers(values.shape[1], size=(2, len(values)))
    swapped = values.copy()
    swapped[rows, first], swapped[rows, second] = values[rows, second], values[rows, first]
    options = np.array([values, swapped, rng.permuted(values, axis=1)])
    return np.asarray(options[rng.integers(3, size=len(values)), rows])

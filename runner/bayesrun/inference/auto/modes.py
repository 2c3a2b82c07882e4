"""Finds the peaks of a density: from scattered starts, and then along lines through each peak."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.coordinates import Coordinate, Steps
from bayesrun.inference.auto.density import Density
from bayesrun.inference.auto.newton import Fits, climb

_CANDIDATES, _MORE_CANDIDATES = 256, 16_384
"""Starts are picked from so many random points: more, and wilder, if none has any density."""
_STARTS = 8
_SCAN_WORK, _FEWEST_SCANNED, _MOST_SCANNED = 1e6, 64, 4096
"""Lines through a peak get as many points as this work allows, within these numbers."""
_MOST_SUMMITS, _MOST_ROUNDS = 32, 4
_FAINT = 30
"""A peak whose log mass is this far below the best of its stratum changes no digit."""
_ORDERS = 12
"""Lines reach this many powers of ten each way. Further out, a family's formulas lose all digits."""


def find_modes(density: Density, hint: Mapping[str, float]) -> Fits:
    """The highest first. Empty if nothing has any density. `hint` may give values to start from."""
    rng = np.random.default_rng(0)
    starts, strata = _starts(density, hint, rng)
    if not len(starts):
        return Fits(starts, _first_bases(density, starts), strata, np.zeros(0))
    modes = _distinct(climb(density, starts, _first_bases(density, starts), strata))
    for turn in range(_MOST_ROUNDS if len(modes) else 0):
        best = modes[np.unique(modes.strata, return_index=True)[1]]
        summits = _summits_on_lines(density, best, modes)
        if turn == 0:
            summits += _reflections(density, best, rng)
        if not len(summits := summits[np.isfinite(summits.heights)]):
            break
        before = np.logaddexp.reduce(modes.log_masses)
        modes = _distinct(modes + climb(density, summits.centres, summits.bases, summits.strata))
        if np.logaddexp.reduce(modes.log_masses) < before + 1e-3:
            break
    return modes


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
    return np.asarray(np.nan_to_num(np.column_stack(columns)).clip(*density.limits))


def _starts(
    density: Density, hint: Mapping[str, float], rng: np.random.Generator
) -> tuple[Array, Array]:
    """For each stratum: a plain point, the best candidates, and some others for variety."""
    plain = np.array([_plain_position(each, hint) for each in density.coordinates])
    wanted = max(min(_STARTS, int(_STARTS * 2e4 / density.work)) // math.isqrt(density.strata), 2)
    starts, strata, left = [], [], np.arange(density.strata)
    for count, orders in ((_CANDIDATES, 6), (_MORE_CANDIDATES, 18)):
        count = max(min(count, int(count * 1e5 / density.work)) // math.isqrt(len(left)), 32)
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
    """The hint; or else 0, if the range holds both signs, and else its middle or 1 from its end."""
    value = 0.0 if each.low < 0 < each.high else (each.low + each.high) / 2
    if not math.isfinite(value):
        value = each.low + 1 if math.isfinite(each.low) else each.high - 1
    position = each.positions(np.array([hint.get(each.name, value)], dtype=float))
    return float(np.nan_to_num(position).clip(*each.limits)[0])


def _first_bases(density: Density, starts: Array) -> Array:
    return np.eye(starts.shape[1]) * np.maximum(np.abs(starts[:, None]) / 100, 0.3)


def _distinct(fits: Fits) -> Fits:
    """Without repeats and faint peaks."""
    fits = fits[np.isfinite(fits.log_masses)]
    fits = fits[np.argsort(-fits.heights, kind="stable")]
    is_kept = np.ones(len(fits), dtype=bool)
    for i in range(len(fits)):
        if is_kept[i]:
            is_near = _distances(fits.centres[i + 1 :], fits, i) < 1.5
            is_kept[i + 1 :] &= ~(is_near & (fits.strata[i + 1 :] == fits.strata[i]))
    fits = fits[is_kept]
    best = np.full(fits.strata.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, fits.strata, fits.log_masses)
    return fits[fits.log_masses > best[fits.strata] - _FAINT]


def _distances(points: Array, fits: Fits, index: int) -> Array:
    """From one fit's centre, in its standard deviations."""
    whitened = np.linalg.solve(fits.bases[index], (points - fits.centres[index]).T)
    return np.asarray(np.linalg.norm(whitened, axis=0))


def _summits_on_lines(density: Density, peaks: Fits, known: Fits) -> Fits:
    """The local maxima met on moving each coordinate of each peak across its whole range."""
    size = len(density.coordinates)
    affordable = _SCAN_WORK / (density.work * size * len(peaks))
    count = int(np.clip(affordable, _FEWEST_SCANNED, _MOST_SCANNED))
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
    for i in range(len(known) if len(found) else 0):
        is_known = (_distances(found.centres, known, i) < 1) & (found.strata == known.strata[i])
        found = found[~is_known]
    return found[np.argsort(-found.heights, kind="stable")[: max(_MOST_SUMMITS, 2 * len(peaks))]]


def _line(each: Coordinate, centres: Array, sds: Array, count: int) -> Array:
    """For each centre, sorted positions: itself, and `count` each that are even, below and above."""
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
    if isinstance(each, Steps):
        positions = each.rounded(positions)
    is_usable = (positions > each.limits[0]) & (positions < each.limits[1])
    positions = np.where(is_usable, positions, centres[:, None])
    return np.sort(np.column_stack([centres, positions]))


def _reflections(density: Density, peaks: Fits, rng: np.random.Generator) -> Fits:
    """Starts with signs flipped and like axes exchanged, where a symmetry would put another peak."""
    coordinates, size = density.coordinates, len(density.coordinates)
    count = max(min(4**size, 1024) // len(peaks), 4)
    values = np.column_stack([axis.values for axis in density.axes(peaks.centres.T)])
    values = np.repeat(values, count, axis=0)
    for kind in {(each.low, each.high, each.spec.step) for each in coordinates}:
        alike = [
            i for i, each in enumerate(coordinates) if (each.low, each.high, each.spec.step) == kind
        ]
        values[:, alike] = _exchanged(values[:, alike], np.random.default_rng(alike[0]))
    for i, each in enumerate(coordinates):
        mirrored = -values[:, i] if each.low < 0 else each.low + each.high - values[:, i]
        is_flipped = (
            (rng.random(len(values)) < 0.3) & (each.low < mirrored) & (mirrored < each.high)
        )
        values[:, i] = each.positions(np.where(is_flipped, mirrored, values[:, i]))
    found = replace(peaks[np.repeat(np.arange(len(peaks)), count)], centres=values)
    logs = density(values, found.strata)
    offsets = np.linalg.solve(found.bases, (values - peaks.centres.repeat(count, 0))[..., None])
    # Only a point far higher than its own peak's slopes would make it can be near another.
    is_high = (found.heights - logs < _FAINT) & (
        (offsets**2).sum((1, 2)) > 9 + 6 * (found.heights - logs)
    )
    found = replace(found, heights=logs)[is_high]
    return _distinct(found)[:_MOST_SUMMITS]


def _exchanged(values: Array, rng: np.random.Generator) -> Array:
    """Each row has a pair of its values swapped, or all of them shuffled, or is left alone."""
    rows, (first, second) = (
        np.arange(len(values)),
        rng.integers(values.shape[1], size=(2, len(values))),
    )
    swapped = values.copy()
    swapped[rows, first], swapped[rows, second] = values[rows, second], values[rows, first]
    options = np.array([values, swapped, rng.permuted(values, axis=1)])
    return np.asarray(options[rng.integers(3, size=len(values)), rows])

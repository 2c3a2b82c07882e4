"""Finds the peaks of a density: from scattered starts, and then by looking around each peak."""

from collections.abc import Mapping

import numpy as np

from bayesrun.inference.auto import guesses
from bayesrun.inference.auto.density import Density
from bayesrun.inference.auto.funnels import out_of_funnels
from bayesrun.inference.auto.newton import Fits, climb, is_at_a_wall

_MOST_ROUNDS = 8
_MOST_SUMMITS, _MOST_SUMMITS_ALONE, _MOST_SURPRISES = 24, 256, 12
"""How many guesses of each kind are climbed in a round."""
_GAIN, _GAIN_ALONE = 0.02, 0.3
"""A climb ends with a step that gains less. A lone axis's ladder needs only a rough peak."""
_SAME_PEAK = 1.5
"""In standard deviations."""
_FAINT = 30
"""A peak whose log mass is this far below the best of its stratum changes no digit."""
_NO_GAIN = 1e-4
"""The search ends with a round that adds less than this share to the mass."""


def find_modes(density: Density, hint: Mapping[str, float]) -> tuple[Fits, bool]:
    """The peaks, if anything has any density; and whether the search ran out of new ones.

    `hint` may give values to start from.
    """
    rng, size = np.random.default_rng(0), len(density.coordinates)
    starts, strata = guesses.first_starts(density, hint, rng)
    bases = np.eye(size) * np.maximum(np.abs(starts[:, None]) / 100, 0.3)
    gain = _GAIN if size > 1 else _GAIN_ALONE
    modes = _distinct(out_of_funnels(density, climb(density, starts, bases, strata, gain=gain)))
    if not len(modes := _off_walls(density, modes)):
        return modes, True
    for _ in range(_MOST_ROUNDS):
        best = modes[np.unique(modes.strata, return_index=True)[1]]
        most = max(_MOST_SUMMITS if size > 1 else _MOST_SUMMITS_ALONE, 2 * len(best))
        tried = _unexplained(guesses.summits_on_lines(density, best), modes)[:most]
        if size > 1:
            heaviest = modes[np.argsort(-modes.log_masses, kind="stable")[:_MOST_SURPRISES]]
            tried += guesses.surprises(density, heaviest, modes, rng)[:_MOST_SURPRISES]
        found = climb(density, tried.centres, tried.bases, tried.strata, gain=gain, known=modes)
        before = np.logaddexp.reduce(modes.log_masses)
        modes = _distinct(modes + _unexplained(out_of_funnels(density, found), modes))
        modes = _off_walls(density, modes)
        if np.logaddexp.reduce(modes.log_masses) < before + _NO_GAIN:
            return modes, True
    return modes, False


def _unexplained(fits: Fits, known: Fits) -> Fits:
    """Without those that lie on a known peak and are no higher."""
    return fits[~known.covers(fits.centres, fits.strata, fits.heights)]


def _off_walls(density: Density, fits: Fits) -> Fits:
    """A climb can stick anywhere along a wall. It found no peak if a way leads up to another."""
    if len(fits) < 2:
        return fits
    stuck = np.flatnonzero(is_at_a_wall(density, fits))
    _, firsts, own = np.unique(fits.strata, return_index=True, return_inverse=True)
    highest = firsts[own[stuck]]
    # The way is straight in values, where a constraint is most often linear.
    ends = [
        np.array([axis.values for axis in density.axes(fits.centres[rows].T)])
        for rows in (stuck, highest)
    ]
    ways = ends[0][..., None] + np.linspace(0.1, 0.9, 5) * (ends[1] - ends[0])[..., None]
    points = np.stack(
        [each.positions(way) for each, way in zip(density.coordinates, ways, strict=True)], -1
    )
    is_uphill = (density(points, fits.strata[stuck]) > fits.heights[stuck, None] - 0.5).all(1)
    return fits[~np.isin(np.arange(len(fits)), stuck[is_uphill & (stuck != highest)])]


def _distinct(fits: Fits) -> Fits:
    """The highest first, without repeats and faint peaks."""
    fits = fits[np.isfinite(fits.log_masses)]
    fits = fits[np.argsort(-fits.heights, kind="stable")]
    is_kept = np.ones(len(fits), dtype=bool)
    for i in range(len(fits)):
        if is_kept[i]:
            is_near = fits.distances(i, fits.centres[i + 1 :]) < _SAME_PEAK
            is_kept[i + 1 :] &= ~(is_near & (fits.strata[i + 1 :] == fits.strata[i]))
    fits = fits[is_kept]
    best = np.full(fits.strata.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, fits.strata, fits.log_masses)
    return fits[fits.log_masses > best[fits.strata] - _FAINT]

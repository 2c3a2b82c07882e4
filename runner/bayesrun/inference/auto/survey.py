"""The search: from a density to a Layout of points that follow it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.coordinates import Steps
from bayesrun.inference.auto.density import Density
from bayesrun.inference.auto.existence import refuse_endless_peaks, refuse_endless_tails
from bayesrun.inference.auto.ladder import Ladder
from bayesrun.inference.auto.layout import Layout
from bayesrun.inference.auto.mixture import Mixture, mix
from bayesrun.inference.auto.modes import find_modes
from bayesrun.inference.auto.newton import Fits, climb
from bayesrun.inference.auto.precision import noisy_axes, without_noise
from bayesrun.inference.auto.proposal import Sheet
from bayesrun.inference.auto.rungs import build_ladders

_MOST_LADDERED = 12
"""Peaks past this many, by mass, make do with their normal approximations."""
_FEW_STRATA, _FAINT_STRATUM = 16, 40
"""Among more strata, one whose log mass is this far below the best gets no points of its own."""
_NO_MASS = 42
"""In logs, below the heaviest peak."""


def survey(
    density: Density, hint: Mapping[str, float], *, with_best: bool = False
) -> Layout | None:
    """None if nothing has any density. `with_best` adds cells at the MAP and the ML."""
    modes, has_all_peaks = find_modes(density, hint)
    if not len(modes):
        return None
    refuse_endless_peaks(density, modes)
    modes, size = modes[np.argsort(-modes.log_masses, kind="stable")], len(density.coordinates)
    if size == 1:
        walked, by_peak, bare = density.summed(), [], modes[:0]
        ladders = build_ladders(walked, [(_unlike(modes), 0)])
    else:
        if density.strata > _FEW_STRATA:
            modes = modes[modes.log_masses > modes.log_masses[0] - _FAINT_STRATUM]
        by_peak, bare = _ladders_by_peak(density, modes[:_MOST_LADDERED]), modes[_MOST_LADDERED:]
        walked, ladders = density, [ladder for own in by_peak for ladder in own]
    if cleaner := without_noise(walked, ladders):
        return survey(replace(cleaner, fixed=density.fixed), hint, with_best=with_best)
    refuse_endless_tails(ladders)
    mixture = mix(density, modes, by_peak) if by_peak else Mixture([Sheet(ladders[0])], np.ones(1))
    noisy = noisy_axes(walked, ladders)
    highest = [_highest(density, modes, of) for of in ("posterior", "likelihood") if with_best]
    best = np.reshape(highest, (-1, size))
    volumes = _massless(density, modes, best)
    return Layout(density, mixture, ladders, bare, has_all_peaks, noisy, best, volumes)


def _unlike(modes: Fits) -> Fits:
    """Of a lone axis's peaks in all strata, one of each width in each place, in one stratum."""
    scales = np.floor(np.log2(modes.sds[:, 0]))
    places = np.floor(modes.centres[:, 0] / 2 ** (scales + 1))
    firsts = np.unique(np.column_stack([scales, places]), axis=0, return_index=True)[1]
    return replace(modes, strata=0 * modes.strata)[np.sort(firsts)]


def _massless(density: Density, modes: Fits, points: Array) -> Array:
    """Log volumes that leave these points no mass, even on a pole or down a funnel's neck."""
    logs = density.summed()(points, np.zeros(len(points), dtype=int))
    widths = modes.log_masses[0] - np.maximum(logs, modes.heights[0])
    return np.asarray(density.log_slope(points.T) + widths - _NO_MASS)


def _ladders_by_peak(density: Density, peaks: Fits) -> list[list[Ladder]]:
    axes = range(len(density.coordinates))
    starts = [
        (i, spine) for i, only in enumerate(peaks.spines) for spine in axes if only in (-1, spine)
    ]
    ladders = build_ladders(density, [(peaks[i : i + 1], spine) for i, spine in starts])
    by_peak: list[list[Ladder]] = [[] for _ in range(len(peaks))]
    for (i, _), ladder in zip(starts, ladders, strict=True):
        if ladder.log_total > -np.inf:
            by_peak[i].append(ladder)
    return by_peak


def _highest(density: Density, modes: Fits, of: Literal["posterior", "likelihood"]) -> Array:
    """The position at which that density is highest, from a climb at each peak."""
    density, fits = replace(density, of=of), modes[: 2 * _MOST_LADDERED]
    fits = climb(
        density, fits.centres, fits.bases, fits.strata, most_steps=40, reach=0.003, gain=1e-9
    )
    is_free = np.array([not isinstance(each, Steps) for each in density.coordinates])
    if not is_free.all():
        centres = fits.centres.copy()
        for i, each in enumerate(density.coordinates):
            centres[:, i] = (
                each.rounded(centres[:, i]) if isinstance(each, Steps) else centres[:, i]
            )
        bases = np.eye(len(is_free))[:, is_free] * modes[: len(fits)].sds[..., None]
        fits = climb(density, centres, bases, fits.strata, most_steps=40, reach=0.003, gain=1e-9)
    return np.asarray(fits.centres[fits.heights.argmax()].clip(*density.limits))

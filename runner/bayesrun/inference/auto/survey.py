"""The search: from a density to a Layout of points that follow it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Literal

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.coordinates import Steps
from bayesrun.inference.auto.density import Density
from bayesrun.inference.auto.existence import refuse_endless_peaks, refuse_endless_tails
from bayesrun.inference.auto.ladder import Ladder, Tail
from bayesrun.inference.auto.layout import Layout, Mixture
from bayesrun.inference.auto.modes import find_modes
from bayesrun.inference.auto.newton import Fits, cholesky, climb
from bayesrun.inference.auto.proposal import Bell, Proposal, Sheet, Star
from bayesrun.inference.auto.rungs import NORMAL_RUNGS, build_ladders

_MOST_LADDERED = 12
"""Peaks past this many, by mass, make do with their normal approximations."""
_FEW_STRATA, _FAINT_STRATUM = 16, 40
"""Among more strata, one whose log mass is this far below the best is left to the others' points."""
_SAFETY, _WIDENING = 0.03, 2.0
"""This share of a peak's points lies under a wider bell, in case its ladders miss something."""
_LEAST_SHARE, _HEAVY_SAFETY = 0.01, 0.15
_NO_MASS = 42
_PILOT = 256
_WORTH_ADDING = 0.9
"""A further sheet must cut the variance of the weights to this share."""


def survey(
    density: Density, hint: Mapping[str, float], *, with_best: bool = False
) -> Layout | None:
    """None if nothing has any density. `with_best` adds cells at the MAP and the ML."""
    modes, has_all_peaks = find_modes(density, hint)
    if not len(modes):
        return None
    refuse_endless_peaks(density.coordinates, modes)
    modes, size = modes[np.argsort(-modes.log_masses, kind="stable")], len(density.coordinates)
    if size == 1:
        ladders = build_ladders(density.summed(), [(_unlike(modes), 0)])
        refuse_endless_tails(ladders)
        mixture, bare = Mixture([Sheet(ladders[0])], np.ones(1)), modes[:0]
    else:
        if density.strata > _FEW_STRATA:
            modes = modes[modes.log_masses > modes.log_masses[0] - _FAINT_STRATUM]
        by_peak, bare = _ladders_by_peak(density, modes[:_MOST_LADDERED]), modes[_MOST_LADDERED:]
        refuse_endless_tails(ladders := [ladder for own in by_peak for ladder in own])
        mixture = _mixture(density, modes, by_peak)
    highest = [_highest(density, modes, of) for of in ("posterior", "likelihood") if with_best]
    best = np.reshape(highest, (-1, size))
    volumes = _massless(density, modes, best)
    return Layout(density, mixture, ladders, bare, has_all_peaks, best, volumes)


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


def _mixture(density: Density, modes: Fits, by_peak: Sequence[Sequence[Ladder]]) -> Mixture:
    size = len(density.coordinates)
    proposals: list[Proposal] = []
    shares, log_masses = [], modes.log_masses + size * np.log(2 * np.pi) / 2
    for i, own in zip_longest(range(len(modes)), by_peak):
        basis = _at_least_a_step(density, modes[i : i + 1])
        if not own:
            proposals.append(Bell(modes.centres[i], basis, size + 3))
            shares.append(np.ones(1))
            continue
        log_masses[i] = max(each.log_total for each in own) + (size - 1) * np.log(2 * np.pi) / 2
        mixture = _useful(density, int(modes.strata[i]), own, modes.centres[i], basis)
        proposals += mixture.proposals
        shares.append(mixture.shares)
    # Lighter peaks get more than their due, so that small probabilities are right too.
    weights = np.exp(0.75 * (log_masses - log_masses.max())) + _LEAST_SHARE / np.sqrt(len(modes))
    joined = np.concatenate([own * weight for own, weight in zip(shares, weights, strict=True)])
    return Mixture(proposals, joined / joined.sum())


def _at_least_a_step(density: Density, peak: Fits) -> Array:
    """Its basis, widened so that it spans the whole of an integer's cell."""
    basis: Array = peak.bases[0].copy()
    for i, each in enumerate(density.coordinates):
        if isinstance(each, Steps):
            basis[i] *= max(1, np.exp(-each.log_slope(peak.centres[0, i])) / 2 / peak.sds[0, i])
    return basis


def _useful(
    density: Density, stratum: int, ladders: Sequence[Ladder], centre: Array, basis: Array
) -> Mixture:
    """Of the proposals for one peak, the few that together follow it best, by a small trial.

    They are added greedily to lower the chi-squared divergence, the integral of p^2 / q. The rest
    get a few points if their tails must be watched for sums with no limit.
    """
    least: dict[Proposal, float] = {
        Sheet(each): _LEAST_SHARE * any(map(_is_long, each.tails)) for each in ladders
    }
    if any(tail.is_heavy for each in ladders for tail in each.tails):
        least[Star(centre, cholesky(basis[None])[0])] = _HEAVY_SAFETY
    least[Bell(centre, _WIDENING * basis, 3)] = _SAFETY
    proposals, shares = list(least), np.array(list(least.values()))
    points, densities = Mixture(proposals, np.ones(len(least))).draw(_PILOT, len(centre))
    total = np.logaddexp.reduce(densities)
    weights = density(points.T[None], np.array([stratum]))[0] - total
    squares, relative = np.exp(2 * (weights - weights.max())), np.exp(densities - total)

    def divergence(chosen: list[int]) -> float:
        mixed = relative[chosen].mean(0) + shares @ relative
        return float(np.sum(squares / (mixed + 1e-12)))

    chosen: list[int] = []
    while len(chosen) < len(proposals):
        best = min(([*chosen, i] for i in range(len(proposals)) if i not in chosen), key=divergence)
        if chosen and not divergence(best) < _WORTH_ADDING * divergence(chosen):
            break
        chosen = best
    shares[chosen] += (1 - shares.sum()) / len(chosen)
    return Mixture([proposals[i] for i in np.flatnonzero(shares)], shares[shares > 0])


def _is_long(tail: Tail) -> bool:
    """Whether it has a bound to near, or goes far beyond where a normal peak would end."""
    return not tail.is_walled and (not tail.is_open or tail.distances[-1] > 3 * NORMAL_RUNGS[-1])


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

"""Builds ladders: adds rungs outwards until the tails end, and wherever interpolation would err."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.coordinates import Coordinate, Steps
from bayesrun.inference.auto.density import Density
from bayesrun.inference.auto.ladder import Ladder, Tail
from bayesrun.inference.auto.newton import Fits, broadened, cholesky, climb
from bayesrun.inference.core.sums import DIVERGENT_SHARE

DEPTH = 100
"""A tail ends where the log mass has fallen this far. Hypotheses past there are left out."""
NORMAL_RUNGS = np.array([0.9, 1.8, 2.8, 4.2, 8, 17])
"""In standard deviations. A normal peak needs no others."""
_REACH = 1e9
"""A heavier tail ends this many times further out than its peak is wide, or nearer to a bound."""
_NO_SHARE, _WHOLE_SHARE = DIVERGENT_SHARE / 100, 0.8
"""An outermost stretch with a share between these leaves open whether a sum has a limit."""
_RESCUES = np.geomspace(0.3, 100, 400)[:, None]
"""How far from a guess with no density others are tried, in standard deviations."""
_PAST_THE_MASS, _TOO_NARROW = 3, 100
_MOST_ROUNDS, _MOST_RUNGS, _MOST_RUNGS_ALONE = 60, 600, 50_000
_DEEPEST, _DEEPEST_ALONE = 10, 20
"""A gap that holds less than exp(-depth) of the mass and of the variance is never split."""


def build_ladders(density: Density, starts: Sequence[tuple[Fits, int]]) -> list[Ladder]:
    """Each through some peaks of one stratum, along one axis. All their rungs climb together."""
    size, coordinates = len(density.coordinates), density.coordinates
    empty = np.zeros((0, size)), np.zeros((0, size - 1, size - 1)), np.zeros(0)
    ladders, guesses = [], {}
    for i, (fits, spine) in enumerate(starts):
        peaks = coordinates[spine].allowed(fits.centres[:, spine]), fits.sds[:, spine]
        ladders.append(Ladder(coordinates[spine], spine, fits.strata[0], *peaks, *empty))
        guesses[i] = _first_rungs(coordinates[spine], spine, fits)
    for _ in range(_MOST_ROUNDS):
        if not guesses:
            break
        counts = [len(centres) for centres, _ in guesses.values()]
        strata = np.repeat([ladders[i].stratum for i in guesses], counts)
        centres, bases = map(np.concatenate, zip(*guesses.values(), strict=True))
        centres = _within_walls(density, centres.clip(*density.limits), bases, strata)
        fits = climb(density, centres, bases, strata, most_steps=20, gain=0.1)
        fits = broadened(density, fits)
        for i, stop, count in zip(guesses, np.cumsum(counts), counts, strict=True):
            ladders[i] = _with_rungs(ladders[i], fits[stop - count : stop])
        wanted = {i: _wanted(ladders[i]) for i in guesses if ladders[i].log_total > -np.inf}
        guesses = {i: _guessed(ladders[i], at) for i, at in wanted.items() if len(at)}
    return [_trimmed(ladder) if ladder.log_total > -np.inf else ladder for ladder in ladders]


def _first_rungs(each: Coordinate, spine: int, peaks: Fits) -> tuple[Array, Array]:
    """Centres and bases, as each peak's normal approximation has them."""
    centres, bases = [], []
    for centre, basis in zip(peaks.centres, peaks.bases, strict=True):
        order = [spine, *np.delete(np.arange(len(centre)), spine)]
        factor = cholesky(basis[None, order])[0]
        width = min(factor[0, 0], 1) if each.is_logarithmic(centre[spine]) else factor[0, 0]
        positions = centre[spine] + width * np.concatenate([-NORMAL_RUNGS, [0], NORMAL_RUNGS])
        if isinstance(each, Steps):
            positions = np.append(positions, each.beside(centre[spine], np.array([-1, 1])))
        positions = np.unique(each.allowed(positions))
        trend = factor[np.argsort(order), 0] / factor[0, 0]
        rungs = centre + (positions - centre[spine])[:, None] * trend
        rungs[:, spine] = positions
        centres.append(rungs)
        bases.append(np.tile(np.insert(factor[1:, 1:], spine, 0, axis=0), (len(positions), 1, 1)))
    return np.concatenate(centres), np.concatenate(bases)


def _within_walls(density: Density, centres: Array, bases: Array, strata: Array) -> Array:
    """A guess with no density, as where axes must be in order, is moved to have some."""
    if not bases.size or density.is_plain:
        return centres
    lost = np.flatnonzero(np.isinf(density(centres, strata)))
    offsets = np.random.default_rng(0).normal(size=(len(_RESCUES), bases.shape[2])) * _RESCUES
    tried = centres[lost, None] + offsets @ bases[lost].mT
    logs, moved = density(tried, strata[lost]), centres.copy()
    best = np.arange(len(lost)), logs.argmax(1)
    moved[lost] = np.where(logs[best][:, None] > -np.inf, tried[best], centres[lost])
    return moved


def _with_rungs(ladder: Ladder, fits: Fits) -> Ladder:
    factors = cholesky(fits.bases[:, ladder.others])
    logs = fits.heights + np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(1)
    is_usable = np.isfinite(logs)
    factors[~is_usable], logs[~is_usable] = np.eye(len(ladder.others)), -np.inf
    centres = np.concatenate([ladder.centres, fits.centres])
    factors, logs = np.concatenate([ladder.factors, factors]), np.concatenate([ladder.logs, logs])
    order = np.unique(centres[:, ladder.spine], return_index=True)[1]
    ladder = replace(ladder, centres=centres[order], factors=factors[order], logs=logs[order])
    # A peak in a corner between walls can seem far narrower than the mass beside it proves to be.
    if len(ladder.others) and all(tail.depths[-1] > _PAST_THE_MASS for tail in ladder.tails):
        spread = np.ptp(ladder.quantiles(np.array([0.3, 0.7])))
        if spread > _TOO_NARROW * ladder.widths[0]:
            return replace(ladder, widths=np.array([spread]))
    return ladder


def _wanted(ladder: Ladder) -> Array:
    """The positions of the rungs to add next. A lone axis, which needs no climbs, gets several."""
    is_alone, positions = not len(ladder.others), ladder.positions
    found = [_further(ladder, tail) for tail in ladder.tails if not _has_ended(ladder, tail)]
    if len(positions) < (_MOST_RUNGS_ALONE if is_alone else _MOST_RUNGS):
        rough = np.flatnonzero(_is_rough(ladder))
        shares = np.arange(1, 8)[:, None] / 8 if is_alone else 0.5
        found.append(np.ravel(positions[rough] + shares * np.diff(positions)[rough]))
    return np.setdiff1d(ladder.coordinate.allowed(np.concatenate([[], *found])), positions)


def _has_ended(ladder: Ladder, tail: Tail) -> bool:
    """Only a lone axis goes past the reach, since ridges so far out are lost in rounding."""
    if tail.is_walled or tail.is_at_limit or tail.depths[-1] > DEPTH:
        return True
    is_alone = not len(ladder.others)
    if tail.is_open:
        shares = (tail.outer_share(power) for power in range(3 * is_alone))
        # Mass that lies at the very end may only show that the peak seemed too narrow.
        reach = _REACH if tail.depths[-1] > _PAST_THE_MASS else _REACH**1.5
        is_far = tail.distances[-1] > reach and not tail.is_rising
        return is_far and not any(_NO_SHARE < share < _WHOLE_SHARE for share in shares)
    at_peak, at_end = ladder.coordinate.log_slope(np.array([tail.start, tail.positions[-1]]))
    return not is_alone and at_peak - at_end > math.log(_REACH) and tail.outer_share(0) < _NO_SHARE


def _further(ladder: Ladder, tail: Tail) -> Array:
    each, end, is_alone = ladder.coordinate, tail.positions[-1], not len(ladder.others)
    way = max(abs(end - tail.start), tail.width)
    if not each.is_logarithmic(end):
        strides = way * (2 ** np.arange(1, 7) - 1) if is_alone else np.array([1.5 * way])
    elif is_alone:
        strides = min(way, max(way / 8, 3)) * np.arange(1, 5)
    else:
        strides = np.array([min(way, max(5, way - 20))])
    beyond = end + tail.sign * strides
    if isinstance(each, Steps) and each.rounded(each.allowed(beyond))[0] == end:
        return np.append(beyond, each.beside(end, np.array([tail.sign])))
    return np.asarray(beyond)


def _is_rough(ladder: Ladder) -> Array:
    """For each gap, whether interpolation across it errs by more than its mass can bear."""
    positions, logs = ladder.positions, ladder.logs
    shares, gaps = ladder.log_shares.max(0), np.diff(positions)
    depths = -np.maximum(shares[:-1], shares[1:]) - np.log(gaps)
    errors = 2 * _interpolation_errors(positions, logs[:, None])
    if len(ladder.others):
        inverses = np.linalg.inv(ladder.factors)
        shifts = _interpolation_errors(positions, ladder.centres[:, ladder.others], inverses)
        turns = inverses[:-1] @ ladder.factors[1:]
        turns /= np.diagonal(turns, axis1=1, axis2=2)[:, None]
        errors = np.maximum.reduce([errors, shifts, np.abs(np.tril(turns, -1)).max((1, 2)) / 2])
    is_wall = np.isinf(logs[:-1]) != np.isinf(logs[1:])
    is_wrong = is_wall | (errors > 0.3 + depths.clip(0) / 4)
    matters = depths < (_DEEPEST if len(ladder.others) else _DEEPEST_ALONE)
    return np.asarray(is_wrong & matters & (gaps > 1e-13 * np.abs(positions[1:])))


def _interpolation_errors(positions: Array, values: Array, whitening: Array | None = None) -> Array:
    """For each gap h, the curvature at its ends times h^2 / 8."""
    gaps = np.diff(positions)[:, None]
    bends = 2 * np.diff(np.diff(values, axis=0) / gaps, axis=0) / (gaps[:-1] + gaps[1:])
    if whitening is not None:
        bends = (whitening[1:-1] @ bends[..., None])[..., 0]
    sizes = np.linalg.norm(bends, axis=1)
    sizes = np.concatenate([[0], np.where(np.isfinite(sizes), sizes, 0), [0]])[: len(positions)]
    return np.asarray(np.maximum(sizes[:-1], sizes[1:]) * gaps[:, 0] ** 2 / 8)


def _guessed(ladder: Ladder, positions: Array) -> tuple[Array, Array]:
    """Centres and bases from which to fit new rungs, by a line through the nearest two."""
    at, known = ladder.positions, np.flatnonzero(ladder.logs > -np.inf)
    right = np.searchsorted(at[known], positions).clip(1, len(known) - 1)
    left, right = known[(right - 1).clip(0)], known[right]
    shares = np.where(left < right, (positions - at[left]) / (at[right] - at[left]), 0)[:, None]
    centres = ladder.centres[left] + shares * (ladder.centres[right] - ladder.centres[left])
    centres[:, ladder.spine] = positions
    log_scales, is_right = np.log(np.diagonal(ladder.factors, axis1=1, axis2=2)), shares > 0.5
    growth = np.exp(((shares - is_right) * (log_scales[right] - log_scales[left])).clip(-7, 7))
    factors = ladder.factors[np.where(is_right[:, 0], right, left)] * growth[:, None]
    return centres, np.insert(factors, ladder.spine, 0, axis=1)


def _trimmed(ladder: Ladder) -> Ladder:
    """Each tail ends with its first rung that is too deep, or behind a wall."""
    centres, logs, ends = ladder.centres.copy(), ladder.logs.copy(), []
    for tail in ladder.tails:
        # However light a peak is, its body is kept: other evidence may favour it.
        is_possible = tail.logs > -np.inf
        is_body = (np.abs(tail.positions - tail.start) < 5 * tail.width) & is_possible
        deepest = np.flatnonzero((tail.depths < DEPTH) | is_body).max(initial=0)
        # A wall so far out is where a fit lost its way, and must not pass for the end of the mass.
        is_false_wall = (
            tail.is_open
            and tail.distances[deepest] > _REACH
            and not is_possible[deepest + 1 :].any()
        )
        count = min(deepest + (1 if is_false_wall else 2), len(tail.logs))
        ends.append(last := int(np.searchsorted(ladder.positions, tail.positions[count - 1])))
        if count < 3 or isinstance(ladder.coordinate, Steps):
            continue
        # A straight tail is cut at just that depth, so that no result turns on where a rung fell.
        depths, inner = tail.depths[count - 3 : count], last - tail.sign
        slopes = np.diff(depths) / np.abs(np.diff(tail.positions[count - 3 : count]))
        if depths[1] < DEPTH < depths[2] and slopes[1] < 1.3 * slopes[0]:
            share = max((DEPTH - depths[1]) / (depths[2] - depths[1]), 0.01)
            centres[last] += (1 - share) * (centres[inner] - centres[last])
            logs[last] += (1 - share) * (logs[inner] - logs[last])
    kept = slice(ends[0], ends[1] + 1)
    return replace(ladder, centres=centres[kept], factors=ladder.factors[kept], logs=logs[kept])

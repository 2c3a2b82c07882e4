"""Follows the mass outwards from a peak along one axis, the spine.

At each rung the spine is held fixed and the other axes get a normal approximation, as in Tierney
and Kadane (1986). So a ladder bends with a ridge, widens with a funnel, and measures how the tail
falls off. With one axis, it is simply an adaptive grid.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.coordinates import Coordinate, Steps
from bayesrun.inference.auto.density import Density
from bayesrun.inference.auto.newton import Fits, climb
from bayesrun.inference.core.sums import DIVERGENT_SHARE

DEPTH = 100
"""A ladder ends where the log mass has fallen this far. Hypotheses past there are left out."""
_FIRST_RUNGS = np.array([0.9, 1.8, 2.8, 4.2, 8, 17])
"""In standard deviations. A normal peak needs no others."""
_REACH = 1e9
"""A heavier tail is followed this many times further than its peak is wide, or nearer to a bound."""
_OUTERMOST = 0.1
"""The share of that way, on a log scale, by which a sum is judged to have a limit."""
_MOST_ROUNDS, _MOST_RUNGS = 60, 600


@dataclass(frozen=True)
class Ladder:
    coordinate: Coordinate
    spine: int
    stratum: int
    peak: float
    width: float
    """The position of the highest peak, and its standard deviation."""
    centres: Array
    """A row for each rung, in the order of the spine."""
    factors: Array
    """Of the other axes' covariance, by Cholesky."""
    logs: Array
    """The log of the spine's marginal density."""

    @cached_property
    def positions(self) -> Array:
        return self.centres[:, self.spine]

    def _log_integral(self, logs: Array) -> float:
        total = np.logaddexp.reduce(log_areas(self.positions, logs))
        if isinstance(self.coordinate, Steps):  # It is at least what any one value holds.
            total = max(total, (logs - self.coordinate.log_slope(self.positions)).max())
        return float(total)

    @cached_property
    def others(self) -> Array:
        return np.delete(np.arange(self.centres.shape[1]), self.spine)

    @cached_property
    def log_total(self) -> float:
        return self._log_integral(self.logs)

    @cached_property
    def distances(self) -> Array:
        """Of each rung's value from the peak's, in widths."""
        peak = np.array([self.peak])
        around = self.coordinate.values(peak + np.array([-1, 1]) * min(self.width, 1))
        unit = max(np.ptp(around) / 2 * max(self.width * (self.coordinate.low < 0), 1), 1e-290)
        unit = max(unit, self.coordinate.spec.step or 0)
        values = self.coordinate.values(self.positions)
        return np.asarray(np.abs(values - self.coordinate.values(peak)) / unit).clip(max=1e150)

    @property
    def has_long_tail(self) -> bool:
        """Whether it has a bound to near, or goes far beyond where a normal peak would end."""
        ends = (side for side in (0, -1) if not self.is_walled(side))
        return any(
            not self.is_open(side) or self.distances[side] > 3 * _FIRST_RUNGS[-1] for side in ends
        )

    def quantiles(self, levels: Array) -> Array:
        """Roughly, as positions."""
        below = np.cumsum(np.exp(log_areas(self.positions, self.logs) - self.log_total))
        rungs = np.searchsorted(below, levels).clip(max=len(below) - 1) + (levels > 0.5)
        return np.asarray(self.positions[rungs])

    def log_moment(self, power: int) -> Array:
        """The log density of what each rung adds to a moment, as a share of it."""
        logs = self.logs + power * np.log1p(self.distances)
        return np.asarray(logs - self._log_integral(logs))

    def is_open(self, side: int) -> bool:
        """Whether the values grow without limit past the first rung (0) or the last (-1)."""
        return math.isinf(self.coordinate.ends[side])

    def is_walled(self, side: int) -> bool:
        has_last_step = isinstance(self.coordinate, Steps) and not self.is_open(side)
        return self.logs[side] == -np.inf or (has_last_step and self._is_at_limit(side))

    def _is_at_limit(self, side: int) -> bool:
        return bool(self.positions[side] == _end_positions(self.coordinate)[side])

    def depth(self, side: int) -> float:
        """How far the log mass for each doubling of the distance has fallen, at an end."""
        way = abs(self.positions[side] - self.peak) + self.width
        return float(self.log_total - self.logs[side] - math.log(way))

    def outermost(self, side: int) -> float:
        """The position past which an end's outermost stretch lies."""
        own = self.positions >= self.peak if side else self.positions <= self.peak
        positions = self.positions[own][:: 1 if side else -1]
        way = np.arcsinh(self.distances[own][:: 1 if side else -1])
        way = way if self.is_open(side) else np.abs(positions - self.peak)
        return float(np.interp((1 - _OUTERMOST) * way[-1], way, positions))

    def outer_share(self, side: int, power: int) -> float:
        """How much of the total (power 0) or of a moment is due to an end's outermost stretch."""
        start = self.outermost(side)
        logs = self.log_moment(power)
        beyond = self.positions > start if side else self.positions < start
        positions = np.append(self.positions[beyond], start)
        logs = np.append(logs[beyond], np.interp(start, self.positions, logs.clip(-1e300)))
        order = np.argsort(positions)
        return float(np.exp(log_areas(positions[order], logs[order])).sum())

    def decay(self, side: int) -> float:
        """The rate at which the log density falls towards an end, over its last three units."""
        away = np.abs(self.positions - self.positions[side])
        inner = np.argmin(np.where(away >= min(3, away.max()), away, np.inf))
        return float((self.logs[inner] - self.logs[side]) / away[inner])

    def has_ended(self, side: int) -> bool:
        if self.is_walled(side) or self._is_at_limit(side) or self.depth(side) > DEPTH:
            return True
        is_alone = not len(self.others)
        if self.is_open(side):
            # Only a lone axis is followed further: ridges so far out are lost in rounding.
            shares = (self.outer_share(side, power) for power in range(3 * is_alone))
            is_far = self.distances[side] > _REACH
            return is_far and not any(DIVERGENT_SHARE / 100 < share < 0.8 for share in shares)
        nearer = self.coordinate.log_slope(np.array([self.peak, self.positions[side]]))
        is_near = nearer[0] - nearer[1] > math.log(_REACH)
        return not is_alone and is_near and self.outer_share(side, 0) < DIVERGENT_SHARE / 100

    def wanted(self) -> Array:
        """The positions of the rungs to add next."""
        is_alone = not len(self.others)
        found = [self._further(side) for side in (0, -1) if not self.has_ended(side)]
        if len(self.logs) < _MOST_RUNGS * (20 if is_alone else 1):
            rough = np.flatnonzero(self._is_rough())
            shares = np.arange(1, 8)[:, None] / 8 if is_alone else 0.5
            gaps = np.diff(self.positions)
            found.append(np.ravel(self.positions[rough] + shares * gaps[rough]))
        return np.setdiff1d(_allowed(self.coordinate, np.concatenate([[], *found])), self.positions)

    def _further(self, side: int) -> Array:
        way = max(abs(self.positions[side] - self.peak), self.width)
        ahead = self.coordinate.log_slope(self.positions[side] + np.array([0, 1 if side else -1]))
        # Where a unit of position multiplies the value, doubling the way would overshoot wildly.
        is_log = abs(ahead[1] - ahead[0]) > 0.5
        if len(self.others):
            strides = np.array([min(way, max(5, way - 20)) if is_log else 1.5 * way])
        else:
            strides = (
                min(way, max(way / 8, 3)) * np.arange(1, 5)
                if is_log
                else way * (2 ** np.arange(1, 7) - 1)
            )
        beyond = self.positions[side] + (strides if side else -strides)
        if isinstance(self.coordinate, Steps):
            next_step = self.coordinate.counts(self.positions[[side]]) + (1 if side else -1)
            beyond = np.append(
                beyond, self.coordinate.at_counts(next_step)[: int(way <= self.width)]
            )
        return np.asarray(beyond)

    def _is_rough(self) -> Array:
        """For each gap, whether interpolation across it errs by more than its mass can bear."""
        gaps = np.diff(self.positions)
        weights = np.maximum(self.log_moment(0), self.log_moment(2))
        depths = -np.maximum(weights[:-1], weights[1:]) - np.log(gaps)
        errors = 2 * _interpolation_errors(self.positions, self.logs[:, None])
        if len(self.others):
            inverses = np.linalg.inv(self.factors)
            shifts = _interpolation_errors(self.positions, self.centres[:, self.others], inverses)
            turns = inverses[:-1] @ self.factors[1:]
            turns /= np.diagonal(turns, axis1=1, axis2=2)[:, None]
            errors = np.maximum.reduce([errors, shifts, np.abs(np.tril(turns, -1)).max((1, 2)) / 2])
        is_wall = np.isinf(self.logs[:-1]) != np.isinf(self.logs[1:])
        deepest = 10 if len(self.others) else 20
        is_wrong = is_wall | (errors > 0.3 + depths.clip(0) / 4)
        is_divisible = gaps > 1e-13 * np.abs(self.positions[1:])
        return np.asarray(is_wrong & (depths < deepest) & is_divisible)

    def predicted(self, positions: Array) -> tuple[Array, Array]:
        """Centres and bases from which to fit new rungs, by a line through the nearest two."""
        known = np.flatnonzero(self.logs > -np.inf)
        right = np.searchsorted(self.positions[known], positions).clip(1, len(known) - 1)
        left, right = known[(right - 1).clip(0)], known[right]
        gaps = self.positions[right] - self.positions[left]
        shares = np.where(gaps > 0, (positions - self.positions[left]) / gaps, 0)[:, None]
        centres = self.centres[left] + shares * (self.centres[right] - self.centres[left])
        centres[:, self.spine] = positions
        scales = np.log(np.diagonal(self.factors, axis1=1, axis2=2))
        is_right = shares[:, 0] > 0.5
        growth = (shares - is_right[:, None]) * (scales[right] - scales[left])
        factors = (
            self.factors[np.where(is_right, right, left)] * np.exp(growth.clip(-7, 7))[:, None]
        )
        return centres, np.insert(factors, self.spine, 0, axis=1)

    def trimmed(self, peaks: Array) -> "Ladder":
        """It ends with the first rung that is too deep, or behind a wall, past all these positions."""
        way = np.log(np.abs(self.positions - self.peak) + self.width)
        is_needed = self.logs + way > self.log_total - DEPTH
        is_needed |= (
            (self.positions >= peaks.min())
            & (self.positions <= peaks.max())
            & (self.logs > -np.inf)
        )
        first, last = np.flatnonzero(is_needed)[[0, -1]] if is_needed.any() else (0, 0)
        kept = slice(max(first - 1, 0), last + 2)
        centres, logs = self.centres[kept].copy(), self.logs[kept].copy()
        # A straight tail is cut at just that depth, so that no result turns on where a rung fell.
        for last, inner, third in ((0, 1, 2), (-1, -2, -3)) if len(logs) > 3 else ():
            at, floor = centres[:, self.spine], self.log_total - DEPTH - way[kept][inner]
            slopes = np.diff(logs[[third, inner, last]]) / np.abs(np.diff(at[[third, inner, last]]))
            if (
                logs[last] < floor < logs[inner]
                and slopes[1] > 1.3 * slopes[0]
                and not self.coordinate.spec.step
            ):
                share = max((logs[inner] - floor) / (logs[inner] - logs[last]), 0.01)
                centres[last] = centres[inner] + share * (centres[last] - centres[inner])
                logs[last] = logs[inner] + share * (logs[last] - logs[inner])
        return replace(self, centres=centres, factors=self.factors[kept], logs=logs)

    def with_rungs(self, fits: Fits) -> "Ladder":
        factors = cholesky(fits.bases[:, self.others])
        logs = fits.heights + np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(1)
        is_usable = np.isfinite(logs)
        factors[~is_usable], logs[~is_usable] = np.eye(len(self.others)), -np.inf
        centres = np.concatenate([self.centres, fits.centres])
        order = np.unique(centres[:, self.spine], return_index=True)[1]
        factors, logs = np.concatenate([self.factors, factors]), np.concatenate([self.logs, logs])
        return replace(self, centres=centres[order], factors=factors[order], logs=logs[order])


def build_ladders(density: Density, peaks: Sequence[Fits]) -> list[Ladder]:
    """For each set of peaks, which share a stratum, a ladder through them along each axis."""
    ladders, starts, bodies = [], [], []
    for fits in peaks:
        for spine, each in enumerate(density.coordinates):
            size = len(density.coordinates)
            peak = _allowed(each, fits.centres[:1, spine])[0]
            empty = np.zeros((0, size)), np.zeros((0, size - 1, size - 1)), np.zeros(0)
            ladders.append(Ladder(each, spine, fits.strata[0], peak, fits.sds[0, spine], *empty))
            bodies.append(fits.centres[:, spine] + np.array([[-5], [5]]) * fits.sds[:, spine])
            starts.append(_first_rungs(each, spine, fits))
    growing = list(range(len(ladders)))
    for _ in range(_MOST_ROUNDS):
        counts = [len(centres) for centres, _ in starts]
        strata = np.repeat([ladders[i].stratum for i in growing], counts)
        centres, bases = map(np.concatenate, zip(*starts, strict=True))
        fits = climb(density, centres.clip(*density.limits), bases, strata, most_steps=20, gain=0.1)
        for i, stop, count in zip(growing, np.cumsum(counts), counts, strict=True):
            ladders[i] = ladders[i].with_rungs(fits[stop - count : stop])
        wanted = {i: ladders[i].wanted() for i in growing if ladders[i].log_total > -np.inf}
        if not (growing := [i for i, positions in wanted.items() if len(positions)]):
            break
        starts = [ladders[i].predicted(wanted[i]) for i in growing]
    return [ladder.trimmed(body) for ladder, body in zip(ladders, bodies, strict=True)]


def _first_rungs(each: Coordinate, spine: int, peaks: Fits) -> tuple[Array, Array]:
    """Centres and bases, as each peak's normal approximation has them."""
    centres, bases = [], []
    for centre, basis in zip(peaks.centres, peaks.bases, strict=True):
        order = [spine, *np.delete(np.arange(len(centre)), spine)]
        factor = cholesky(basis[None, order])[0]
        is_log = np.ptp(each.log_slope(centre[spine] + np.array([-3.0, 3.0]))) > 1
        width = min(factor[0, 0], 1) if is_log else factor[0, 0]
        positions = centre[spine] + width * np.concatenate([-_FIRST_RUNGS, [0], _FIRST_RUNGS])
        if isinstance(each, Steps):
            neighbours = each.counts(centre[[spine]]) + np.array([-1, 1])
            positions = np.append(
                positions, each.at_counts(neighbours.clip(each.counts(each.limits)[0]))
            )
        positions = np.unique(_allowed(each, positions))
        trend = factor[np.argsort(order), 0] / factor[0, 0]
        rungs = centre + (positions - centre[spine])[:, None] * trend
        rungs[:, spine] = positions
        centres.append(rungs)
        bases.append(np.tile(np.insert(factor[1:, 1:], spine, 0, axis=0), (len(positions), 1, 1)))
    return np.concatenate(centres), np.concatenate(bases)


def _end_positions(each: Coordinate) -> Array:
    return each.rounded(each.limits) if isinstance(each, Steps) else each.limits


def _allowed(each: Coordinate, positions: Array) -> Array:
    positions = positions[~np.isnan(positions)].clip(*each.limits)
    return each.rounded(positions) if isinstance(each, Steps) else positions


def cholesky(bases: Array) -> Array:
    """The lower triangular L with L L' = B B', by QR, since B B' would lose half the digits."""
    if not bases.shape[1]:
        return bases.copy()
    lower = np.asarray(np.linalg.qr(bases.mT, mode="r")).mT
    return np.asarray(lower * np.sign(np.diagonal(lower, axis1=1, axis2=2))[:, None])


def log_areas(positions: Array, logs: Array) -> Array:
    """The log of the integral across each gap, of a density whose log is linear there."""
    rises = np.abs(np.diff(logs.clip(-1e300))).clip(1e-12)
    tops = np.maximum(logs[:-1], logs[1:])
    return np.asarray(tops + np.log(np.diff(positions) * -np.expm1(-rises) / rises))


def _interpolation_errors(positions: Array, values: Array, whitening: Array | None = None) -> Array:
    """For each gap h, the curvature at its ends times h^2 / 8."""
    gaps = np.diff(positions)[:, None]
    bends = 2 * np.diff(np.diff(values, axis=0) / gaps, axis=0) / (gaps[:-1] + gaps[1:])
    if whitening is not None:
        bends = (whitening[1:-1] @ bends[..., None])[..., 0]
    sizes = np.linalg.norm(bends, axis=1)
    sizes = np.concatenate([[0], np.where(np.isfinite(sizes), sizes, 0), [0]])[: len(positions)]
    return np.asarray(np.maximum(sizes[:-1], sizes[1:]) * gaps[:, 0] ** 2 / 8)

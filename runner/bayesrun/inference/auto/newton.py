"""Newton's method by finite differences, from many starts at once.

The differences are taken along a basis that is rescaled at each step to make the curvature the
identity. So units and correlations do not matter, and the final basis is the square root of the
covariance in Laplace's approximation.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.density import Density

_STRIDES = np.array([1, 2, 4, 16, 128, *0.5 ** np.array([1, 2, 3, 5, 7, 10, 14])])
"""The multiples of Newton's step that are tried."""
_NOISE = 1e-11
"""Far from a peak, logs are so large that a difference under this share of them may be rounding."""
_MOST_RESCALING, _LEAST_RESCALING, _CALM_AFTER = 1000, 2, 16
"""How much one step may rescale the basis. A cliff would set it swinging, so the limit tightens
whenever the basis turns back, and after so many steps."""
_SHOULDERS = 4 * 1.5 ** np.arange(60)
"""In standard deviations. A normal peak has fallen by 8 at the first."""
_PATIENCE = 4
"""A climb that has gained nothing in this many steps ends, unless its basis is still changing."""


@dataclass(frozen=True)
class Fits:
    """Normal approximations, along the first dimension of each array."""

    centres: Array
    bases: Array
    """Each is a matrix whose columns are one standard deviation long."""
    strata: Array
    heights: Array
    """The log density at each centre."""
    spines: Array
    """For a funnel, which is no peak, the only axis along which it can be followed. Else -1."""

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, kept: Array | slice) -> "Fits":
        return Fits(*(array[kept] for array in vars(self).values()))

    def __add__(self, other: "Fits") -> "Fits":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Fits(*map(np.concatenate, pairs))

    @property
    def sds(self) -> Array:
        return np.asarray(np.linalg.norm(self.bases, axis=2))

    def distances(self, index: int, points: Array) -> Array:
        """Of these points from one fit's centre, in its standard deviations."""
        whitened = np.linalg.solve(self.bases[index], (points - self.centres[index]).T)
        return np.asarray(np.linalg.norm(whitened, axis=0))

    def covers(self, points: Array, strata: Array, heights: Array) -> Array:
        """For each point, whether it is within a standard deviation of a fit that is as high."""
        is_covered = np.zeros(len(points), dtype=bool)
        for i in np.flatnonzero(np.isin(self.strata, strata)).tolist():
            is_below = (strata == self.strata[i]) & (heights < self.heights[i] + 0.5)
            is_covered |= is_below & (self.distances(i, points) < 1)
        return is_covered

    @property
    def log_masses(self) -> Array:
        """Up to a constant."""
        return np.asarray(self.heights + np.linalg.slogdet(self.bases)[1])


def climb(
    density: Density,
    centres: Array,
    bases: Array,
    strata: Array,
    *,
    most_steps: int = 80,
    reach: float = 0.5,
    gain: float = 0.02,
    known: Fits | None = None,
) -> Fits:
    """Each start moves within the span of its basis, until a step adds less than `gain`.

    `reach` is how many standard deviations the differences span. A climb also ends on reaching one
    of the `known` peaks.
    """
    centres, bases, spines = centres.copy(), bases.copy(), np.full(len(centres), -1)
    if not bases.size:
        return Fits(centres, bases, strata, density(centres, strata), spines)
    heights, stalled = np.full(len(centres), -np.inf), np.zeros(len(centres), dtype=int)
    stencil, rows = reach * _stencil(bases.shape[2]), np.arange(len(centres))
    limits, growth = np.full(len(centres), float(_MOST_RESCALING)), np.zeros(len(centres))
    for step in range(most_steps):
        centre, basis = centres[rows, None], bases[rows]
        around = centre + stencil @ basis.mT
        logs = density(around, strata[rows])
        move, rescaling = _quadratic_step(logs, basis.shape[2], reach, limits[rows, None])
        ahead = centre + _STRIDES[:, None] * (basis @ move[..., None]).mT
        points, found = np.hstack([around, ahead]), np.hstack([logs, density(ahead, strata[rows])])
        best = np.arange(len(rows)), found.argmax(1)
        centres[rows], heights[rows], bases[rows] = points[best], found[best], basis @ rescaling

        has_gained = found[best] > logs[:, 0] + gain
        stalled[rows] = np.where(has_gained, 0, stalled[rows] + 1)
        changes = np.log(np.linalg.norm(rescaling, axis=1))
        is_swinging = (growth[rows] * changes.sum(1) < -1) | (step >= _CALM_AFTER)
        limits[rows] = np.maximum(limits[rows] ** np.where(is_swinging, 0.6, 1), _LEAST_RESCALING)
        growth[rows] = changes.sum(1)
        is_done = ~has_gained & (np.abs(changes).max(1) < 0.3)
        is_rescaling = (changes.max(1) > 0.5) | (changes.min(1) < -1)
        is_done |= (stalled[rows] >= _PATIENCE) & (~is_rescaling | np.isinf(found[best]))
        if known:
            is_done |= known.covers(centres[rows], strata[rows], heights[rows])
        if not len(rows := rows[~is_done]):
            break
    return Fits(centres, bases, strata, heights, spines)


def is_at_a_wall(density: Density, fits: Fits) -> Array:
    """For each fit, whether the density ends within half a standard deviation of its centre."""
    around = fits.centres[:, None] + np.hstack([fits.bases.mT, -fits.bases.mT]) / 2
    return np.asarray(np.isinf(density(around, fits.strata)).any(1))


def broadened(density: Density, fits: Fits) -> Fits:
    """Widened and moved over any long shoulder, of which the curvature at a peak says nothing.

    Along each direction, it finds how far the log density stays within 2 of the peak's.
    """
    directions = np.hstack([fits.bases.mT, -fits.bases.mT])
    reaches = np.full(directions.shape[:2], _SHOULDERS[0] / 2)
    floors = fits.heights[:, None] - 2
    logs = density(fits.centres[:, None] + _SHOULDERS[0] * directions, fits.strata)
    rows, columns = np.nonzero((logs > floors) & (floors > -np.inf))
    if not len(rows):
        return fits
    lines = fits.centres[rows, None] + _SHOULDERS[:, None] * directions[rows, columns, None]
    is_high = np.logical_and.accumulate(density(lines, fits.strata[rows]) > floors[rows], 1)
    reaches[rows, columns] = _SHOULDERS[(is_high.sum(1) - 1).clip(0)]
    forward, backward = np.hsplit(reaches, 2)
    widening = np.maximum((forward + backward) / (1.25 * _SHOULDERS[0]), 1)
    shifts = fits.bases @ ((forward - backward) / 2 * (1 - 1 / widening))[..., None]
    return replace(
        fits, centres=fits.centres + shifts[..., 0], bases=fits.bases * widening[:, None]
    )


def cholesky(bases: Array) -> Array:
    """The lower triangular L with L L' = B B', by QR, since B B' would lose half the digits."""
    if not bases.shape[1]:
        return bases.copy()
    lower = np.asarray(np.linalg.qr(bases.mT, mode="r")).mT
    return np.asarray(lower * np.sign(np.diagonal(lower, axis1=1, axis2=2))[:, None])


@cache
def _stencil(size: int) -> Array:
    """The origin; each unit vector and each sum of two; and the opposites of those."""
    units = np.eye(size)
    forward = np.vstack([units, np.add(*units[np.array(np.triu_indices(size, 1))])])
    return np.vstack([np.zeros(size), forward, -forward])


def _quadratic_step(logs: Array, size: int, reach: float, most: Array) -> tuple[Array, Array]:
    """From the logs on the stencil: Newton's move, and the matrix that makes the curvature 1.

    Where the curvature has the wrong sign, its size is used, so that the move is still uphill.
    """
    slope, curvature = _derivatives(logs, size, reach)
    scales = np.sqrt(np.abs(np.diagonal(curvature, axis1=1, axis2=2))).clip(1 / most, 1e100)
    scaled = (curvature / scales[:, None] / scales[..., None]).clip(-2, 2)
    strengths, directions = np.linalg.eigh(scaled)
    whitening = directions / np.sqrt(np.abs(strengths).clip(most**-2.0))[:, None]
    full = whitening / scales[..., None]
    move = (full @ (slope[:, None] @ full).mT)[..., 0]
    # Directions are mixed only once all are to scale, or the steepest would swamp the rest.
    is_to_scale = (scales <= most).all(1)[:, None, None]
    rescaling = np.where(is_to_scale, whitening, np.eye(size)) / scales.clip(max=most)[..., None]
    rescaling /= (np.linalg.norm(rescaling, axis=1) / most).clip(1)[:, None]
    # A start with no density stays as it is, but looks further.
    is_lost = np.isinf(logs[:, 0])
    return move, np.where(is_lost[:, None, None], 4 * np.eye(size), rescaling)


def _derivatives(logs: Array, size: int, reach: float) -> tuple[Array, Array]:
    """The gradient, and minus the Hessian.

    Beside a wall, with no density behind it, the width is that of an exponential with this slope.
    """
    drops = (logs[:, :1] - logs[:, 1:]) / np.maximum(1, _NOISE * np.abs(logs[:, :1]))
    sides = drops.reshape(len(logs), 2, -1)
    is_open = np.isfinite(sides)
    sides = np.where(is_open, sides, 0).clip(-1e100, 1e100)
    has_both, has_any = is_open.all(1), is_open.any(1)
    slope = (sides[:, 1] - sides[:, 0]) / (reach * np.where(has_both, 2, 1))
    second = np.where(has_both, sides.sum(1) / reach**2, np.maximum(slope**2, 0.5))
    second = np.where(has_any, second, 16)
    first, other = np.triu_indices(size, 1)
    is_known = has_both[:, size:] & has_both[:, first] & has_both[:, other]
    cross = np.where(is_known, (second[:, size:] - second[:, first] - second[:, other]) / 2, 0)
    curvature = np.zeros((len(logs), size, size))
    curvature[:, range(size), range(size)] = second[:, :size]
    curvature[:, first, other] = curvature[:, other, first] = cross
    return slope[:, :size], curvature

"""Newton's method by finite differences, from many starts at once.

The differences are taken along a basis that is rescaled at each step to make the curvature the
identity. So units and correlations do not matter, and the final basis is the square root of the
covariance in Laplace's approximation.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.density import Density

_STRIDES = np.array([1, 2, 4, 16, 128, *0.5 ** np.array([1, 2, 3, 5, 7, 10, 14])])
"""The multiples of Newton's step that are tried."""
_NOISE = 1e-11
"""Far from a peak, logs are so large that a difference under this share of them may be rounding."""
_FIRST_RESCALING, _LAST_RESCALING, _CALMING = 1000, 2, 0.8
"""How much one step may rescale the basis. The limit tightens, or a cliff would set it swinging."""
_PATIENCE = 4
"""A climb that has gained nothing in this many steps ends, unless its basis is still growing."""


@dataclass(frozen=True)
class Fits:
    """Normal approximations, along the first dimension of each array."""

    centres: Array
    bases: Array
    """Each is a matrix whose columns are one standard deviation long."""
    strata: Array
    heights: Array
    """The log density at each centre."""

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, kept: Array | slice) -> "Fits":
        return Fits(self.centres[kept], self.bases[kept], self.strata[kept], self.heights[kept])

    def __add__(self, other: "Fits") -> "Fits":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Fits(*map(np.concatenate, pairs))

    @property
    def sds(self) -> Array:
        return np.asarray(np.linalg.norm(self.bases, axis=2))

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
) -> Fits:
    """Each start moves within the span of its basis, until a step adds less than `gain`.

    `reach` is how many standard deviations the differences span.
    """
    centres, bases = centres.copy(), bases.copy()
    if not bases.shape[2]:
        return Fits(centres, bases, strata, density(centres, strata))
    heights, stalled = np.full(len(centres), -np.inf), np.zeros(len(centres), dtype=int)
    stencil, rows = reach * _stencil(bases.shape[2]), np.arange(len(centres))
    for step in range(most_steps):
        centre, basis = centres[rows, None], bases[rows]
        around = centre + stencil @ basis.mT
        logs = density(around, strata[rows])
        most = max(_FIRST_RESCALING ** (_CALMING**step), _LAST_RESCALING)
        move, rescaling = _quadratic_step(logs, basis.shape[2], reach, most)
        ahead = centre + _STRIDES[:, None] * (basis @ move[..., None]).mT
        points, found = np.hstack([around, ahead]), np.hstack([logs, density(ahead, strata[rows])])
        best = np.arange(len(rows)), found.argmax(1)
        centres[rows], heights[rows], bases[rows] = points[best], found[best], basis @ rescaling

        has_gained = found[best] > logs[:, 0] + gain
        stalled[rows] = np.where(has_gained, 0, stalled[rows] + 1)
        changes = np.log(np.linalg.norm(rescaling, axis=1))
        is_done = ~has_gained & (np.abs(changes).max(1) < 0.3)
        is_done |= (stalled[rows] >= _PATIENCE) & ((changes.max(1) < 0.5) | np.isinf(found[best]))
        if not len(rows := rows[~is_done]):
            break
    return Fits(centres, bases, strata, heights)


@cache
def _stencil(size: int) -> Array:
    """The origin; each unit vector and each sum of two; and the opposites of those."""
    units = np.eye(size)
    forward = np.vstack([units, np.add(*units[np.array(np.triu_indices(size, 1))])])
    return np.vstack([np.zeros(size), forward, -forward])


def _quadratic_step(logs: Array, size: int, reach: float, most: float) -> tuple[Array, Array]:
    """From the logs on the stencil: Newton's move, and the matrix that makes the curvature 1.

    Where the curvature has the wrong sign, its size is used, so that the move is still uphill.
    """
    slope, curvature = _derivatives(logs, size, reach)
    scales = np.sqrt(np.abs(np.diagonal(curvature, axis1=1, axis2=2))).clip(1 / most, 1e100)
    scaled = (curvature / scales[:, None] / scales[..., None]).clip(-2, 2)
    strengths, directions = np.linalg.eigh(scaled)
    whitening = directions / np.sqrt(np.abs(strengths).clip(most**-2))[:, None]
    full = whitening / scales[..., None]
    move = (full @ (slope[:, None] @ full).mT)[..., 0]
    rescaling = whitening / scales.clip(max=most)[..., None]
    rescaling /= (np.linalg.norm(rescaling, axis=1, keepdims=True) / most).clip(1)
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

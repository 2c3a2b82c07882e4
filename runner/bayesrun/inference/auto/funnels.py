"""A funnel has no peak: its density rises without end as a scale nears 0, while its mass does not.

A climb that has run down a funnel's neck is started again where the scale's marginal is highest.
"""

from dataclasses import replace

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.density import Density
from bayesrun.inference.auto.existence import infinite_near_bound
from bayesrun.inference.auto.newton import Fits, cholesky, climb

_TRIED = np.arange(-24.0, 25, 2)
"""The logs of the scales that are tried."""
_NECK = -12
"""Only a scale whose log is below this can be the cause of a fit's collapse."""
_RESOLVED = 1e-11
"""A fit that is thinner than this share of its centre's size is lost in rounding."""


def out_of_funnels(density: Density, fits: Fits) -> Fits:
    """The same, with one fit in each stratum in place of those that have collapsed."""
    if len(density.coordinates) == 1 or not len(fits):
        return fits
    pairs = zip(density.coordinates, fits.centres.T, strict=True)
    log_scales = np.column_stack([each.log_slope(z) for each, z in pairs])
    is_at_limit = (np.abs(fits.centres - density.limits[:, None]) < 3).any(0) & (log_scales < _NECK)
    has_collapsed = (_is_lost(fits) | is_at_limit.any(1)) & (log_scales.min(1) < _NECK)
    found, rows = fits[~has_collapsed], np.flatnonzero(has_collapsed)
    # A neck is higher than any peak. A climb that ended lower merely lost its way.
    rows = rows[
        [(found.heights[found.strata == fits.strata[i]] < fits.heights[i]).all() for i in rows]
    ]
    for row in rows[np.unique(fits.strata[rows], return_index=True)[1]]:
        found += _at_best_scale(density, fits[row : row + 1], int(log_scales[row].argmin()))
    return found


def _is_lost(fits: Fits) -> Array:
    """Whether some direction is thinner than rounding, for values of this size."""
    relative = fits.bases / (np.abs(fits.centres) + fits.sds + 1e-300)[..., None]
    return np.asarray(np.linalg.svd(np.nan_to_num(relative), compute_uv=False)[:, -1] < _RESOLVED)


def _at_best_scale(density: Density, fit: Fits, spine: int) -> Fits:
    each, size = density.coordinates[spine], len(density.coordinates)
    bound = min(each.ends, key=lambda end: abs(end - each.values(fit.centres[:, spine])[0]))
    positions = each.positions(bound + np.exp(_TRIED) * (1 if bound == each.low else -1))
    positions = positions[(positions > each.limits[0]) & (positions < each.limits[1])]
    centres = fit.centres.repeat(len(positions), 0)
    centres[:, spine] = positions
    bases = np.tile(np.delete(np.eye(size), spine, 1), (len(positions), 1, 1))
    rungs = climb(density, centres, bases, fit.strata.repeat(len(positions)))
    if not len(rungs := rungs[np.isfinite(rungs.heights) & ~_is_lost(rungs)]):
        return fit
    factors = cholesky(np.delete(rungs.bases, spine, 1))
    logs = rungs.heights + np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(1)
    if not (best := int(np.argmax(logs > logs.max() - 1e-3))):
        raise infinite_near_bound(each.name, bound)
    peak = rungs[best : best + 1]
    bases = np.insert(peak.bases, spine, np.eye(size)[spine], axis=2)
    return replace(peak, bases=bases, spines=np.array([spine]))

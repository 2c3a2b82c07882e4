"""The posterior over two axes, on few enough points to draw."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import scipy

from bayesrun import limits
from bayesrun.arrays import Array
from bayesrun.inference.core import Axis, Marginal, Posterior
from bayesrun.inference.core.marginal import lowest_height_needed
from bayesrun.inference.core.sums import spread
from bayesrun.inference.summaries.curve import covering, mass_span
from bayesrun.inference.summaries.quantity import Quantity

_MOST_VALUES, MOST_LABELS, _MOST_AXES = 120, 12, 10
_BINS, _BLUR, _DRAWS = 72, 1.7, 2**16
"""Scattered points are counted in so many bins a side, and blurred by so many bins."""


@dataclass(frozen=True)
class Pair:
    axes: tuple[Axis, Axis]
    """Each with only some of its values, in order, across the part that holds the mass."""
    heights: Array
    """The density as drawn, so that area is probability on a log scale too. The highest is 1."""
    mass: Array
    second_values: Array | None = None
    """Of the second axis at each height, if the mesh is sheared to follow a ridge."""

    def heights_enclosing(self, shares: list[float]) -> Array:
        return lowest_height_needed(self.heights.ravel(), self.mass.ravel(), np.array(shares))


def pairs(posterior: Posterior, found: Mapping[str, Quantity]) -> list[Pair]:
    """Row by row of a triangle: each axis with all those before it."""
    grid = posterior.grid
    names = [name for name in found if name in grid.axes and len(grid.axes[name].values) > 1]
    names = names[:_MOST_AXES]
    if len(names) < 2:
        return []
    ordered = [(first, name) for i, name in enumerate(names) for first in names[:i]]
    if any(axis.is_chosen for axis in grid.axes.values()):
        shown = {name: _values_to_show(posterior, found[name]) for name in names}
        return [_from_points(posterior, shown[first], shown[second]) for first, second in ordered]
    cells = {name: _cells_to_show(posterior, name) for name in names}
    # On a large grid the other axes are thinned too, as a pair can join many of them in one table.
    is_large = math.prod(grid.sizes.values()) > limits.CELLS
    return [
        _from_table(posterior.thinned(cells if is_large else {n: cells[n] for n in pair}), pair)
        for pair in ordered
    ]


def _from_table(thinned: Posterior, pair: tuple[str, str]) -> Pair:
    grid, mass = thinned.grid, thinned.probabilities(pair)
    heights = mass
    for name in pair:
        axis, volumes = grid.axes[name], grid.dimension_of[name].volumes
        if volumes is not None:
            drawn = volumes / axis.values if axis.spec.spacing == "log" else volumes
            heights = heights / grid.along(name, drawn)
    shape = [grid.sizes[name] for name in pair]
    axes = grid.axes[pair[0]], grid.axes[pair[1]]
    return Pair(axes, heights.reshape(shape) / heights.max(), mass.reshape(shape))


def _from_points(posterior: Posterior, first: Axis, second: Axis) -> Pair:
    """A blurred histogram."""
    names, sizes = (first.name, second.name), (len(first.values), len(second.values))
    if len(posterior.grid.spanned_by(names)) > 1:
        posterior = posterior.sample(names, _DRAWS)
    across, up = (_place(axis, posterior.grid.axes[axis.name].values) for axis in (first, second))
    mass, mesh = np.where(np.isnan(across + up), 0, posterior.along(first.name)), None
    across, up = np.nan_to_num(across, copy=False), np.nan_to_num(up, copy=False)
    if _is_binned(first) and _is_binned(second):
        up, mesh = _sheared(across, up, mass, second)
    is_inside = (up > -0.5) & (up < sizes[1] - 0.5)
    bins = (np.rint(across) * sizes[1] + np.rint(up) * is_inside).astype(int)
    counted = np.bincount(bins, mass * is_inside, math.prod(sizes)).reshape(sizes)
    blurs = [_BLUR * _is_binned(axis) for axis in (first, second)]
    smooth = scipy.ndimage.gaussian_filter(counted, blurs)
    return Pair((first, second), smooth / smooth.max(), counted / counted.sum(), mesh)


def _sheared(across: Array, up: Array, mass: Array, second: Axis) -> tuple[Array, Array | None]:
    """Along a ridge, places are counted from its trend, so that the blur leaves it thin."""
    shares = mass / mass.sum()
    x, y = across - shares @ across, up - shares @ up
    covariance, variance = shares @ (x * y), shares @ x**2
    if not covariance**2 > 0.5 * variance * (shares @ y**2):
        return up, None
    residuals = up - (slope := covariance / variance) * across
    low, high = mass_span(Marginal.pooled(residuals, shares), log=False)
    places = np.linspace(low, high, _BINS) + slope * np.arange(_BINS)[:, None]
    first, next_value = second.values[:2]
    mesh = (
        first * (next_value / first) ** places
        if second.spec.spacing == "log"
        else first + (next_value - first) * places
    )
    return (residuals - low) / (high - low) * (_BINS - 1), mesh


def _is_binned(shown: Axis) -> bool:
    return shown.is_chosen and len(shown.values) == _BINS


def _values_to_show(posterior: Posterior, quantity: Quantity) -> Axis:
    axis = posterior.grid.axes[quantity.name]
    if not axis.is_chosen:
        return axis.take(_cells_to_show(posterior, axis.name))
    low, high = mass_span(quantity.marginal, is_log := quantity.is_log_spaced)
    if (step := axis.spec.step) and high - low < step * (_BINS - 1):
        return replace(axis, values=np.arange(low, high + step / 2, step))
    spec = axis.spec.model_copy(update={"spacing": "log" if is_log else "linear"})
    return Axis(axis.name, (np.geomspace if is_log else np.linspace)(low, high, _BINS), spec)


def _place(shown: Axis, values: Array) -> Array:
    """Where values fall among those shown, as an index. NaN outside them."""
    if _is_binned(shown):
        ends, at = shown.values[[0, -1]], values
        if shown.spec.spacing == "log":
            ends, at = np.log(ends), np.log(at)
        return np.asarray(np.interp(at, ends, [0, _BINS - 1], left=np.nan, right=np.nan))
    order = np.argsort(shown.values)
    places = np.interp(values, shown.values[order], order, left=np.nan, right=np.nan)
    return np.where(np.isin(values, shown.values), places, np.nan) if shown.labels else places


def _cells_to_show(posterior: Posterior, name: str) -> Array:
    axis, marginal = posterior.grid.axes[name], posterior.marginal(name)
    if axis.labels:
        return np.sort(np.argsort(-marginal.probabilities, kind="stable")[:MOST_LABELS])
    part = covering(marginal.values, mass_span(marginal, axis.spec.spacing == "log"))
    indices: Array = spread(part.stop - part.start, _MOST_VALUES) + part.start
    return np.argsort(axis.values).take(indices) if axis.spec.values else indices

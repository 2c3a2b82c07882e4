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
_BINS, _BLUR, _DRAWS = 80, 1.6, 2**16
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
    """A blurred histogram. The second axis is counted from its trend, so that ridges stay thin."""
    names = first.name, second.name
    if len(posterior.grid.spanned_by(names)) > 1:
        posterior = posterior.sample(names, _DRAWS)
    mass = posterior.along(first.name)
    x, y = (posterior.grid.axes[name].values for name in names)
    across, up, mesh = _place(first, x), _place(second, y), None
    is_inside = np.isfinite(across + up)
    mass, across, up = mass[is_inside], across[is_inside], up[is_inside]
    if all(
        axis.is_chosen and axis.continuous and axis.spec.spacing == "linear"
        for axis in (first, second)
    ):
        (variance, covariance), (_, other) = np.cov(across, up, aweights=mass, bias=True)
        if covariance**2 > 0.5 * variance * other:
            residuals = up - (slope := covariance / variance) * across
            low, high = mass_span(Marginal.pooled(residuals, mass), log=False)
            up = (residuals - low) / (high - low) * (_BINS - 1)
            places = np.linspace(low, high, _BINS) + slope * np.arange(_BINS)[:, None]
            mesh = second.values[0] + places * (second.values[1] - second.values[0])
    sizes = len(first.values), len(second.values)
    counted = np.histogram2d(
        across, up, sizes, [(-0.5, size - 0.5) for size in sizes], weights=mass
    )[0]
    blurs = [_BLUR * axis.is_chosen * (len(axis.values) == _BINS) for axis in (first, second)]
    smooth = scipy.ndimage.gaussian_filter(counted, blurs)
    return Pair((first, second), smooth / smooth.max(), counted, mesh)


def _values_to_show(posterior: Posterior, quantity: Quantity) -> Axis:
    axis = posterior.grid.axes[quantity.name]
    if not axis.is_chosen:
        return axis.take(_cells_to_show(posterior, axis.name))
    low, high = mass_span(quantity.marginal, quantity.is_log_spaced)
    if (step := axis.spec.step) and high - low < step * _BINS:
        return replace(axis, values=np.arange(low, high + step / 2, step))
    return replace(
        axis, values=(np.geomspace if quantity.is_log_spaced else np.linspace)(low, high, _BINS)
    )


def _place(shown: Axis, values: Array) -> Array:
    """Where values fall among those shown, as an index. NaN outside them."""
    order = np.argsort(shown.values)
    if shown.labels:
        return np.where(
            np.isin(values, shown.values), np.interp(values, shown.values[order], order), np.nan
        )
    return np.asarray(np.interp(values, shown.values[order], order, left=np.nan, right=np.nan))


def _cells_to_show(posterior: Posterior, name: str) -> Array:
    axis, marginal = posterior.grid.axes[name], posterior.marginal(name)
    if axis.labels:
        return np.sort(np.argsort(-marginal.probabilities, kind="stable")[:MOST_LABELS])
    part = covering(marginal.values, mass_span(marginal, axis.spec.spacing == "log"))
    indices: Array = spread(part.stop - part.start, _MOST_VALUES) + part.start
    return np.argsort(axis.values).take(indices) if axis.spec.values else indices

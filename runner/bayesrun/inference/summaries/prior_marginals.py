"""Each quantity's distribution under the prior, to be drawn beside its posterior."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.core import Axis, Dimension, Grid, Marginal
from bayesrun.inference.core.sums import spread
from bayesrun.inference.summaries.quantity import Quantity, quantities
from bayesrun.inference.terms.target import Target

_CHEAP_CELLS, _WHOLE_PRIOR = 300_000, 6_000_000
"""The prior is shown for derived quantities up to the first, and thinned past the second."""
_MOST_VALUES = 2000


def on_declared_grid(target: Target, grid: Grid) -> dict[str, Marginal]:
    """Of the axes, and of those derived quantities that the grid shows fairly."""
    if is_large := target.cells(grid) > _WHOLE_PRIOR:
        most = max(int(_CHEAP_CELLS ** (1 / len(grid.axes))), 8)
        long = {name: size for name, size in grid.sizes.items() if size > max(most, _MOST_VALUES)}
        grid = grid.thinned({name: _denser_at_start(size, most) for name, size in long.items()})
    found = quantities(target.model, target.posterior(grid))
    most = 0 if is_large else _CHEAP_CELLS
    return {name: q.marginal for name, q in found.items() if q.is_axis or q.cells <= most}


def beside_auto(
    target: Target, grid: Grid, found: Mapping[str, Quantity], log_totals: Sequence[float]
) -> dict[str, Marginal]:
    """Of the axes. An `auto` one has only the part where its posterior is, in true proportion."""
    marginals = {}
    for prior, log_total in zip(target.priors, log_totals, strict=True):
        chosen = [name for name in prior.axes if grid.axes[name].is_chosen]
        if chosen and len(prior.axes) > 1:
            continue
        dimensions = [
            _across(grid.axes[name], found[name].outline.values)
            if chosen
            else grid.dimension_of[name]
            for name in prior.axes
        ]
        part = replace(target, priors=[prior]).posterior(
            Grid(tuple(dimensions), grid.constants, True)
        )
        share = 1 if math.isnan(log_total) else np.exp(part.log_total.item() - log_total)
        for name in prior.axes:
            marginal = part.marginal(name)
            marginals[name] = replace(marginal, probabilities=share * marginal.probabilities)
    return marginals


def _across(axis: Axis, values: Array) -> Dimension:
    values = np.unique(values)
    if not axis.spec.step:
        beyond = np.ptp(values) * np.linspace(0, 0.5, 20)
        values = np.concatenate(
            [values[0] - beyond, values[spread(len(values), _MOST_VALUES)], values[-1] + beyond]
        )
        values = np.unique(values.clip(axis.spec.low, axis.spec.high))
    widths = np.gradient(values) / (axis.spec.step or 1) if len(values) > 1 else np.ones(1)
    return Dimension((replace(axis, values=values),), widths)


def _denser_at_start(size: int, count: int) -> Array:
    """Indices that lie closer together where a power law has its weight."""
    places = np.append(np.linspace(1, size, count), np.geomspace(1, size, count))
    return np.unique(places.round().astype(int) - 1)

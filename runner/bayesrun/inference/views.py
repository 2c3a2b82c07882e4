"""Small views of a solution for figures: its prior, and its posterior over two axes."""

from dataclasses import dataclass, replace

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.curves import covering, is_log_spaced, mass_span
from bayesrun.inference.factors import Belief
from bayesrun.inference.grid import Axis
from bayesrun.inference.quantities import Quantity
from bayesrun.inference.solve import Solution
from bayesrun.text import show

_CHEAP_CELLS = 300_000
_MOST_SIDE = 120
_MOST_LABELS = 12


def prior_quantities(solution: Solution) -> dict[str, Quantity]:
    """The axes under the prior, and those derived quantities that the grid shows fairly."""
    model, grid = solution.model, solution.grid
    if solution.fit is None:
        most = max(int(_CHEAP_CELLS ** (1 / len(grid.axes))), 8)
        grid = grid.with_axes(_thinned(axis, most) for axis in grid.axes if not axis.labels)
    factors = solution.fit.prior if solution.fit else solution.problem.log_prior(grid)
    belief = Belief(grid, [*factors, *grid.log_widths()])
    names = list(grid.names)
    if solution.fit and all(spec.size for spec in model.space.values()):
        sizes = {n: np.prod(grid.shape_of(model.derived_axes(n))) for n in model.outline.derived}
        names += [name for name, size in sizes.items() if size <= _CHEAP_CELLS]
    return {name: Quantity(model, belief, name) for name in names}


def _thinned(axis: Axis, most: int) -> Axis:
    """Values are kept closer together at the start, where a power law has its weight."""
    if len(axis) <= max(most, 2000 if axis.positions is None else len(axis)):
        return axis
    spreads = np.linspace(1, len(axis), most), np.geomspace(1, len(axis), most)
    indices = np.unique(np.concatenate(spreads).round().astype(int)) - 1
    kept = axis.take(indices)
    return replace(kept, widths=np.gradient(indices) * (1 if kept.widths is None else kept.widths))


@dataclass(frozen=True)
class Side:
    """Some values of an axis, in order, across the part that holds the mass."""

    axis: Axis
    indices: Array
    """Their places in the whole axis."""
    names: tuple[str, ...]
    """For labels, and for a short list of numbers, which may be spaced anyhow."""
    log: bool


def side_of(solution: Solution, name: str) -> Side:
    axis, quantity = solution.grid[name], solution.quantities[name]
    found, log = quantity.distribution, is_log_spaced(quantity)
    is_listed = solution.model.space[name].values is not None
    if axis.labels:
        indices = np.sort(np.argsort(-found.probabilities, kind="stable")[:_MOST_LABELS])
    else:
        part = covering(found.values, mass_span(found.values, found.probabilities, log))
        indices = spread(part.stop - part.start, _MOST_SIDE) + part.start
        indices = np.argsort(axis.values)[indices] if is_listed else indices
    is_named = is_listed and len(indices) <= _MOST_LABELS
    names = tuple(show(axis.shown(i)) for i in indices) if is_named else ()
    return Side(axis.take(indices), indices, names, log)


def spread(count: int, most: int) -> Array:
    """At most so many of the indices below `count`, evenly spaced, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def pair_heights(solution: Solution, first: Side, second: Side) -> tuple[Array, Array]:
    """The posterior's relative height on two sides, in the grid's order, and each point's mass.

    Only those points are worked out: the whole table can be far larger than any of the run's.
    """
    factors = solution.belief.factors_at({side.axis.name: side.indices for side in (first, second)})
    belief = Belief(solution.grid.with_axes([first.axis, second.axis]), factors)
    table = belief.marginal([first.axis.name, second.axis.name]).reshape(len(first.axis), -1)
    mass = table * np.outer(*(_stands_for(side) for side in (first, second)))
    heights = table / np.outer(*(_widths(side) for side in (first, second)))
    return heights / heights.max(), mass / mass.sum()


def _stands_for(side: Side) -> Array:
    is_thinned = len(side.indices) == _MOST_SIDE and (np.diff(side.indices) > 0).all()
    return np.gradient(side.indices) if is_thinned else np.ones(len(side.indices))


def _widths(side: Side) -> Array:
    """As drawn, so that area is probability on a log scale too."""
    widths = np.ones(len(side.axis)) if side.axis.widths is None else side.axis.widths
    return widths / side.axis.values if side.log else widths


def enclosing_heights(heights: Array, mass: Array, shares: list[float]) -> Array:
    """For each share, the height above which that much of the mass lies."""
    order = np.argsort(-heights, axis=None)
    reached = np.searchsorted(np.cumsum(mass.ravel()[order]), shares)
    return np.asarray(heights.ravel()[order[reached.clip(max=len(order) - 1)]])

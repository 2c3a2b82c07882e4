"""Small views of a solution for figures: its prior, and its posterior over two axes."""

from dataclasses import dataclass, replace

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.curves import covering, is_log_spaced, mass_span
from bayesrun.inference.factors import Belief
from bayesrun.inference.grid import Axis
from bayesrun.inference.quantities import Quantity
from bayesrun.inference.solve import Solution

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
    """The part of an axis that holds the mass, in bins of neighbouring values."""

    name: str
    values: Array
    """Each bin's middle."""
    widths: Array
    labels: tuple[str, ...]
    log: bool
    cells: slice | Array
    starts: Array


def side_of(solution: Solution, name: str) -> Side:
    axis, log = solution.grid[name], is_log_spaced(solution.quantities[name])
    mass = solution.belief.along(name)
    if axis.labels:
        kept = np.sort(np.argsort(-mass, kind="stable")[:_MOST_LABELS])
        places, labels = np.arange(len(kept)), tuple(axis.labels[i] for i in kept)
        return Side(name, places, np.ones(len(kept)), labels, False, kept, places)
    found = solution.quantities[name].distribution
    part = covering(found.values, mass_span(found.values, found.probabilities, log))
    values = found.values[part]
    is_listed = solution.model.space[name].values is not None
    starts = np.arange(0, len(values), -(-len(values) // _MOST_SIDE))
    stops = np.append(starts[1:], len(values))
    middles = (values[starts] + values[stops - 1]) / 2
    widths = stops - starts if axis.widths is None else np.add.reduceat(axis.widths[part], starts)
    cells = np.argsort(axis.values)[part] if is_listed else part
    return Side(name, middles, widths / middles if log else widths, (), log, cells, starts)


def pair_mass(solution: Solution, first: Side, second: Side) -> Array:
    """The posterior in the bins of two sides, given in the grid's order."""
    grid = solution.grid
    shape = len(grid[first.name]), len(grid[second.name])
    table = solution.belief.marginal([first.name, second.name]).reshape(shape)
    rows = np.add.reduceat(table[first.cells][:, second.cells], first.starts, 0)
    return np.add.reduceat(rows, second.starts, 1)


def pair_cells(solution: Solution, first: Side, second: Side) -> int:
    return len(solution.grid[first.name]) * len(solution.grid[second.name])


def enclosing_heights(heights: Array, mass: Array, shares: list[float]) -> Array:
    """For each share, the height above which that much of the mass lies."""
    order = np.argsort(-heights, axis=None)
    reached = np.searchsorted(np.cumsum(mass.ravel()[order]), shares)
    return np.asarray(heights.ravel()[order[reached.clip(max=len(order) - 1)]])

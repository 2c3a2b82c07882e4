"""Draws hypotheses from a product of factors, one dimension at a time, with no joint table."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.core.factor import Factor
from bayesrun.inference.core.grid import Axis, Dimension, Grid
from bayesrun.model.table_sizes import connected, elimination_order

_FOR_TAILS = 0.3
"""In all, this share of the draws is spread evenly over cells, so that far tails are seen too."""


def dimensions_to_draw(grid: Grid, factors: Sequence[Factor], axes: Collection[str]) -> list[str]:
    """Those of these axes, and all that they depend on."""
    groups = connected([factor.dimensions for factor in factors], grid.sizes)
    return [name for group in groups if grid.spanned_by(axes) & set(group) for name in group]


def draw(
    grid: Grid,
    factors: Sequence[Factor],
    probabilities: Callable[[Collection[str]], Array],
    cube: dict[str, Array],
    *,
    is_weighted: bool,
) -> tuple[Dimension, Array]:
    """A dimension of draws and their log weights, from numbers in (0, 1) for each dimension.

    Dimensions are drawn by inverse transform in the reverse of the order of elimination, each given
    its neighbours that are already drawn. Within a cell of a continuum, draws spread evenly.
    """
    tables = [*(factor.dimensions & cube.keys() for factor in factors), *({name} for name in cube)]
    count = len(next(iter(cube.values())))
    cells: dict[str, Array] = {}
    axes: list[Axis] = []
    logs, outermost = np.zeros(count), np.zeros(count, dtype=bool)
    for name, joined in reversed(list(elimination_order(tables, grid.sizes))):
        dimension, given = grid.dimension_of[name], [n for n in grid.sizes if n in joined - {name}]
        mass = np.moveaxis(probabilities(joined), grid.places[name], -1).reshape(-1, len(dimension))
        mass = np.nan_to_num(mass / mass.sum(1, keepdims=True), nan=1 / len(dimension))
        shares = mass
        if is_weighted and dimension.outermost is not None:
            even = (mass > 0) / (mass > 0).sum(1, keepdims=True)
            shares = mass + _FOR_TAILS / len(cube) * (even - mass)
        rows = (
            np.ravel_multi_index([cells[n] for n in given], [grid.sizes[n] for n in given])
            if given
            else 0
        )
        above = np.cumsum(shares)
        reached = np.searchsorted(above, rows + cube[name], "right")
        cells[name] = (reached - rows * len(dimension)).clip(0, len(dimension) - 1)
        flat: Array = cells[name] + rows * len(dimension)
        logs += np.nan_to_num(np.log(mass / shares), nan=-np.inf, neginf=-np.inf).ravel()[flat]
        within = 1 - (above[flat] - rows - cube[name]) / shares.ravel()[flat]
        axes += _axes_at(dimension, cells[name], np.nan_to_num(within).clip(0, 1))
        if dimension.outermost is not None:
            outermost |= dimension.outermost[cells[name]]
    return Dimension(tuple(axes), None, outermost if outermost.any() else None), logs


def _axes_at(dimension: Dimension, cells: Array, within: Array) -> list[Axis]:
    """`within` is how far through its cell each draw lies."""
    first, *others = dimension.axes
    if others or not (first.is_chosen and first.continuous):
        return [axis.take(cells) for axis in dimension.axes]
    assert dimension.volumes is not None
    values = first.values
    edges = np.concatenate([values[:1], (values[1:] + values[:-1]) / 2, values[-1:]])
    # Cells do not reach across a gap between peaks.
    lows = np.maximum(edges[:-1], values - dimension.volumes)
    highs = np.minimum(edges[1:], values + dimension.volumes)
    return [Axis(first.name, lows[cells] + within * (highs - lows)[cells], first.spec)]

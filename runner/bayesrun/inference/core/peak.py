"""The highest cells of a product of factors: the MAP hypotheses, or those of maximum likelihood."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.core.blocks import BLOCK, tiles
from bayesrun.inference.core.factor import Factor, profile
from bayesrun.inference.core.grid import Grid


def rounding_error(log_value: Array | float) -> Array:
    """How far apart two logs of this size can be through rounding alone. Closer ones are tied."""
    return np.asarray(1e-13 * (np.abs(log_value) + 10))


class Peak:
    def __init__(self, grid: Grid, factors: Sequence[Factor]) -> None:
        self._grid, self._factors = grid, factors

    def release_factor(self) -> None:
        """Keeps just a mask of the tied cells, so that the only factor may be overwritten."""
        (factor,) = self._factors
        highest, tied = factor.logs.max(), np.zeros(factor.logs.shape, dtype=bool)
        for tile in tiles(tied.shape, BLOCK):
            if (part := factor.logs[tile] >= highest - rounding_error(highest)).any():
                tied[tile] = part  # Pages that stay untouched take no memory.
        self._factors = [Factor(factor.dimensions, tied)]

    def _tied(self, factors: Sequence[Factor], axes: Collection[str]) -> Array:
        heights = profile(self._grid, factors, axes)
        if heights.dtype == bool:
            return heights
        highest = heights.max(self._grid.all_places, keepdims=True)
        return np.asarray(heights >= highest - rounding_error(highest))

    @cached_property
    def first(self) -> dict[str, Array]:
        """The index along each dimension of the first tied cell, settled one after another."""
        cell, factors = {}, list(self._factors)
        for name, place in self._grid.places.items():
            cell[name] = index = self._tied(factors, [name]).argmax(place, keepdims=True)
            for i, factor in enumerate(factors):
                if name in factor.dimensions:
                    logs = np.array(factor.logs, ndmin=index.ndim, copy=None)
                    logs = np.take_along_axis(logs, index, place)
                    factors[i] = Factor(factor.dimensions - {name}, logs)
        return cell

    def hypothesis(self) -> dict[str, float | str]:
        """The first tied cell, as users see it."""
        axes = ((d.name, axis) for d in self._grid.dimensions for axis in d.axes)
        return {axis.name: axis.shown(self.first[name].item()) for name, axis in axes}

    def mask(self, axes: Collection[str], *, first_only: bool) -> Array:
        """The cells of these axes that tie for the highest value, or the first of them."""
        grid = self._grid
        tied = self._tied(self._factors, axes)
        shape = np.broadcast_shapes(tied.shape, grid.shape_of(axes))
        for name in grid.spanned_by(axes) if first_only else ():
            index = self.first[name]
            chosen = np.zeros(np.broadcast_shapes(index.shape, grid.shape_of([name])), dtype=bool)
            np.put_along_axis(chosen, index, True, grid.places[name])
            tied = tied & chosen
        return np.broadcast_to(tied, shape)

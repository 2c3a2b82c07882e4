"""Factors of a distribution, and variable elimination over their product.

Summing out one dimension at a time gives the same marginals as the full product would. A change
point on 109 x 1000 x 1000 cells then needs two tables of 109 x 1000.
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from bayesrun.arrays import Array, Arrays, log_sum
from bayesrun.inference.core.blocks import map_tiles
from bayesrun.inference.core.grid import Grid
from bayesrun.model.table_sizes import elimination_order

_SMALL = 4096
"""A table of this many cells costs less than the calls that would keep its factors apart."""


@dataclass(frozen=True)
class Factor:
    """The log of a function of some of a grid's dimensions."""

    dimensions: frozenset[str]
    logs: Array

    @classmethod
    def on(cls, grid: Grid, logs: Array) -> "Factor":
        return cls(frozenset(n for n, at in grid.places.items() if logs.shape[at] > 1), logs)

    def times(self, other: "Factor", out: Array | None = None) -> "Factor":
        return Factor(self.dimensions | other.dimensions, np.add(self.logs, other.logs, out=out))

    def thinned(self, grid: Grid, indices: Arrays) -> "Factor":
        logs = self.logs
        for name in self.dimensions & indices.keys():
            logs = logs.take(indices[name], grid.places[name])
        return Factor.on(grid, logs)


def volumes(grid: Grid) -> list[Factor]:
    """What turns a density into each cell's mass."""
    uneven = [(d.name, d.volumes) for d in grid.dimensions if d.volumes is not None]
    return [Factor.on(grid, grid.along(name, np.log(sizes))) for name, sizes in uneven]


def merge(factors: Iterable[Factor], *, in_place: bool = False) -> list[Factor]:
    """Multiplies together the factors whose product is no larger than one of them, or is small."""
    merged: list[Factor] = []
    for factor in sorted(factors, key=lambda factor: -factor.logs.size):
        for i, host in enumerate(merged):
            size = math.prod(np.broadcast_shapes(host.logs.shape, factor.logs.shape))
            if size <= max(host.logs.size, _SMALL):
                if factor.logs.size > 1 or factor.logs.any():
                    fits = in_place and size == host.logs.size
                    merged[i] = host.times(factor, host.logs if fits else None)
                break
        else:
            merged.append(factor)
    return merged


def _product(factors: Iterable[Factor]) -> Factor:
    product, *others = sorted(factors, key=lambda factor: factor.logs.size)
    for factor in others:
        product = product.times(factor)
    return product


def eliminate(
    grid: Grid,
    factors: Sequence[Factor],
    keep: Collection[str],
    reduce: Callable[[Array, int], Array] = log_sum,
) -> Array:
    """The log of the factors' product, summed over what they span beyond the axes to keep."""
    tables = [factor.dimensions for factor in factors]
    for name, _ in elimination_order(tables, grid.sizes, grid.spanned_by(keep)):
        joined = _product(factor for factor in factors if name in factor.dimensions)
        reduced = Factor(joined.dimensions - {name}, reduce(joined.logs, grid.places[name]))
        factors = [*(factor for factor in factors if name not in factor.dimensions), reduced]
    return _product(factors).logs


def profile(grid: Grid, factors: Sequence[Factor], keep: Collection[str] = ()) -> Array:
    """As `eliminate`, with the highest value in place of the sum."""
    return eliminate(grid, factors, keep, lambda logs, place: logs.max(place, keepdims=True))


def log_total(grid: Grid, factors: Iterable[Factor]) -> Array:
    """The log of the factors' product, summed over every cell of the grid."""
    factors = merge(factors)
    logs = factors[0].logs
    if len(factors) == 1 and logs.ndim == len(grid.sizes):
        parts = map_tiles(lambda tile: log_sum(logs[tile], grid.all_places), logs.shape)
        total = log_sum(np.array(parts), 0)[0]
    else:
        total = eliminate(grid, factors, ())
    return np.asarray(total + math.log(repeats(grid, factors, grid.sizes)))


def repeats(grid: Grid, factors: Iterable[Factor], among: Iterable[str]) -> int:
    """How many cells lie along those of these dimensions on which no factor depends."""
    spanned = frozenset().union(*(factor.dimensions for factor in factors))
    return math.prod(grid.sizes[name] for name in among if name not in spanned)

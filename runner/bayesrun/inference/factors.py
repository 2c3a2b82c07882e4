"""A distribution on a grid as a sum of log factors, each spanning only the axes that it needs.

Summing out one axis at a time gives the same marginals as the full product would. A change point
on 109 x 1000 x 1000 cells then needs two tables of 109 x 1000.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import numpy as np

from bayesrun.arrays import Array, log_sum
from bayesrun.inference.blocks import BLOCK, Tile, in_parallel, tiles
from bayesrun.inference.grid import Grid

_SMALL = 4096
_UNDERFLOW = 746


def merge(factors: Iterable[Array], *, in_place: bool = False) -> list[Array]:
    """Add together the factors whose sum is no larger than one of them, or is small anyway."""
    merged: list[Array] = []
    for factor in sorted(factors, key=np.size, reverse=True):
        for i, host in enumerate(merged):
            size = math.prod(np.broadcast_shapes(host.shape, factor.shape))
            if size <= max(host.size, _SMALL):
                if factor.size > 1 or factor.any():
                    merged[i] = np.add(
                        host, factor, out=host if in_place and size == host.size else None
                    )
                break
        else:
            merged.append(factor)
    return merged


def _dimensions(grid: Grid, keep: Collection[str]) -> list[int]:
    """The dimensions of the other axes, counted from the end."""
    return [i - len(grid.names) for i, name in enumerate(grid.names) if name not in keep]


def _eliminate(
    factors: Sequence[Array], dimensions: list[int], reduce: Callable[[Array, int], Array]
) -> Array:
    def cost(dimension: int) -> int:
        return math.prod(np.broadcast_shapes(*(f.shape for f in factors if f.shape[dimension] > 1)))

    while dimensions:
        dimensions.remove(dimension := min(dimensions, key=cost))
        if touching := [factor for factor in factors if factor.shape[dimension] > 1]:
            rest = [factor for factor in factors if factor.shape[dimension] == 1]
            factors = [*rest, reduce(sum(touching[1:], touching[0]), dimension)]
    factors = sorted(factors, key=np.size)
    return sum(factors[1:], factors[0])


def profile(grid: Grid, factors: Sequence[Array], keep: Collection[str]) -> Array:
    """The highest value over the other axes."""
    return _eliminate(factors, _dimensions(grid, keep), lambda a, d: a.max(d, keepdims=True))


def tolerance(log_value: Array | float) -> Array:
    """How far apart two logs of this size can be through rounding alone."""
    return np.asarray(1e-13 * (np.abs(log_value) + 10))


def best_cells(grid: Grid, factors: Sequence[Array], keep: Collection[str], first: bool) -> Array:
    """A mask over `keep` of the cells that tie for the highest value, or only the first."""
    if first:
        # The first cell is settled axis by axis, so that all terms take the same one.
        last = max((grid.names.index(name) for name in keep), default=0)
        for name in grid.names[:last] if not set(grid.names[:last]).issubset(keep) else ():
            factors = [*factors, np.log(_tied(grid, factors, [name], first), dtype=float)]
    return _tied(grid, factors, keep, first)


def _tied(grid: Grid, factors: Sequence[Array], keep: Collection[str], first: bool) -> Array:
    logs = profile(grid, factors, keep)
    peak = logs.max(tuple(_dimensions(grid, ())), keepdims=True)
    batch = logs.shape[: logs.ndim - len(grid.shape)]
    floor = peak - tolerance(peak)
    if batch or logs.size <= 4 * BLOCK:
        tied = logs >= floor
    else:
        tied = np.zeros(logs.shape, dtype=bool)  # Pages that stay untouched take no memory.
        for tile in tiles(logs.shape, BLOCK):
            if logs[tile].max() >= floor:
                tied[tile] = logs[tile] >= floor
    tied = np.broadcast_to(tied, batch + grid.shape_of(keep))
    if not first:
        return tied
    flat = tied.reshape(*batch, -1)
    only = np.zeros_like(flat)
    np.put_along_axis(only, flat.argmax(-1)[..., None], True, axis=-1)
    return only.reshape(tied.shape)


def best_cell(grid: Grid, factors: Sequence[Array]) -> dict[str, int]:
    """The index, along each axis, of the first of the highest cells."""
    cell = {}
    for dimension, name in enumerate(grid.names):
        logs = profile(grid, factors, [name]).ravel()
        floor = (peak := logs.max()) - tolerance(peak)
        start = next(
            (i for i in range(0, len(logs), BLOCK) if logs[i : i + BLOCK].max() >= floor), 0
        )
        cell[name] = index = start + int(np.argmax(logs[start : start + BLOCK] >= floor))
        at = (slice(None),) * dimension + (slice(index, index + 1),)
        factors = [factor[at] if factor.shape[dimension] > 1 else factor for factor in factors]
    return cell


def widest_table(scopes: Iterable[Collection[str]], sizes: Mapping[str, int]) -> int:
    """The most cells held at once while factors over these sets of axes are summed out."""
    sets, widest = [{name} for name in sizes] + [set(scope) & set(sizes) for scope in scopes], 1
    while names := sorted(set().union(*sets)):
        joined = {name: set().union(*(item for item in sets if name in item)) for name in names}
        cells, name = min((math.prod(sizes[n] for n in joined[name]), name) for name in names)
        sets = [item for item in sets if name not in item] + [joined[name] - {name}]
        widest = max(widest, cells)
    return widest


def _normalise(logs: Array, cells: tuple[int, ...], in_place: bool) -> tuple[Array, Array]:
    """The probabilities, and the log of their total before they were scaled to 1."""
    peak = logs.max(cells, keepdims=True)
    shift = np.where(peak > -np.inf, peak, 0)
    is_large = peak.size == 1 and logs.size > 4 * BLOCK
    table = logs if in_place else np.zeros(logs.shape) if is_large else np.empty_like(logs)

    def exponentiate(tile: Tile) -> Array:
        part = table[tile]
        if is_large and logs[tile].max() < shift - _UNDERFLOW:
            if in_place:
                part[...] = 0
            return np.zeros(peak.shape)
        np.subtract(logs[tile], shift, out=part)
        return np.asarray(np.exp(part, out=part).sum(cells, keepdims=True))

    if not is_large:
        total = exponentiate(())
        return np.multiply(table, 1 / total, out=table), np.log(total) + peak
    parts = list(tiles(logs.shape, BLOCK))
    totals = list(in_parallel(exponentiate, parts))
    total = np.sum(totals, axis=0)
    for tile, its_total in zip(parts, totals, strict=True):
        if its_total:
            table[tile] *= 1 / total
    return table, np.log(total) + peak


def log_total_of(grid: Grid, factors: Sequence[Array]) -> float:
    """As `Belief.log_total`, but a long factor's probabilities are never held all at once."""
    logs, *others = merge(factors)
    if others or logs.shape != grid.shape or logs.size <= 4 * BLOCK:
        return float(Belief(grid, [logs, *others]).log_total.item())
    cells = tuple(range(logs.ndim))
    parts = in_parallel(
        lambda tile: log_sum(logs[tile], cells).item(), list(tiles(logs.shape, BLOCK))
    )
    return float(log_sum(np.array(list(parts)), 0).item())


class Belief:
    """The normalised product of some factors. `consume` lets it overwrite them."""

    def __init__(self, grid: Grid, factors: Iterable[Array], *, consume: bool = False) -> None:
        self.grid = grid
        self._factors = merge(factors, in_place=consume)
        self._marginals: dict[frozenset[str], Array] = {}
        everything = tuple(_dimensions(grid, ()))
        spanned = np.broadcast_shapes(*(factor.shape for factor in self._factors))
        self._flat = [n for n, d in zip(grid.names, everything, strict=True) if spanned[d] == 1]
        self._table: Array | None = None
        if len(self._factors) == 1:
            self._table, self._log_total = _normalise(self._factors.pop(), everything, consume)
        else:
            self._log_total = _eliminate(self._factors, list(everything), log_sum)
        self.log_total = self._log_total + math.log(math.prod(grid.shape_of(self._flat)))

    def marginal(self, names: Collection[str]) -> Array:
        """Probabilities over these axes, summed over the others."""
        key = frozenset(names)
        if key not in self._marginals:
            others = _dimensions(self.grid, key)
            if self._table is None:
                table = _eliminate(self._factors, others, log_sum) - self._log_total
                np.exp(table, out=table)
            else:
                spanned = tuple(d for d in others if self._table.shape[d] > 1)
                table = self._table.sum(spanned, keepdims=True) if spanned else self._table
            if (spread := math.prod(self.grid.shape_of(key.intersection(self._flat)))) > 1:
                table = table / spread
            shape = np.broadcast_shapes(table.shape, self.grid.shape_of(key))
            # A broadcast view is read-only, which makes argmax copy it.
            table = table if table.shape == shape else np.broadcast_to(table, shape)
            if table.size > 10**6:
                return table
            self._marginals[key] = table
        return self._marginals[key]

    def along(self, name: str) -> Array:
        """One axis's probabilities, in the last dimension."""
        table = self.marginal([name])
        return table.reshape(*table.shape[: table.ndim - len(self.grid.shape)], -1)

    def factors_at(self, indices: Mapping[str, Array]) -> list[Array]:
        if self._table is None:
            return [take(self.grid, factor, indices) for factor in self._factors]
        return [np.log(take(self.grid, self._table, indices))]


def take(grid: Grid, factor: Array, indices: Mapping[str, Array]) -> Array:
    """A factor on the smaller grid that keeps these indices of some axes."""
    for name, kept in indices.items():
        if factor.shape[dimension := grid.names.index(name)] > 1:
            factor = factor.take(kept, dimension)
    return factor

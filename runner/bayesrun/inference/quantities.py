"""Axes and derived quantities under a belief: their moments and their distributions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrun.arrays import Array, Scope
from bayesrun.expression import Kind
from bayesrun.inference.blocks import BLOCK, cut, cut_scope, tiles
from bayesrun.inference.factors import Belief
from bayesrun.model.model import Model

NEGLIGIBLE = 1e-12
UNSETTLED = 1e-3
"""A sum has no limit if an open axis's outermost values make up more of it than this."""
_CHUNK = 2**18
_MOST_DISTINCT = 2**21


@dataclass(frozen=True)
class Moments:
    """NaN stands for a moment with no finite value."""

    mean: float
    sd: float
    spread: float
    """The sd, or the mean absolute deviation where only that is finite."""


@dataclass(frozen=True)
class Distribution:
    values: Array
    """Increasing, unless they are labels' codes."""
    probabilities: Array
    widths: Array | None = None
    exact: bool = True
    """False if neighbouring values have been pooled, each pool under its highest."""


class Quantity:
    def __init__(self, model: Model, belief: Belief, name: str) -> None:
        self.name, self._model, self._belief = name, model, belief
        grid = belief.grid
        self.is_axis = name in grid.names
        self.axes = frozenset([name]) if self.is_axis else model.derived_axes(name)
        self.continuous = any(grid[axis].continuous for axis in self.axes)
        self.kind: Kind = "label" if name in model.label_names else "number"
        if not self.is_axis:
            self.kind = model.kind(name)

    def _evaluate(self, scope: Scope) -> Array:
        if self.is_axis:
            return scope[self.name]
        known, needed = dict(scope), self._model.derived_names(self.name) | {self.name}
        for name, expression in self._model.outline.derived.items():
            if name in needed:
                known[name] = expression.evaluate(known, exact=True)
        return known[self.name]

    @cached_property
    def _table(self) -> Array:
        return self._belief.marginal(self.axes)

    def _chunks(self) -> Iterator[tuple[Array, Array, Array | None]]:
        """Values, probabilities and which are far out, for a part of the cells at a time."""
        grid = self._belief.grid
        far = grid.far_cells(self.axes)
        # A derived value or an open tail can be large enough to make up for any small mass.
        faint = NEGLIGIBLE**3 if self.is_axis and far is None else 0
        for tile in tiles(self._table.shape, min(_CHUNK, BLOCK) if self.is_axis else _CHUNK):
            mass = cut(self._table, tile)
            if self._table.size > _CHUNK and mass.max() <= faint:
                continue
            values = np.broadcast_to(self._evaluate(cut_scope(grid.scope, tile)), mass.shape)
            outer = None if far is None else np.broadcast_to(cut(far, tile), mass.shape).ravel()
            yield values.ravel(), mass.ravel(), outer

    def _expect(self, centre: float) -> tuple[Array, Array, float]:
        """E[d], E|d| and E[d^2] for d = value - centre; their far parts; the mass not finite."""
        whole, outer, lost = np.zeros(3), np.zeros(3), 0.0
        for values, mass, far in self._chunks():
            gap = values - centre
            if not self.is_axis and not (finite := np.isfinite(gap)).all():
                lost += mass[~finite].sum()
                gap[~finite] = 0
            weighted = gap * mass
            parts = weighted, np.abs(weighted), weighted * gap
            whole += [part.sum() for part in parts]
            if far is not None:
                outer += [part[far].sum() for part in parts]
        return whole, outer, lost

    @cached_property
    def moments(self) -> Moments:
        # Sums are taken about the likeliest value, so that large values lose no digits.
        grid = self._belief.grid
        place = np.unravel_index(np.argmax(self._table), self._table.shape)
        cell = cut_scope(grid.scope, tuple(slice(i, i + 1) for i in place))
        centre = float(np.nan_to_num(self._evaluate(cell).item(), posinf=0, neginf=0))
        (shift, deviation, square), outer, lost = self._expect(centre)
        if lost > NEGLIGIBLE or outer[1] > UNSETTLED * deviation or not np.isfinite(shift):
            return Moments(np.nan, np.nan, np.nan)
        if outer[2] > UNSETTLED * square or not np.isfinite(square):
            return Moments(centre + shift, np.nan, deviation)
        sd = np.sqrt(max(square - shift**2, 0))
        return Moments(centre + shift, sd, sd)

    @cached_property
    def distribution(self) -> Distribution:
        """A derived quantity's leaves out NaN, and has +-inf only if that has any probability."""
        if self.is_axis:
            axis, mass = self._belief.grid[self.name], self._table.reshape(-1)
            if axis.labels or self._model.space[self.name].values is None:
                if len(mass) > _CHUNK and axis.widths is None:
                    return Distribution(axis.values[part := _occupied(mass)], mass[part])
                return Distribution(axis.values, mass, axis.widths)
            order = np.argsort(axis.values)
            return Distribution(axis.values[order], mass[order])
        if self.kind == "condition":
            chances = sum(np.bincount(v.astype(int), mass, 2) for v, mass, _ in self._chunks())
            return Distribution(np.arange(2.0), np.asarray(chances))
        pools: list[tuple[Array, Array]] = []
        for values, mass in self._defined():
            pools.append(_pool(values, mass))
            if sum(len(pool) for pool, _ in pools) > 2 * _MOST_DISTINCT:
                pools = [_pool_all(pools)]
                if len(pools[0][0]) > _MOST_DISTINCT:
                    return self._binned()
        return Distribution(*(pools[0] if len(pools) == 1 else _pool_all(pools)))

    def _defined(self) -> Iterator[tuple[Array, Array]]:
        floor = NEGLIGIBLE**2 if self._table.size > _CHUNK else -1
        for values, mass, _ in self._chunks():
            keep = (np.isfinite(values) & (mass > floor)) | (np.isinf(values) & (mass > 0))
            yield values[keep], mass[keep]

    def _binned(self) -> Distribution:
        stride = self._table.size // 4096 | 1
        samples = [values[::stride] for values, _ in self._defined()]
        edges = np.unique(np.concatenate([*samples, [np.inf]]))
        pooled = sum(
            np.bincount(np.searchsorted(edges, v), m, len(edges)) for v, m in self._defined()
        )
        return Distribution(edges, np.asarray(pooled), exact=False)

    @property
    def resolution(self) -> float:
        """The least gap between separate hypotheses' values. 0 if there is none, or many values."""
        if self.is_axis and (step := self._model.space[self.name].step):
            return step
        if self.continuous or self._table.size > 10_000:
            return 0
        gaps = np.diff(self.distribution.values)
        return float(gaps.min()) if np.isfinite(gaps).any() else 0

    def quantiles(self, levels: list[float]) -> list[float]:
        """The smallest values whose cumulative mass reaches each level."""
        found = self.distribution
        mass = found.probabilities
        if (total := mass.sum()) < 1 - 1e-7:
            return [np.nan] * len(levels)
        targets = reach(np.array(levels), len(mass)) * total
        indices = first_to_reach(mass, targets)
        if self.is_axis and self._model.space[self.name].points == "auto":
            # The user asked about a continuum, so the runner's choice of points must not show.
            below = np.cumsum(mass) - mass / 2
            below[[0, -1]] = 0, total
            return list(np.interp(targets, below, found.values))
        if found.exact:
            return list(found.values[indices])
        remainders = targets - (np.cumsum(mass) - mass)[indices]
        return [self._within_bin(*place) for place in zip(indices, remainders, strict=True)]

    def _within_bin(self, index: int, share: float) -> float:
        """The value at which a bin's own cumulative mass reaches `share`."""
        edges, parts = self.distribution.values, []
        for values, mass in self._defined():
            inside = (values <= edges[index]) & (values > edges[index - 1] if index else True)
            parts.append((values[inside], mass[inside]))
        values, mass = _pool_all(parts)
        return float(values[min(int(np.searchsorted(np.cumsum(mass), share)), len(values) - 1)])


def first_to_reach(mass: Array, targets: Array, counted: Array | None = None) -> Array:
    """Where the running total reaches each target, found without a copy of a huge array."""
    indices, before = np.zeros(np.shape(targets), dtype=int), 0.0
    order = np.argsort(targets)
    waiting = targets[order]
    for start in range(0, len(mass), _CHUNK):
        part = slice(start, start + _CHUNK)
        running = before + np.cumsum(mass[part] if counted is None else mass[part] * counted[part])
        met = np.searchsorted(waiting, before := running[-1], "right")
        indices[order[:met]] = start + np.searchsorted(running, waiting[:met])
        order, waiting = order[met:], waiting[met:]
        if not len(waiting):
            break
    indices[order] = len(mass) - 1
    return indices


def _occupied(mass: Array) -> slice:
    """A long axis without the far ends that hold no mass to speak of, but with room to draw."""
    starts = np.arange(0, len(mass), 1024)
    first, last = starts[np.add.reduceat(mass, starts) > NEGLIGIBLE**2][[0, -1]]
    margin = 1024 + (last - first) // 4
    return slice(max(first - margin, 0), last + 1024 + margin)


def reach(level: Array | float, terms: int) -> Array:
    """What a sum of so many probabilities must come to, to count as reaching a level."""
    return np.asarray(level * (1 - 1e-12 - 2e-17 * terms))


def _pool(values: Array, mass: Array) -> tuple[Array, Array]:
    """Sort, and add up the mass of values that differ only by rounding."""
    if not len(values):
        return values, mass
    order = np.argsort(values)
    values = values[order]
    slack = np.minimum(1e-12 * np.abs(values[1:]), 1e-3)
    starts = np.flatnonzero(np.concatenate([[True], np.diff(values) > slack]))
    return values[starts], np.add.reduceat(mass[order], starts)


def _pool_all(parts: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    return _pool(*map(np.concatenate, zip(*parts, strict=True)))


def quantities(model: Model, belief: Belief) -> dict[str, Quantity]:
    return {name: Quantity(model, belief, name) for name in (*model.space, *model.outline.derived)}

"""The posterior on a grid, from which every answer is read."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from bayesrun.arrays import Array, Arrays, Scope
from bayesrun.inference.core import draws, factor
from bayesrun.inference.core.blocks import BLOCK, Tile, cut, map_tiles, tiles
from bayesrun.inference.core.factor import Factor, merge
from bayesrun.inference.core.grid import Grid
from bayesrun.inference.core.lattice import REPLICATES, lattice, replicates_of
from bayesrun.inference.core.marginal import Marginal
from bayesrun.inference.core.peak import Peak
from bayesrun.inference.core.sums import at_shares, weighted_sum
from bayesrun.model.table_sizes import largest_table

HUGE = 6_000_000
"""A factor of more cells is overwritten in place of being copied. No result depends on that."""
_MOST_CACHED = 10**6
_UNDERFLOW = 746
"""exp() of minus this is 0."""


class Posterior:
    """P(cell) = prior(cell) likelihood(cell) volume(cell) / total.

    Factors may have leading dimensions, which give a posterior for each step or history. With
    `consume`, it may overwrite them. With no likelihood, it is the normalised prior.
    """

    def __init__(
        self,
        grid: Grid,
        prior: Sequence[Factor],
        likelihood: Sequence[Factor] = (),
        *,
        consume: bool = False,
    ) -> None:
        self.grid, self._prior = grid, prior
        is_huge = consume and any(f.logs.size > HUGE for f in (*prior, *likelihood))
        likelihood = merge(likelihood, in_place=is_huge)
        self.ml = Peak(grid, likelihood or [Factor.on(grid, np.zeros(grid.shape_of(())))])
        """The hypotheses of maximum likelihood."""
        in_place = is_huge and len(likelihood) <= 1
        if in_place:
            self._release_prior_and_likelihood()
        self._density = merge([*likelihood, *prior], in_place=in_place)
        self.map = Peak(grid, self._density)
        """The hypotheses of highest posterior density."""
        self._overwrites = in_place and len(self._density) == 1
        self._profiles = self._release_density() if self._overwrites else {}
        self._factors = merge([*self._density, *factor.volumes(grid)], in_place=self._overwrites)
        self._table: Array | None = None
        self._samples: dict[tuple[object, ...], Posterior] = {}
        self._marginals: dict[frozenset[str], Array] = {}
        if len(self._factors) == 1:
            self._table, total = _normalise(self._factors[0].logs, grid, in_place=self._overwrites)
            self.log_total = total + math.log(factor.repeats(grid, self._factors, grid.sizes))
        else:
            self.log_total = factor.log_total(grid, self._factors)

    def _release_prior_and_likelihood(self) -> None:
        """Notes what is needed of them, before they are added together in place."""
        self.ml.release_factor()
        _ = self._log_prior_total  # It is cached from here on.
        self._prior = ()

    def _release_density(self) -> dict[str, Array]:
        """Notes its peak and profiles, before it becomes probabilities, whose tails underflow."""
        self.map.release_factor()
        cells = self._density[0].logs.size
        shorter = (name for name, size in self.grid.sizes.items() if size < cells)
        return {name: factor.profile(self.grid, self._density, [name]) for name in shorter}

    @cached_property
    def _log_prior_total(self) -> Array:
        return factor.log_total(self.grid, [*self._prior, *factor.volumes(self.grid)])

    @property
    def log_evidence(self) -> float:
        """The log probability of the data, under the prior normalised over this grid."""
        return float((self.log_total - self._log_prior_total).item())

    @property
    def is_possible(self) -> bool:
        return bool(self.log_total.item() > -np.inf)

    def probabilities(self, axes: Collection[str]) -> Array:
        """The table over these axes, summed over the others."""
        grid, kept = self.grid, self.grid.spanned_by(axes)
        if kept in self._marginals:
            return self._marginals[kept]
        if self._table is None:
            table = factor.eliminate(grid, self._factors, kept) - self.log_total
            np.exp(table, out=table)
            share = float(factor.repeats(grid, self._factors, grid.sizes.keys() - kept))
        else:
            others = tuple(grid.places[name] for name in self._factors[0].dimensions - kept)
            table = self._table.sum(others, keepdims=True) if others else self._table
            share = 1 / factor.repeats(grid, self._factors, kept)
        table = table if share == 1 else table * share
        if table.shape != (shape := np.broadcast_shapes(table.shape, grid.shape_of(kept))):
            table = np.broadcast_to(table, shape)
        if table.size <= _MOST_CACHED:
            self._marginals[kept] = table
        return table

    def along(self, name: str) -> Array:
        """The probabilities of one dimension's cells, in the last dimension of the array."""
        table = self.probabilities([name])
        return table.reshape(*table.shape[: -len(self.grid.sizes)], -1)

    def marginal(self, name: str) -> Marginal:
        axis, dimension = self.grid.axes[name], self.grid.dimension_of[name]
        interpolated = axis.is_chosen and axis.continuous
        if len(dimension.axes) > 1:
            return replace(
                Marginal.pooled(axis.values, self.along(name)), interpolated=interpolated
            )
        found = Marginal(axis.values, self.along(name), dimension.volumes, interpolated)
        return (
            found.part(np.argsort(axis.values)) if axis.spec.values and not axis.labels else found
        )

    def in_parts(self, axes: Collection[str], skip: float = 0) -> Iterator[tuple[Scope, Array]]:
        """The cells of these axes and their probabilities, a part at a time.

        A part is left out if none of its cells has more probability than `skip`.
        """
        table = self.probabilities(axes)
        if table.size <= 4 * BLOCK or self.grid.outermost(axes) is not None:
            yield self.grid.scope, table
            return
        for tile in tiles(table.shape, BLOCK):
            if (mass := table[tile]).max() > skip:
                yield self.grid.scope.map(cut(tile)), mass

    def expect(
        self, functions: Callable[[Scope], list[Array]], axes: Collection[str], skip: float = 0
    ) -> Array:
        """The mean of each of some functions of these axes. NaN where it has no limit."""
        over, outermost = self.grid.all_places, self.grid.outermost(axes)
        parts = [
            [weighted_sum(mass, values, over, outermost) for values in functions(scope)]
            for scope, mass in self.in_parts(axes, skip)
        ]
        return np.asarray(np.sum(parts, 0))

    def draw(self, rng: np.random.Generator, count: int) -> Scope:
        """Random hypotheses, by inverse transform sampling."""
        if any(axis.is_chosen for axis in self.grid.axes.values()):
            cube = {name: rng.random(count) for name in self.grid.sizes}
            drawn, _ = draws.draw(
                self.grid, self._factors, self.probabilities, cube, is_weighted=False
            )
            return Grid((drawn,), self.grid.constants).scope
        table = self.probabilities(self.grid.axes)
        return self.grid.scope_at(table.shape, at_shares(table.reshape(-1), rng.random(count)))

    def cells_needed(self, axes: Collection[str]) -> int:
        """The size of the largest table formed on the way to these axes' probabilities."""
        tables = [each.dimensions for each in self._factors]
        return largest_table(tables, self.grid.sizes, self.grid.spanned_by(axes))[0]

    def sample(self, axes: Collection[str], count: int) -> "Posterior":
        """The same over these axes, but on one dimension of evenly spread, weighted draws."""
        names = draws.dimensions_to_draw(self.grid, self._factors, axes)
        if (key := (count, *names)) not in self._samples:
            cube = dict(zip(names, lattice(count, len(names)), strict=True))
            drawn, logs = draws.draw(
                self.grid, self._factors, self.probabilities, cube, is_weighted=True
            )
            drawn = replace(drawn, replicates=replicates_of(len(logs)))
            grid = Grid((drawn,), self.grid.constants, self.grid.lenient)
            self._samples[key] = Posterior(grid, [Factor.on(grid, logs)])
        return self._samples[key]

    @cached_property
    def replicates(self) -> list["Posterior"]:
        """The same on each of several independent sets of cells. Empty if its sums are exact."""
        chosen = [d for d in self.grid.dimensions if d.replicates is not None]
        return [self.replicate(number) for number in range(REPLICATES if chosen else 0)]

    def replicate(self, number: int) -> "Posterior":
        chosen = [d for d in self.grid.dimensions if d.replicates is not None]
        parts = {dimension.name: dimension.replicate(number) for dimension in chosen}
        grid = self.grid.replacing(part for _, part in parts.values())
        return self.thinned({name: cells for name, (cells, _) in parts.items()}, grid)

    def profile(self, name: str) -> Array:
        """The highest log density at each cell of one dimension, up to a constant."""
        if (heights := self._profiles.get(name)) is None:
            heights = factor.profile(self.grid, self._density_at({}), [name])
        return np.broadcast_to(heights.ravel(), len(self.grid.dimension_of[name]))

    def reweighted(self, *log_weights: Array) -> "Posterior":
        weights = [Factor.on(self.grid, logs) for logs in log_weights]
        return Posterior(self.grid, self._density_at({}), weights)

    def thinned(self, indices: Arrays, grid: Grid | None = None) -> "Posterior":
        """On only these cells of some dimensions. `grid` may give them volumes of its own."""
        return Posterior(grid or self.grid.thinned(indices), self._density_at(indices))

    def _density_at(self, indices: Arrays) -> list[Factor]:
        if not self._overwrites:
            return [f.thinned(self.grid, indices) for f in self._density]
        mass = self._factors[0].thinned(self.grid, indices)  # It now holds probabilities.
        sizes = sum(f.thinned(self.grid, indices).logs for f in factor.volumes(self.grid))
        return [Factor(mass.dimensions, np.log(mass.logs) + self.log_total - sizes)]


def _normalise(logs: Array, grid: Grid, *, in_place: bool) -> tuple[Array, Array]:
    """The probabilities, and the log of their total before they were scaled to 1."""
    peak = logs.max(grid.all_places, keepdims=True)
    shift = np.where(peak > -np.inf, peak, 0)
    is_single = peak.size == 1
    table = logs if in_place else np.zeros(logs.shape) if is_single else np.empty_like(logs)

    def exponentiate(tile: Tile) -> Array:
        part = table[tile]
        if is_single and not in_place and logs[tile].max() < shift - _UNDERFLOW:
            return np.zeros(peak.shape)
        np.subtract(logs[tile], shift, out=part)
        return np.asarray(np.exp(part, out=part).sum(grid.all_places, keepdims=True))

    total = np.sum(map_tiles(exponentiate, logs.shape), 0) if is_single else exponentiate(())
    return np.multiply(table, 1 / total, out=table), np.log(total) + peak

"""The posterior density of one connected set of `auto` axes, at any points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.coordinates import Coordinate, Steps
from bayesrun.inference.core import Axis, Dimension, Grid, profile, volumes
from bayesrun.inference.core.factor import eliminate
from bayesrun.inference.terms.likelihood import TermLikelihood
from bayesrun.inference.terms.target import Target

_MOST_STRATA, _MOST_CHEAP_STRATA, _CHEAP_ROWS = 256, 2048, 20
_MOST_CELLS = 4_000_000
"""Points are evaluated in turns, so that no table over them and the declared axes is larger."""


@dataclass(frozen=True)
class Density:
    """Declared axes that the set depends on are summed out, or else fixed.

    Each combination of the fixed ones is a stratum, with a search of its own: its peak may lie
    anywhere.
    """

    target: Target
    """Only the priors and terms that bear on these axes."""
    coordinates: Sequence[Coordinate]
    declared: Grid
    fixed: tuple[str, ...] = ()
    of: Literal["mass", "posterior", "likelihood"] = "mass"
    """The density per unit of z; or, per unit of x, what is highest at the MAP or the ML."""

    @classmethod
    def of_axes(cls, target: Target, coordinates: Sequence[Coordinate], grid: Grid) -> "Density":
        names = {each.name for each in coordinates}
        target, beside = target.bearing_on(
            names, [n for n, a in grid.axes.items() if not a.is_chosen]
        )
        direct = set().union(*(axes for axes in target.joined_axes if axes & names))
        fixed: list[str] = []
        rows = sum(each.work for each in target.terms)
        most = _MOST_CHEAP_STRATA if len(names) == 1 and rows < _CHEAP_ROWS else _MOST_STRATA
        # Labels first, as their values need have nothing in common.
        for name in sorted(beside, key=lambda n: (not grid.axes[n].spec.values, grid.sizes[n])):
            if name in direct and math.prod(grid.sizes[n] for n in (*fixed, name)) <= most:
                fixed.append(name)
        declared = Grid(tuple(grid.dimension_of[name] for name in beside), grid.constants)
        return cls(target, coordinates, declared, tuple(fixed))

    @property
    def strata(self) -> int:
        return math.prod(self.declared.sizes[name] for name in self.fixed)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is a linear model under priors on single axes, which seldom has two peaks."""
        is_joint = any(prior.is_joint for prior in self.target.priors)
        return not is_joint and all(rows.is_linear for rows in self.target.terms)

    def summed(self) -> "Density":
        return replace(self, fixed=())

    @cached_property
    def limits(self) -> Array:
        """The lowest positions, and the highest."""
        return np.array([each.limits for each in self.coordinates]).T

    @cached_property
    def _cells_and_work(self) -> tuple[int, int]:
        grid = self.grid(np.zeros((len(self.coordinates), 1)), np.zeros(1, dtype=int))
        return self.target.cells(grid), self.target.work(grid)

    @property
    def cells(self) -> int:
        """For each point."""
        return self._cells_and_work[0]

    @property
    def work(self) -> int:
        return self._cells_and_work[1]

    def axes(self, positions: Array) -> list[Axis]:
        pairs = zip(self.coordinates, positions, strict=True)
        return [Axis(each.name, each.values(z), each.spec) for each, z in pairs]

    def log_slope(self, positions: Array) -> Array:
        pairs = zip(self.coordinates, positions, strict=True)
        return np.asarray(sum(each.log_slope(z) for each, z in pairs))

    def grid(self, positions: Array, strata: Array) -> Grid:
        """A dimension of these points, which are columns, beside the axes to sum out."""
        axes, declared = self.axes(positions), self.declared
        cells = np.unravel_index(strata, [declared.sizes[n] for n in self.fixed] or [1])
        for name, at in zip(self.fixed, cells, strict=False):
            axes.append(declared.axes[name].take(at))
        others = (d for d in declared.dimensions if d.name not in self.fixed)
        return Grid((*others, Dimension(tuple(axes))), declared.constants, lenient=True)

    def __call__(self, points: Array, strata: Array) -> Array:
        """The log density. Points lie along the last dimension, and strata go with the first."""
        if not len(flat := points.reshape(-1, points.shape[-1])):
            return np.zeros(points.shape[:-1])
        strata = np.repeat(strata, len(flat) // len(strata))
        inside = flat.clip(*self.limits)
        is_inside = (inside == flat).all(1)
        positions = np.where(is_inside, inside.T, self.limits.mean(0)[:, None])
        logs = self._between_steps(positions, strata)
        if self.of == "mass":
            logs = logs + self.log_slope(positions)
        return np.where(is_inside & (logs < np.inf), logs, -np.inf).reshape(points.shape[:-1])

    def _between_steps(self, positions: Array, strata: Array) -> Array:
        """Interpolates between the values of an integer axis, as a climb needs a slope."""
        copies, shares = [positions], []
        for i, each in enumerate(self.coordinates):
            if not isinstance(each, Steps):
                continue
            counts = each.counts(positions[i])
            offsets = counts - np.rint(counts)
            if np.abs(offsets).max() > 1e-6:
                moved = positions.copy()
                moved[i] = each.at_counts(np.rint(counts) + np.sign(offsets)).clip(*each.limits)
                copies.append(moved)
                shares.append(np.abs(offsets))
        if not shares:
            return self._at(positions, strata)
        logs = self._at(np.hstack(copies), np.tile(strata, len(copies))).reshape(len(copies), -1)
        rises = logs[1:] - logs[0]
        return np.asarray(logs[0] + np.sum(np.where(np.isfinite(rises), rises, 0) * shares, 0))

    def _at(self, positions: Array, strata: Array) -> Array:
        logs, turn = np.empty(len(strata)), max(_MOST_CELLS // self.cells, 2)
        for start in range(0, len(strata), turn):
            part = slice(start, start + turn)
            grid = self.grid(positions[:, part], strata[part])
            prior = self.target.prior(grid)
            factors = [TermLikelihood(rows, grid, prior).factor() for rows in self.target.terms]
            factors += [] if self.of == "likelihood" else prior
            kept = [self.coordinates[0].name]
            if not factors:
                logs[part] = 0
            elif self.of == "mass":
                logs[part] = eliminate(grid, factors + volumes(grid), kept).ravel()
            else:
                logs[part] = profile(grid, factors, kept).ravel()
        return logs

"""Lays points over one connected set of axes.

Points come from a mixture of proposals, each given an even lattice. A point's volume is one over
the density of points there, so that sums over them are integrals: importance sampling, but with
no randomness left in the answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.coordinates import Steps
from bayesrun.inference.auto.density import Density
from bayesrun.inference.auto.ladder import Ladder, Tail
from bayesrun.inference.auto.mixture import Mixture
from bayesrun.inference.auto.newton import Fits
from bayesrun.inference.core import Axis, Dimension
from bayesrun.inference.core.lattice import replicates_of

_BULK, _WIDEST_FILLED = 1e-4, 32
"""An integer axis has every value between such quantiles, where its points lie this close."""
_BARE_SDS = 12
"""No cell so near to a peak without ladders is outermost."""


@dataclass(frozen=True)
class Layout:
    density: Density
    mixture: Mixture
    ladders: Sequence[Ladder]
    bare_peaks: Fits
    """Those that have no ladders."""
    has_all_peaks: bool
    """False if the search was still finding more when it stopped."""
    noisy_axes: Sequence[str]
    """Those along which rounding spoils the density of a part of the mass."""
    best: Array
    """The positions of the MAP and of the maximum likelihood, as rows."""
    best_volumes: Array
    """The logs of their cells' volumes, which are too small to hold any mass."""

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.density.coordinates]

    @property
    def centre(self) -> dict[str, float]:
        """The values at the MAP."""
        return {axis.name: axis.values.item() for axis in self.density.axes(self.best[:1].T)}

    @classmethod
    def covering(cls, layouts: Sequence["Layout"]) -> "Layout":
        """One for several posteriors over the same axes. The last should be the narrowest."""
        proposals = [each for layout in layouts for each in layout.mixture.proposals]
        shares = np.concatenate([layout.mixture.shares for layout in layouts]) / len(layouts)
        ladders = [each for layout in layouts for each in layout.ladders]
        return replace(
            layouts[-1],
            mixture=Mixture(proposals, shares),
            ladders=ladders,
            bare_peaks=reduce(Fits.__add__, (layout.bare_peaks for layout in layouts)),
            best=np.vstack([layout.best for layout in layouts]),
            best_volumes=np.concatenate([layout.best_volumes for layout in layouts]),
        )

    def dimension(self, count: float) -> Dimension:
        density, coordinates = self.density, self.density.coordinates
        points, densities = self.mixture.draw(count, len(coordinates))
        if len(coordinates) == 1 and isinstance(coordinates[0], Steps):
            return self._of_integers(coordinates[0], points[0])
        inside = points.clip(*density.limits[..., None])
        logs = (
            density.log_slope(inside)
            - reduce(np.logaddexp, densities)
            - self._fading(points, inside)
        )
        replicates = replicates_of(len(logs))
        is_kept = logs > -np.inf
        best = np.tile(self.best.T, 2)
        positions = np.hstack([inside[:, is_kept], best])
        logs = np.append(logs[is_kept], np.tile(self.best_volumes, 2))
        replicates = np.append(replicates[is_kept], np.full(best.shape[1], -1, dtype=np.int8))
        axes = self._with_bounds(density.axes(positions))
        found = Dimension(
            tuple(axes), np.exp(logs.clip(-700, 700)), self._outermost(positions), replicates
        )
        return found.take(np.argsort(axes[0].values, kind="stable")) if len(axes) == 1 else found

    def _tails(self, spine: int) -> list[list[Tail]]:
        """Those of the ladders along one axis: the lower ones, and the upper ones."""
        own = [ladder.tails for ladder in self.ladders if ladder.spine == spine]
        return [list(tails) for tails in zip(*own, strict=True)]

    def _fading(self, points: Array, inside: Array) -> Array:
        """A point too near a bound to compute stands at the limit. Its log volume loses this."""
        faded = np.zeros(points.shape[1])
        for spine in np.flatnonzero((points != inside).any(1)).tolist():
            overshoots = points[spine] - inside[spine]
            rates = [min(tail.decay for tail in tails) for tails in self._tails(spine)]
            rate = np.where(overshoots < 0, *(rates or [np.inf, np.inf]))
            faded += np.where(overshoots != 0, rate * np.abs(overshoots), 0)
        return faded

    def _with_bounds(self, axes: list[Axis]) -> list[Axis]:
        """The last cells are the best ones again, but on any bound that they have run up to."""
        for axis, each in zip(axes, self.density.coordinates, strict=True):
            again = axis.values[len(axis.values) - len(self.best) :]
            for bound in each.ends:
                nearness = np.abs(again - bound) / np.median(np.abs(axis.values[::16] - bound))
                again[(nearness < 1e-6) | (np.abs(again / bound - 1) < 2e-12)] = bound
        return axes

    def _outermost(self, positions: Array) -> Array | None:
        masks = []
        for spine, row in enumerate(positions):
            for tails in self._tails(spine):
                tail = max(tails, key=lambda each: each.sign * each.outermost)
                if not tail.is_walled:
                    bare = tail.sign * self.bare_peaks.centres + _BARE_SDS * self.bare_peaks.sds
                    start = bare[:, spine].max(initial=tail.sign * tail.outermost)
                    masks.append(tail.sign * row > start)
        return reduce(np.logical_or, masks) if masks else None

    def _of_integers(self, each: Steps, points: Array) -> Dimension:
        """Every value where the mass is. Sparser ones stand for their neighbours too."""
        parts = [points, self.best[:, 0], *(ladder.positions for ladder in self.ladders)]
        counts = np.unique(np.rint(each.counts(np.concatenate(parts).clip(*each.limits))))
        low, high = each.counts(self.ladders[-1].quantiles(np.array([_BULK, 1 - _BULK])))
        gaps = np.diff(counts)
        is_filled = (gaps <= _WIDEST_FILLED) & (counts[1:] >= low) & (counts[:-1] <= high)
        steps = np.arange(1, _WIDEST_FILLED)
        counts = np.union1d(
            counts, (counts[:-1][is_filled, None] + steps)[steps < gaps[is_filled, None]]
        )
        edges = np.concatenate([counts[:1] - 1, counts, counts[-1:] + 1])
        widths = (edges[2:] - edges[:-2]) / 2
        replicates = np.where(widths > 1, replicates_of(len(counts)), -1).astype(np.int8)
        axis = Axis(each.name, each.values_at_counts(counts), each.spec)
        return Dimension((axis,), widths, self._outermost(each.at_counts(counts)[None]), replicates)

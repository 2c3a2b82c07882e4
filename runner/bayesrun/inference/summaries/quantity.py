"""An axis or derived quantity under a posterior: its moments and its marginal."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from bayesrun import limits
from bayesrun.arrays import Array, Scope
from bayesrun.expression import Kind
from bayesrun.inference.core import Marginal, Posterior
from bayesrun.inference.core.sums import NEGLIGIBLE, at_shares
from bayesrun.model.model import Model

_LONG = 2**18
"""Past this many cells, it pays to pass over those that hold no mass to speak of."""
_NO_MASS, _NO_MOMENT = NEGLIGIBLE**2, NEGLIGIBLE**3
"""Any number of cells this light are negligible: in a total, or times a squared distance."""
_UNDEFINED = 1e-9
"""A condition that is undefined with more probability than this has none of its own."""
_MOST_DISTINCT = 2**21
_NINE_SHARES = np.linspace(0.1, 0.9, 9)
_SKEWED = 8
"""An interval that reaches so many times the median spans orders of magnitude."""
_BINS = 4096
_MOST_BESIDE_AUTO, _DRAWS, _ROUGH_DRAWS = 2**22, 2**18, 2**14
"""A quantity is read off draws if it joins several sets of `auto` axes, or needs a larger table."""
_MANY_DIMENSIONS = 8
"""The lattice gains less over chance for each so many, which therefore add as many draws again."""
_FEW_STEPS = 50
"""With so narrow an interval, each integer has enough points to need no smoothing."""


@dataclass(frozen=True)
class Moments:
    """NaN stands for a moment with no finite value."""

    mean: float
    sd: float
    scale: float
    """The sd, or the mean absolute deviation where only that is finite."""
    is_undefined: bool = False
    """True if the quantity itself has no finite value on some likely hypotheses."""


class Quantity:
    def __init__(
        self, model: Model, posterior: Posterior, name: str, *, is_rough: bool = False
    ) -> None:
        """A rough one is good only for comparing with others like it."""
        self.name, self._model, self._whole = name, model, posterior
        self.is_axis = name in model.space
        self.axes = frozenset([name]) if self.is_axis else model.derived_axes(name)
        self.continuous = any(posterior.grid.axes[axis].continuous for axis in self.axes)
        self.kind: Kind = "label" if name in model.label_names else "number"
        if not self.is_axis:
            self.kind = model.kind(name)
        self._draws = self._draws_needed(is_rough=is_rough)
        self.cells = self._draws or math.prod(posterior.grid.shape_of(self.axes))

    def _draws_needed(self, *, is_rough: bool) -> int:
        """0 if a table over its axes can be summed."""
        grid = self._whole.grid
        if len(spanned := grid.spanned_by(self.axes)) < 2:
            return 0
        chosen = sum(grid.dimension_of[name].axes[0].is_chosen for name in spanned)
        most = _LONG if is_rough else _MOST_BESIDE_AUTO if chosen else limits.CELLS
        if chosen < 2 and self._whole.cells_needed(self.axes) <= most:
            return 0
        return _ROUGH_DRAWS if is_rough else _DRAWS * (1 + len(spanned) // _MANY_DIMENSIONS)

    @cached_property
    def _posterior(self) -> Posterior:
        return self._whole.sample(self.axes, self._draws) if self._draws else self._whole

    def replicates(self) -> Iterator[tuple[Array, Array]]:
        """Its finite values and their probabilities, on each replicate of the cells."""
        for each in self._posterior.replicates:
            mass = each.probabilities(self.axes)
            values = np.broadcast_to(self._evaluate(each.grid.scope), mass.shape)
            counts = np.isfinite(values) & (mass > 0)
            yield values[counts], mass[counts]

    def rests_on(self, axes: Collection[str]) -> bool:
        """Whether its error would fall with more points on these `auto` axes."""
        chosen = {name for name in self.axes if self._whole.grid.axes[name].is_chosen}
        return not self._draws and (not chosen or not chosen.isdisjoint(axes))

    @property
    def is_lone_axis(self) -> bool:
        """Whether it is an `auto` axis with a dimension to itself, and so with values in order."""
        return self.is_axis and self._whole.grid.axes[self.name].is_chosen and not self.is_scattered

    @property
    def is_scattered(self) -> bool:
        """Whether its values are those of points over several axes, each with an uneven weight."""
        dimensions = self._posterior.grid.dimension_of
        return any(len(dimensions[name].axes) > 1 for name in self.axes)

    @cached_property
    def is_log_spaced(self) -> bool:
        """Whether it is drawn by ratios: if declared so, or scattered over orders of magnitude."""
        if not self.is_axis or not self.is_scattered:
            return self.is_axis and self._model.space[self.name].spacing == "log"
        low, middle, high = self.marginal.at_shares(0.05, 0.5, 0.95)
        is_skewed = self.marginal.values[0] > 0 and (
            high > _SKEWED * middle or middle > _SKEWED**2 * low
        )
        return bool(is_skewed) or self._model.space[self.name].spacing == "log"

    @cached_property
    def outline(self) -> Marginal:
        """Its marginal, as it is drawn and ranked: smooth, if its values are scattered."""
        found = self.marginal.finite()
        if self.kind != "number" or not self.is_scattered or not len(found.values):
            return self.marginal
        if self.continuous:
            return found.smoothed()
        step = self.resolution
        if not self.is_axis or np.ptp(found.at_shares(0.05, 0.95)) < _FEW_STEPS * step:
            return found
        smooth = found.smoothed()
        values = found.values[0] + step * np.rint((smooth.values - found.values[0]) / step)
        return replace(
            smooth, values=values, widths=None if smooth.widths is None else smooth.widths / step
        )

    def _evaluate(self, scope: Scope) -> Array:
        needed = () if self.is_axis else self._model.derived_names(self.name) | {self.name}
        for name, expression in self._model.outline.derived.items():
            if name in needed:
                scope = scope.with_values({name: expression.evaluate(scope, exact=True)})
        return scope.values[self.name]

    def _typical(self) -> float:
        """Its likeliest value or, as a cell that stands for a whole tail may be that, a median."""
        table = self._posterior.probabilities(self.axes)
        is_even = self._posterior.grid.outermost(self.axes) is None
        cells = np.array([table.argmax()]) if is_even else at_shares(table.ravel(), _NINE_SHARES)
        values = np.sort(self._evaluate(self._posterior.grid.scope_at(table.shape, cells)), None)
        return float(np.nan_to_num(values[len(values) // 2], posinf=0, neginf=0))

    @cached_property
    def moments(self) -> Moments:
        """Sums are taken about a typical value, so that large values lose no digits."""
        if self.kind == "condition":
            false, true = self.marginal.probabilities
            if false + true < 1 - _UNDEFINED:
                return Moments(np.nan, np.nan, np.nan, is_undefined=True)
            return Moments(true, sd := math.sqrt(false * true), sd)
        centre = self._typical()

        def deviations(scope: Scope) -> list[Array]:
            gap = self._evaluate(scope) - centre
            is_lost = ~np.isfinite(gap)
            gap = np.where(is_lost, 0, gap) if is_lost.any() else gap
            return [gap, np.abs(gap), gap**2, is_lost]

        # A derived value can be large enough to make up for any small mass.
        skip = _NO_MOMENT if self.is_axis else 0
        shift, deviation, square, lost = self._posterior.expect(deviations, self.axes, skip)
        if np.isnan(lost) or lost > NEGLIGIBLE or not np.isfinite(shift):
            return Moments(np.nan, np.nan, np.nan, is_undefined=bool(lost > NEGLIGIBLE))
        if not np.isfinite(square):
            return Moments(centre + shift, np.nan, deviation)
        sd = np.sqrt(max(square - shift**2, 0))
        return Moments(centre + shift, sd, sd)

    @cached_property
    def marginal(self) -> Marginal:
        """A derived quantity's leaves out NaN, and has +-inf only if that has any probability."""
        if self.is_axis:
            found = self._posterior.marginal(self.name)
            is_long = self.cells > _LONG and found.widths is None
            return found.part(_occupied(found.probabilities)) if is_long else found
        if self.kind == "condition":
            chances = sum(np.bincount(v.astype(int), mass, 2) for v, mass in self._defined())
            return Marginal(np.arange(2.0), np.asarray(chances, dtype=float))
        pools: list[Marginal] = []
        for part in self._defined():
            pools.append(Marginal.pooled(*part))
            if sum(len(pool.values) for pool in pools) > 2 * _MOST_DISTINCT:
                pools = [_pooled((pool.values, pool.probabilities) for pool in pools)]
                if len(pools[0].values) > _MOST_DISTINCT:
                    return self._binned()
        if len(pools) == 1:
            return pools[0]
        return _pooled((pool.values, pool.probabilities) for pool in pools)

    def chances(self, marginal: Marginal | None = None) -> dict[str, float]:
        """The probability of each label, or of false and true. `marginal` replaces its own."""
        marginal = marginal or self.marginal
        names = self._model.vocabulary.labels if self.kind == "label" else ["false", "true"]
        pairs = zip(marginal.values, marginal.probabilities.tolist(), strict=True)
        return {names[int(code)]: chance for code, chance in pairs}

    def _defined(self) -> Iterator[tuple[Array, Array]]:
        """Values and their probabilities, a part of the cells at a time."""
        floor = _NO_MASS if self.cells > _LONG and self.kind != "condition" else -1
        for scope, mass in self._posterior.in_parts(self.axes):
            values = np.broadcast_to(self._evaluate(scope), mass.shape)
            keep = (np.isfinite(values) & (mass > floor)) | (np.isinf(values) & (mass > 0))
            yield values[keep], mass[keep]

    def _binned(self) -> Marginal:
        """Too many values to sort: bins hold them, and only one that a quantile is in is opened."""
        stride = 2 * (self.cells // _BINS // 2) + 1  # Odd, to stay out of step with the grid.
        samples = [values[::stride] for values, _ in self._defined()]
        edges = np.unique(np.concatenate([*samples, [np.inf]]))
        mass = sum(np.bincount(edges.searchsorted(v), m, len(edges)) for v, m in self._defined())
        return Marginal(edges, np.asarray(mass), within_bin=partial(self._within_bin, edges))

    def _within_bin(self, edges: Array, index: int) -> Marginal:
        parts = []
        for values, mass in self._defined():
            inside = (values <= edges[index]) & (values > edges[index - 1] if index else True)
            parts.append((values[inside], mass[inside]))
        return _pooled(parts)

    @property
    def resolution(self) -> float:
        """The least gap between separate hypotheses' values. 0 if there is none, or many values."""
        if self.is_axis and (step := self._whole.grid.axes[self.name].spec.step):
            return step
        if self.continuous or self.cells > 10_000:
            return 0
        gaps = np.diff(self.marginal.values)
        return float(gaps.min()) if np.isfinite(gaps).any() else 0


def _occupied(mass: Array) -> slice:
    """A long axis without the ends that hold no mass to speak of, but with room to draw."""
    starts = np.arange(0, len(mass), 1024)
    first, last = starts[np.add.reduceat(mass, starts) > _NO_MASS][[0, -1]]
    margin = 1024 + (last - first) // 4
    return slice(max(first - margin, 0), last + 1024 + margin)


def _pooled(parts: Iterable[tuple[Array, Array]]) -> Marginal:
    return Marginal.pooled(*map(np.concatenate, zip(*parts, strict=True)))


def quantities(
    model: Model, posterior: Posterior, *, is_rough: bool = False
) -> dict[str, Quantity]:
    names = *model.space, *model.outline.derived
    return {name: Quantity(model, posterior, name, is_rough=is_rough) for name in names}

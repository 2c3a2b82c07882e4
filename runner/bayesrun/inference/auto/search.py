"""Closes in on the mass, to find a grid for `auto` or a reference grid for the checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.inference.auto.span import Span
from bayesrun.inference.auto.windows import Window, are_close, find_windows
from bayesrun.inference.core import Dimension, Grid, Posterior
from bayesrun.inference.core.sums import DIVERGENT_SHARE, outer_share
from bayesrun.inference.summaries.changes import Answer, Change, answer_of, changes
from bayesrun.inference.summaries.quantity import quantities
from bayesrun.inference.terms.target import Target

_FIRST_REACH, _REACH = 1e16, 1e9
"""How many times further than its window an open axis goes, before and after the mass is found."""
_FEWEST_POINTS = 17
_LONG_TAIL, _CHEAP_WORK = 4000, 2000
"""A lone open axis gets a tail of this many values, if each costs less than this."""
_MOST_AIMED_AT = 2**21
_LONE_POINT = 0.6
"""Without every second point, a lone point's mass doubles or vanishes: log 2 or more."""


class NoLimitError(BayesrunError):
    """The mass on an open axis adds up to no finite total."""


@dataclass(frozen=True)
class Budget:
    work: float
    cells: float
    points: int


@dataclass(frozen=True)
class ErrorEstimate:
    """How far the answer moves without every second point: a bound on a grid's error."""

    changes: Sequence[Change] = ()
    is_resolved: bool = True
    """False if a few points hold the mass, when even the changes tell nothing."""

    @property
    def worst(self) -> Change | None:
        return max(self.changes, key=lambda change: change.size, default=None)

    @property
    def size(self) -> float:
        return self.worst.size if self.worst else 0


@dataclass
class Search:
    target: Target
    base: Grid
    """Gives the axes that are not searched."""
    spans: Sequence[Span]
    lenient: bool
    fixed_points: Mapping[str, int] = field(default_factory=dict)
    windows: dict[str, list[Window]] = field(default_factory=dict)
    points: dict[str, int] = field(default_factory=dict)
    has_slow_tail: bool = False
    """True once the only axis has shown a tail that may or may not have a limit."""

    def close_in(self, budget: Budget, most_zooms: int) -> Posterior:
        for _ in range(most_zooms):
            self.plan(budget)
            posterior, windows = self.posterior(), dict(self.windows)
            if self.aim(posterior):
                break
        self.windows = windows or self.windows
        return posterior

    def plan(self, budget: Budget) -> bool:
        """Gives each axis as many points as the budget allows. False if that is too few."""
        count, target = 2**22, self.target
        while True:
            self.points = {span.name: self._points(span, count, budget) for span in self.spans}
            sizes = {span.name: self._size(span) for span in self.spans}
            is_small = target.cells(self.base, sizes) <= budget.cells
            fits = is_small and target.work(self.base, sizes) <= budget.work
            if fits or count <= _FEWEST_POINTS:
                return fits
            count = max(min(int(count * 0.8), max(self.points.values()) - 1), _FEWEST_POINTS)

    def _points(self, span: Span, count: int, budget: Budget) -> int:
        if span.name in self.fixed_points:
            return self.fixed_points[span.name]
        if span.has_step and (windows := self.windows.get(span.name)):
            return int(min(count, len(windows) * max(high - low + 1 for low, high in windows)))
        return min(count, budget.points) | 1

    def _tail_points(self, span: Span) -> int:
        """On each side of a window: a share of its points, and more if the axis is open."""
        points = self.points[span.name]
        if span.high < np.inf:
            return max(min(points // 4, 500), 5)
        if len(self.base.axes) == 1 and self.target.work(self.base, {span.name: 1}) < _CHEAP_WORK:
            return _LONG_TAIL
        return max(min(points // 2, 500), 40)

    def _size(self, span: Span) -> int:
        windows = self.windows.get(span.name) or [span.first_window(1)]
        tails = 2 * len(windows) - (windows[0][0] <= span.low) - (windows[-1][1] >= span.high)
        return int(self.points[span.name] + tails * self._tail_points(span))

    def _lay_out(self, span: Span) -> Dimension:
        points, windows = self.points[span.name], self.windows.get(span.name)
        reach = _REACH if windows else _FIRST_REACH
        windows = windows or [span.first_window(points)]
        positions = span.layout(windows, points, self._tail_points(span), reach)
        if self.has_slow_tail:
            positions = np.append(positions, span.further(positions[-1], _LONG_TAIL // 8))
        return span.dimension(positions)

    def posterior(self) -> Posterior:
        """On the grid as now planned. Raises BayesrunError if no cell allows the data."""
        grid = self.base.replacing(map(self._lay_out, self.spans), lenient=self.lenient)
        if not (posterior := self.target.posterior(grid)).is_possible:
            # If a parameter is out of its range, that is the better explanation.
            raise self.target.explain_impossible(grid.replacing([], lenient=False))
        return posterior

    def aim(self, posterior: Posterior) -> bool:
        """Moves the windows onto the mass. True if they already sat there well enough."""
        has_settled, tail = True, min(0.01, (1 - self.target.model.outline.level) / 4)
        for span in self.spans:
            is_open = posterior.grid.dimension_of[span.name].outermost is not None
            if is_open and self._must_look_further(span, posterior):
                self.has_slow_tail, has_settled = True, False
            marginal = posterior.marginal(span.name)
            binned = marginal.binned(_MOST_AIMED_AT)
            heights = posterior.profile(span.name) if binned is marginal else None
            positions = span.positions(binned.values)
            windows = find_windows(positions, binned.probabilities, heights, tail, is_open=is_open)
            found = [span.snapped(window) for window in windows]
            has_settled &= are_close(self.windows.get(span.name, []), found, span.has_step)
            self.windows[span.name] = found
        return has_settled

    def _must_look_further(self, span: Span, posterior: Posterior) -> bool:
        """Whether the outermost values hold neither nothing nor all of the mass or of a moment."""
        shares = [share for _, share in moment_terms(posterior, span.name)]
        can_look = self.points and not self.has_slow_tail and self._tail_points(span) == _LONG_TAIL
        if can_look and any(DIVERGENT_SHARE / 100 < share < 0.99 for share in shares):
            return True
        if shares[0] > DIVERGENT_SHARE:
            raise NoLimitError(
                f"space.{span.name}: with stop: auto there is no posterior, because its total "
                f"keeps growing as the range of {span.name} widens. The data alone do not rule "
                "out huge values. Use a prior that falls off faster, such as prior=power-law "
                "or a larger prior.alpha, add observations, or give a real stop."
            )
        return False

    def error(self, posterior: Posterior, answer: Answer) -> ErrorEstimate:
        indices, dimensions = {}, []
        for span in self.spans:
            if span.name not in self.fixed_points and not self._has_every_step(span):
                positions = span.positions(posterior.grid.axes[span.name].values)
                last = len(positions) - 1
                indices[span.name] = kept = np.append(np.arange(0, last, 2), last)
                dimensions.append(span.dimension(positions[kept]))
        if not dimensions:
            return ErrorEstimate()
        halved = posterior.thinned(indices, posterior.grid.replacing(dimensions))
        is_resolved = abs((halved.log_total - posterior.log_total).item()) < _LONE_POINT
        rougher = answer_of(quantities(self.target.model, halved))
        return ErrorEstimate(changes(rougher, answer), is_resolved)

    def _has_every_step(self, span: Span) -> bool:
        if not span.has_step:
            return False
        evens = span.even_positions(self.windows[span.name], self.points[span.name])
        return all((np.diff(positions) == 1).all() for positions in evens)


def moment_terms(posterior: Posterior, name: str) -> list[tuple[Array, Array]]:
    """What each value of an open axis adds to the total, the mean and the variance.

    Each comes with the share of it that is due to the outermost values.
    """
    marginal, outermost = posterior.marginal(name), posterior.grid.dimension_of[name].outermost
    assert outermost is not None
    distances = np.abs(marginal.values - marginal.at_shares(0.5))
    terms = [marginal.probabilities * distances**power for power in range(3)]
    return [(part, outer_share(part, outermost)) for part in terms]

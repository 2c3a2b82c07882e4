"""Finds a grid for `auto`, and a reference grid for the checks, by closing in on the mass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.inference.factors import Belief, profile, take
from bayesrun.inference.fit import Fit, Problem, explain_impossible, is_possible, sizes_of
from bayesrun.inference.grid import Axis, Grid
from bayesrun.inference.likelihood import log_likelihood
from bayesrun.inference.mesh import Span, Window, find_windows
from bayesrun.inference.quantities import UNSETTLED
from bayesrun.inference.shifts import EVENT, Answer, Shift, Summary, answer_of, shifts

_FIRST_REACH, _REACH = 1e16, 1e9
_MOST_ZOOMS = 14
_SETTLED = 5e-4
_SCALES = (1, 4, 16)
FEWEST_POINTS = 17
_LONG_TAIL = 4000
_MOST_AIMED_AT = 2**21


class NoLimitError(BayesrunError):
    """The mass on an open axis adds up to no finite total."""


@dataclass(frozen=True)
class Budget:
    work: float
    cells: float
    points: int


@dataclass(frozen=True)
class Doubt:
    """How far the answer moves without every second point: a bound on a grid's error."""

    moves: Mapping[Summary, Shift] = field(default_factory=dict)
    resolved: bool = True
    """False if a few points hold the mass, when even the moves tell nothing."""

    @property
    def worst(self) -> Shift | None:
        return max(self.moves.values(), key=lambda shift: shift.size, default=None)

    @property
    def size(self) -> float:
        return self.worst.size if self.worst else 0

    def about(self, summary: Summary) -> float:
        return self.moves[summary].size if summary in self.moves else 0


@dataclass
class Search:
    problem: Problem
    base: Grid
    """Gives the axes that are not searched."""
    spans: Sequence[Span]
    lenient: bool
    fixed_points: Mapping[str, int] = field(default_factory=dict)
    windows: dict[str, list[Window]] = field(default_factory=dict)
    points: dict[str, int] = field(default_factory=dict)
    has_slow_tail: bool = False
    """True once the only axis has shown a tail that may or may not have a limit."""

    def plan(self, budget: Budget) -> bool:
        """Give each axis as many points as the budget allows. False if that is too few."""
        count = 2**22
        while True:
            self.points = {span.name: self._points(span, count, budget) for span in self.spans}
            sizes = sizes_of(self.base) | {span.name: self._size(span) for span in self.spans}
            fits = (
                self.problem.cells(sizes) <= budget.cells
                and self.problem.work(sizes) <= budget.work
            )
            if fits or count <= FEWEST_POINTS:
                return fits
            count = max(min(int(count * 0.8), max(self.points.values()) - 1), FEWEST_POINTS)

    def _points(self, span: Span, count: int, budget: Budget) -> int:
        if span.name in self.fixed_points:
            return self.fixed_points[span.name]
        windows = self.windows.get(span.name)
        if span.whole and windows:
            return int(min(count, len(windows) * max(high - low + 1 for low, high in windows)))
        return min(count, budget.points) | 1

    def _tail(self, span: Span) -> int:
        points = self.points[span.name]
        if span.high < np.inf:
            return max(min(points // 4, 500), 5)
        if len(self.base.axes) == 1 and self.problem.work({span.name: 1}) < 2000:
            return _LONG_TAIL
        return max(min(points // 2, 500), 40)

    def _size(self, span: Span) -> int:
        windows = self.windows.get(span.name) or [span.first_window(1)]
        sides = 2 * len(windows) - (windows[0][0] <= span.low) - (windows[-1][1] >= span.high)
        return int(self.points[span.name] + sides * self._tail(span))

    def _lay_out(self, span: Span) -> Axis:
        points, windows = self.points[span.name], self.windows.get(span.name)
        reach = _REACH if windows else _FIRST_REACH
        windows = windows or [span.first_window(points)]
        positions = span.layout(windows, points, self._tail(span), reach)
        if self.has_slow_tail:
            positions = np.append(positions, span.further(positions[-1], _LONG_TAIL // 8))
        return span.axis(positions)

    def fit(self) -> Fit:
        """Raises BayesrunError if no cell allows the data."""
        grid = self.base.with_axes(map(self._lay_out, self.spans), lenient=self.lenient)
        fit = self.problem.fit(grid)
        if not is_possible(grid, fit.density):
            # If a parameter is out of its range, that is the better explanation.
            raise explain_impossible(self.problem, grid.with_axes([], lenient=False))
        return fit

    def aim(self, belief: Belief, fit: Fit | None) -> bool:
        """Move the windows onto the mass. True if they already sat there well enough."""
        settled = True
        tail = min(0.01, (1 - self.problem.model.outline.level) / 4)
        for span in self.spans:
            axis, mass = belief.grid[span.name], belief.along(span.name)
            is_open = axis.far is not None
            if is_open and self._must_look_further(span, axis, mass):
                self.has_slow_tail, settled = True, False
            elif is_open and mass[axis.far].sum() > UNSETTLED:
                raise NoLimitError(
                    f"space.{span.name}: with stop: auto there is no posterior, because its total "
                    f"keeps growing as the range of {span.name} widens. The data alone do not rule "
                    "out huge values. Use a prior that falls off faster, such as prior=power-law "
                    "or a larger prior.alpha, add observations, or give a real stop."
                )
            heights = None
            if fit is not None:
                highest = profile(fit.grid, fit.density, [span.name])
                heights = np.broadcast_to(highest.ravel(), len(axis))
            values = axis.values
            if len(values) > _MOST_AIMED_AT:
                starts = np.append(
                    np.arange(0, len(values) - 1, len(values) // _MOST_AIMED_AT + 1),
                    len(values) - 1,
                )
                values, mass, heights = values[starts], np.add.reduceat(mass, starts), None
            positions = span.positions(values)
            windows = find_windows(positions, mass, heights, tail, is_open=is_open)
            found = [span.snapped(window) for window in windows]
            settled &= _is_close(self.windows.get(span.name, []), found, span.whole)
            self.windows[span.name] = found
        return settled

    def _must_look_further(self, span: Span, axis: Axis, mass: Array) -> bool:
        """Whether the outermost values hold neither nothing nor all of the mass or a moment."""
        if self.has_slow_tail or not self.points or self._tail(span) < _LONG_TAIL:
            return False
        shares = [pull[axis.far].sum() / pull.sum() for pull in _pulls(axis, mass)]
        return any(UNSETTLED / 100 < share < 0.99 for share in shares)

    def close_in(self, budget: Budget, most_zooms: int = _MOST_ZOOMS) -> Fit:
        for _ in range(most_zooms):
            self.plan(budget)
            fit = self.fit()
            windows = dict(self.windows)
            if self.aim(fit.belief, fit):
                break
        self.windows = windows or self.windows
        return fit

    def doubt(self, fit: Fit, answer: Answer) -> Doubt:
        indices, axes = {}, []
        for span in self.spans:
            if span.name not in self.fixed_points and not self._has_every_step(span):
                positions = span.positions(fit.grid[span.name].values)
                last = len(positions) - 1
                indices[span.name] = kept = np.append(np.arange(0, last, 2), last)
                axes.append(span.axis(positions[kept]))
        if not axes:
            return Doubt()
        grid = fit.grid.with_axes(axes)
        density = [take(fit.grid, factor, indices) for factor in fit.density]
        halved = Belief(grid, density + grid.log_widths())
        # A lone point's share of the total doubles or vanishes.
        resolved = abs((halved.log_total - fit.belief.log_total).item()) < 0.6
        return Doubt(shifts(answer_of(self.problem.model, halved), answer), resolved)

    def _has_every_step(self, span: Span) -> bool:
        cores = span.core(self.windows[span.name], self.points[span.name]) if span.whole else []
        return span.whole and all((np.diff(core) == 1).all() for core in cores)


def _pulls(axis: Axis, mass: Array) -> list[Array]:
    """What each value adds to the total, the mean and the variance."""
    distances = np.abs(axis.values - axis.values[np.searchsorted(np.cumsum(mass), 0.5)])
    return [mass, mass * distances, mass * distances**2]


def _is_close(windows: list[Window], found: list[Window], whole: bool) -> bool:
    return len(windows) == len(found) and all(
        (d - c + 20 * whole) > 0.6 * (b - a) and c >= a - 0.15 * (b - a) and d <= b + 0.15 * (b - a)
        for (a, b), (c, d) in zip(windows, found, strict=True)
    )


def choose_grid(problem: Problem, declared: Grid) -> tuple[Search, Fit, Doubt]:
    """The search, its last fit, and the doubt left when it stopped."""
    model = problem.model
    spans = [Span.declared(name, spec) for name, spec in model.space.items() if spec.size is None]
    fixed = {span.name: span.spec.points for span in spans if isinstance(span.spec.points, int)}
    search = Search(problem, declared, spans, any(span.high == np.inf for span in spans))
    rough = search.close_in(Budget(work=1e7, cells=5e4, points=2001))
    if search.lenient:
        _check_declared_ends(problem, rough.grid, spans)
    search.fixed_points = fixed
    # A probability is off by up to the mass of one cell, so it needs finer ones than a mean.
    has_events = problem.terms and "condition" in map(model.kind, model.outline.derived)
    for scale in _SCALES:
        points = 4000 * (min(4 * scale, _SCALES[-1]) if has_events else scale)
        search.plan(Budget(work=6e7 * scale, cells=2.5e5 * scale, points=points))
        fit = search.fit()
        doubt = search.doubt(fit, answer_of(model, fit.belief)) if problem.terms else Doubt()
        if (doubt.resolved and all(map(_has_settled, doubt.moves.values()))) or scale == _SCALES[
            -1
        ]:
            break
        search.aim(fit.belief, fit)
    return search, fit, doubt


def _has_settled(shift: Shift) -> bool:
    """A probability near 0 or 1 has a tiny sd, so it is judged by the largest sd possible."""
    if shift.of.interest == EVENT:
        return abs(shift.after - shift.before) < _SETTLED / 2
    return shift.size < _SETTLED


def _check_declared_ends(problem: Problem, grid: Grid, spans: Sequence[Span]) -> None:
    """An open axis may run past a parameter's range, but the ends that the user gave may not."""
    ends = [grid[s.name].take(np.array([0, -1] if s.high < np.inf else [0])) for s in spans]
    prior = problem.log_prior(grid.with_axes(ends))
    log_likelihood(problem.terms, grid.with_axes(ends, lenient=False), prior)


def chosen_axis(search: Search, span: Span, belief: Belief) -> dict[str, float]:
    """A plain range that gives nearly the answer found, as an experiment file would declare it."""
    cores = span.core(search.windows[span.name], search.points[span.name])
    if span.spec.step is None:
        start, stop = span.values(np.array([cores[0][0], cores[-1][-1]])).tolist()
        return {"start": start, "stop": stop, "points": sum(map(len, cores))}
    axis, mass = belief.grid[span.name], belief.along(span.name)
    assert axis.far is not None
    last = 0
    for pull in _pulls(axis, mass):
        if pull[axis.far].sum() <= UNSETTLED * pull.sum():
            last = max(last, int(np.searchsorted(np.cumsum(pull), (1 - _SETTLED) * pull.sum())))
    return {"stop": max(axis.values[last], span.value(cores[-1][-1]))}

"""Finds a grid for `auto`, and a reference grid for the checks, by closing in on the mass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bayesrun.errors import BayesrunError
from bayesrun.inference.factors import Belief, profile, take
from bayesrun.inference.fit import Fit, Problem, explain_impossible, is_possible, sizes_of
from bayesrun.inference.grid import Grid
from bayesrun.inference.mesh import Span, Window, find_windows
from bayesrun.inference.quantities import UNSETTLED
from bayesrun.inference.shifts import Answer, Shift, Summary, answer_of, shifts

_FIRST_REACH, _REACH = 1e16, 1e9
_MOST_ZOOMS = 14
_SETTLED = 5e-4
FEWEST_POINTS = 17


class NoLimitError(BayesrunError):
    """The mass on an open axis adds up to no finite total."""


@dataclass(frozen=True)
class Budget:
    work: float
    cells: float
    points: int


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
        is_alone = len(self.base.axes) == 1
        return (
            4000
            if is_alone and self.problem.work({span.name: 1}) < 2000
            else max(min(points // 2, 500), 40)
        )

    def _size(self, span: Span) -> int:
        windows = self.windows.get(span.name) or [span.first_window(1)]
        sides = 2 * len(windows) - (windows[0][0] <= span.low) - (windows[-1][1] >= span.high)
        return int(self.points[span.name] + sides * self._tail(span))

    def fit(self, lenient: bool | None = None) -> Fit:
        axes = []
        for span in self.spans:
            points, windows = self.points[span.name], self.windows.get(span.name)
            reach = _REACH if windows else _FIRST_REACH
            layout = span.layout(
                windows or [span.first_window(points)], points, self._tail(span), reach
            )
            axes.append(span.axis(layout))
        return self.problem.fit(
            self.base.with_axes(axes, lenient=self.lenient if lenient is None else lenient)
        )

    def aim(self, belief: Belief, fit: Fit | None) -> bool:
        """Move the windows onto the mass. True if they already sat there well enough."""
        settled = True
        tail = min(0.01, (1 - self.problem.model.outline.level) / 4)
        for span in self.spans:
            axis, mass = belief.grid[span.name], belief.along(span.name)
            if axis.far is not None and mass[axis.far].sum() > UNSETTLED:
                raise NoLimitError(
                    f"space.{span.name}: with stop: auto there is no posterior, because its total "
                    f"keeps growing as the range of {span.name} widens. The data alone do not rule "
                    "out huge values. Use a prior that falls off faster, such as prior=power-law "
                    "or a larger prior.alpha, add observations, or give a real stop."
                )
            heights = None
            if fit is not None:
                heights = np.broadcast_to(
                    profile(fit.grid, fit.density, [span.name]).ravel(), len(axis)
                )
            found = find_windows(span.positions(axis.values), mass, heights, tail)
            settled &= _is_close(self.windows.get(span.name, []), found, span.whole)
            self.windows[span.name] = found
        return settled

    def close_in(self, budget: Budget, most_zooms: int = _MOST_ZOOMS) -> Fit:
        for _ in range(most_zooms):
            self.plan(budget)
            fit = self.fit()
            if not is_possible(fit.grid, fit.density):
                raise explain_impossible(self.problem, self.fit(lenient=False).grid)
            windows = dict(self.windows)
            if self.aim(fit.belief, fit):
                break
        self.windows = windows or self.windows
        return fit

    def doubt(self, fit: Fit, answer: Answer) -> dict[Summary, Shift]:
        """How far the answer moves without every second point: a bound on the grid's error."""
        indices, axes = {}, []
        for span in self.spans:
            positions = span.positions(fit.grid[span.name].values)
            is_exact = span.whole and all(
                (np.diff(core) == 1).all()
                for core in span.core(self.windows[span.name], self.points[span.name])
            )
            if not is_exact and span.name not in self.fixed_points:
                indices[span.name] = np.append(
                    np.arange(0, len(positions) - 1, 2), len(positions) - 1
                )
                axes.append(span.axis(positions[indices[span.name]]))
        if not axes:
            return {}
        grid = fit.grid.with_axes(axes)
        density = [take(fit.grid, factor, indices) for factor in fit.density]
        return shifts(
            answer_of(self.problem.model, Belief(grid, density + grid.log_widths())), answer
        )


def _is_close(windows: list[Window], found: list[Window], whole: bool) -> bool:
    return len(windows) == len(found) and all(
        (d - c + 20 * whole) > 0.6 * (b - a) and c >= a - 0.15 * (b - a) and d <= b + 0.15 * (b - a)
        for (a, b), (c, d) in zip(windows, found, strict=True)
    )


def choose_grid(problem: Problem, declared: Grid) -> tuple[Search, Fit, Shift | None]:
    """The search, its last fit, and the largest doubt left when it stopped."""
    space = problem.model.space
    spans = [Span.declared(name, spec) for name, spec in space.items() if spec.size is None]
    fixed = {span.name: span.spec.points for span in spans if isinstance(span.spec.points, int)}
    search = Search(problem, declared, spans, any(span.high == np.inf for span in spans))
    search.close_in(Budget(work=1e7, cells=5e4, points=2001))
    search.fixed_points = fixed
    for scale in (1, 4, 16):
        before = search.points
        search.plan(Budget(work=6e7 * scale, cells=2.5e5 * scale, points=4000 * scale))
        if scale > 1 and search.points == before:
            break
        fit = search.fit()
        if not is_possible(fit.grid, fit.density):
            raise explain_impossible(problem, fit.grid)
        doubts = search.doubt(fit, answer_of(problem.model, fit.belief)) if problem.terms else {}
        worst = max(doubts.values(), key=lambda shift: shift.size, default=None)
        if worst is None or worst.size < _SETTLED:
            break
    return search, fit, worst


def chosen_axis(search: Search, span: Span, belief: Belief) -> dict[str, float]:
    """A plain range that gives nearly the answer found, as an experiment file would declare it."""
    cores = span.core(search.windows[span.name], search.points[span.name])
    if span.spec.step is None:
        start, stop = span.values(np.array([cores[0][0], cores[-1][-1]])).tolist()
        return {"start": start, "stop": stop, "points": sum(map(len, cores))}
    axis, mass = belief.grid[span.name], belief.along(span.name)
    assert axis.far is not None
    distances, last = np.abs(axis.values - axis.values[mass.argmax()]), 0
    for pull in (mass, mass * distances, mass * distances**2):
        if pull[axis.far].sum() <= UNSETTLED * pull.sum():
            last = max(last, int(np.searchsorted(np.cumsum(pull), (1 - _SETTLED) * pull.sum())))
    return {"stop": max(axis.values[last], span.values(cores[-1][-1:]).item())}

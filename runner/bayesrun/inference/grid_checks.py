"""Asks whether the grid decided the answer, by working it out on a wider and finer one."""

from dataclasses import dataclass, field, replace

import numpy as np

from bayesrun.errors import BayesrunError
from bayesrun.inference.factors import Belief, profile
from bayesrun.inference.fit import Fit, Problem, sizes_of
from bayesrun.inference.grid import Axis
from bayesrun.inference.mesh import Span
from bayesrun.inference.search import Budget, Search
from bayesrun.inference.shifts import Answer, Shift, answer_of, headline, shifts
from bayesrun.text import show

THRESHOLD = 0.05
"""In posterior sds: between the 2% that nobody minds and the 10% that must be caught."""
_WIDENING = 16
_LOG_WIDENING = np.log(1e4)


@dataclass
class Findings:
    warnings: list[dict[str, str]] = field(default_factory=list)
    not_made: list[str] = field(default_factory=list)

    def warn(self, code: str, message: str) -> None:
        self.warnings.append({"code": code, "message": message})


def check_grid(
    problem: Problem, belief: Belief, fit: Fit | None, answer: Answer, findings: Findings
) -> None:
    model, grid = problem.model, belief.grid
    declared = {
        name: Span.declared(name, spec)
        for name, spec in model.space.items()
        if spec.values is None and name not in model.pinned_axes and spec.size != 1
    }
    work = problem.work(sizes_of(grid))
    budget = Budget(max(0.4 * work, 5e6), max(min(problem.cells(sizes_of(grid)), 4e6), 1e5), 2001)
    try:
        spans = [_widened(problem, belief, span) for span in declared.values()]
        if all(
            span == declared[span.name] and not isinstance(span.spec.points, int) for span in spans
        ):
            return
        search = Search(problem, grid, spans, lenient=True)
        search.aim(belief, fit)
        if not search.plan(budget):
            findings.not_made.append(
                "grid-limit and grid-coarse: a second grid would cost too much."
            )
            return
        reference = search.close_in(budget, most_zooms=10 if work < 5e6 else 4)
    except BayesrunError as error:
        findings.not_made.append(f"grid-limit and grid-coarse: on another grid, {error}")
        return
    better = answer_of(model, reference.belief)
    doubts = search.doubt(reference, better)
    moved = [
        shift
        for what, shift in shifts(answer, better).items()
        if shift.size > THRESHOLD and shift.size > 2 * (doubts[what].size if what in doubts else 0)
    ]
    if moved:
        _blame(problem, declared, reference, better, moved, search, findings)
    elif any(doubt.size > 4 * THRESHOLD for doubt in doubts.values()):
        findings.not_made.append(
            "grid-limit and grid-coarse: a second grid did not settle in time."
        )


def _widened(problem: Problem, belief: Belief, span: Span) -> Span:
    """The span with each end moved out, unless it is real: declared so, or nothing lies past it."""
    if span.high == np.inf:
        extent = np.ptp(span.positions(belief.grid[span.name].values)) / 1e9
    else:
        extent = span.high - span.low
    reach = (
        _LOG_WIDENING
        if span.spec.spacing == "log"
        else np.ceil(_WIDENING * extent)
        if span.whole
        else _WIDENING * extent
    )
    ends = {}
    for end, position, side in (("start", span.low, -1), ("stop", span.high, 1)):
        if position == np.inf or span.spec.bounded in (True, end):
            ends[end] = position
            continue
        naturals = [] if span.whole else span.positions(np.array([0.0, 1.0])).tolist()
        limits = sorted(
            [position, *(n for n in naturals if 0 < side * (n - position) < reach)],
            key=lambda limit: side * limit,
        )
        beyond = np.array(limits) + side * (1 if span.whole else 1e-7 * extent)
        closed = _impossible_at(problem, belief, Axis(span.name, span.values(beyond)))
        ends[end] = limits[int(closed.argmax())] if closed.any() else position + side * reach
    return replace(span, low=ends["start"], high=ends["stop"])


def _impossible_at(problem: Problem, belief: Belief, probe: Axis) -> np.ndarray:
    others = []
    for axis in belief.grid.axes:
        cumulative = np.cumsum(belief.along(axis.name)) if axis.name != probe.name else None
        if cumulative is not None:
            shares = [0.01, 0.5, 0.99] if len(belief.grid.axes) < 7 else [0.5]
            others.append(axis.take(np.unique(np.searchsorted(cumulative, shares))))
    fit = problem.fit(belief.grid.with_axes([*others, probe], lenient=True))
    heights = profile(fit.grid, fit.density, [probe.name]).ravel()
    return np.broadcast_to(heights == -np.inf, len(probe))


def _blame(
    problem: Problem,
    declared: dict[str, Span],
    reference: Fit,
    better: Answer,
    moved: list[Shift],
    search: Search,
    findings: Findings,
) -> None:
    """Split the move between the ends and the spacing, by cutting the reference back to the ends."""
    grid, masks = reference.grid, []
    influence: dict[tuple[str, str], float] = {}
    for name, span in declared.items():
        positions, mass = span.positions(grid[name].values), reference.belief.along(name)
        squares = (positions - mass @ positions) ** 2
        pull = mass * (1 + squares / max(mass @ squares, 1e-300))
        below, above = positions < span.low, positions > span.high
        influence |= {(name, "start"): pull[below].sum(), (name, "stop"): pull[above].sum()}
        masks.append(grid.along(name, np.where(below | above, -np.inf, 0)))
    within = answer_of(problem.model, Belief(grid, reference.density + masks + grid.log_widths()))
    by_ends = shifts(within, better)
    coarse = [name for name, span in declared.items() if isinstance(span.spec.points, int)]
    strongest = max(influence.values())
    limited = [s for s in moved if not coarse or by_ends.get(s.of, s).size > s.size / 3]
    if limited := limited if strongest > 0 else []:
        ends = [end for end, pull in influence.items() if pull > strongest / 5]
        findings.warn("grid-limit", _limit_message(headline(limited), ends, search))
    rest = [s for s in moved if s.of.name not in {other.of.name for other in limited}]
    if rest and coarse:
        before, after = (shift := headline(rest)).numbers()
        cure = " ".join(f"space.{name}.points=auto" for name in coarse)
        findings.warn(
            "grid-coarse",
            f"The grid is too coarse: {shift.of.words} is {before} here and {after} with more points. Use {cure}.",
        )


def _limit_message(shift: Shift, ends: list[tuple[str, str]], search: Search) -> str:
    spans = {span.name: span for span in search.spans}
    cures, places = [], []
    for name, end in ends:
        span = spans[name]
        places.append(
            f"{name} {'below' if end == 'start' else 'above'} {show(getattr(span.spec, end))}"
        )
        if end == "stop":
            cures.append(f"space.{name}.stop=auto")
        else:
            lowest = span.values(np.array([search.windows[name][0][0]])).item()
            cures.append(f"space.{name}.start={show(lowest, 15 if span.whole else 3)}")
    before, after = shift.numbers()
    name, end = ends[0]
    return (
        f"The grid's edge affects the answer: {shift.of.words} is {before} here and {after} on a wider "
        f"range that allows {' and '.join(places)}. Use {' '.join(cures)}, or "
        f"space.{name}.bounded={end} if that limit is real."
    )

"""Asks whether the grid decided the answer, by working it out on a wider and finer one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.inference.factors import Belief, profile
from bayesrun.inference.findings import Findings
from bayesrun.inference.fit import Fit, Problem, sizes_of
from bayesrun.inference.grid import Axis
from bayesrun.inference.grid_advice import End, Side, coarse_message, limit_message
from bayesrun.inference.mesh import Span
from bayesrun.inference.quantities import first_to_reach
from bayesrun.inference.search import Budget, Search
from bayesrun.inference.shifts import Answer, Shift, answer_of, headline, shifts

THRESHOLD = 0.05
"""In posterior sds: between the 2% that nobody minds and the 10% that must be caught."""
_WIDENINGS = (16, 16**3, 16**6)
"""How far past each end to look, in lengths of the range: further while mass piles up there."""
_CODES = "grid-limit and grid-coarse"


@dataclass(frozen=True)
class _Reference:
    """The same problem on the better grid."""

    search: Search
    fit: Fit
    answer: Answer


def check_grid(
    problem: Problem, belief: Belief, fit: Fit | None, answer: Answer, findings: Findings
) -> None:
    model = problem.model
    declared = {
        name: Span.declared(name, spec)
        for name, spec in model.space.items()
        if spec.values is None and name not in model.pinned_axes and spec.size != 1
    }
    try:
        reference = _find_reference(problem, belief, fit, declared)
    except BayesrunError as error:
        findings.not_made.append(f"{_CODES}: on another grid, {error}")
        return
    if reference is None:
        return
    doubt = reference.search.doubt(reference.fit, reference.answer)
    moved = [
        shift
        for what, shift in shifts(answer, reference.answer).items()
        if shift.size > max(THRESHOLD, 2 * doubt.about(what))
    ]
    is_credible = doubt.resolved or _has_collapsed(belief)
    if moved and is_credible and _blame(declared, answer, reference, moved, findings):
        return
    if moved or doubt.size > 4 * THRESHOLD:
        findings.not_made.append(f"{_CODES}: a second grid did not settle in time.")


def _find_reference(
    problem: Problem, belief: Belief, fit: Fit | None, declared: Mapping[str, Span]
) -> _Reference | None:
    """None if no grid could be wider or finer."""
    sizes = sizes_of(belief.grid)
    work, cells = problem.work(sizes), problem.cells(sizes)
    budget = Budget(work=max(0.3 * work, 5e6), cells=max(min(cells, 4e6), 1e5), points=2001)
    for widening in _WIDENINGS:
        spans = [_widened(problem, belief, span, widening) for span in declared.values()]
        if all(span == declared[span.name] and not _has_fixed_points(span) for span in spans):
            return None
        search = Search(problem, belief.grid, spans, lenient=True)
        search.aim(belief, fit)
        if not search.plan(budget):
            raise BayesrunError("the work would be too much.")
        found = search.close_in(budget, most_zooms=10 if work < 5e6 else 4)
        if not any(_is_pressed(span, declared[span.name], found.belief) for span in spans):
            break
    return _Reference(search, found, answer_of(problem.model, found.belief))


def _has_fixed_points(span: Span) -> bool:
    return isinstance(span.spec.points, int)


def _has_collapsed(belief: Belief) -> bool:
    """Whether one point of a continuum holds most of its mass."""
    return any(axis.continuous and belief.along(axis.name).max() > 0.5 for axis in belief.grid.axes)


def _is_pressed(span: Span, declared: Span, belief: Belief) -> bool:
    """Whether most of the mass lies in the outer fifth of the room that was added."""
    positions, mass = span.positions(belief.grid[span.name].values), belief.along(span.name)
    outer = positions < span.low + (declared.low - span.low) / 5
    if span.high < np.inf:
        outer |= positions > span.high - (span.high - declared.high) / 5
    return bool(mass[outer].sum() > 0.5)


def _widened(problem: Problem, belief: Belief, span: Span, widening: float) -> Span:
    """The span with each end moved out, unless it is real: declared so, or nothing lies past it."""
    extent = span.high - span.low
    if extent == np.inf:
        positions = span.positions(belief.grid[span.name].values)
        last = np.searchsorted(np.cumsum(belief.along(span.name)), 0.99)
        extent = positions[max(int(last), 1)] - span.low
    reach = 3.3 * np.log(widening) if span.spec.spacing == "log" else widening * extent
    naturals = [] if span.whole else span.positions(np.array([0.0, 1.0])).tolist()

    def moved_out(side: Side, position: float, sign: int) -> float:
        if position == np.inf or span.spec.bounded in (True, side):
            return position
        ahead = [natural for natural in naturals if 0 < sign * (natural - position) < reach]
        limits = [position, *sorted(ahead, reverse=sign < 0)]
        beyond = np.array(limits) + sign * (1 if span.whole else 1e-7 * extent)
        closed = _impossible_at(problem, belief, Axis(span.name, span.values(beyond)))
        return limits[int(closed.argmax())] if closed.any() else position + sign * float(reach)

    return replace(span, low=moved_out("start", span.low, -1), high=moved_out("stop", span.high, 1))


def _impossible_at(problem: Problem, belief: Belief, probe: Axis) -> Array:
    """For each of the probe's values, whether typical values of the other axes all rule it out."""
    shares = [0.01, 0.5, 0.99] if len(belief.grid.axes) < 7 else [0.5]
    others = [
        axis.take(np.unique(first_to_reach(belief.along(axis.name), np.array(shares))))
        for axis in belief.grid.axes
        if axis.name != probe.name
    ]
    fit = problem.fit(belief.grid.with_axes([*others, probe], lenient=True))
    heights = profile(fit.grid, fit.density, [probe.name]).ravel()
    return np.broadcast_to(heights == -np.inf, len(probe))


def _blame(
    declared: Mapping[str, Span],
    answer: Answer,
    reference: _Reference,
    moved: list[Shift],
    findings: Findings,
) -> bool:
    """Split each move between the ends and the spacing, and warn. False if neither explains it."""
    within = answer_of(reference.search.problem.model, _cut_back(reference.fit, declared))
    by_ends, by_spacing = [], []
    for shift in moved:
        inside = within.get(shift.of, (np.nan,))[0]
        ends_share = abs((shift.after - inside) / (shift.after - shift.before))
        spacing_share = abs((inside - shift.before) / (shift.after - shift.before))
        if not ends_share < min(0.5, THRESHOLD / shift.size):
            by_ends.append(shift)
        if spacing_share > max(0.25, min(0.5, THRESHOLD / shift.size)):
            by_spacing.append(shift)
    ends = _ends_at_fault(reference.fit, declared) if by_ends else []
    if ends:
        message = limit_message(headline(by_ends), ends, reference.search, reference.fit)
        findings.warn("grid-limit", message)
    coarse = [name for name, span in declared.items() if _has_fixed_points(span) and by_spacing]
    if coarse:
        findings.warn("grid-coarse", coarse_message(headline(by_spacing), coarse))
    return bool(ends or coarse)


def _cut_back(reference: Fit, declared: Mapping[str, Span]) -> Belief:
    """The reference within the declared ends. A cell that straddles one counts in part."""
    grid, masks = reference.grid, []
    for name, span in declared.items():
        positions, half = span.positions(grid[name].values), span.whole / 2
        middles = (positions[1:] + positions[:-1]) / 2
        edges = np.concatenate([positions[:1] - half, middles, positions[-1:] + half])
        inside = np.diff(edges.clip(span.low - half, span.high + half)) / np.diff(edges)
        masks.append(grid.along(name, np.log(inside)))
    return Belief(grid, reference.density + masks + grid.log_widths())


def _ends_at_fault(reference: Fit, declared: Mapping[str, Span]) -> list[End]:
    """The ends past which lies the most, counting both mass and variance."""
    pulls: dict[End, float] = {}
    for name, span in declared.items():
        positions = span.positions(reference.grid[name].values)
        mass = reference.belief.along(name)
        squares = (positions - mass @ positions) ** 2
        pull = mass * (1 + squares / max(mass @ squares, 1e-300))
        pulls[name, "start"] = pull[positions < span.low].sum()
        pulls[name, "stop"] = pull[positions > span.high].sum()
    enough = min(max(pulls.values()) / 5, THRESHOLD)
    return [end for end, pull in pulls.items() if pull > enough]

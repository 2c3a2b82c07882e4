"""Asks whether the grid decided the answer, by working it out on a wider and finer one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.inference.auto.search import Budget, Search
from bayesrun.inference.auto.span import Span
from bayesrun.inference.checks import UNCHECKED, Finding
from bayesrun.inference.checks.grid_advice import AxisEnd, End, coarse_message, limit_message
from bayesrun.inference.core import Axis, Dimension, Posterior
from bayesrun.inference.core.sums import at_shares
from bayesrun.inference.summaries.changes import Answer, Change, answer_of, changes, headline
from bayesrun.inference.summaries.quantity import quantities
from bayesrun.inference.terms.target import Target

THRESHOLD = 0.05
"""In posterior sds: between the 2% that nobody minds and the 10% that must be caught."""
_WIDENINGS = (16, 16**3, 16**6)
"""How far past each end to look, in lengths of the range: further while mass piles up there."""
_LEAST_WORK = 5e6
"""Each reference grid gets this, which takes no time to speak of, or 30% of the run's work."""
_CODES = "grid-limit and grid-coarse"


def check_grid(target: Target, posterior: Posterior, answer: Answer) -> list[Finding]:
    model = target.model
    declared = {
        name: Span.declared(name, spec)
        for name, spec in model.space.items()
        if spec.values is None and name not in model.pinned_axes and spec.size != 1
    }
    try:
        found = _find_reference(target, posterior, declared)
    except BayesrunError as error:
        return [Finding(UNCHECKED, f"{_CODES}: on another grid, {error}")]
    if found is None:
        return []
    search, reference = found
    better = answer_of(quantities(model, reference))
    own_error = search.error(reference, better)
    errors = {change.of: change.size for change in own_error.changes}
    moved = [c for c in changes(answer, better) if c.size > max(THRESHOLD, 2 * errors.get(c.of, 0))]
    is_credible = own_error.is_resolved or _has_collapsed(posterior)
    if moved and is_credible and (causes := list(_causes(moved, declared, search, reference))):
        return causes
    if moved or own_error.size > 4 * THRESHOLD:
        return [Finding(UNCHECKED, f"{_CODES}: a second grid did not settle in time.")]
    return []


def _find_reference(
    target: Target, posterior: Posterior, declared: Mapping[str, Span]
) -> tuple[Search, Posterior] | None:
    """The posterior on a better grid. None if no grid could be wider or finer."""
    work, cells = target.work(posterior.grid), target.cells(posterior.grid)
    budget = Budget(work=max(0.3 * work, _LEAST_WORK), cells=max(min(cells, 4e6), 1e5), points=2001)
    for widening in _WIDENINGS:
        spans = [_widened(target, posterior, span, widening) for span in declared.values()]
        if all(span == declared[span.name] and not _has_fixed_points(span) for span in spans):
            return None
        search = Search(target, posterior.grid, spans, lenient=True)
        search.aim(posterior)
        if not search.plan(budget):
            raise BayesrunError("the work would be too much.")
        reference = search.close_in(budget, most_zooms=10 if work < _LEAST_WORK else 4)
        if not any(_is_pressed(span, declared[span.name], reference) for span in spans):
            break
    return search, reference


def _has_fixed_points(span: Span) -> bool:
    return isinstance(span.spec.points, int)


def _has_collapsed(posterior: Posterior) -> bool:
    """Whether one point of a continuum holds most of its mass."""
    axes = posterior.grid.axes
    return any(axis.continuous and posterior.along(name).max() > 0.5 for name, axis in axes.items())


def _is_pressed(span: Span, declared: Span, posterior: Posterior) -> bool:
    """Whether most of the mass lies in the outer fifth of the room that was added."""
    positions = span.positions(posterior.grid.axes[span.name].values)
    outer = positions < span.low + (declared.low - span.low) / 5
    if span.high < np.inf:
        outer |= positions > span.high - (span.high - declared.high) / 5
    return bool(posterior.along(span.name)[outer].sum() > 0.5)


def _widened(target: Target, posterior: Posterior, span: Span, widening: float) -> Span:
    """The span with each end moved out, unless it is real: declared so, or nothing lies past it."""
    extent = span.high - span.low
    if extent == np.inf:
        marginal = posterior.marginal(span.name)
        extent = span.positions(marginal.at_shares(0.99).clip(marginal.values[1]))[0] - span.low
    reach = 3.3 * np.log(widening) if span.spec.spacing == "log" else widening * extent
    naturals = [] if span.has_step else span.positions(np.array([0.0, 1.0])).tolist()

    def moved_out(end: End, position: float, sign: int) -> float:
        if position == np.inf or span.spec.bounded in (True, end):
            return position
        ahead = [natural for natural in naturals if 0 < sign * (natural - position) < reach]
        limits = [position, *sorted(ahead, reverse=sign < 0)]
        beyond = np.array(limits) + sign * (1 if span.has_step else 1e-7 * extent)
        closed = _impossible_at(target, posterior, Axis(span.name, span.values(beyond), span.spec))
        return limits[int(closed.argmax())] if closed.any() else position + sign * float(reach)

    return replace(span, low=moved_out("start", span.low, -1), high=moved_out("stop", span.high, 1))


def _impossible_at(target: Target, posterior: Posterior, probe: Axis) -> Array:
    """For each of the probe's values, whether typical values of the other axes all rule it out."""
    names = posterior.grid.sizes.keys() - {probe.name}
    shares = [0.01, 0.5, 0.99] if len(names) < 6 else [0.5]
    typical = {name: np.unique(at_shares(posterior.along(name), *shares)) for name in names}
    grid = posterior.grid.thinned(typical).replacing([Dimension((probe,))], lenient=True)
    return np.asarray(target.posterior(grid).profile(probe.name) == -np.inf)


def _causes(
    moved: list[Change], declared: Mapping[str, Span], search: Search, reference: Posterior
) -> Iterator[Finding]:
    """Splits each change in two, at the answer that fine spacing gives within the declared ends.

    From the run's answer to that one is due to the spacing. The rest is due to the ends.
    """
    within = answer_of(quantities(search.target.model, _cut_back(reference, declared)))
    by_ends, by_spacing = [], []
    for change in moved:
        inside, whole = within.get(change.of, (np.nan,))[0], abs(change.after - change.before)
        enough = min(0.5, THRESHOLD / change.size) * whole  # Half, or what would warn by itself.
        if np.isnan(inside) or abs(change.after - inside) >= enough:
            by_ends.append(change)
        if abs(inside - change.before) > max(whole / 4, enough):
            by_spacing.append(change)
    if by_ends and (ends := _ends_at_fault(reference, declared)):
        yield Finding("grid-limit", limit_message(headline(by_ends), ends, search, reference))
    axes = [name for name, span in declared.items() if _has_fixed_points(span)]
    if by_spacing and axes:
        yield Finding("grid-coarse", coarse_message(headline(by_spacing), axes))


def _cut_back(reference: Posterior, declared: Mapping[str, Span]) -> Posterior:
    """The reference within the declared ends. A cell that straddles one counts in part."""
    masks = []
    for name, span in declared.items():
        positions, half = span.positions(reference.grid.axes[name].values), span.has_step / 2
        middles = (positions[1:] + positions[:-1]) / 2
        edges = np.concatenate([positions[:1] - half, middles, positions[-1:] + half])
        inside = np.diff(edges.clip(span.low - half, span.high + half)) / np.diff(edges)
        masks.append(reference.grid.along(name, np.log(inside)))
    return reference.reweighted(*masks)


def _ends_at_fault(reference: Posterior, declared: Mapping[str, Span]) -> list[AxisEnd]:
    """The ends past which lies the most, counting both mass and variance."""
    beyond: dict[AxisEnd, float] = {}
    for name, span in declared.items():
        positions, mass = span.positions(reference.grid.axes[name].values), reference.along(name)
        squares = (positions - mass @ positions) ** 2
        shares = mass * (1 + squares / max(mass @ squares, 1e-300))
        beyond[name, "start"] = shares[positions < span.low].sum()
        beyond[name, "stop"] = shares[positions > span.high].sum()
    enough = min(max(beyond.values()) / 5, THRESHOLD)
    return [end for end, share in beyond.items() if share > enough]

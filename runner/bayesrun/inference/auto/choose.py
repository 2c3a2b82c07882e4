"""Chooses the grid for `stop: auto` and `points: auto`: find the mass, then refine it."""

from dataclasses import dataclass

import numpy as np

from bayesrun.inference.auto.search import Budget, ErrorEstimate, NoLimitError, Search, moment_terms
from bayesrun.inference.auto.span import Span
from bayesrun.inference.core import Grid, Posterior
from bayesrun.inference.core.sums import DIVERGENT_SHARE, at_shares
from bayesrun.inference.summaries.changes import Change, Interest, answer_of
from bayesrun.inference.summaries.quantity import quantities
from bayesrun.inference.summaries.summary import rounded
from bayesrun.inference.terms.target import Target

_ROUGH, _MOST_ZOOMS = Budget(work=1e7, cells=5e4, points=2001), 14
_FINE, _REFINEMENTS = Budget(work=6e7, cells=2.5e5, points=4000), (1, 4, 16)
"""The final grid starts with this budget, and gets these multiples of it until it settles."""
_SETTLED = 5e-4
"""In posterior sds: half of the accuracy that is promised."""


@dataclass(frozen=True)
class ChosenGrid:
    posterior: Posterior
    error: ErrorEstimate
    ranges: dict[str, dict[str, float]]
    """For each axis, a plain range that gives nearly the same answer."""


def choose_grid(target: Target, declared: Grid) -> ChosenGrid:
    model = target.model
    spans = [Span.declared(name, model.space[name]) for name in model.chosen_axes]
    search = Search(target, declared, spans, any(span.high == np.inf for span in spans))
    rough = search.close_in(_ROUGH, _MOST_ZOOMS)
    if search.lenient:
        _check_declared_ends(target, rough.grid, spans)
    search.fixed_points = {s.name: s.spec.points for s in spans if isinstance(s.spec.points, int)}
    # A probability is off by up to the mass of one cell, so it needs finer ones than a mean.
    has_conditions = target.terms and "condition" in map(model.kind, model.outline.derived)
    for scale in _REFINEMENTS:
        points = _FINE.points * (min(4 * scale, _REFINEMENTS[-1]) if has_conditions else scale)
        search.plan(Budget(_FINE.work * scale, _FINE.cells * scale, points))
        posterior, error = search.posterior(), ErrorEstimate()
        if target.terms:
            error = search.error(posterior, answer_of(quantities(model, posterior)))
        has_settled = error.is_resolved and all(map(_is_small, error.changes))
        if has_settled or scale == _REFINEMENTS[-1]:
            break
        search.aim(posterior)
    return ChosenGrid(posterior, error, {s.name: _plain_range(search, s, posterior) for s in spans})


def log_prior_total(target: Target, declared: Grid) -> float:
    """On a grid chosen for the prior, which is far wider than the posterior. NaN if improper."""
    try:
        return float(choose_grid(Target(target.model), declared).posterior.log_total.item())
    except NoLimitError:
        return np.nan


def _is_small(change: Change) -> bool:
    """A probability near 0 or 1 has a tiny sd, so it is judged by the largest sd possible."""
    if change.of.interest == Interest.CONDITION:
        return abs(change.after - change.before) < _SETTLED / 2
    return change.size < _SETTLED


def _check_declared_ends(target: Target, grid: Grid, spans: list[Span]) -> None:
    """An open axis may run past a parameter's range, but the ends that the user gave may not."""
    ends = grid.thinned({s.name: np.array([0, -1] if s.high < np.inf else [0]) for s in spans})
    target.likelihood(ends.replacing([], lenient=False), target.prior(ends))


def _plain_range(search: Search, span: Span, posterior: Posterior) -> dict[str, float]:
    evens = span.even_positions(search.windows[span.name], search.points[span.name])
    start, stop = span.value(evens[0][0]), span.value(evens[-1][-1])
    if not span.has_step:
        return {"start": rounded(start), "stop": rounded(stop), "points": sum(map(len, evens))}
    values = posterior.grid.axes[span.name].values
    for terms, share in moment_terms(posterior, span.name):
        if share <= DIVERGENT_SHARE:
            stop = max(stop, values[at_shares(terms, 1 - _SETTLED)[0]])
    return {"stop": rounded(stop)}

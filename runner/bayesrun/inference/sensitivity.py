"""Asks whether the prior decided the answer, by nudging it.

After Kallioinen, Paananen, Bürkner and Vehtari (2024), "Detecting and diagnosing prior and
likelihood sensitivity with power-scaling". On a grid the nudged posterior is exact.
"""

from collections.abc import Iterator

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.factors import Belief, best_cell, profile, take
from bayesrun.inference.findings import Findings
from bayesrun.inference.fit import Fit, Problem, sizes_of
from bayesrun.inference.grid import Grid
from bayesrun.inference.shifts import Shift, answer_of, headline, shifts
from bayesrun.model.experiment import PriorSpec
from bayesrun.model.model import Model

THRESHOLD = 0.1
_POWERS = (0.8, 1.25)
_TILT = 1.6
_RULED_OUT = 1000
_CELLS = 50_000


def check_prior(problem: Problem, belief: Belief, fit: Fit | None, findings: Findings) -> None:
    if fit and (conflict := _ruled_out(fit)):
        findings.warn("prior-sensitive", conflict)
        return
    model, indices = problem.model, _sketch(problem, belief)
    thinned = [belief.grid[name].take(kept) for name, kept in indices.items()]
    grid = belief.grid.with_axes(thinned, lenient=True)
    posterior = belief.factors_at(indices)
    priors = [take(fit.grid, f, indices) for f in fit.prior] if fit else problem.log_prior(grid)
    answer = answer_of(model, Belief(grid, posterior))
    found: dict[str, list[tuple[Shift, str]]] = {}
    for prior, density in zip(model.priors, priors, strict=True):
        for how, nudge in _nudges(model, prior, grid, density):
            nudged = answer_of(model, Belief(grid, [*posterior, nudge]))
            moved = [s for s in shifts(nudged, answer).values() if s.size > THRESHOLD]
            if moved:
                found.setdefault(prior.key, []).append((headline(moved), how))
    for key, candidates in found.items():
        shift, how = max(candidates, key=lambda candidate: candidate[0].size)
        nudged_value, value = shift.numbers()
        findings.warn(
            "prior-sensitive",
            f"The prior affects the answer: {shift.of.words} moves from {value} to {nudged_value} "
            f"if {how}. Add data, or compare the priors that you could defend, as in -m {key}=A,B.",
        )


def _ruled_out(fit: Fit) -> str | None:
    """No power revives a cell of weight 0, so a prior that excludes the best fits needs this."""
    excluded = [np.where(f > -np.inf, 0.0, f) for f in fit.prior if f.min() == -np.inf]
    if not excluded:
        return None
    best, allowed = (profile(fit.grid, fit.likelihood + more, ()).item() for more in ([], excluded))
    if best - allowed < np.log(_RULED_OUT):
        return None
    cell = {
        name: fit.grid[name].values[i] for name, i in best_cell(fit.grid, fit.likelihood).items()
    }
    return (
        f"The prior decides the answer: it rules out {fit.grid.describe(cell)}, which fits "
        f"the data 10^{(best - allowed) / np.log(10):.0f} times better than anything it allows. "
        "Unless that is impossible, choose a prior that covers it, such as prior=uniform."
    )


def _nudges(
    model: Model, prior: PriorSpec, grid: Grid, density: Array
) -> Iterator[tuple[str, Array]]:
    finite = np.isfinite(density)
    if np.ptp(density[finite]) > 1e-12:
        for power in _POWERS:
            how = f"the prior on {', '.join(prior.axes)} is raised to the power {power}"
            yield how, np.where(finite, (power - 1) * density, 0)
        return
    for name in prior.axes:
        spec, x = model.space[name], grid.scope[name]
        if spec.labels or spec.size == 1:
            continue
        if spec.stop == "auto":
            # An open axis has no far end to tilt towards, so the tilt is a power of the distance.
            distance = x - min(spec.start or 0, 0) + (spec.step or 0)
            nudge = np.where(distance > 0, -0.2 * np.log(distance), 0)
            yield f"the flat prior on {name} falls off as {name}^-0.2", nudge
            continue
        ends = np.array(spec.values or [spec.start, spec.stop], dtype=float)
        slope = np.log(_TILT) * (x - ends.min()) / np.ptp(ends)
        for end, sign in (("low", -1), ("high", 1)):
            tilt = f"to weigh its {end} end {_TILT} times the other"
            yield f"the flat prior on {name} is tilted {tilt}", sign * slope


def _sketch(problem: Problem, belief: Belief) -> dict[str, Array]:
    """Few enough of each long axis's values: evenly spaced through those that have any mass."""
    sizes, ranges = sizes_of(belief.grid), {}
    if problem.cells(sizes) <= _CELLS:
        return {}
    for axis in belief.grid.axes:
        if not axis.labels:
            mass = belief.along(axis.name)
            alive = mass > (0 if axis.far is not None else 1e-9 * mass.max())
            ranges[axis.name] = int(alive.argmax()), len(axis) - int(alive[::-1].argmax())
            sizes[axis.name] = ranges[axis.name][1] - ranges[axis.name][0]
    strides = dict.fromkeys(ranges, 1)
    while ranges and problem.cells(sizes) > _CELLS:
        name = max(ranges, key=sizes.__getitem__)
        if sizes[name] <= 24:
            break
        strides[name], sizes[name] = 2 * strides[name], (sizes[name] + 1) // 2
    return {name: np.arange(*ranges[name], strides[name]) for name in ranges}

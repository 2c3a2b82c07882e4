"""Asks whether the prior decided the answer, by nudging it.

After Kallioinen, Paananen, Bürkner and Vehtari (2024), "Detecting and diagnosing prior and
likelihood sensitivity with power-scaling". On a grid the nudged posterior is exact.
"""

from collections.abc import Collection, Iterator

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.checks import Finding
from bayesrun.inference.core import Factor, Grid, Posterior, profile
from bayesrun.inference.summaries.changes import Change, answer_of, changes, headline
from bayesrun.inference.summaries.quantity import quantities
from bayesrun.inference.terms.target import Target
from bayesrun.model.experiment import PriorSpec
from bayesrun.text import show

THRESHOLD = 0.1
"""In posterior sds. The nudges are smaller than the differences between people's priors."""
_POWERS = (0.8, 1.25)
_TILT = 1.6
"""No power changes a flat prior, so one of its ends is made this much heavier than the other."""
_RULED_OUT = 1000
"""A likelihood ratio that counts as decisive."""
_CELLS, _FEWEST_VALUES = 50_000, 24
"""Enough to measure a change of THRESHOLD."""


def check_prior(target: Target, posterior: Posterior, left_out: Collection[str]) -> list[Finding]:
    """`left_out` are the quantities whose moments are not to be compared."""
    if conflict := _ruled_out(target, posterior):
        return [Finding("prior-sensitive", conflict)]
    if any(
        len(dimension) > _CELLS / 4
        for dimension in posterior.grid.dimensions
        if dimension.replicates is not None
    ):
        posterior = posterior.replicates[0]
    model, grid, kept = target.model, posterior.grid, _few_cells(target, posterior)
    densities = [factor.thinned(grid, kept) for factor in target.prior(grid)]
    posterior = posterior.thinned(kept)
    answer = answer_of(quantities(model, posterior, is_rough=True), left_out)
    found: dict[str, list[tuple[Change, str]]] = {}
    for prior, density in zip(model.priors, densities, strict=True):
        for how, nudge in _nudges(prior, posterior.grid, density.logs):
            nudged = answer_of(quantities(model, posterior.reweighted(nudge), is_rough=True))
            if moved := [c for c in changes(nudged, answer) if THRESHOLD < c.size < np.inf]:
                found.setdefault(prior.key, []).append((headline(moved), how))
    findings = []
    for key, candidates in found.items():
        change, how = max(candidates, key=lambda candidate: candidate[0].size)
        nudged_value, value = change.numbers()
        message = (
            f"The prior affects the answer: {change.of.words} moves from {value} to {nudged_value} "
            f"if {how}. Add data, or compare the priors that you could defend, as in -m {key}=A,B."
        )
        findings.append(Finding("prior-sensitive", message))
    return findings


def _ruled_out(target: Target, posterior: Posterior) -> str | None:
    """No power revives a cell of weight 0, so a prior that excludes the best fits needs this."""
    grid, best = posterior.grid, {name: at.ravel() for name, at in posterior.ml.first.items()}
    if posterior.thinned(best).is_possible:
        return None
    prior = target.prior(grid)
    likelihood = target.likelihood(grid, prior)
    allowed = [Factor(f.dimensions, np.log(f.logs > -np.inf, dtype=np.float16)) for f in prior]
    log_ratio = (profile(grid, likelihood) - profile(grid, likelihood + allowed)).item()
    if log_ratio < np.log(_RULED_OUT):
        return None
    at_best = (factor.thinned(grid, best).logs.item() for factor in prior)
    key = next(spec.key for spec, log in zip(target.priors, at_best, strict=True) if log == -np.inf)
    cell = ", ".join(f"{name} = {show(value)}" for name, value in posterior.ml.hypothesis().items())
    return (
        f"The prior decides the answer: it rules out {cell}, which fits "
        f"the data 10^{log_ratio / np.log(10):.0f} times better than anything it allows. "
        f"Unless that is impossible, choose a prior that covers it, such as {key}=uniform."
    )


def _nudges(prior: PriorSpec, grid: Grid, density: Array) -> Iterator[tuple[str, Array]]:
    """Each in words, and as what it adds to the log prior."""
    finite = np.isfinite(density)
    if np.ptp(density[finite]) > 1e-12:
        for power in _POWERS:
            how = f"the prior on {', '.join(prior.axes)} is raised to the power {power}"
            yield how, np.where(finite, (power - 1) * density, 0)
        return
    for name in prior.axes:
        spec, x = grid.axes[name].spec, grid.scope.values[name]
        if spec.labels or spec.size == 1 or spec.low == -np.inf:
            continue
        if spec.high == np.inf:
            # An open axis has no far end to tilt towards, so the tilt is a power of the distance.
            distance = x - min(spec.low, 0) + (spec.step or 0)
            nudge = np.where(distance > 0, -0.2 * np.log(distance), 0)
            yield f"the flat prior on {name} falls off as {name}^-0.2", nudge
            continue
        slope = np.log(_TILT) * (x - spec.low) / (spec.high - spec.low)
        for end, sign in (("low", -1), ("high", 1)):
            tilt = f"to weigh its {end} end {_TILT} times the other"
            yield f"the flat prior on {name} is tilted {tilt}", sign * slope


def _few_cells(target: Target, posterior: Posterior) -> dict[str, Array]:
    """Few enough of each long axis's values: evenly spaced through those that have any mass."""
    grid, kept = posterior.grid, {}
    if target.cells(grid) <= _CELLS:
        return {}
    for dimension in (d for d in grid.dimensions if len(d.axes) == 1 and not d.axes[0].labels):
        mass = posterior.along(dimension.name)
        alive = mass > (1e-9 * mass.max() if dimension.outermost is None else 0)
        kept[dimension.name] = range(alive.argmax(), len(alive) - alive[::-1].argmax())
    while kept and target.cells(grid, {name: len(cells) for name, cells in kept.items()}) > _CELLS:
        longest = max(kept, key=lambda name: len(kept[name]))
        if len(kept[longest]) <= _FEWEST_VALUES:
            break
        kept[longest] = kept[longest][::2]
    return {name: np.array(cells) for name, cells in kept.items()}

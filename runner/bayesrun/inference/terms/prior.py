"""The prior's log density on a grid."""

from functools import partial

import numpy as np

from bayesrun.arrays import Array, Scope
from bayesrun.errors import BayesrunError
from bayesrun.inference.core import Grid, volumes
from bayesrun.inference.core.blocks import cut, sum_in_blocks
from bayesrun.inference.core.grid import first_where
from bayesrun.model.experiment import PriorSpec
from bayesrun.plugin import tails
from bayesrun.plugin.binding import bind
from bayesrun.plugin.contract import Likelihood, Prior, parameters
from bayesrun.plugin.fields import Lookup
from bayesrun.text import show


def log_prior(prior: PriorSpec, grid: Grid) -> Array:
    """Up to a constant, and without the volumes of cells."""
    if is_flat(prior):
        return np.zeros(grid.shape_of(()))
    shape, density = grid.shape_of(prior.named_axes), partial(_log_density, prior, grid)
    logs = sum_in_blocks(lambda tile, _: density(grid.scope.map(cut(tile))), shape)
    if (peak := logs.max()) == np.inf:
        logs = _at_a_pole(prior, grid, logs)
    elif peak == -np.inf and not grid.lenient:
        raise BayesrunError(
            f"{prior.key}: it gives no weight to any value of {', '.join(prior.axes)}. "
            "Check its parameters against the axis's range."
        )
    if any(isinstance(item.formula, Lookup) for item in parameters(prior.plugin).values()):
        # A table lists each hypothesis's mass, whatever the spacing.
        spanned = grid.spanned_by(prior.named_axes)
        logs = logs - sum(factor.logs for factor in volumes(grid) if factor.dimensions <= spanned)
    return logs


def is_flat(prior: PriorSpec) -> bool:
    """A prior that answers two values with one number needs no table."""
    if not isinstance(prior.plugin, Prior) or prior.plugin.joint:
        return False
    logs = bind(prior.plugin, Scope(), None)[0].log_weight(np.array([1.0, 2.0]))
    return np.ndim(logs) == 0 and bool(np.isfinite(logs))


def _log_density(prior: PriorSpec, grid: Grid, scope: Scope) -> Array:
    names, x = prior.named_axes, scope.values[prior.axes[0]]

    def refuse(wrong: Array, why: str, values: Array | None = None) -> None:
        found = "" if values is None else f", but is {show(first_where(wrong, values))}"
        raise BayesrunError(f"{prior.key}: {why}{found}{grid.describe(wrong, scope, names)}.")

    bound, usable = bind(prior.plugin, scope, refuse, lenient=grid.lenient)
    if isinstance(bound, Likelihood):
        if bound.support.whole and (x % 1).any():
            refuse(x % 1 != 0, f"{bound.kind} weighs whole numbers only, so it is undefined")
        logs = tails.log_density(bound, x)
    else:
        assert isinstance(bound, Prior)
        logs = np.asarray(bound.log_weight(x))
    if usable is not None or np.isnan(logs.max()):
        undefined = np.isnan(logs) | (False if usable is None else ~usable)
        if undefined.any() and not grid.lenient:
            refuse(undefined, f"this {bound.kind} prior is infinite or undefined")
        logs = np.where(undefined, -np.inf, logs)
    return logs


def _at_a_pole(prior: PriorSpec, grid: Grid, logs: Array) -> Array:
    """Among `auto`'s points, those beside a pole stand for it."""
    dimensions = [grid.dimension_of[name] for name in prior.named_axes]
    try:
        if not any(dimension.axes[0].is_chosen for dimension in dimensions):
            return _from_cell_masses(prior, grid, logs)
    except BayesrunError:
        if not grid.lenient:
            raise
    return np.where(logs == np.inf, -np.inf, logs)


def _from_cell_masses(prior: PriorSpec, grid: Grid, logs: Array) -> Array:
    """Where a density is infinite, each cell takes its exact mass instead."""
    axis, bound = grid.axes[prior.axes[0]], bind(prior.plugin, grid.constants, None)[0]
    dimension, order = grid.dimension_of[axis.name], np.argsort(axis.values)
    x = axis.values[order]
    edges = np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]])
    masses = np.empty(len(x))
    try:
        if isinstance(bound, Likelihood) and bound.has_tails:
            masses[order] = tails.log_between(bound, edges[:-1], edges[1:])
        elif isinstance(bound, Prior) and bound.implements("log_mass"):
            masses[order] = bound.log_mass(edges[:-1], edges[1:])
        else:
            raise ValueError("it offers no exact masses. Leave that value out of the axis")
    except ValueError as error:
        place = grid.describe(logs == np.inf, grid.scope, prior.axes)
        raise BayesrunError(f"{prior.key}: {bound.kind} is infinite{place}, and {error}.") from None
    masses[np.isnan(masses)] = -np.inf
    log_volumes = 0 if dimension.volumes is None else np.log(dimension.volumes)
    return grid.along(axis.name, masses - log_volumes)

"""The prior's log density on a grid, as factors."""

from functools import partial

import numpy as np

from bayesrun.arrays import Array, Scope
from bayesrun.errors import BayesrunError
from bayesrun.inference.blocks import sum_over_rows
from bayesrun.inference.faults import at_cell, first_value
from bayesrun.inference.grid import Grid
from bayesrun.model.experiment import PriorSpec
from bayesrun.plugin import tails
from bayesrun.plugin.binding import bind
from bayesrun.plugin.contract import Likelihood, Prior, offers, parameters
from bayesrun.text import show


def prior_axes(prior: PriorSpec) -> frozenset[str]:
    named = [parameter.formula.names for parameter in parameters(prior.plugin).values()]
    return frozenset().union(*named) if prior.is_joint and named else frozenset(prior.axes)


def log_prior(prior: PriorSpec, grid: Grid) -> Array:
    """Up to a constant, and without the widths of cells."""
    if _is_flat(prior, grid):
        return np.zeros(grid.shape_of(()))
    evaluate = partial(_log_density, prior, grid)
    logs = sum_over_rows(evaluate, grid.scope, grid.shape_of(prior_axes(prior)), {}, np.ones(1))
    if (peak := logs.max()) == np.inf:
        logs = _from_cell_masses(prior, grid, logs)
    elif peak == -np.inf and not grid.lenient:
        raise BayesrunError(
            f"{prior.key}: it gives no weight to any value of {', '.join(prior.axes)}. "
            "Check its parameters against the axis's range."
        )
    return logs


def _is_flat(prior: PriorSpec, grid: Grid) -> bool:
    """A prior that answers two values with one number needs no table."""
    if not isinstance(prior.plugin, Prior) or prior.plugin.joint:
        return False
    logs = bind(prior.plugin, grid.constants, None)[0].log_weight(grid[prior.axes[0]].values[:2])
    return np.ndim(logs) == 0 and bool(np.isfinite(logs))


def _log_density(prior: PriorSpec, grid: Grid, scope: Scope) -> Array:
    names, x = prior_axes(prior), scope[prior.axes[0]]

    def refuse(wrong: Array, why: str, values: Array | None = None) -> None:
        found = "" if values is None else f", but is {show(first_value(wrong, values))}"
        raise BayesrunError(f"{prior.key}: {why}{found}{at_cell(grid, wrong, scope, names)}.")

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


def _from_cell_masses(prior: PriorSpec, grid: Grid, logs: Array) -> Array:
    """Where a density is infinite, each cell takes its exact mass instead."""
    axis, bound = grid[prior.axes[0]], bind(prior.plugin, grid.constants, None)[0]
    order = np.argsort(axis.values)
    x = axis.values[order]
    edges = np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]])
    masses = np.empty(len(x))
    try:
        if isinstance(bound, Likelihood) and offers(bound, "log_cdf") and offers(bound, "log_sf"):
            masses[order] = tails.log_between(bound, edges[:-1], edges[1:])
        elif isinstance(bound, Prior) and offers(bound, "log_mass"):
            # A widened axis may go on below the pole, where the prior is undefined.
            is_first = (logs.ravel()[order] == np.inf) & grid.lenient
            masses[order] = bound.log_mass(np.where(is_first, x, edges[:-1]), edges[1:])
        else:
            raise ValueError("it offers no exact masses. Leave that value out of the axis")
    except ValueError as error:
        if grid.lenient and not (logs.ravel()[0] == np.inf and axis.far is not None):
            return np.where(logs == np.inf, -np.inf, logs)
        place = at_cell(grid, logs == np.inf, grid.scope, prior.axes)
        raise BayesrunError(f"{prior.key}: {bound.kind} is infinite{place}, and {error}.") from None
    masses[np.isnan(masses)] = -np.inf
    return grid.along(axis.name, masses if axis.widths is None else masses - np.log(axis.widths))

"""The log likelihood on a grid. `where`, `weight` and censoring are done here, for all families."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bayesrun.arrays import Array, Scope
from bayesrun.errors import BayesrunError
from bayesrun.expression import Expression
from bayesrun.inference.blocks import ALIKE, sum_over_rows
from bayesrun.inference.coverage import check_coverage
from bayesrun.inference.factors import profile
from bayesrun.inference.faults import at_cell, first_value
from bayesrun.inference.grid import Grid
from bayesrun.inference.rows import MEMORY, ORIGIN, STATISTIC, Batch, TermRows, observed_values
from bayesrun.plugin import tails
from bayesrun.plugin.binding import bind
from bayesrun.plugin.contract import Likelihood, offers, parameters
from bayesrun.text import show

_BELIEVED = "\0believed"


def with_memory(family: Likelihood, memory: Scope) -> Likelihood:
    return family.model_copy(update={"memory": memory}) if memory else family


def log_rows(
    rows: TermRows,
    grid: Grid,
    scope: Scope,
    *,
    where: Expression | None,
    censored: Expression | bool = False,
) -> Array:
    """A term's log likelihood at each row and cell of a scope; 0 where it does not apply."""
    term = rows.term
    applies = None if where is None else where.holds(scope)

    def refuse(wrong: Array, why: str, values: Array | None) -> None:
        # A cell that the prior rules out may hold anything, as outside a simplex.
        wrong = wrong & (True if applies is None else applies) & scope.get(_BELIEVED, True)
        if wrong.any():
            _refuse(rows, grid, scope, wrong, why, values)

    memory = {n.removeprefix(MEMORY): v for n, v in scope.items() if n.startswith(MEMORY)}
    family, usable = bind(with_memory(term.family, memory), scope, refuse, lenient=grid.lenient)
    if statistics := tuple(v for name, v in scope.items() if name.startswith(STATISTIC)):
        logs = family.log_total(statistics)
    elif (
        scope.get(ALIKE)
        and applies is None
        and not censored
        and (mean := _mean_over_rows(rows, family, scope)) is not None
    ):
        logs = mean
    else:
        logs = _log_probability(rows, family, scope, censored)
    if usable is not None:
        logs = np.where(usable, logs, -np.inf)
    return np.asarray(logs if applies is None else np.where(applies, logs, 0))


def _mean_over_rows(rows: TermRows, family: Likelihood, scope: Scope) -> Array | None:
    """By the family's shortcut, if it has one and that did not overflow."""
    if not offers(family, "log_joint") or rows.x is None or len(rows.x) > 1:
        return None
    (x,) = observed_values(rows.term, scope, rows.outcome_index)
    written = parameters(rows.term.family)
    summands = {name: parameter.formula.summands(scope) for name, parameter in written.items()}
    total = family.model_copy(update={"summands": summands}).log_joint(
        np.broadcast_to(x, scope[ORIGIN].shape)
    )
    return total[None] / len(scope[ORIGIN]) if np.isfinite(total).all() else None


def _log_probability(
    rows: TermRows, family: Likelihood, scope: Scope, censored: Expression | bool
) -> Array:
    values = observed_values(rows.term, scope, rows.outcome_index)
    if censored and rows.term.options.between:
        return tails.log_between(family, *values)
    if censored is True:
        return tails.log_tail(family, values[0], upper=True)
    if family.parts() or family.outcomes():
        logs = family.log_density(values if family.parts() else values[0])
        for x in values if rows.x is None else ():
            logs = np.where(x >= 0 if family.outcomes() else family.support.holds(x), logs, -np.inf)
    elif rows.x is None:
        logs = tails.log_density(family, values[0])
    else:
        logs = family.log_density(values[0])
    if isinstance(censored, Expression):
        return np.where(censored.holds(scope), tails.log_tail(family, values[0], upper=True), logs)
    return logs


def _refuse(
    rows: TermRows, grid: Grid, scope: Scope, wrong: Array, why: str, values: Array | None
) -> None:
    value = "" if values is None else f", but is {show(first_value(wrong, values))}"
    row = ""
    if ORIGIN in scope and (values is None or values.ndim > len(grid.shape)):
        row = f" for {rows.data.describe(int(first_value(wrong, scope[ORIGIN])))}"
    cell = at_cell(grid, wrong, scope, rows.axes)
    cure = "Correct the parameter"
    if cell:
        cure += ", narrow the space, or rule such cells out with a formula prior"
    raise BayesrunError(f"{rows.term.key}: {why}{value}{cell}{row}. {cure}.")


def term_scope(rows: TermRows, grid: Grid, prior: Sequence[Array]) -> Scope:
    excluding = [factor for factor in prior if factor.min() == -np.inf]
    if not excluding:
        return grid.scope
    return {**grid.scope, _BELIEVED: profile(grid, excluding, rows.axes) > -np.inf}


def log_batches(rows: TermRows, grid: Grid, scope: Scope, batches: Sequence[Batch]) -> Array:
    shape, total = grid.shape_of(rows.axes), None
    for batch in batches:
        evaluate = partial(log_rows, rows, grid, where=rows.where, censored=batch.censored)
        total = sum_over_rows(evaluate, scope, shape, batch.columns, batch.weights, total)
    return np.zeros(grid.shape_of(())) if total is None else total


def log_likelihood(terms: Sequence[TermRows], grid: Grid, prior: Sequence[Array]) -> list[Array]:
    """One factor a term."""
    factors = []
    for rows in terms:
        scope = term_scope(rows, grid, prior)
        factor = log_batches(rows, grid, scope, rows.all_batches)
        if not factor.max() < np.inf:
            wrong = ~(factor < np.inf)
            blamed = wrong & scope.get(_BELIEVED, True)
            if blamed.any() and not grid.lenient:
                raise BayesrunError(
                    f"{rows.term.key}: the {rows.term.family.kind} density of the data is infinite "
                    f"or undefined{at_cell(grid, blamed, scope, rows.axes)}. An observation on "
                    "the edge of the family's range, such as 0, can be given with between."
                )
            factor[wrong] = -np.inf
        factors.append(factor)
    check_coverage(terms, grid)
    return factors

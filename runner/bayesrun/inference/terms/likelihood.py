"""A term's log likelihood. `where`, `weight` and censoring are done here, for all families."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bayesrun.arrays import Array, Scope
from bayesrun.errors import BayesrunError
from bayesrun.expression import Expression
from bayesrun.inference.core import Factor, Grid, profile
from bayesrun.inference.core.blocks import Tile, cut, sum_in_blocks
from bayesrun.inference.core.grid import first_where
from bayesrun.inference.terms.regression import typical_residual
from bayesrun.inference.terms.rows import Batch, TermRows, observed_values
from bayesrun.plugin import tails
from bayesrun.plugin.binding import bind
from bayesrun.plugin.contract import Likelihood, RowContext, parameters
from bayesrun.text import show


class TermLikelihood:
    """One term on one grid."""

    def __init__(self, rows: TermRows, grid: Grid, prior: Sequence[Factor] = ()) -> None:
        self._rows, self._term, self._grid = rows, rows.term, grid
        self.shape = grid.shape_of(rows.axes)
        is_on_points = len(rows.axes) > 1 and len(grid.spanned_by(rows.axes)) == 1
        self._family = rows.family_on_points if is_on_points else rows.term.family
        self._allowed = np.ones(grid.shape_of(()), dtype=bool)
        """By the prior. Any other cell may put a parameter out of range, as outside a simplex."""
        if excluding := [factor for factor in prior if factor.logs.min() == -np.inf]:
            self._allowed = profile(grid, excluding, rows.axes) > -np.inf

    def factor(self) -> Factor:
        """Of all the rows."""
        grid, logs = self._grid, self.summed(self._rows.all_batches)
        if not logs.max() < np.inf:
            wrong = ~(logs < np.inf)
            if (blamed := wrong & self._allowed).any() and not grid.lenient:
                place = grid.describe(blamed, grid.scope, self._rows.axes)
                raise BayesrunError(
                    f"{self._term.key}: the {self._term.family.kind} density of the data is "
                    f"infinite or undefined{place}. An observation on the edge of the family's "
                    "range, such as 0, can be given with between."
                )
            logs[wrong] = -np.inf
        return Factor.on(grid, logs)

    def summed(self, batches: Sequence[Batch]) -> Array:
        """At each cell, the sum over rows of weight x log p(row | cell)."""
        total = None
        for batch in batches:
            evaluate = partial(self._sum_block, batch.map(self._grid.per_row))
            total = sum_in_blocks(evaluate, self.shape, len(batch.weights), total)
        return np.zeros(self._grid.shape_of(())) if total is None else total

    def _sum_block(self, batch: Batch, tile: Tile, part: slice) -> Array:
        batch = batch.map(lambda values: values[part])
        weights = batch.weights.ravel()
        is_even = len(weights) > 1 and weights.min() == weights.max()
        logs = self.by_row(batch, tile, may_average=is_even)
        if logs.ndim > len(self.shape) and len(logs) > 1:
            if (weights != 1).any():
                return np.asarray(np.einsum("r,r...->...", weights, logs))
            return np.asarray(logs.sum(0))
        logs = logs[0] if logs.ndim > len(self.shape) else logs  # One table serves for every row.
        return logs if weights.sum() == 1 else np.asarray(logs * weights.sum())

    def by_row(self, batch: Batch, tile: Tile = (), *, may_average: bool = False) -> Array:
        """log p(row | cell), and 0 where the term does not apply.

        With `may_average`, it may be the mean over the rows, if the family has a quick way to that.
        """
        scope = self._grid.scope.map(cut(tile)).with_values(batch.columns)
        applies = None if batch.where is None else batch.where.holds(scope)

        def on_fault(wrong: Array, why: str, values: Array | None) -> None:
            wrong = wrong & cut(tile)(self._allowed) & (True if applies is None else applies)
            if wrong.any():
                raise self._fault(batch, scope, wrong, why, values)

        # Simulated histories have a second leading dimension, which no matrix product allows for.
        is_plain = all(values.ndim == len(self.shape) + 1 for values in batch.columns.values())
        family = self._family if is_plain else self._term.family
        if batch.triangle is not None:
            family = self._rows.family_of_residuals
        family = family.in_context(RowContext(batch.memory))
        family, usable = bind(family, scope, on_fault, lenient=self._grid.lenient)
        logs = family.log_total(batch.statistics) if batch.statistics else None
        if batch.triangle is not None and (fitted := family.least_squares):
            coefficients = self._rows.separated[fitted].coefficients(scope)
            logs = family.log_density(typical_residual(batch.triangle, coefficients))
        if logs is None and may_average and applies is None and not batch.censored:
            logs = self._mean_over_rows(family, scope, batch)
        if logs is None:
            logs = self._log_probability(family, scope, batch.censored)
        if usable is not None:
            logs = np.where(usable, logs, -np.inf)
        return np.asarray(logs if applies is None else np.where(applies, logs, 0))

    def _mean_over_rows(self, family: Likelihood, scope: Scope, batch: Batch) -> Array | None:
        """By the family's `log_joint`, if it has one and that did not overflow."""
        rows = self._rows
        if not family.implements("log_joint") or rows.x is None or len(rows.x) > 1:
            return None
        (x,) = observed_values(rows.term, scope, rows.outcome_index)
        declared = parameters(rows.term.family)
        if self._family is rows.term.family:
            summands = {name: item.formula.summands(scope) for name, item in declared.items()}
        else:  # On points, the parts of a sum are no smaller than the sum.
            summands = {name: [value] for name, value in family if name in declared}
        family = family.in_context(RowContext(batch.memory, summands))
        total = family.log_joint(np.broadcast_to(x, batch.weights.shape))
        return total[None] / len(batch.weights) if np.isfinite(total).all() else None

    def _log_probability(
        self, family: Likelihood, scope: Scope, censored: Expression | bool
    ) -> Array:
        values = observed_values(self._term, scope, self._rows.outcome_index)
        if censored and self._term.options.between:
            return tails.log_between(family, *values)
        if censored is True:
            return tails.log_tail(family, values[0], upper=True)
        if self._rows.x is not None:  # They are known to be in the support.
            logs = family.log_density(values if family.parts() else values[0])
        elif family.parts() or family.outcomes():
            logs = family.log_density(values if family.parts() else values[0])
            for x in values:
                inside = x >= 0 if family.outcomes() else family.support.holds(x)
                logs = np.where(inside, logs, -np.inf)
        else:
            logs = tails.log_density(family, values[0])
        if censored:
            tail = tails.log_tail(family, values[0], upper=True)
            return np.where(censored.holds(scope), tail, logs)
        return logs

    def _fault(
        self, batch: Batch, scope: Scope, wrong: Array, why: str, values: Array | None
    ) -> BayesrunError:
        value = "" if values is None else f", but is {show(first_where(wrong, values))}"
        row = ""
        if values is None or values.ndim > len(self.shape):
            row = f" for {self._rows.data.describe(int(first_where(wrong, batch.origins)))}"
        cell = self._grid.describe(wrong, scope, self._rows.axes)
        cure = ", narrow the space, or rule such cells out with a formula prior" if cell else ""
        return BayesrunError(
            f"{self._term.key}: {why}{value}{cell}{row}. Correct the parameter{cure}."
        )

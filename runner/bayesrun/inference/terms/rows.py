"""Lines a term up with the rows that it covers, and reduces those rows to as few as will do."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesrun import limits
from bayesrun.arrays import Array, Arrays, Scope, map_arrays
from bayesrun.errors import BayesrunError, suggest
from bayesrun.expression import Expression, parse, rounding
from bayesrun.expression.separation import Separated
from bayesrun.inference.terms import regression
from bayesrun.model.data import Data
from bayesrun.model.model import Term
from bayesrun.plugin.contract import Likelihood, RowContext, parameters
from bayesrun.plugin.fields import Parameter, Range
from bayesrun.text import show

_MOST_SETS = 2000
"""With more sets of rows than this, a call of `statistics` for each costs more than it saves."""
_TAIL_WORK = 16
"""A tail probability takes about as long as this many densities."""


@dataclass(frozen=True)
class Batch:
    """Rows that are evaluated the same way. They lie along the first dimension of each array."""

    columns: Arrays
    memory: Arrays
    """What the family remembers just before each row."""
    where: Expression | None
    weights: Array
    origins: Array
    """Each row's index in the data, for messages."""
    censored: Expression | bool = False
    """Whether only a bound is known or, for a term with `between`, only an interval."""
    statistics: tuple[Array, ...] = ()
    """If there are any, each row stands for a set of rows, and these are sufficient for it."""
    triangle: Array | None = None
    """If set, the only row stands for all the rows of a least-squares problem, as this factor."""

    def map(self, change: Callable[[Array], Array]) -> "Batch":
        columns, memory = map_arrays(change, self.columns), map_arrays(change, self.memory)
        weights, origins = change(self.weights), change(self.origins)
        statistics = tuple(map(change, self.statistics))
        return Batch(
            columns, memory, self.where, weights, origins, self.censored, statistics, self.triangle
        )


def distinct(columns: Collection[Array], count: int) -> tuple[Array, Array]:
    """The first of each set of equal rows, and the set that each row is in."""
    if not columns or not count:
        return np.zeros(min(count, 1), dtype=int), np.zeros(count, dtype=int)
    groups = None
    for values in columns:
        unique, codes = np.unique(values, return_inverse=True)
        if groups is not None:
            unique, codes = np.unique(groups * len(unique) + codes, return_inverse=True)
        groups = codes
        if len(unique) == count:
            return np.arange(count), np.arange(count)
    assert groups is not None
    firsts = np.empty(len(unique), dtype=int)
    firsts[groups[::-1]] = np.arange(count - 1, -1, -1)
    return firsts, groups


def observed_values(term: Term, scope: Scope, outcome_index: Array | None) -> list[Array]:
    values = [expression.evaluate(scope, exact=True) for expression in term.observed]
    if outcome_index is not None:
        return [outcome_index[values[0].astype(int)]]
    if term.family.support.whole and not all(item.name for item in term.observed):
        values = [np.where(np.abs(x - np.rint(x)) < 1e-9, np.rint(x), x) for x in values]
    if term.options.between:
        ends = zip(term.observed, values, (-np.inf, np.inf), strict=True)
        return [_opened(end, x, limit, scope) for end, x, limit in ends]
    return values


def _opened(end: Expression, values: Array, limit: float, scope: Scope) -> Array:
    """An end of an interval that needs an empty cell is open."""
    if not any(np.isnan(scope.values[name]).any() for name in end.names):
        return values
    return np.where(end.gaps(scope, {}).rows, limit, values)


class TermRows:
    """A term with the rows that it covers. Raises BayesrunError for one that it cannot have."""

    def __init__(self, term: Term, data: Data) -> None:
        self.term, self.data = term, data
        self.axes = term.names - data.columns.keys()
        where, outcomes = term.options.where, term.family.outcomes()
        self.where = where if where and where.names & self.axes else None
        """The condition, if it depends on the cell. Otherwise it has chosen the rows."""
        self.outcome_index: Array | None = None
        if outcomes:
            self.outcome_index = np.full(len(data.vocabulary.labels), -1)
            self.outcome_index[[data.vocabulary.code(o) for o in outcomes]] = range(len(outcomes))
        is_usable = ~data.withheld.get(term.key, np.zeros(data.rows, dtype=bool))
        self.covered = self._rows_with(None if self.where else where, is_usable)
        weights = self._per_row(term.options.weight)
        allowed = Range(0, whole=term.remembers)
        if term.options.weight and (bad := self.covered & ~allowed.holds(weights)).any():
            raise BayesrunError(f"{data.describe(int(bad.argmax()))}: weight must be {allowed}.")
        self.origins = np.flatnonzero(self.covered & (weights > 0))
        self.weights = weights[self.origins]
        if term.remembers:
            if self.weights.sum() > limits.ROWS:
                raise BayesrunError(f"{term.key}.weight: over the limit of {limits.ROWS:,} rows.")
            self.origins = np.repeat(self.origins, self.weights.astype(int))
            self.weights = np.ones(len(self.origins))
        self.columns = {
            name: data.columns[name][self.origins] for name in sorted(term.names - self.axes)
        }
        censored = term.options.censored
        self._censored_rows = np.zeros(len(self.origins), dtype=bool)
        self._censored_cells = censored if censored and censored.names & self.axes else None
        if censored and not self._censored_cells:
            self._censored_rows = self._rows_with(censored, self.covered)[self.origins]
        if term.options.between:
            self._censored_rows = self._are_intervals()
        self.x: list[Array] | None = None
        """The observed values, once they are known to be in the family's support."""
        if not self.where and not any(item.names & self.axes for item in term.observed):
            scope = data.vocabulary.scope(self.columns)
            values = observed_values(term, scope, self.outcome_index)
            self.x = [np.broadcast_to(x, self.origins.shape) for x in values]
            self._check_observed(self.x)
        self.memory = term.family.remember(self.x[0]) if term.remembers and self.x else {}

    def _per_row(self, expression: Expression | None) -> Array:
        values = 1.0 if expression is None else expression.evaluate(self.data.scope, exact=True)
        return np.broadcast_to(values, self.data.rows)

    def _rows_with(self, condition: Expression | None, among: Array) -> Array:
        values = self._per_row(condition)
        if condition and (is_undefined := np.isnan(values) & among).any():
            row = self.data.describe(int(is_undefined.argmax()))
            raise BayesrunError(f"{self.term.key}: {condition.source} is undefined for {row}.")
        return np.asarray((values != 0) & among)

    def _are_intervals(self) -> Array:
        """False for the rows whose ends are equal, which are exact observations."""
        if any(end.names & self.axes for end in self.term.observed):
            return np.ones(len(self.origins), dtype=bool)
        scope = self.data.vocabulary.scope(self.columns)
        low, high = observed_values(self.term, scope, None)
        is_exact = rounding.are_equal(low, high) & np.isfinite(low)
        return np.broadcast_to(~is_exact, self.origins.shape)

    def _check_observed(self, values: list[Array]) -> None:
        family = self.term.family
        if (
            self.term.options.between
            and (bad := self._censored_rows & ~(values[0] < values[1])).any()
        ):
            row = self.data.describe(self.origins[bad.argmax()])
            raise BayesrunError(f"{row}: the low end of between is not below its high end.")
        for expression, x in zip(self.term.observed, values, strict=True):
            bad = x < 0 if family.outcomes() else ~family.support.holds(x)
            if not (bad := np.where(self._censored_rows, np.isnan(x), bad)).any():
                continue
            row, name = self.origins[bad.argmax()], expression.name
            place = self.data.place(row, name) if name else self.data.describe(row)
            if not family.outcomes():
                value = show(float(x[bad.argmax()]), 15)
                raise BayesrunError(f"{place}: {family.kind} needs {family.support}, not {value}.")
            label = self.data.vocabulary.labels[int(self._per_row(expression)[row])]
            hint = suggest(label, family.outcomes())
            raise BayesrunError(f"{place}: {label!r} is not an outcome of {self.term.key}. {hint}")

    @property
    def observes(self) -> str:
        return ", ".join(str(expression.source) for expression in self.term.observed)

    def memory_before(self, rows: Array) -> dict[str, Array]:
        """What the family remembers just before each of these rows of the data."""
        positions = np.searchsorted(self.origins, rows)
        return {name: values[positions] for name, values in self.memory.items()}

    def batch(self, positions: Array, censored: Expression | bool = False) -> Batch:
        """Some of the term's own rows, as they are."""
        whole = Batch(self.columns, self.memory, self.where, self.weights, self.origins, censored)
        return whole.map(lambda values: values[positions])

    @cached_property
    def all_batches(self) -> list[Batch]:
        return self.batches(0, self.data.rows)

    @property
    def work(self) -> int:
        """How many densities each cell takes."""
        tails = 2 * _TAIL_WORK if self.term.options.between else _TAIL_WORK
        return sum(len(b.weights) * (tails if b.censored else 1) for b in self.all_batches)

    def batches(self, start: int, stop: int) -> list[Batch]:
        """The data's rows from start up to stop, reduced to as few as will do."""
        positions = np.arange(*np.searchsorted(self.origins, [start, stop]))
        return [
            self._merged(positions[members], censored)
            if censored
            else self._reduced(positions[members])
            for censored, members in self.by_censoring(positions)
            if len(members)
        ]

    def by_censoring(self, positions: Array) -> list[tuple[Expression | bool, Array]]:
        """How rows are censored, with the indices into `positions` of those that are so."""
        censored = self._censored_rows[positions]
        return [
            (True, np.flatnonzero(censored)),
            (self._censored_cells or False, np.flatnonzero(~censored)),
        ]

    def distinct_rows(self, positions: Array) -> tuple[Array, Array]:
        """As `distinct`, where rows are equal if they must have the same likelihood."""
        expressions = *self.term.observed, self.where, self.term.options.censored
        needed = self.term.parameter_names.union(*(item.names for item in expressions if item))
        columns = [v for name, v in self.columns.items() if name in needed]
        return distinct([v[positions] for v in (*columns, *self.memory.values())], len(positions))

    def _reduced(self, positions: Array) -> Batch:
        return (
            self._triangular(positions)
            or self._summarised(positions)
            or self._merged(positions, False)
        )

    @cached_property
    def separated(self) -> dict[str, Separated]:
        return regression.separated_parameters(self.term.family, self.axes)

    @cached_property
    def family_on_points(self) -> Likelihood:
        """Quicker where one dimension carries all the axes."""
        return regression.with_matrix_products(self.term.family, self.separated, self.axes)

    @cached_property
    def family_of_residuals(self) -> Likelihood:
        fitted = self.term.family.least_squares or ""
        return self.term.family.model_copy(update={fitted: Parameter(parse(0), Range())})

    @cached_property
    def is_linear(self) -> bool:
        """Whether each parameter is an axis, or a sum of axes times columns."""
        formulas = (
            p.formula for p in parameters(self.term.family).values() if p.formula.names & self.axes
        )
        found = (
            item.separated(self.axes) if isinstance(item, Expression) else None for item in formulas
        )
        return not self.where and all(parts and parts.is_linear for parts in found)

    def _triangular(self, positions: Array) -> Batch | None:
        """One row for all, if only a parameter fitted by least squares differs between them."""
        family, fitted = self.term.family, self.term.family.least_squares
        others = (p.formula.names for name, p in parameters(family).items() if name != fitted)
        if (
            fitted is None
            or self._censored_cells
            or self.x is None
            or not self.axes.issuperset(frozenset().union(*others))
        ):
            return None
        parts = self.separated.get(fitted)
        if not parts or len(positions) <= 2 * len(parts.of_axes):
            return None
        batch = self.batch(positions)
        design = parts.design(self.data.vocabulary.scope(batch.columns), len(positions))
        if (factor := regression.triangle(design, self.x[0][positions], batch.weights)) is None:
            return None
        return replace(
            self.batch(positions[:1]), weights=batch.weights.sum(keepdims=True), triangle=factor
        )

    def _merged(self, positions: Array, censored: Expression | bool) -> Batch:
        firsts, sets = self.distinct_rows(positions)
        weights = np.bincount(sets, self.weights[positions])
        order = np.argsort(weights, kind="stable")  # Blocks of equal weights are quicker.
        return replace(self.batch(positions[firsts[order]], censored), weights=weights[order])

    def _summarised(self, positions: Array) -> Batch | None:
        """One row of sufficient statistics for each set of rows that share their parameters."""
        family, names = self.term.family, self.term.parameter_names
        has_statistics = family.implements("statistics") and family.parts() <= 1
        if not has_statistics or self.x is None or self._censored_cells:
            return None
        shared = [values[positions] for name, values in self.columns.items() if name in names]
        firsts, sets = distinct(shared, len(positions))
        if len(firsts) > (1 if self.memory else min(_MOST_SETS, max(len(positions) // 2, 1))):
            return None
        members = [positions]
        if len(firsts) > 1:
            ordered = positions[np.argsort(sets, kind="stable")]
            members = np.split(ordered, np.cumsum(np.bincount(sets))[:-1])
        found = []
        for rows in members:
            context = RowContext({name: values[rows] for name, values in self.memory.items()})
            found.append(family.in_context(context).statistics(self.x[0][rows], self.weights[rows]))
        statistics, weights = tuple(np.array(found, dtype=float).T), np.ones(len(firsts))
        return replace(self.batch(positions[firsts]), weights=weights, statistics=statistics)

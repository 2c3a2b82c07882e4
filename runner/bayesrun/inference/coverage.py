"""Refuses rows and cells that no term covers, so that a mistyped label cannot drop data."""

from collections.abc import Sequence

import numpy as np

from bayesrun.arrays import Array, Scope
from bayesrun.errors import BayesrunError, suggest
from bayesrun.inference.blocks import sum_over_rows
from bayesrun.inference.faults import at_cell, first_value
from bayesrun.inference.grid import Grid
from bayesrun.inference.rows import ORIGIN, TermRows, distinct
from bayesrun.model.data import Data


def check_coverage(terms: Sequence[TermRows], grid: Grid) -> None:
    if not terms or any(rows.term.options.where is None for rows in terms):
        return
    data, conditions = terms[0].data, [rows.where for rows in terms if rows.where]
    covered = np.zeros(data.rows, dtype=bool)
    for rows in terms:
        if not rows.where:
            covered |= rows.covered
    left = np.flatnonzero(~covered)
    names = frozenset().union(*(condition.names for condition in conditions))
    columns = {name: data.columns[name][left] for name in names & data.columns.keys()}
    firsts, _ = distinct(columns, len(left))

    def refuse_gaps(scope: Scope) -> Array:
        uncovered = np.ones((), dtype=bool)
        for condition in conditions:
            uncovered = uncovered & ~condition.holds(scope)
        if uncovered.any():
            row = int(first_value(uncovered, scope[ORIGIN]))
            raise BayesrunError(
                f"{data.describe(row)}: no likelihood term covers this row"
                f"{at_cell(grid, uncovered, scope, names)}. {_cure(terms, data, row)}"
            )
        return np.zeros(())

    columns = {name: values[firsts] for name, values in columns.items()} | {ORIGIN: left[firsts]}
    sum_over_rows(refuse_gaps, grid.scope, grid.shape_of(names), columns, np.ones(len(firsts)))


def _cure(terms: Sequence[TermRows], data: Data, row: int) -> str:
    conditions = [rows.term.options.where for rows in terms if rows.term.options.where]
    known = [label for condition in conditions for label in condition.labels]
    tested = {name for condition in conditions for name in condition.names}
    for name in sorted(tested & data.label_columns & data.columns.keys()):
        code = data.columns[name][row]
        if not np.isnan(code) and (label := data.text(name, code)) not in known:
            return f"No where mentions {label!r}. {suggest(label, known)}"
    return "Widen a term's where, add a term, or leave the row out."

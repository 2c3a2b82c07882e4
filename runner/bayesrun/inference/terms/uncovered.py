"""Refuses rows and cells that no term covers, so that a mistyped label cannot drop data."""

from collections.abc import Sequence

import numpy as np

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError, suggest
from bayesrun.expression.gaps import any_of
from bayesrun.inference.core import Grid
from bayesrun.inference.core.blocks import Tile, cut, sum_in_blocks
from bayesrun.inference.core.grid import first_where
from bayesrun.inference.terms.rows import TermRows, distinct
from bayesrun.model.data import Data


def refuse_uncovered(terms: Sequence[TermRows], grid: Grid) -> None:
    if not terms or any(rows.term.options.where is None for rows in terms):
        return
    data, conditions = terms[0].data, [rows.where for rows in terms if rows.where]
    covered = any_of(rows.covered for rows in terms if not rows.where)
    left = np.flatnonzero(~np.broadcast_to(covered, data.rows))
    names = frozenset().union(*(condition.names for condition in conditions))
    columns = {name: data.columns[name] for name in names & data.columns.keys()}
    left = left[distinct([values[left] for values in columns.values()], len(left))[0]]

    def check(tile: Tile, part: slice) -> Array:
        rows = grid.per_row(left[part])
        scope = grid.scope.map(cut(tile)).with_values({n: v[rows] for n, v in columns.items()})
        uncovered = ~any_of(condition.holds(scope) for condition in conditions)
        if uncovered.any():
            row = int(first_where(uncovered, rows))
            raise BayesrunError(
                f"{data.describe(row)}: no likelihood term covers this row"
                f"{grid.describe(uncovered, scope, names)}. {_cure(terms, data, row)}"
            )
        return np.zeros(())

    if len(left):
        sum_in_blocks(check, grid.shape_of(names - columns.keys()), len(left))


def _cure(terms: Sequence[TermRows], data: Data, row: int) -> str:
    conditions = [rows.term.options.where for rows in terms if rows.term.options.where]
    known = [label for condition in conditions for label in condition.labels]
    tested = {name for condition in conditions for name in condition.names}
    for name in sorted(tested & data.label_columns & data.columns.keys()):
        code = data.columns[name][row]
        if not np.isnan(code) and (label := data.text(name, code)) not in known:
            return f"No where mentions {label!r}. {suggest(label, known)}"
    return "Widen a term's where, add a term, or leave the row out."

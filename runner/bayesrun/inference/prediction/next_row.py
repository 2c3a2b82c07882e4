"""Builds the Predictive of a further row, under the Bayes, MAP and maximum likelihood rules."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from bayesrun.arrays import Array, Arrays, Scope
from bayesrun.errors import BayesrunError
from bayesrun.inference.core import Grid, Posterior
from bayesrun.inference.core.sums import NEGLIGIBLE, at_shares
from bayesrun.inference.prediction.predictive import Conditional, Predictive
from bayesrun.inference.terms.rows import TermRows
from bayesrun.inference.terms.target import Target
from bayesrun.model.model import Model
from bayesrun.plugin.binding import OnFault
from bayesrun.plugin.contract import RowContext

RULES = ("bayes", "map", "ml")
_MOST_CELLS = 2**21
_OUT_OF_RANGE = 1e-6
"""The posterior mass on which a given row may put a parameter out of range unremarked."""


def predicting_terms(terms: Sequence[TermRows], columns: Arrays) -> list[TermRows]:
    """The terms that can give a row from these columns: those of the first thing observed."""
    found: list[TermRows] = []
    for rows in terms:
        term, where, family = rows.term, rows.term.options.where, rows.term.family
        if where and not where.names - rows.axes <= columns.keys():
            return []
        if where and not rows.where and not where.holds(rows.data.vocabulary.scope(columns)).any():
            continue
        if found and rows.observes != found[0].observes:
            continue
        if not term.parameter_names - rows.axes <= columns.keys():
            return []
        if not term.options.between and any(item.names & rows.axes for item in term.observed):
            return []
        if not (family.outcomes() or any(map(family.implements, ["expectation", "log_cdf"]))):
            return []
        found.append(rows)
    return found


def rule_weights(model: Model, posterior: Posterior, rule: str, axes: Collection[str]) -> Array:
    """A rule's weights on the cells of some axes. Those of map and ml are masks of tied cells."""
    if rule == "bayes":
        return posterior.probabilities(axes)
    peak = posterior.map if rule == "map" else posterior.ml
    return peak.mask(axes, first_only=model.experiment.predict.ties == "first")


def predict_by_rule(
    posterior: Posterior, target: Target, rules: Sequence[str] = RULES
) -> dict[str, Predictive]:
    """Empty if the next row's columns do not allow a prediction."""
    if not (terms := predicting_terms(target.terms, columns := target.next_row)):
        return {}
    tables = {r: [rule_weights(target.model, posterior, r, t.axes) for t in terms] for r in rules}
    found: dict[str, Predictive] = {}
    for rule in rules:
        if rule == "ml" and all(map(np.array_equal, tables["ml"], tables["map"])):
            found[rule] = found["map"]
        else:
            found[rule] = mixture(
                posterior.grid, terms, tables[rule], columns, _MOST_CELLS, is_given=True
            )
    return found if found["bayes"].is_a_distribution else {}


def mixture(
    grid: Grid,
    terms: Sequence[TermRows],
    tables: Sequence[Array],
    columns: Arrays,
    most_cells: int,
    *,
    is_given: bool = False,
) -> Predictive:
    """From each term's table of weights. A column is one value, or one for each of many rows.

    `is_given` says that the columns are the user's, who must be told if they are out of range.
    """
    conditionals, weights, error = [], [], 0.0
    for rows, table in zip(terms, tables, strict=True):
        outermost = grid.outermost(rows.axes)
        # However little mass an open axis's tail has, it can carry much of a mean.
        cells, mass = _cells_that_count(table, NEGLIGIBLE if outermost is None else 0, most_cells)
        if outermost is not None:
            outermost = np.broadcast_to(outermost, table.shape).flat[cells]
        if table.size > most_cells:
            error = 2 / np.sqrt(most_cells)  # Four standard errors of a share.
        scope = grid.scope_at(table.shape, cells)
        scope = scope.with_values({n: v[:, None] if v.ndim else v for n, v in columns.items()})
        memory = rows.memory_before(np.array(rows.data.rows))
        context = RowContext(memory, seen=rows.x[0]) if memory and rows.x else RowContext()
        refuse = None
        if is_given and rows.term.parameter_names - rows.axes - {"row"}:
            # Tied cells may include some that the prior rules out, where anything goes.
            limit = 1 - 1e-9 if table.dtype == bool else _OUT_OF_RANGE
            refuse = _refusal_of_given(grid, rows, scope, mass, limit)
        conditionals.append(Conditional.of(rows, scope, context, outermost, refuse))
        weights.append(mass)
    condense = partial(mixture, grid, terms, tables, columns)
    return Predictive(conditionals, weights, condense=condense, resampling_error=error)


def _cells_that_count(table: Array, neglected: float, most: int) -> tuple[Array, Array]:
    """Flat indices into a table of weights or a mask, and their shares.

    If there are too many, it takes `most` by systematic resampling: evenly in cumulative weight.
    """
    flat = table.reshape(-1)
    counts = flat if flat.dtype == bool else flat > neglected / flat.size
    if np.count_nonzero(counts) > most:
        del counts
        cells, mass = np.unique(at_shares(flat, (np.arange(most) + 0.5) / most), return_counts=True)
    else:
        mass = flat[cells := np.flatnonzero(counts)]
    return cells, mass / mass.sum()


def _refusal_of_given(
    grid: Grid, rows: TermRows, scope: Scope, mass: Array, limit: float
) -> OnFault:
    """A `given` value can put a parameter out of range, though the data did not."""

    def refuse(wrong: Array, why: str, _: Array | None) -> None:
        wrong = wrong & (rows.where.holds(scope) if rows.where else True)
        if (mass * wrong).sum() > limit:
            place = grid.describe(wrong, scope, rows.axes)
            raise BayesrunError(
                f"predict.given: {why}, but with these values it is not{place}. "
                "Give other values, or keep the parameter in its range."
            )

    return refuse

"""How the posterior and the predictions change as the rows arrive."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from bayesrun.arrays import Array, map_arrays
from bayesrun.inference.auto.layout import Layout
from bayesrun.inference.core import Factor, Grid, Posterior
from bayesrun.inference.core.blocks import in_parallel
from bayesrun.inference.core.sums import spread, weighted_sum
from bayesrun.inference.prediction.next_row import rule_weights
from bayesrun.inference.prediction.predictive import Conditional, Predictive
from bayesrun.inference.sequential.stages import Stages, stages
from bayesrun.inference.terms.likelihood import TermLikelihood
from bayesrun.inference.terms.rows import TermRows
from bayesrun.inference.terms.target import Target
from bayesrun.plugin.contract import RowContext

MOST_STEPS = 200
MOST_VALUES = 12
MOST_CELLS = 6_000_000
"""On a larger grid, even one step is too dear. The trace is then the prior and the posterior."""
_CELL_STEPS = 5_000_000
"""About a fifth of a second's work."""
_TABLE, _TABLE_ROWS = 2_000_000, 200_000
"""Within these, each distinct row is evaluated once, and the steps only count its repeats."""
_CHUNK = 2**17


def trace(
    target: Target,
    final: Posterior,
    layouts: Sequence[Layout],
    predictions: Mapping[str, Predictive],
) -> dict[str, Array]:
    model, data = target.model, target.terms[0].data
    centres = {
        name: value for name, value in final.map.hypothesis().items() if not isinstance(value, str)
    }
    last = _axis_columns(final, centres) | _prediction_columns(predictions)
    staged = stages(target, layouts) if layouts else Stages(final.grid)
    if target.cells(staged.grid) > MOST_CELLS:
        first = {} if layouts else _axis_columns(Target.of(model).posterior(final.grid), centres)
        ends = {name: np.array([first.get(name, np.nan), value]) for name, value in last.items()}
        steps = np.unique([0, data.rows])
        return {"step": steps} | {name: values[-len(steps) :] for name, values in ends.items()}
    columns = _by_step(target, staged, predictions, centres)
    for name, value in last.items() if layouts else ():
        columns.setdefault(name, np.full(len(columns["step"]), np.nan))[-1] = value
    return columns


def _by_step(
    target: Target,
    staged: Stages,
    predictions: Mapping[str, Predictive],
    centres: Mapping[str, float],
) -> dict[str, Array]:
    grid, model, data = staged.grid, target.model, target.terms[0].data
    terms = predictions["bayes"].terms if predictions else []
    steps = _affordable_steps(target, grid, len(predictions["bayes"].means) if terms else 1)
    prior = target.prior(grid)
    running = [_running_totals(rows, grid, prior, steps) for rows in target.terms]
    row_numbers = grid.per_row(np.append(data.columns["row"], data.rows + data.rows_skipped))

    def conditional(rows: TermRows, at: Array) -> Conditional:
        scope = grid.scope.with_values({"row": row_numbers[at], **model.given})
        context = RowContext(map_arrays(grid.per_row, rows.memory_before(at)))
        return Conditional.of(rows, scope, context, grid.outermost(rows.axes))

    def columns_at(part: slice) -> dict[str, Array]:
        posterior = Posterior(grid, prior, [Factor.on(grid, totals[part]) for totals in running])
        given = [conditional(rows, steps[part]) for rows in terms]
        by_rule = {}
        for rule in staged.rules if predictions else ():
            weights = [rule_weights(model, posterior, rule, rows.axes) for rows in terms]
            if len(terms) > 1:
                weights = [table / table.sum(grid.all_places, keepdims=True) for table in weights]
            by_rule[rule] = Predictive(given, weights, grid.all_places)
        columns = _axis_columns(posterior, centres) | _prediction_columns(by_rule)
        is_known = (steps[part] >= staged.first) & staged.is_resolved(posterior)
        return {name: np.where(is_known, values, np.nan) for name, values in columns.items()}

    size = max(_CHUNK // target.cells(grid), 1)
    chunks = list(in_parallel(columns_at, [slice(i, i + size) for i in range(0, len(steps), size)]))
    return {"step": steps} | {name: np.concatenate([c[name] for c in chunks]) for name in chunks[0]}


def _axis_columns(posterior: Posterior, centres: Mapping[str, float]) -> dict[str, Array]:
    columns = {}
    for name, axis in posterior.grid.axes.items():
        mass, outermost = posterior.along(name), posterior.grid.dimension_of[name].outermost
        if outermost is not None:
            gaps = axis.values - centres[name]
            columns[f"{name}/mean"] = centres[name] + weighted_sum(mass, gaps, -1, outermost)
        elif not axis.labels:
            columns[f"{name}/mean"] = np.einsum("...v,v->...", mass, axis.values)
        if len(axis.values) <= MOST_VALUES and not axis.is_chosen:
            columns |= {f"{name}/{axis.shown(i)}": mass[..., i] for i in range(len(axis.values))}
    return columns


def _prediction_columns(by_rule: Mapping[str, Predictive]) -> dict[str, Array]:
    return {f"predict/{rule}/{k}": v for rule in by_rule for k, v in by_rule[rule].means.items()}


def _affordable_steps(target: Target, grid: Grid, outcomes: int) -> Array:
    count, cells, work = target.terms[0].data.rows, target.cells(grid), target.work(grid)
    columns = 1 + outcomes + max(len(dimension.axes) for dimension in grid.dimensions)
    affordable = max(_CELL_STEPS, work // 32) * 3 // (cells * columns)
    evaluations = max(rows.work for rows in target.terms)
    if count > 1.5 * evaluations and evaluations * cells > _TABLE:
        # Each stretch of rows is then evaluated afresh, so rows that repeat are paid for in each.
        affordable = min(affordable, 12 * _CELL_STEPS // work)
    return spread(count + 1, min(MOST_STEPS, max(affordable, 1)) + 1)


def _running_totals(rows: TermRows, grid: Grid, prior: list[Factor], steps: Array) -> Array:
    """The term's log likelihood after each step."""
    term = TermLikelihood(rows, grid, prior)
    if 0 < len(rows.origins) <= _TABLE_ROWS:
        firsts, sets = rows.distinct_rows(np.arange(len(rows.origins)))
        if len(firsts) * max(math.prod(term.shape), len(steps)) <= _TABLE:
            counts = np.zeros((len(steps), len(firsts)))
            np.add.at(counts, (np.searchsorted(steps, rows.origins, "right"), sets), rows.weights)
            logs = np.empty((len(firsts), *term.shape))
            for censored, members in rows.by_censoring(firsts):
                if len(members):
                    batch = rows.batch(firsts[members], censored)
                    logs[members] = term.by_row(batch.map(grid.per_row))
            logs = logs.reshape(len(firsts), -1)
            counts, possible = counts.cumsum(0), np.isfinite(logs)
            totals: Array = counts @ np.where(possible, logs, 0)
            if not possible.all():
                totals[counts @ ~possible > 0] = -np.inf
            return totals.reshape(len(steps), *term.shape)
    totals = np.zeros((len(steps), *term.shape))
    stretches = in_parallel(lambda ends: term.summed(rows.batches(*ends)), list(pairwise(steps)))
    for step, logs in enumerate(stretches, 1):
        np.add(totals[step - 1], logs, out=totals[step])
    totals[~(totals < np.inf)] = -np.inf
    return totals

"""How the posterior and the predictions change as the rows arrive."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bayesrun.arrays import Array, Scope
from bayesrun.inference.blocks import in_parallel
from bayesrun.inference.factors import Belief, best_cells, merge
from bayesrun.inference.fit import Fit, Problem, sizes_of
from bayesrun.inference.grid import Grid
from bayesrun.inference.likelihood import log_batches, log_rows, term_scope
from bayesrun.inference.predict import RULES, Outlook, expect, outcomes_of
from bayesrun.inference.quantities import UNSETTLED
from bayesrun.inference.rows import TermRows, distinct

MOST_STEPS = 200
MOST_VALUES = 12
_CELL_STEPS = 5_000_000
"""About a fifth of a second's work."""
_TABLE, _TABLE_ROWS = 2_000_000, 200_000
"""Within these, each distinct row is evaluated once, and the steps only count its repeats."""
_CHUNK = 2**17


def axis_columns(belief: Belief) -> dict[str, Array]:
    columns = {}
    for axis in belief.grid.axes:
        mass = belief.along(axis.name)
        if not axis.labels:
            mean = np.einsum("...v,v->...", mass, axis.values)
            if axis.far is not None:
                distances = mass * (axis.values - axis.values[0])
                unsettled = distances[..., axis.far].sum(-1) > UNSETTLED * distances.sum(-1)
                mean = np.where(unsettled, np.nan, mean)
            columns[f"{axis.name}/mean"] = mean
        if len(axis) <= MOST_VALUES:
            columns |= {f"{axis.name}/{axis.shown(i)}": mass[..., i] for i in range(len(axis))}
    return columns


def rule_weights(
    belief: Belief, density: list[Array], likelihood: list[Array], axes: frozenset[str], first: bool
) -> dict[str, Array]:
    """Each rule's weights on the cells of some axes. Those of map and ml are masks."""
    return {
        "bayes": belief.marginal(axes),
        "map": best_cells(belief.grid, density, axes, first),
        "ml": best_cells(belief.grid, likelihood, axes, first),
    }


def trace(problem: Problem, fit: Fit, predicting: Sequence[TermRows]) -> dict[str, Array]:
    grid, model, data = fit.grid, problem.model, problem.terms[0].data
    steps = _affordable_steps(problem, grid, len(outcomes_of(predicting)) if predicting else 1)
    cells = tuple(range(-len(grid.shape), 0))
    running = [_running_totals(rows, fit, steps) for rows in problem.terms]
    first = model.experiment.predict.ties == "first"
    row_numbers = np.append(data.columns["row"], data.rows + data.rows_skipped)

    def columns_at(part: slice) -> dict[str, Array]:
        likelihood = merge(totals[part] for totals in running)
        density = merge([*likelihood, *fit.prior])
        belief = Belief(grid, [*density, *grid.log_widths()])
        columns = axis_columns(belief)
        scope = {**grid.scope, "row": grid.per_row(row_numbers[steps[part]]), **model.given}
        parts: dict[str, list[tuple[Outlook, Array]]] = {rule: [] for rule in RULES}
        for rows in predicting:
            memory = {n: grid.per_row(v) for n, v in rows.memory_before(steps[part]).items()}
            outlook = Outlook.of(rows, scope, memory)
            ruled = rule_weights(belief, density, likelihood, rows.axes, first)
            for rule, weights in ruled.items():
                if len(predicting) > 1:
                    weights = weights / weights.sum(cells, keepdims=True)
                parts[rule].append((outlook, weights))
        far = [grid.far_cells(rows.axes) for rows in predicting]
        for rule in RULES if predicting else ():
            expected = expect(parts[rule], outcomes_of(predicting), cells, far)
            columns |= {f"predict/{rule}/{key}": values for key, values in expected.items()}
        return {name: np.broadcast_to(v, steps[part].shape) for name, v in columns.items()}

    size = max(_CHUNK // problem.cells(sizes_of(grid)), 1)
    chunks = list(in_parallel(columns_at, [slice(i, i + size) for i in range(0, len(steps), size)]))
    return {"step": steps} | {name: np.concatenate([c[name] for c in chunks]) for name in chunks[0]}


def _affordable_steps(problem: Problem, grid: Grid, outcomes: int) -> Array:
    sizes, count = sizes_of(grid), problem.terms[0].data.rows
    cells, work = problem.cells(sizes), problem.work(sizes)
    affordable = max(_CELL_STEPS, work // 32) * 3 // (cells * (2 + outcomes))
    evaluations = max(rows.work for rows in problem.terms)
    if count > 1.5 * evaluations and evaluations * cells > _TABLE:
        # Each stretch of rows is then evaluated afresh, so rows that repeat are paid for in each.
        affordable = min(affordable, 12 * _CELL_STEPS // work)
    stretches = min(count, MOST_STEPS, max(affordable, 1))
    return np.linspace(0, count, stretches + 1).round().astype(int)


def _running_totals(rows: TermRows, fit: Fit, steps: Array) -> Array:
    """The term's log likelihood after each step."""
    grid = fit.grid
    scope, shape = term_scope(rows, grid, fit.prior), grid.shape_of(rows.axes)
    if 0 < len(rows.origins) <= _TABLE_ROWS:
        firsts, groups = distinct(rows.telling(rows.each(slice(None))), len(rows.origins))
        if len(firsts) * max(math.prod(shape), len(steps)) <= _TABLE:
            counts = np.zeros((len(steps), len(firsts)))
            np.add.at(counts, (np.searchsorted(steps, rows.origins, "right"), groups), rows.weights)
            logs = _each_row(rows, grid, scope, firsts).reshape(len(firsts), -1)
            counts, possible = counts.cumsum(0), np.isfinite(logs)
            totals: Array = counts @ np.where(possible, logs, 0)
            if not possible.all():
                totals[counts @ ~possible > 0] = -np.inf
            return totals.reshape(len(steps), *shape)
    totals = np.zeros((len(steps), *shape))
    stretches = in_parallel(
        lambda ends: log_batches(rows, grid, scope, rows.batches(*ends)), list(pairwise(steps))
    )
    for step, logs in enumerate(stretches, 1):
        np.add(totals[step - 1], logs, out=totals[step])
    if not totals.max() < np.inf:
        totals[~(totals < np.inf)] = -np.inf
    return totals


def _each_row(rows: TermRows, grid: Grid, scope: Scope, positions: Array) -> Array:
    logs = np.empty((len(positions), *grid.shape_of(rows.axes)))
    size = max(_CHUNK // logs[0].size, 1)
    for censored, members in rows.by_censoring(positions):
        for start in range(0, len(members), size):
            part = members[start : start + size]
            columns = {n: grid.per_row(v) for n, v in rows.each(positions[part]).items()}
            logs[part] = log_rows(
                rows, grid, {**scope, **columns}, where=rows.where, censored=censored
            )
    return logs

"""Prequential scores of the three rules: each predicts every simulated draw before seeing it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from bayesrun import limits
from bayesrun.arrays import Array, Arrays, log_sum, map_arrays
from bayesrun.errors import BayesrunError
from bayesrun.inference.auto.choose import find_layouts
from bayesrun.inference.core import Factor, Posterior, volumes
from bayesrun.inference.core.blocks import in_parallel
from bayesrun.inference.core.grid import declared_grid
from bayesrun.inference.prediction.next_row import rule_weights
from bayesrun.inference.prediction.predictive import Conditional, Predictive
from bayesrun.inference.sequential.simulate import Histories, Simulator
from bayesrun.inference.sequential.stages import Stages, stages
from bayesrun.inference.terms.likelihood import TermLikelihood
from bayesrun.inference.terms.rows import Batch, TermRows, observed_values
from bayesrun.inference.terms.target import Target
from bayesrun.model.model import Model
from bayesrun.plugin.contract import RowContext

_CHUNK = 2**18
_SAFE_LOG = 600
"""A probability whose log is further from 0 may have under- or overflowed."""
_Tally: TypeAlias = dict[tuple[str, str], Any]
"""Sums over histories, by score and then by rule or axis."""


@dataclass(frozen=True)
class Scores:
    by_rule: dict[str, dict[str, float]]
    coverage: dict[str, float]
    """For each axis, the share of histories whose interval holds the truth."""
    curves: dict[str, dict[str, tuple[Array, Array]]]
    """By score and rule: each draw's mean over histories where finite, and its standard error."""


def score(target: Target, simulator: Simulator) -> Scores | None:
    """None if there are too many `auto` axes for one set of points to cover."""
    spec, model = simulator.spec, target.model
    batches = range(len(simulator.batch_sizes))
    if not model.chosen_axes:
        scorer = _Scorer(target, Stages(declared_grid(model)))
        totals = _added(in_parallel(lambda i: _added(scorer.tallies(simulator.draw(i))), batches))
    elif len(model.chosen_axes) <= limits.CONNECTED_AXES:
        drawn = map(simulator.draw, batches)
        histories = [each.part(slice(i, i + 1)) for each in drawn for i in range(each.count)]
        totals = _added(in_parallel(partial(_tally_on_own_grid, model, simulator), histories))
    else:
        return None
    scores = Scores({}, {}, {})
    for (kind, name), total in totals.items():
        if kind == "coverage":
            scores.coverage[name] = total / spec.histories
        elif kind == "impossible":
            scores.by_rule.setdefault(name, {})[kind] = total / spec.histories
        else:
            scored, count, losses, squares = total
            mean = losses.sum() / count.sum() if (count == scored).all() else math.inf
            scores.by_rule.setdefault(name, {})[kind] = mean
            variance = np.maximum(squares / count - (losses / count) ** 2, 0)
            scores.curves.setdefault(kind, {})[name] = losses / count, np.sqrt(variance / count)
    return scores


def _tally_on_own_grid(model: Model, simulator: Simulator, history: Histories) -> _Tally:
    """With `auto`, each history needs hypotheses of its own."""
    target = Target.of(model, simulator.data_of(history))
    final = find_layouts(target, declared_grid(model), {}, [model.chosen_axes], with_best=True)
    return _added(_Scorer(target, stages(target, final)).tallies(history))


def _added(tallies: Iterable[_Tally]) -> _Tally:
    totals: _Tally = {}
    for tally in tallies:
        totals = {key: totals.get(key, 0) + value for key, value in tally.items()}
    return totals


class _Scorer:
    """Its arrays have the shape (draws, histories, *grid)."""

    def __init__(self, target: Target, staged: Stages) -> None:
        grid, spec = staged.grid, target.model.simulation
        self._model, self._terms, self._grid = target.model, target.terms, grid
        self._staged, self._shape = staged, grid.shape_of(grid.axes)
        if (
            spec
            and (work := spec.n * spec.histories * math.prod(self._shape)) > limits.SCORED_CELLS
        ):
            raise BayesrunError(
                f"observations.simulate: n x histories x cells is {work:,}, over the limit of "
                f"{limits.SCORED_CELLS:,}. Lower one of them."
            )
        self._prior = target.prior(grid)
        observed = {rows.observes for rows in target.terms}
        has_labels = len(observed) == 1 and all(t.term.family.outcomes() for t in target.terms)
        self._label_column = target.terms[0].term.observed[0].name if has_labels else None

    def tallies(self, histories: Histories) -> Iterator[_Tally]:
        cells, draws = math.prod(self._shape), len(histories.columns["row"])
        width = min(max(_CHUNK // (cells * draws), 1), histories.count)
        for start in range(0, histories.count, width):
            part = histories.part(slice(start, start + width))
            yield self._tally(part, draws, max(_CHUNK // (cells * width), 1))

    def _tally(self, histories: Histories, draws: int, draws_at_once: int) -> _Tally:
        grid, so_far = self._grid, np.zeros((histories.count, *self._shape))
        batches = [self._batch(rows, histories.columns) for rows in self._terms]
        losses: dict[tuple[str, str], list[Array]] = {}
        is_scored = np.tile(np.arange(draws)[:, None] >= self._staged.first, histories.count)
        for start in range(0, draws, draws_at_once):
            part = slice(start, min(start + draws_at_once, draws))
            parts = [batch.map(itemgetter(part)) for batch in batches]
            pairs = zip(self._terms, parts, strict=True)
            logs = self._empty(part.stop - start, histories.count)
            logs[...] = sum(TermLikelihood(rows, grid).by_row(batch) for rows, batch in pairs)
            if grid.lenient:
                logs[~(logs < np.inf)] = -np.inf
            before = np.empty_like(logs)
            before[0], before[1:] = so_far, logs[:-1]
            so_far = np.cumsum(before, axis=0, out=before)[-1] + logs[-1]
            posterior = Posterior(grid, self._prior, [Factor.on(grid, before)])
            is_scored[part] &= self._staged.is_resolved(posterior)
            for key, loss in self._losses(posterior, before, logs, parts):
                losses.setdefault(key, []).append(loss)
        tally: _Tally = {}
        for (kind, rule), pieces in losses.items():
            is_finite = np.isfinite(loss := np.concatenate(pieces)) & is_scored
            if kind == "log_loss":
                tally["impossible", rule] = int((is_scored & ~is_finite).any(0).sum())
            loss[~is_finite] = 0
            tally[kind, rule] = np.sum([is_scored, is_finite, loss, loss**2], -1)
        final = Posterior(grid, self._prior, [Factor.on(grid, so_far)])
        return tally | {("coverage", n): self._covered(final, n, histories) for n in grid.axes}

    def _empty(self, draws: int, count: int) -> Array:
        """NumPy is slow along a short last dimension, so few cells go first in memory."""
        if math.prod(self._shape) > draws * count:
            return np.empty((draws, count, *self._shape))
        return np.moveaxis(np.empty((*self._shape, draws, count)), (-2, -1), (0, 1))

    def _batch(self, rows: TermRows, columns: Arrays) -> Batch:
        memory, draws = {}, np.arange(rows.data.rows)
        if rows.term.remembers:
            scope = self._grid.constants.with_values(columns)
            drawn = observed_values(rows.term, scope, rows.outcome_index)[0][rows.origins]
            positions = np.searchsorted(rows.origins, draws)
            memory = map_arrays(lambda values: values[positions], rows.term.family.remember(drawn))
        batch = Batch(columns, memory, rows.term.options.where, np.ones(len(draws)), draws[:, None])
        return batch.map(self._grid.per_row)

    def _losses(
        self, posterior: Posterior, before: Array, logs: Array, batches: list[Batch]
    ) -> Iterator[tuple[tuple[str, str], Array]]:
        """`logs` is the log likelihood of each draw, and `before` that of all the earlier ones."""
        grid, over = self._grid, self._grid.all_places
        scope, chances = grid.scope.with_values(batches[0].columns), np.exp(logs)
        pairs = zip(self._terms, batches, strict=True)
        given = [Conditional.of(rows, scope, RowContext(batch.memory)) for rows, batch in pairs]
        for rule in self._staged.rules:
            weights = rule_weights(self._model, posterior, rule, grid.axes)
            predictive = Predictive(given, [weights] * len(given), over)
            total = (
                predictive.total_weight
                if self._label_column or len(given) == 1
                else weights.sum(over)
            )
            log_chance = np.log((weights * chances).sum(over))
            if (lost := ~(np.abs(log_chance) < _SAFE_LOG)).any():  # Those are done again in logs.
                log_weights = np.log(weights[lost], dtype=float)
                if rule == "bayes":
                    log_prior = sum(factor.logs for factor in (*self._prior, *volumes(grid)))
                    log_weights = before[lost] + log_prior - posterior.log_total[lost]
                log_chance[lost] = log_sum(log_weights + logs[lost], over).ravel()
            yield ("log_loss", rule), np.log(total) - log_chance
            if self._label_column:
                seen = scope.values[self._label_column].reshape(log_chance.shape)
                code = self._model.vocabulary.code
                errors = [(p - (seen == code(label))) ** 2 for label, p in predictive.means.items()]
                yield ("brier", rule), np.asarray(sum(errors))

    def _covered(self, final: Posterior, name: str, histories: Histories) -> int:
        """How many histories' intervals hold the truth. For labels, their highest-mass sets."""
        marginal, level = final.marginal(name), self._model.outline.level
        truth = histories.truth.values[name]
        if self._grid.axes[name].labels:
            inside = marginal.highest_mass_set(level)
            return int((inside & (marginal.values == truth[..., None])).sum())
        low, high = replace(marginal, interpolated=False).interval(level).T
        return int(((low <= truth) & (truth <= high)).sum())

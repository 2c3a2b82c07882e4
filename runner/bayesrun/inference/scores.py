"""Scores the three rules on simulated histories: each predicts every draw before seeing it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from bayesrun import limits
from bayesrun.arrays import Array, log_sum
from bayesrun.errors import BayesrunError
from bayesrun.inference.blocks import in_parallel
from bayesrun.inference.factors import Belief
from bayesrun.inference.fit import Problem
from bayesrun.inference.grid import Grid
from bayesrun.inference.likelihood import log_rows
from bayesrun.inference.predict import RULES, Outlook, expect, outcomes_of
from bayesrun.inference.quantities import reach
from bayesrun.inference.rows import MEMORY, TermRows, observed_values
from bayesrun.inference.simulate import Histories, Simulator
from bayesrun.inference.summaries import plain
from bayesrun.inference.trace import rule_weights

_CHUNK = 2**18
_Tally: TypeAlias = dict[tuple[str, str], Any]
"""Sums over histories, by score and then by rule or axis."""


@dataclass(frozen=True)
class Scores:
    summary: dict[str, Any]
    """The `scores` and `coverage` of a result."""
    curves: dict[str, dict[str, tuple[Array, Array]]]
    """By score and rule: each draw's mean over histories, and that mean's standard error."""


def score(problem: Problem, grid: Grid, simulator: Simulator) -> Scores:
    spec = problem.model.simulation
    assert spec
    if (work := spec.n * spec.histories * math.prod(grid.shape)) > limits.SCORED_CELLS:
        raise BayesrunError(
            f"observations.simulate: n x histories x cells is {work:,}, over the limit of "
            f"{limits.SCORED_CELLS:,}. Lower one of them."
        )
    scorer = _Scorer(problem, grid)
    batches = range(len(simulator.batch_sizes))
    totals = _added(in_parallel(lambda batch: scorer.tally(simulator.draw(batch)), batches))
    summary: dict[str, Any] = {"scores": {rule: {} for rule in RULES}, "coverage": {}}
    curves: dict[str, dict[str, tuple[Array, Array]]] = {}
    for (kind, name), total in totals.items():
        if kind == "coverage":
            summary[kind][name] = total / spec.histories
        elif kind == "impossible":
            summary["scores"][name][kind] = total / spec.histories
        else:
            count, losses, squares = total
            summary["scores"][name][kind] = plain(losses.sum() / count.sum())
            variance = np.maximum(squares / count - (losses / count) ** 2, 0)
            curves.setdefault(kind, {})[name] = losses / count, np.sqrt(variance / count)
    return Scores(summary, curves)


def _added(tallies: Iterable[_Tally]) -> _Tally:
    totals: _Tally = {}
    for tally in tallies:
        totals = {key: totals.get(key, 0) + value for key, value in tally.items()}
    return totals


def _count_losses(losses: dict[tuple[str, str], list[Array]]) -> _Tally:
    """For each draw: how many histories' losses are finite, their sum, and their squares' sum."""
    tally: _Tally = {}
    for (kind, rule), parts in losses.items():
        loss = np.concatenate(parts)
        finite = np.isfinite(loss)
        if kind == "log_loss":
            tally["impossible", rule] = int((~finite).any(0).sum())
        loss[~finite] = 0
        tally[kind, rule] = np.array([finite.sum(1), loss.sum(1), (loss**2).sum(1)])
    return tally


class _Scorer:
    def __init__(self, problem: Problem, grid: Grid) -> None:
        self._problem, self._grid = problem, grid
        self._prior = problem.log_prior(grid)
        self._cells = tuple(range(-len(grid.shape), 0))
        targets = {rows.term.observed[0].name for rows in problem.terms}
        has_labels = all(rows.term.family.outcomes() for rows in problem.terms)
        self._label_column = targets.pop() if has_labels and len(targets) == 1 else None

    def tally(self, histories: Histories) -> _Tally:
        cells, draws = math.prod(self._grid.shape), len(histories.columns["row"])
        width = min(max(_CHUNK // (cells * draws), 1), histories.count)
        length = max(_CHUNK // (cells * width), 1)
        truth = {n: np.broadcast_to(histories.truth[n], histories.count) for n in self._grid.names}
        return _added(
            self._tally_part(
                {n: v[:, part] if v.shape[1] > 1 else v for n, v in histories.columns.items()},
                {name: values[part] for name, values in truth.items()},
                length,
            )
            for part in (slice(i, i + width) for i in range(0, histories.count, width))
        )

    def _tally_part(
        self, columns: dict[str, Array], truth: dict[str, Array], length: int
    ) -> _Tally:
        """Score some histories, `length` draws at a time."""
        grid, draws, count = self._grid, len(columns["row"]), len(truth[self._grid.names[0]])
        memories = [self._memory(rows, columns) for rows in self._problem.terms]
        so_far = np.zeros((count, *grid.shape))
        losses: dict[tuple[str, str], list[Array]] = {}
        for start in range(0, draws, length):
            part = slice(start, start + length)
            scope = {**grid.scope, **{n: grid.per_row(v[part]) for n, v in columns.items()}}
            recalled = [
                {n: grid.per_row(v[part]) for n, v in memory.items()} for memory in memories
            ]
            logs = self._empty(len(scope["row"]), count)
            logs[...] = self._log_likelihood(scope, recalled)
            before = np.empty_like(logs)
            before[0], before[1:] = so_far, logs[:-1]
            np.cumsum(before, axis=0, out=before)
            so_far = before[-1] + logs[-1]
            for key, loss in self._losses(before, logs, scope, recalled).items():
                losses.setdefault(key, []).append(loss)
        final = Belief(grid, [so_far, *self._prior, *grid.log_widths()])
        coverage = {("coverage", name): self._covered(final, name, truth[name]) for name in truth}
        return _count_losses(losses) | coverage

    def _log_likelihood(self, scope: dict[str, Array], memories: list[dict[str, Array]]) -> Array:
        parts = []
        for rows, memory in zip(self._problem.terms, memories, strict=True):
            remembered = {MEMORY + name: values for name, values in memory.items()}
            where = rows.term.options.where
            parts.append(log_rows(rows, self._grid, scope | remembered, where=where))
        return sum(parts[1:], parts[0])

    def _empty(self, draws: int, count: int) -> Array:
        """NumPy is slow along a short last dimension, so few cells go first in memory."""
        shape = self._grid.shape
        if math.prod(shape) > draws * count:
            return np.empty((draws, count, *shape))
        return np.moveaxis(np.empty((*shape, draws, count)), (-2, -1), (0, 1))

    def _memory(self, rows: TermRows, columns: dict[str, Array]) -> dict[str, Array]:
        if not rows.term.remembers:
            return {}
        scope = columns | dict(self._grid.constants)
        drawn = observed_values(rows.term, scope, rows.outcome_index)[0][rows.origins]
        positions = np.searchsorted(rows.origins, np.arange(rows.data.rows))
        return {
            name: values[positions] for name, values in rows.term.family.remember(drawn).items()
        }

    def _losses(
        self, before: Array, logs: Array, scope: dict[str, Array], memories: list[dict[str, Array]]
    ) -> dict[tuple[str, str], Array]:
        grid, cells, terms = self._grid, self._cells, self._problem.terms
        density = sum((factor for factor in self._prior if factor.any()), before)
        belief = Belief(grid, [density, *grid.log_widths()])
        first = self._problem.model.experiment.predict.ties == "first"
        outlooks = [Outlook.of(rows, scope, m) for rows, m in zip(terms, memories, strict=True)]
        chances = np.exp(logs)
        losses = {}
        ruled = rule_weights(belief, [density], [before], frozenset(grid.names), first)
        for rule, weights in ruled.items():
            if self._label_column or len(terms) == 1:
                alive = [weights if o.live is None else weights * o.live for o in outlooks]
                total = sum(part.sum(cells) for part in alive)
            else:
                total = weights.sum(cells)
            log_chance = np.log((weights * chances).sum(cells))
            # Only what under- or overflowed is worth doing again in logs.
            if (lost := ~(np.abs(log_chance) < 600)).any():
                if rule == "bayes":
                    log_weights = density[lost] + sum(grid.log_widths()) - belief.log_total[lost]
                else:
                    log_weights = np.log(weights[lost], dtype=float)
                log_chance[lost] = log_sum(log_weights + logs[lost], cells).ravel()
            losses["log_loss", rule] = np.log(total) - log_chance
            if self._label_column:
                seen = scope[self._label_column].reshape(log_chance.shape)
                expected = expect([(o, weights) for o in outlooks], outcomes_of(terms), cells)
                code = self._problem.model.vocabulary.code
                errors = [(chance - (seen == code(o))) ** 2 for o, chance in expected.items()]
                losses["brier", rule] = np.asarray(sum(errors))
        return losses

    def _covered(self, final: Belief, name: str, truth: Array) -> int:
        """How many histories' intervals hold the truth. For labels, their highest-mass sets."""
        axis, mass, level = self._grid[name], final.along(name), self._problem.model.outline.level
        if axis.labels:
            order = np.argsort(-mass, axis=-1, kind="stable")
            ranked = np.take_along_axis(mass, order, -1)
            needed = np.cumsum(ranked, -1) - ranked < reach(level, len(axis))
            return int((needed & (axis.values[order] == truth[:, None])).sum())
        order = np.argsort(axis.values)
        cumulative = np.cumsum(mass[:, order], -1)
        low, high = (
            axis.values[order][np.argmax(cumulative >= reach(share, len(axis)), -1)]
            for share in ((1 - level) / 2, (1 + level) / 2)
        )
        return int(((low <= truth) & (truth <= high)).sum())

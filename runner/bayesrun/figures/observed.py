"""The data that terms observed, and what the posterior expects of rows like them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesrun.arrays import Array, Scope, weighted_sum
from bayesrun.inference.curves import indices_at
from bayesrun.inference.inversion import invert_cdf
from bayesrun.inference.predict import Outlook, expect, outcomes_of
from bayesrun.inference.rows import TermRows
from bayesrun.inference.solve import Solution
from bayesrun.plugin import tails
from bayesrun.plugin.contract import offers

_CELLS_FOR_MEANS, _CELLS_FOR_QUANTILES = 1001, 101


@dataclass(frozen=True)
class Observed:
    """The rows that some terms cover, each once."""

    rows: Array
    parts: list[Array]
    """Labels are the vocabulary's codes."""
    weights: Array
    censored: Array

    def take(self, kept: Array) -> "Observed":
        parts = [part[kept] for part in self.parts]
        return Observed(self.rows[kept], parts, self.weights[kept], self.censored[kept])


def targets(solution: Solution) -> dict[str, list[TermRows]]:
    """The terms, by what they observe."""
    found: dict[str, list[TermRows]] = {}
    for rows in solution.problem.terms:
        if not any(item.names & rows.axes for item in rows.term.observed):
            found.setdefault(target_name(rows), []).append(rows)
    return found


def target_name(rows: TermRows) -> str:
    return ", ".join(str(item.source) for item in rows.term.observed)


def covariates(terms: Sequence[TermRows]) -> list[str]:
    """The columns on which the distribution of an observation depends."""
    names: set[str] = set()
    for rows in terms:
        where = rows.term.options.where
        names |= (rows.term.parameter_names | (where.names if where else set())) - rows.axes
    return sorted(names)


def observed(terms: Sequence[TermRows]) -> Observed:
    """Leaves out rows that have no one value: intervals, and those censored only in some cells."""
    data = terms[0].data
    scope = {**data.columns, **data.vocabulary.scope}
    weights, censored = np.zeros(data.rows), np.zeros(data.rows, dtype=bool)
    for rows in terms:
        options = rows.term.options
        if options.between or (options.censored and options.censored.names & rows.axes):
            continue
        np.maximum(weights, np.bincount(rows.origins, rows.weights, data.rows), out=weights)
        if options.censored:
            censored |= options.censored.holds(scope) & rows.covered
    kept = np.flatnonzero(weights)
    values = [item.evaluate(scope, exact=True) for item in terms[0].term.observed if len(kept)]
    parts = [np.broadcast_to(part, data.rows)[kept] for part in values] or [np.zeros(0)]
    return Observed(kept, parts, weights[kept], censored[kept])


def survival(seen: Observed) -> tuple[Array, Array]:
    """Kaplan and Meier's estimate of the chance to exceed each distinct value."""
    values, groups = np.unique(seen.parts[0], return_inverse=True)
    at_risk = np.cumsum(np.bincount(groups, seen.weights)[::-1])[::-1]
    return values, np.cumprod(1 - np.bincount(groups, seen.weights * ~seen.censored) / at_risk)


class Forecast:
    """The posterior's view of many rows at once, from a few cells that stand for it."""

    def __init__(self, solution: Solution, terms: Sequence[TermRows], columns: Scope) -> None:
        self._solution, self._terms, self._columns = solution, terms, columns
        tail = (1 - solution.summary["level"]) / 2
        self._shares = np.array([tail, 1 - tail])
        self._parts = self._sample(_CELLS_FOR_MEANS)
        self.means = expect(self._parts, outcomes_of(terms), -1)
        # Terms that overlap multiply, which makes no distribution for one observation.
        self.is_sound = bool(np.all(sum(w.sum(-1) for _, w in self._parts) < 1.1))

    def _sample(self, count: int) -> list[tuple[Outlook, Array]]:
        grid, parts = self._solution.grid, []
        columns = {name: values[:, None] for name, values in self._columns.items()}
        for rows in self._terms:
            table = self._solution.belief.marginal(rows.axes)
            cells = indices_at(table.reshape(-1), (np.arange(count) + 0.5) / count)
            outlook = Outlook.of(rows, grid.cell_scope(table.shape, cells) | columns, {})
            weights = np.full((len(next(iter(columns.values()))), count), 1 / count)
            parts.append((outlook, weights if outlook.live is None else weights * outlook.live))
        return parts

    def mean_interval(self, key: str) -> Array:
        """For each row, the low and the high end."""
        values = np.hstack(
            [np.where(w > 0, o.expected.get(key, 0.0), np.inf) for o, w in self._parts]
        )
        live = sum((weights > 0).sum(-1) for _, weights in self._parts)
        ranks = np.multiply.outer(live, self._shares).astype(int)
        return np.take_along_axis(np.sort(values), ranks, -1).T

    def observation_interval(self) -> Array | None:
        """None where it would say nothing, as for a yes or no."""
        families = [rows.term.family for rows in self._terms]
        whole = all(family.support.whole for family in families)
        is_binary = whole and all(f.support.high - f.support.low <= 1 for f in families)
        if is_binary or list(self.means) != ["mean"]:
            return None
        if not all(offers(family, "log_cdf") for family in families):
            return None
        parts = self._sample(_CELLS_FOR_QUANTILES)
        total = sum(weights.sum(-1) for _, weights in parts)

        def cdf(x: Array) -> Array:
            at = x.reshape(2, -1, 1)
            logs = ((w, tails.log_tail(o.family, at, upper=False, repair=False)) for o, w in parts)
            return np.ravel(sum(weighted_sum(w, np.exp(log), -1) for w, log in logs) / total)

        guess = np.tile(np.nan_to_num(self.means["mean"], posinf=0, neginf=0), 2)
        levels = np.repeat(self._shares, len(guess) // 2)
        width = float(np.abs(guess).mean()) / 2 or 1.0
        return invert_cdf(cdf, levels, guess, width, whole).reshape(2, -1)

"""The data that terms observed, to be drawn beside what is predicted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.solution import Solution
from bayesrun.inference.terms.rows import TermRows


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


def by_observed(solution: Solution) -> dict[str, list[TermRows]]:
    """The terms, by what they observe."""
    found: dict[str, list[TermRows]] = {}
    for rows in solution.terms:
        if not any(item.names & rows.axes for item in rows.term.observed):
            found.setdefault(rows.observes, []).append(rows)
    return found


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
    weights, censored = np.zeros(data.rows), np.zeros(data.rows, dtype=bool)
    for rows in terms:
        options = rows.term.options
        if options.between or (options.censored and options.censored.names & rows.axes):
            continue
        np.maximum(weights, np.bincount(rows.origins, rows.weights, data.rows), out=weights)
        if options.censored:
            censored |= options.censored.holds(data.scope) & rows.covered
    kept = np.flatnonzero(weights)
    values = [item.evaluate(data.scope, exact=True) for item in terms[0].term.observed if len(kept)]
    parts = [np.broadcast_to(part, data.rows)[kept] for part in values] or [np.zeros(0)]
    return Observed(kept, parts, weights[kept], censored[kept])


def survival(seen: Observed) -> tuple[Array, Array]:
    """Kaplan and Meier's estimate of the chance to exceed each distinct value."""
    values, groups = np.unique(seen.parts[0], return_inverse=True)
    at_risk = np.cumsum(np.bincount(groups, seen.weights)[::-1])[::-1]
    return values, np.cumprod(1 - np.bincount(groups, seen.weights * ~seen.censored) / at_risk)

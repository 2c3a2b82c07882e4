"""The next observation under three rules: the posterior mixture, the MAP cell and the ML cell."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesrun.arrays import Array, Scope, weighted_sum
from bayesrun.errors import BayesrunError
from bayesrun.inference.faults import at_cell
from bayesrun.inference.fit import Problem
from bayesrun.inference.grid import Grid
from bayesrun.inference.inversion import invert_cdf
from bayesrun.inference.likelihood import with_memory
from bayesrun.inference.quantities import NEGLIGIBLE, UNSETTLED, first_to_reach, reach
from bayesrun.inference.rows import TermRows
from bayesrun.inference.summaries import plain, tidy
from bayesrun.plugin import tails
from bayesrun.plugin.binding import OnFault, bind
from bayesrun.plugin.contract import Likelihood, offers

RULES = ("bayes", "map", "ml")
_MOST_CELLS = 2**21
_ROUGH_CELLS = 500
_OUT_OF_RANGE = 1e-6
"""The posterior mass on which a given row may put a parameter out of range unremarked."""


def predicting_terms(problem: Problem, columns: Scope) -> list[TermRows]:
    """The terms that can give the next row from these columns: those of the first observed."""
    scope = {**columns, **problem.model.vocabulary.scope}
    terms: list[TermRows] = []
    for rows in problem.terms:
        term, where = rows.term, rows.term.options.where
        if where and not where.names - rows.axes <= columns.keys():
            return []
        if where and not rows.where and not where.holds(scope).any():
            continue
        if terms and _target(rows) != _target(terms[0]):
            continue
        if not term.parameter_names - rows.axes <= columns.keys():
            return []
        if not term.options.between and any(item.names & rows.axes for item in term.observed):
            return []
        if not (
            term.family.outcomes()
            or offers(term.family, "expectation")
            or offers(term.family, "log_cdf")
        ):
            return []
        terms.append(rows)
    return terms


def _target(rows: TermRows) -> list[object]:
    return [expression.source for expression in rows.term.observed]


def outcomes_of(terms: Sequence[TermRows]) -> list[str]:
    """The keys of a prediction's expected values: labels, a vector's parts, or the mean."""
    if terms[0].term.family.parts():
        return [str(source) for source in _target(terms[0])]
    return list(dict.fromkeys(o for rows in terms for o in rows.term.family.outcomes())) or ["mean"]


@dataclass(frozen=True)
class Outlook:
    """What one term expects of the next row, cell by cell."""

    rows: TermRows
    family: Likelihood
    live: Array | None
    """Where the term applies and can produce an observation. None: everywhere."""

    @classmethod
    def of(
        cls, rows: TermRows, scope: Scope, memory: Scope, on_fault: OnFault | None = None
    ) -> "Outlook":
        family, live = bind(with_memory(rows.term.family, memory), scope, on_fault)
        if (where := rows.term.options.where) is not None:
            live = where.holds(scope) & (True if live is None else live)
        return cls(rows, family, live)

    @cached_property
    def expected(self) -> dict[str, Array]:
        family = self.family
        if outcomes := family.outcomes():
            return {o: np.exp(family.log_density(np.array(i))) for i, o in enumerate(outcomes)}
        if not offers(family, "expectation"):
            return {"mean": np.array(np.nan)}
        if family.parts():
            return dict(zip(outcomes_of([self.rows]), family.expectation(), strict=True))
        return {"mean": np.asarray(family.expectation())}


def expect(
    parts: Iterable[tuple[Outlook, Array]],
    keys: Sequence[str],
    cells: int | tuple[int, ...],
    far: Iterable[Array | None] = (),
) -> dict[str, Array]:
    """Each key's expected value under weights on cells, which lie along the dimensions `cells`.

    It is NaN if the cells that are `far` out on an open axis have a say in it.
    """
    total: Any = 0.0
    sums: dict[str, Any] = dict.fromkeys(keys, 0.0)
    bands = iter(far)
    for outlook, weights in parts:
        weights = weights if outlook.live is None else weights * outlook.live
        total, band = total + weights.sum(cells), next(bands, None)
        for key, values in outlook.expected.items():
            sums[key] = sums[key] + weighted_sum(weights, values, cells)
            if band is not None:
                outer = weighted_sum(weights * band, np.abs(values), cells)
                unsettled = outer > UNSETTLED * weighted_sum(weights, np.abs(values), cells)
                sums[key] = np.where(unsettled, np.nan, sums[key])
    return {key: np.asarray(value / total) for key, value in sums.items()}


def resample(weights: Array, count: int) -> tuple[Array, Array]:
    """At most `count` indices, evenly spaced in cumulative weight, and their new weights."""
    total = weights.sum()
    indices, repeats = np.unique(
        first_to_reach(weights, (np.arange(count) + 0.5) / count * total), return_counts=True
    )
    return indices, repeats * total / count


def _cells_that_count(table: Array, neglected: float, most: int) -> tuple[Array, Array]:
    """Flat indices into a table of weights or a mask, and their shares."""
    flat = table.reshape(-1)
    found, count = [], 0
    for start in range(0, flat.size, _MOST_CELLS):
        part = flat[start : start + _MOST_CELLS]
        found.append(
            start + np.flatnonzero(part if part.dtype == bool else part > neglected / flat.size)
        )
        if (count := count + len(found[-1])) > _MOST_CELLS:
            indices, mass = resample(flat, most)
            return indices, mass / mass.sum()
    indices = np.concatenate(found)
    mass = flat[indices]
    if count > most:
        picks, mass = resample(mass, most)
        indices = indices[picks]
    return indices, mass / mass.sum()


def _final_outlook(rows: TermRows, scope: Scope, on_fault: OnFault | None) -> Outlook:
    outlook = Outlook.of(rows, scope, rows.memory_before(np.array(rows.data.rows)), on_fault)
    if rows.memory and rows.x:
        return Outlook(rows, outlook.family.model_copy(update={"seen": rows.x[0]}), outlook.live)
    return outlook


class Mixture:
    """The distribution of the next observation, given each term's weights on its cells."""

    def __init__(
        self,
        grid: Grid,
        terms: Sequence[TermRows],
        weights: Sequence[Array],
        columns: Scope,
        most_cells: int = _MOST_CELLS,
    ) -> None:
        self._arguments = grid, terms, weights, columns
        self._keys = outcomes_of(terms)
        self._parts: list[tuple[Outlook, Array]] = []
        self._far: list[Array | None] = []
        for rows, table in zip(terms, weights, strict=True):
            far = grid.far_cells(rows.axes)
            # However little mass an open axis's tail has, it can carry much of a mean.
            indices, mass = _cells_that_count(table, NEGLIGIBLE if far is None else 0, most_cells)
            scope = grid.cell_scope(table.shape, indices) | dict(columns)
            # Tied cells may include some that the prior rules out, where anything goes.
            limit = 1 - 1e-9 if table.dtype == bool else _OUT_OF_RANGE
            outlook = _final_outlook(rows, scope, _refusal(grid, rows, scope, mass, limit))
            self._parts.append((outlook, mass if outlook.live is None else mass * outlook.live))
            self._far.append(
                None if far is None else np.broadcast_to(far, table.shape).flat[indices]
            )
        self.mass = sum(float(mass.sum()) for _, mass in self._parts)
        self.discrete = all(rows.term.family.support.whole for rows in terms)
        self.has_cdf = self._keys == ["mean"] and all(
            offers(r.term.family, "log_cdf") for r in terms
        )

    @cached_property
    def expected(self) -> dict[str, float]:
        return {k: float(v) for k, v in expect(self._parts, self._keys, -1, self._far).items()}

    @cached_property
    def rough(self) -> "Mixture":
        """Nearly the same mixture, of few cells."""
        is_small = all(len(mass) <= _ROUGH_CELLS for _, mass in self._parts)
        return self if is_small else Mixture(*self._arguments, _ROUGH_CELLS)

    def _mix(self, logs: Callable[[Likelihood, Array], Array], x: Array) -> Array:
        parts = [weighted_sum(m, np.exp(logs(o.family, x[..., None])), -1) for o, m in self._parts]
        return np.asarray(sum(parts) / self.mass)

    def cdf(self, x: Array) -> Array:
        return self._mix(
            lambda family, at: tails.log_tail(family, at, upper=False, repair=False), x
        )

    def density(self, x: Array) -> Array:
        return self._mix(tails.log_density, x)

    def quantiles(self, levels: Sequence[float]) -> Array:
        targets = reach(np.array(levels), 10_000)
        if self.rough is self:
            centre = np.nan_to_num(self.expected["mean"], posinf=0, neginf=0)
            guess, width = np.full(len(levels), centre), np.abs(centre) / 2 or 1.0
        else:
            guess = self.rough.quantiles(levels)
            width = np.ptp(guess) / 500 or 1.0
        return invert_cdf(self.cdf, targets, guess, float(width), self.discrete)

    def summary(self, level: float) -> dict[str, Any]:
        summary: dict[str, Any] = {key: plain(value) for key, value in self.expected.items()}
        if self.has_cdf:
            ends = self.quantiles([(1 - level) / 2, (1 + level) / 2])
            is_narrow = np.ptp(ends) < 1e-3 * np.abs(ends).max()
            summary["interval"] = [tidy(end, 15 if is_narrow else 11) for end in ends]
        return summary


def _refusal(grid: Grid, rows: TermRows, scope: Scope, mass: Array, limit: float) -> OnFault | None:
    """A `given` value can put a parameter out of range, though the data did not."""
    if not rows.term.parameter_names - rows.axes - {"row"}:
        return None

    def refuse(wrong: Array, why: str, _: Array | None) -> None:
        wrong = wrong & (rows.where.holds(scope) if rows.where else True)
        if (mass * wrong).sum() > limit:
            place = at_cell(grid, wrong, scope, rows.axes)
            raise BayesrunError(
                f"predict.given: {why}, but with these values it is not{place}. "
                "Give other values, or keep the parameter in its range."
            )

    return refuse

"""The distribution of an observation not yet seen: p(x) = sum over cells of w(cell) p(x | cell)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from bayesrun.arrays import Array, Scope
from bayesrun.inference.core.sums import at_shares, less_rounding, weighted_sum
from bayesrun.inference.prediction.quantile_search import invert_cdf
from bayesrun.inference.summaries.summary import rounded
from bayesrun.inference.terms.rows import TermRows
from bayesrun.plugin import tails
from bayesrun.plugin.binding import OnFault, bind
from bayesrun.plugin.contract import Likelihood, RowContext

ROUGH_CELLS = 500
"""Enough to draw a predictive distribution, and to start the search for its quantiles."""


@dataclass(frozen=True)
class Conditional:
    """p(x | cell) according to one term."""

    rows: TermRows
    family: Likelihood
    applies: Array | None
    """The cells in which the term applies and can produce an observation. None: all."""
    outermost: Array | None = None

    @classmethod
    def of(
        cls,
        rows: TermRows,
        scope: Scope,
        context: RowContext,
        outermost: Array | None = None,
        on_fault: OnFault | None = None,
    ) -> "Conditional":
        family, applies = bind(rows.term.family.in_context(context), scope, on_fault)
        if (where := rows.term.options.where) is not None:
            applies = where.holds(scope) & (True if applies is None else applies)
        return cls(rows, family, applies, outermost)

    @cached_property
    def means(self) -> dict[str, Array]:
        """Each label's probability, each part's mean, or just the `mean`."""
        family = self.family
        if outcomes := family.outcomes():
            return {o: np.exp(family.log_density(np.array(i))) for i, o in enumerate(outcomes)}
        if not family.implements("expectation"):
            return {"mean": np.array(np.nan)}
        if family.parts():
            parts = (str(expression.source) for expression in self.rows.term.observed)
            return dict(zip(parts, family.expectation(), strict=True))
        return {"mean": np.asarray(family.expectation())}


@dataclass(frozen=True, eq=False)
class Predictive:
    """A mixture, with weights on the cells of each term's conditional.

    The cells lie along the dimensions `over`. Any before those are for rows, steps or histories,
    and every result has them too.
    """

    conditionals: Sequence[Conditional]
    weights: Sequence[Array]
    over: tuple[int, ...] = (-1,)
    condense: Callable[[int], "Predictive"] | None = None
    """Gives nearly the same mixture, of at most so many cells."""
    resampling_error: float = 0
    """How far that may have moved `total_weight`."""

    @cached_property
    def _parts(self) -> list[tuple[Conditional, Array]]:
        pairs = zip(self.conditionals, self.weights, strict=True)
        return [(term, w if term.applies is None else w * term.applies) for term, w in pairs]

    @cached_property
    def total_weight(self) -> Array:
        """The weight of the cells that can give an observation, by which results are divided."""
        return np.asarray(sum(weights.sum(self.over) for _, weights in self._parts))

    @property
    def is_a_distribution(self) -> bool:
        """Terms that overlap multiply, which makes no distribution for one observation."""
        return bool(
            self.total_weight.any() and self.total_weight.max() < 1 + 1e-6 + self.resampling_error
        )

    @property
    def terms(self) -> list[TermRows]:
        return [term.rows for term in self.conditionals]

    @property
    def is_discrete(self) -> bool:
        return all(term.family.support.whole for term in self.conditionals)

    @property
    def has_cdf(self) -> bool:
        has_tails = all(term.family.implements("log_cdf") for term in self.conditionals)
        return has_tails and list(self.means) == ["mean"]

    @cached_property
    def means(self) -> dict[str, Array]:
        """NaN where there is none."""
        sums: dict[str, Array] = {}
        for term, weights in self._parts:
            for key, values in term.means.items():
                part = weighted_sum(weights, values, self.over, term.outermost)
                sums[key] = sums.get(key, 0) + part
        return {key: total / self.total_weight for key, total in sums.items()}

    @cached_property
    def rough(self) -> "Predictive":
        is_small = all(weights.shape[-1] <= ROUGH_CELLS for weights in self.weights)
        return self if is_small or not self.condense else self.condense(ROUGH_CELLS)

    def _mix(self, logs: Callable[[Likelihood, Array], Array], x: Array) -> Array:
        parts = [weighted_sum(w, np.exp(logs(t.family, x[..., None])), -1) for t, w in self._parts]
        return np.asarray(sum(parts) / self.total_weight)

    def cdf(self, x: Array) -> Array:
        return self._mix(partial(tails.log_tail, upper=False, repair=False), x)

    def density(self, x: Array) -> Array:
        return self._mix(tails.log_density, x)

    def interval(self, level: float) -> Array:
        """The low and the high end of the equal-tailed interval for the observation."""
        if self.rough is self:
            centre = np.nan_to_num(self.means["mean"], posinf=0, neginf=0)
            centre = centre + np.zeros_like(self.cdf(centre))
            guess, width = np.array([centre, centre]), np.abs(centre).mean() / 2
        else:
            guess = self.rough.interval(level)
            width = np.ptp(guess) / ROUGH_CELLS
        levels = np.array([1 - level, 1 + level]).reshape(2, *[1] * (guess.ndim - 1)) / 2
        return invert_cdf(
            self.cdf, less_rounding(levels, 10_000), guess, width or 1.0, self.is_discrete
        )

    def summary(self, level: float) -> dict[str, float | list[float]]:
        """Of a single row: its means and, if it has one, its interval."""
        means = {key: float(mean) for key, mean in self.means.items()}
        if not self.has_cdf:
            return {**means}
        ends = self.interval(level)
        # The search is good to 11 digits, but a narrow interval needs more to show any width.
        is_narrow = np.ptp(ends) < 1e-3 * np.abs(ends).max()
        return {**means, "interval": [rounded(end, 15 if is_narrow else 11) for end in ends]}

    def interval_of_mean(self, key: str, level: float) -> Array:
        """The same for one of `means`, over the hypotheses."""
        rows = self.means[key].shape
        weights = np.hstack([w + np.zeros((*rows, 1)) for _, w in self._parts])
        means = np.hstack(
            [t.means.get(key, 0) + np.zeros((*rows, w.shape[-1])) for t, w in self._parts]
        )
        order = np.argsort(means, -1)
        ends = at_shares(np.take_along_axis(weights, order, -1), (1 - level) / 2, (1 + level) / 2)
        return np.take_along_axis(means, np.take_along_axis(order, ends, -1), -1).T

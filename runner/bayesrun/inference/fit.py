"""Prior times likelihood on one grid."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.inference.factors import Belief, merge, profile, widest_table
from bayesrun.inference.grid import Grid
from bayesrun.inference.likelihood import log_batches, log_likelihood, term_scope
from bayesrun.inference.prior import log_prior, prior_axes
from bayesrun.inference.rows import TermRows
from bayesrun.model.model import Model


@dataclass(frozen=True)
class Problem:
    """A model with its rows. With no terms, it is the prior alone."""

    model: Model
    terms: Sequence[TermRows]

    @cached_property
    def _scopes(self) -> list[Collection[str]]:
        derived = map(self.model.derived_axes, self.model.outline.derived if self.terms else ())
        return [*(rows.axes for rows in self.terms), *map(prior_axes, self.model.priors), *derived]

    def cells(self, sizes: Mapping[str, int]) -> int:
        """The largest table that axes of these sizes need."""
        return widest_table(self._scopes, sizes)

    def work(self, sizes: Mapping[str, int]) -> int:
        """Roughly how many densities are evaluated, counting the summaries as eight a cell."""
        densities = sum(
            rows.work * widest_table([rows.axes], {n: sizes[n] for n in rows.axes})
            for rows in self.terms
        )
        return densities + 8 * self.cells(sizes)

    def log_prior(self, grid: Grid) -> list[Array]:
        return [log_prior(prior, grid) for prior in self.model.priors]

    def fit(self, grid: Grid) -> "Fit":
        prior = self.log_prior(grid)
        return Fit(grid, prior, log_likelihood(self.terms, grid, prior))


@dataclass(frozen=True)
class Fit:
    grid: Grid
    prior: list[Array]
    likelihood: list[Array]

    @cached_property
    def density(self) -> list[Array]:
        """The log posterior density: what ranks cells, whatever their widths."""
        return merge([*self.likelihood, *self.prior])

    @cached_property
    def belief(self) -> Belief:
        return Belief(self.grid, [*self.density, *self.grid.log_widths()])


def sizes_of(grid: Grid) -> dict[str, int]:
    return dict(zip(grid.names, grid.shape, strict=True))


def is_possible(grid: Grid, factors: Iterable[Array]) -> bool:
    return bool(profile(grid, list(factors), ()).item() > -np.inf)


def explain_impossible(problem: Problem, grid: Grid) -> BayesrunError:
    """Find the first row after which no hypothesis is left."""
    prior = problem.log_prior(grid)
    if not is_possible(grid, prior):
        return BayesrunError("prior: it gives no weight to any cell. Check it against the space.")

    def likelihood(stop: int) -> list[Array]:
        return [
            log_batches(rows, grid, term_scope(rows, grid, prior), rows.batches(0, stop))
            for rows in problem.terms
        ]

    data = problem.terms[0].data
    allowed, refused = 0, data.rows
    while refused - allowed > 1:
        middle = (allowed + refused) // 2
        if is_possible(grid, prior + likelihood(middle)):
            allowed = middle
        else:
            refused = middle
    if is_possible(grid, likelihood(refused)):
        cure = "Only hypotheses that the prior rules out allow it: give them some weight."
    else:
        advice = {rows.term.family.advice() for rows in problem.terms if rows.covered[allowed]}
        ranges = [n for n, axis in problem.model.space.items() if axis.stop not in (None, "auto")]
        widen = (
            f"widen the space (as in space.{ranges[0]}.stop=auto)" if ranges else "add a hypothesis"
        )
        cure = " ".join([*sorted(advice - {""}), f"Check the value, or {widen}."])
    after = ", after the rows before it" if allowed else ""
    return BayesrunError(
        f"{data.describe(allowed)}: no hypothesis allows this observation{after}. {cure}"
    )

"""Prior times likelihood, which can be evaluated on any grid."""

import bisect
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayesrun.errors import BayesrunError
from bayesrun.inference.core import Factor, Grid, Posterior, profile
from bayesrun.inference.terms.likelihood import TermLikelihood
from bayesrun.inference.terms.prior import log_prior
from bayesrun.inference.terms.rows import TermRows
from bayesrun.inference.terms.uncovered import refuse_uncovered
from bayesrun.model.model import Model
from bayesrun.model.table_sizes import largest_table

_SUMMARY_WORK = 8
"""Summarising a cell takes about as long as this many densities."""


@dataclass(frozen=True)
class Target:
    """The target density: a model with its rows. With no terms, it is the prior alone."""

    model: Model
    terms: Sequence[TermRows] = ()

    def prior(self, grid: Grid) -> list[Factor]:
        return [Factor.on(grid, log_prior(prior, grid)) for prior in self.model.priors]

    def likelihood(self, grid: Grid, prior: Sequence[Factor]) -> list[Factor]:
        factors = [TermLikelihood(rows, grid, prior).factor() for rows in self.terms]
        refuse_uncovered(self.terms, grid)
        return factors

    def posterior(self, grid: Grid) -> Posterior:
        prior = self.prior(grid)
        return Posterior(grid, prior, self.likelihood(grid, prior), consume=True)

    def cells(self, grid: Grid, resized: Mapping[str, int] = {}) -> int:
        """The largest table that the grid needs, were some of its dimensions resized."""
        joined = self.model.joined_axes if self.terms else [p.named_axes for p in self.model.priors]
        return largest_table(map(grid.spanned_by, joined), {**grid.sizes, **resized})[0]

    def work(self, grid: Grid, resized: Mapping[str, int] = {}) -> int:
        """Roughly how many densities that takes. Budgets count these, and never seconds."""
        sizes = {**grid.sizes, **resized}
        densities = sum(
            rows.work * math.prod(sizes[name] for name in grid.spanned_by(rows.axes))
            for rows in self.terms
        )
        return densities + _SUMMARY_WORK * self.cells(grid, resized)

    def explain_impossible(self, grid: Grid) -> BayesrunError:
        """Names the first row after which no hypothesis is left."""
        prior, data = self.prior(grid), self.terms[0].data

        def is_impossible(count: int, given: list[Factor]) -> bool:
            logs = (TermLikelihood(t, grid, prior).summed(t.batches(0, count)) for t in self.terms)
            return not profile(grid, given + [Factor.on(grid, item) for item in logs]) > -np.inf

        row = bisect.bisect(range(1, data.rows), False, key=lambda n: is_impossible(n, prior))
        if is_impossible(row + 1, []):
            advice = {rows.term.family.advice() for rows in self.terms if rows.covered[row]}
            ranges = [n for n, axis in self.model.space.items() if axis.stop not in (None, "auto")]
            widen = ranges and f"widen the space (as in space.{ranges[0]}.stop=auto)"
            last = f"Check the value, or {widen or 'add a hypothesis'}."
            cure = " ".join([*sorted(advice - {""}), last])
        else:
            cure = "Only hypotheses that the prior rules out allow it: give them some weight."
        after = ", after the rows before it" if row else ""
        return BayesrunError(
            f"{data.describe(row)}: no hypothesis allows this observation{after}. {cure}"
        )

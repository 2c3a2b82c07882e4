"""Prior times likelihood, which can be evaluated on any grid."""

import bisect
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayesrun.arrays import Arrays
from bayesrun.errors import BayesrunError
from bayesrun.expression import Expression
from bayesrun.inference.core import Factor, Grid, Posterior, profile
from bayesrun.inference.terms.likelihood import TermLikelihood
from bayesrun.inference.terms.prior import is_flat, log_prior
from bayesrun.inference.terms.rows import TermRows
from bayesrun.inference.terms.uncovered import refuse_uncovered
from bayesrun.model.axis import AxisSpec
from bayesrun.model.data import Data
from bayesrun.model.experiment import PriorSpec
from bayesrun.model.model import Model
from bayesrun.model.table_sizes import connected, largest_table
from bayesrun.plugin.contract import parameters
from bayesrun.plugin.fields import Range

_SUMMARY_WORK = 8
"""Summarising a cell takes about as long as this many densities."""


@dataclass(frozen=True)
class Target:
    """The target density: a model with its rows. With no terms, it is the prior alone."""

    model: Model
    terms: Sequence[TermRows]
    priors: Sequence[PriorSpec]

    @classmethod
    def of(cls, model: Model, data: Data | None = None) -> "Target":
        terms = [TermRows(term, data) for term in model.terms] if data else []
        return cls(model, terms, model.priors)

    @property
    def joined_axes(self) -> list[frozenset[str]]:
        """The axes of each term and prior."""
        return [*(rows.axes for rows in self.terms), *(prior.named_axes for prior in self.priors)]

    @property
    def next_row(self) -> Arrays:
        """The columns of the row to be predicted."""
        data = self.terms[0].data
        return {"row": np.array(float(data.rows + data.rows_skipped)), **self.model.given}

    def bearing_on(
        self, names: Collection[str], declared: Collection[str]
    ) -> tuple["Target", list[str]]:
        """What joins these axes, directly or through declared ones; and those declared ones."""
        inside = [axes for axes in self.joined_axes if axes <= {*names, *declared}]
        groups = connected(inside, [*names, *declared])
        reached = {name for group in groups if set(group).intersection(names) for name in group}
        terms = [rows for rows in self.terms if rows.axes and rows.axes <= reached]
        priors = [
            p for p in self.priors if p.named_axes and p.named_axes <= reached and not is_flat(p)
        ]
        return Target(self.model, terms, priors), [name for name in declared if name in reached]

    def limits(self, name: str, spec: AxisSpec) -> tuple[float, float]:
        """An axis's ends. Where it has none, its prior or a parameter that it stands for may."""
        allowed = [p.plugin.extent() or Range() for p in self.priors if p.axes == (name,)]
        for rows in (rows for rows in self.terms if not rows.where and len(rows.origins)):
            declared = parameters(rows.term.family).values()
            allowed += [
                p.range
                for p in declared
                if isinstance(p.formula, Expression) and p.formula.name == name
            ]
        low = max([spec.low, *(each.low for each in allowed if spec.start == "auto")])
        high = min([spec.high, *(each.high for each in allowed if spec.stop == "auto")])
        return (low, high) if low < high else (spec.low, spec.high)

    def prior(self, grid: Grid) -> list[Factor]:
        return [Factor.on(grid, log_prior(prior, grid)) for prior in self.priors]

    def likelihood(self, grid: Grid, prior: Sequence[Factor]) -> list[Factor]:
        factors = [TermLikelihood(rows, grid, prior).factor() for rows in self.terms]
        refuse_uncovered(self.terms, grid)
        return factors

    def posterior(self, grid: Grid) -> Posterior:
        prior = self.prior(grid)
        return Posterior(grid, prior, self.likelihood(grid, prior), consume=True)

    def cells(self, grid: Grid, resized: Mapping[str, int] = {}) -> int:
        """The largest table that the grid needs, were some of its dimensions resized."""
        return largest_table(map(grid.spanned_by, self.joined_axes), {**grid.sizes, **resized})[0]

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
        if not any(len(rows.origins) for rows in self.terms):
            return BayesrunError(
                f"{self.priors[0].key}: it gives no weight to any value of "
                f"{', '.join(self.priors[0].axes)}. Check its parameters against the axis's range."
            )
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

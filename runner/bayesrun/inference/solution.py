"""Everything known after a run. What only some callers need is worked out when first asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrun.arrays import Array, Arrays
from bayesrun.inference.auto.layout import Layout
from bayesrun.inference.checks import Finding
from bayesrun.inference.core import Marginal, Posterior
from bayesrun.inference.prediction.next_row import mixture, predicting_terms
from bayesrun.inference.prediction.predictive import ROUGH_CELLS, Predictive
from bayesrun.inference.sequential.scores import Scores
from bayesrun.inference.sequential.trace import trace
from bayesrun.inference.summaries.accuracy import Accuracy
from bayesrun.inference.summaries.pairs import Pair, pairs
from bayesrun.inference.summaries.prior_marginals import beside_auto, on_declared_grid
from bayesrun.inference.summaries.quantity import Quantity
from bayesrun.inference.summaries.ranges import plain_range
from bayesrun.inference.summaries.summary import Summary, Value
from bayesrun.inference.terms.rows import TermRows
from bayesrun.inference.terms.target import Target
from bayesrun.model.data import Data
from bayesrun.model.model import Model


@dataclass(frozen=True)
class Solution:
    target: Target
    """The model and the rows used. For a simulation, those of its first history."""
    posterior: Posterior
    layouts: Sequence[Layout]
    """One for each connected set of `auto` axes."""
    accuracy: Accuracy
    log_prior_totals: Sequence[float]
    """With `auto`, one for each prior. NaN if it is improper."""
    log_evidence: float
    """NaN under an improper prior."""
    map: Mapping[str, Value]
    quantities: Mapping[str, Quantity]
    summaries: Mapping[str, Summary]
    predictives: Mapping[str, Predictive]
    """Of the next row, by rule. Empty if there is none."""
    predictions: Mapping[str, Mapping[str, float | list[float]]]
    """Their means and intervals."""
    truth: Mapping[str, Value] | None
    scores: Scores | None
    findings: Sequence[Finding]

    @property
    def model(self) -> Model:
        return self.target.model

    @property
    def terms(self) -> Sequence[TermRows]:
        return self.target.terms

    @property
    def data(self) -> Data:
        return self.terms[0].data

    @property
    def next_row(self) -> Arrays:
        return self.target.next_row

    @property
    @np.errstate(all="ignore")
    def chosen_ranges(self) -> dict[str, dict[str, float]]:
        return {
            n: plain_range(self.quantities[n], self.model.space[n]) for n in self.model.chosen_axes
        }

    @property
    def improper_axes(self) -> set[str]:
        pairs = zip(self.model.priors, self.log_prior_totals, strict=False)
        return {name for prior, total in pairs if np.isnan(total) for name in prior.axes}

    @cached_property
    @np.errstate(all="ignore")
    def trace(self) -> dict[str, Array]:
        return trace(self.target, self.posterior, self.layouts, self.predictives)

    @cached_property
    @np.errstate(all="ignore")
    def pairs(self) -> list[Pair]:
        return pairs(self.posterior, self.quantities)

    def prior_marginals(self) -> dict[str, Marginal]:
        prior, grid = Target.of(self.model), self.posterior.grid
        if self.layouts:
            return beside_auto(prior, grid, self.quantities, self.log_prior_totals)
        return on_declared_grid(prior, grid)

    def predict_one(self, terms: Sequence[TermRows], row: Arrays) -> Predictive | None:
        """Roughly, by those of the terms that apply to such a row."""
        terms = predicting_terms(terms, row)
        return self.predict(terms, row, ROUGH_CELLS) if terms else None

    def predict(self, terms: Sequence[TermRows], columns: Arrays, cells: int) -> Predictive | None:
        """The posterior predictive of rows with these columns, from at most so many cells."""
        tables = [self.posterior.probabilities(rows.axes) for rows in terms]
        found = mixture(self.posterior.grid, terms, tables, columns, cells)
        return found if found.is_a_distribution else None

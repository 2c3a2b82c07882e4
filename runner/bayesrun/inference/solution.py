"""Everything known after a run. What only some callers need is worked out when first asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrun.arrays import Array, Arrays
from bayesrun.inference.checks import Finding
from bayesrun.inference.core import Posterior
from bayesrun.inference.prediction.next_row import mixture, predicting_terms
from bayesrun.inference.prediction.predictive import ROUGH_CELLS, Predictive
from bayesrun.inference.sequential.scores import Scores
from bayesrun.inference.sequential.trace import trace
from bayesrun.inference.summaries.pairs import Pair, pairs
from bayesrun.inference.summaries.quantity import Quantity, quantities
from bayesrun.inference.summaries.summary import Summary, Value
from bayesrun.inference.terms.rows import TermRows
from bayesrun.inference.terms.target import Target
from bayesrun.model.data import Data
from bayesrun.model.model import Model

_CHEAP_CELLS, _WHOLE_PRIOR = 300_000, 6_000_000
"""The prior is shown for derived quantities up to the first, and thinned past the second."""


@dataclass(frozen=True)
class Solution:
    model: Model
    data: Data
    """The rows used. For a simulation, its first history."""
    terms: Sequence[TermRows]
    posterior: Posterior
    chosen_ranges: Mapping[str, Mapping[str, float]]
    """For each `auto` axis, a plain range that gives nearly the same answer."""
    log_evidence: float
    """NaN under an improper prior."""
    map: Mapping[str, Value]
    quantities: Mapping[str, Quantity]
    summaries: Mapping[str, Summary]
    next_row: Arrays
    predictives: Mapping[str, Predictive]
    """Of the next row, by rule. Empty if there is none."""
    predictions: Mapping[str, Mapping[str, float | list[float]]]
    """Their means and intervals."""
    truth: Mapping[str, Value] | None
    scores: Scores | None
    findings: Sequence[Finding]

    @cached_property
    @np.errstate(all="ignore")
    def trace(self) -> dict[str, Array]:
        return trace(Target(self.model, self.terms), self.posterior, self.predictives)

    @cached_property
    def pairs(self) -> list[Pair]:
        return pairs(self.posterior)

    def prior_quantities(self) -> dict[str, Quantity]:
        """The axes under the prior, and those derived quantities that the grid shows fairly."""
        target, grid = Target(self.model), self.posterior.grid
        if is_large := target.cells(grid) > _WHOLE_PRIOR:
            most = max(int(_CHEAP_CELLS ** (1 / len(grid.axes))), 8)
            long = {name: size for name, size in grid.sizes.items() if size > max(most, 2000)}
            grid = grid.thinned({name: _denser_at_start(size, most) for name, size in long.items()})
        most = 0 if is_large or self.chosen_ranges else _CHEAP_CELLS
        found = quantities(self.model, target.posterior(grid))
        return {name: q for name, q in found.items() if q.is_axis or q.cells <= most}

    def predict_one(self, terms: Sequence[TermRows], row: Arrays) -> Predictive | None:
        """Roughly, by those of the terms that apply to such a row."""
        terms = predicting_terms(terms, row)
        return self.predict(terms, row, ROUGH_CELLS) if terms else None

    def predict(self, terms: Sequence[TermRows], columns: Arrays, cells: int) -> Predictive | None:
        """The posterior predictive of rows with these columns, from at most so many cells."""
        tables = [self.posterior.probabilities(rows.axes) for rows in terms]
        found = mixture(self.posterior.grid, terms, tables, columns, cells)
        return found if found.is_a_distribution else None


def _denser_at_start(size: int, count: int) -> Array:
    """Indices that lie closer together where a power law has its weight."""
    places = np.append(np.linspace(1, size, count), np.geomspace(1, size, count))
    return np.unique(places.round().astype(int) - 1)

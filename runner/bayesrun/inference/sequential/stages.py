"""A grid that serves the posterior after any number of the rows, and not only after all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.inference.auto.budget import LIGHT
from bayesrun.inference.auto.choose import find_layouts, grid_of
from bayesrun.inference.auto.evidence import prior_total
from bayesrun.inference.auto.layout import Layout
from bayesrun.inference.core import Grid, Posterior
from bayesrun.inference.core.grid import declared_grid
from bayesrun.inference.prediction.next_row import RULES
from bayesrun.inference.terms.target import Target

_RATIO = 4
"""Each stage has this many times fewer rows, and so is about twice as wide."""
_ROWS_AN_AXIS = 3
"""Under an improper prior, fewer rows than this leave a posterior that is absent or very wide."""
_POINTS = 4096
_FEWEST_EFFECTIVE = 100
"""With fewer effective points, a mean may be off by over a tenth of an sd."""
_MOST_FOR_PEAKS = 2
"""Over more axes, the best of scattered points is too far from the peak to stand for it."""


@dataclass(frozen=True)
class Stages:
    grid: Grid
    first: int = 0
    """The fewest rows with which the posterior is known to exist."""

    @property
    def rules(self) -> Sequence[str]:
        """The rules of prediction that it can follow."""
        has_peaks = all(len(each.axes) <= _MOST_FOR_PEAKS for each in self.grid.dimensions)
        return RULES if has_peaks else ("bayes",)

    def is_resolved(self, posterior: Posterior) -> Array:
        """For each of many posteriors, whether enough points share its mass."""
        scattered = (d.name for d in self.grid.dimensions if len(d.axes) > 1)
        effective = [1 / (posterior.along(name) ** 2).sum(-1) for name in scattered]
        return np.asarray(np.min(effective or [np.inf], 0) > _FEWEST_EFFECTIVE)


def stages(target: Target, final: Sequence[Layout]) -> Stages:
    """The final layouts are joined by those for ever fewer rows, until there is no posterior."""
    model, data = target.model, target.terms[0].data
    declared, found, first, failed = declared_grid(model), [final], data.rows, -1
    size = max(len(layout.names) for layout in final)
    is_proper = not any(math.isnan(prior_total(model, each, declared).log) for each in model.priors)
    fewest = 0 if is_proper or size == 1 else _ROWS_AN_AXIS * size
    while first > max(failed + 1, fewest) and (failed < 0 or size == 1):
        rows = max(first // _RATIO, fewest) if failed < 0 else (first + failed) // 2
        hint = {n: v for layout in found[-1] for n, v in layout.centre.items()}
        try:
            found.append(
                find_layouts(
                    Target.of(model, data.first(rows)),
                    declared,
                    hint,
                    [each.names for each in final],
                    with_best=True,
                )
            )
            first = rows
        except BayesrunError:
            failed = rows
    layouts = [Layout.covering(own[::-1]) for own in zip(*found, strict=True)]
    counts = [min(_POINTS * min(len(each.names), 4) ** 1.5, LIGHT.points(each)) for each in layouts]
    return Stages(grid_of(declared, layouts, counts), first)

"""A grid that serves the posterior after any number of the rows, and not only after all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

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
_WIDEST_GAP, _MOST_BETWEEN = 8, 24
"""Where rows drift, stages this many sds apart get one between: up to so many, for one axis."""
_POINTS = 4096
_FEWEST_EFFECTIVE, _FEWEST_IN_A_ROW = 100, 10
"""With fewer effective points, scattered or along one axis, a mean may be off by 0.1 sd."""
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
        is_resolved = np.ones((), dtype=bool)
        for each in self.grid.dimensions:
            if each.replicates is not None:  # A cell that is in all of them is exact.
                effective = 1 / (posterior.along(each.name) ** 2 @ (each.replicates >= 0))
                fewest = _FEWEST_EFFECTIVE if len(each.axes) > 1 else _FEWEST_IN_A_ROW
                is_resolved = is_resolved & (effective > fewest)
        return is_resolved


def stages(target: Target, final: Sequence[Layout]) -> Stages:
    """The final layouts are joined by those for ever fewer rows, until there is no posterior."""
    model, data = target.model, target.terms[0].data
    declared, found = declared_grid(model), {data.rows: final}
    size, sets = max(len(each.names) for each in final), [each.names for each in final]

    def add_stage(rows: int) -> bool:
        later = found[min(count for count in found if count > rows)]
        hint = {name: value for layout in later for name, value in layout.centre.items()}
        try:
            stage = Target.of(model, data.first(rows))
            found[rows] = find_layouts(stage, declared, hint, sets, with_best=True)
        except BayesrunError:
            return False
        return True

    is_proper = not any(math.isnan(prior_total(model, each, declared).log) for each in model.priors)
    fewest, failed = 0 if is_proper or size == 1 else _ROWS_AN_AXIS * size, -1
    while (first := min(found)) > max(failed + 1, fewest) and (failed < 0 or size == 1):
        rows = max(first // _RATIO, fewest) if failed < 0 else (first + failed) // 2
        failed = failed if add_stage(rows) else rows
    for _ in range(_MOST_BETWEEN // size**2):
        gaps = [(_gap(found[a], found[b]), a, b) for a, b in pairwise(sorted(found)) if b > a + 1]
        gap, earlier, later = max(gaps, default=(0, 0, 0))
        if gap < _WIDEST_GAP or not add_stage((earlier + later) // 2):
            break
    by_set = zip(*(found[rows] for rows in sorted(found)), strict=True)
    layouts = [Layout.covering(own) for own in by_set]
    counts = [min(_POINTS * min(len(each.names), 4) ** 1.5, LIGHT.points(each)) for each in layouts]
    return Stages(grid_of(declared, layouts, counts), min(found))


def _gap(earlier: Sequence[Layout], later: Sequence[Layout]) -> float:
    """How far the peak has moved between two stages along any axis, in the earlier one's widths."""
    moves = []
    for before, after in zip(earlier, later, strict=True):
        peaks = {ladder.spine: ladder.peaks[0] for ladder in reversed(after.ladders)}
        own = (ladder for ladder in before.ladders[: len(before.names)] if ladder.spine in peaks)
        moves += [abs(peaks[each.spine] - each.peaks[0]) / each.widths[0] for each in own]
    return float(max(moves, default=0))

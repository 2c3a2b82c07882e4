"""The posterior over two axes, on few enough points to draw."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bayesrun import limits
from bayesrun.arrays import Array
from bayesrun.inference.core import Axis, Posterior
from bayesrun.inference.core.marginal import lowest_height_needed
from bayesrun.inference.core.sums import spread
from bayesrun.inference.summaries.curve import covering, mass_span

_MOST_VALUES, MOST_LABELS = 120, 12


@dataclass(frozen=True)
class Pair:
    axes: tuple[Axis, Axis]
    """Each with only some of its values, in order, across the part that holds the mass."""
    heights: Array
    """The density as drawn, so that area is probability on a log scale too. The highest is 1."""
    mass: Array

    def heights_enclosing(self, shares: list[float]) -> Array:
        return lowest_height_needed(self.heights.ravel(), self.mass.ravel(), np.array(shares))


def pairs(posterior: Posterior) -> list[Pair]:
    sizes = posterior.grid.sizes
    names = [name for name, size in sizes.items() if size > 1]
    if len(names) < 2:
        return []
    shown = {name: _cells_to_show(posterior, name) for name in names}
    # On a large grid the other axes are thinned too, as a pair can join many of them in one table.
    is_large = np.prod(list(sizes.values()), dtype=float) > limits.CELLS
    found = []
    for pair in combinations(names, 2):
        thinned = posterior.thinned(shown if is_large else {name: shown[name] for name in pair})
        grid, mass = thinned.grid, thinned.probabilities(pair)
        heights = mass
        for name in pair:
            axis, volumes = grid.axes[name], grid.dimension_of[name].volumes
            if volumes is not None:
                drawn = volumes / axis.values if axis.spec.spacing == "log" else volumes
                heights = heights / grid.along(name, drawn)
        shape = [grid.sizes[name] for name in pair]
        axes = grid.axes[pair[0]], grid.axes[pair[1]]
        found.append(Pair(axes, heights.reshape(shape) / heights.max(), mass.reshape(shape)))
    return found


def _cells_to_show(posterior: Posterior, name: str) -> Array:
    axis, marginal = posterior.grid.axes[name], posterior.marginal(name)
    if axis.labels:
        return np.sort(np.argsort(-marginal.probabilities, kind="stable")[:MOST_LABELS])
    part = covering(marginal.values, mass_span(marginal, axis.spec.spacing == "log"))
    indices: Array = spread(part.stop - part.start, _MOST_VALUES) + part.start
    return np.argsort(axis.values).take(indices) if axis.spec.values else indices

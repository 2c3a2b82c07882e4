"""Chooses a grid: a dimension for each connected set of `auto` axes, with enough points."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.budget import HEAVY, LIGHT, ROUGH, refuse_too_much, usual_points
from bayesrun.inference.auto.coordinates import coordinate
from bayesrun.inference.auto.density import Density
from bayesrun.inference.auto.existence import refuse_absurd_mass
from bayesrun.inference.auto.guesses import scattered
from bayesrun.inference.auto.layout import Layout
from bayesrun.inference.auto.survey import survey
from bayesrun.inference.core import Axis, Dimension, Grid, Posterior
from bayesrun.inference.summaries.accuracy import AIMS, FINER, Accuracy
from bayesrun.inference.summaries.quantity import Quantity, quantities
from bayesrun.inference.terms.target import Target

_MOST_FOR_FINER = 2**18
_CONVERGENCE = 0.6
"""The error falls as the count of points to this power, or faster."""


class ChosenGrid(NamedTuple):
    posterior: Posterior
    quantities: dict[str, Quantity]
    accuracy: Accuracy
    layouts: Sequence[Layout]


def choose_grid(target: Target, declared: Grid) -> ChosenGrid:
    """Raises BayesrunError if there is no posterior."""
    layouts = find_layouts(target, declared, {}, with_best=True)
    _refuse_parameters_out_of_range(target, declared, layouts)
    return _refined(target, declared, layouts, partial(quantities, target.model))


def choose_for_total(target: Target, declared: Grid) -> ChosenGrid:
    """The same, but with only enough points to get the total right."""
    return _refined(target, declared, find_layouts(target, declared, {}), lambda _: {})


def _refined(
    target: Target,
    declared: Grid,
    layouts: Sequence[Layout],
    read: Callable[[Posterior], dict[str, Quantity]],
) -> ChosenGrid:
    """Adds points until what is read off the posterior is within the tolerances."""
    counts = np.array([usual_points(layout, LIGHT) for layout in layouts])
    light, heavy = (np.array([b.points(each) for each in layouts]) for b in (LIGHT, HEAVY))
    is_few = np.array([len(layout.names) <= 2 for layout in layouts])
    while True:
        posterior = posterior_on(target, declared, layouts, counts)
        found = read(posterior)
        accuracy = Accuracy.of(posterior, found, target.model.outline.level)
        needed, desired = (
            _needed(counts, np.array([accuracy.shortfall(each.names, aims) for each in layouts]))
            for aims in (AIMS, FINER)
        )
        most_desired = light.clip(max=_MOST_FOR_FINER) * is_few
        wanted = np.maximum(needed.clip(max=heavy), desired.clip(max=most_desired))
        if (wanted < 1.3 * counts).all():
            return ChosenGrid(posterior, found, accuracy, layouts)
        counts = np.maximum(wanted, counts)


def _needed(counts: Array, shortfalls: Array) -> Array:
    growth = (1.2 * shortfalls ** (1 / _CONVERGENCE)).clip(1.5, 16)
    return np.where(shortfalls > 1, counts * growth, counts)


def rough_posterior(target: Target, declared: Grid, hint: Mapping[str, float]) -> Posterior:
    """On few points: good to a few hundredths of a standard deviation."""
    layouts = find_layouts(target, declared, hint)
    counts = [usual_points(layout, ROUGH) for layout in layouts]
    return posterior_on(target, declared, layouts, counts)


def find_layouts(
    target: Target,
    declared: Grid,
    hint: Mapping[str, float],
    sets: Sequence[Sequence[str]] = (),
    *,
    with_best: bool = False,
) -> list[Layout]:
    """For the axes of this grid that have no values yet: by default, one for each connected set."""
    layouts = []
    chosen = (name for name, axis in declared.axes.items() if axis.is_chosen)
    for names in sets or target.model.connected(chosen):
        specs = {name: declared.axes[name].spec for name in names}
        coordinates = [
            coordinate(name, spec, *target.limits(name, spec), len(names))
            for name, spec in specs.items()
        ]
        density = Density.of_axes(target, coordinates, declared)
        refuse_too_much(density)
        if not (layout := survey(density, hint, with_best=with_best)):
            points = scattered(density, 256, 6, np.random.default_rng(0))
            tried = Dimension(tuple(density.axes(points.T)))
            grid = Grid((*density.declared.dimensions, tried), declared.constants, lenient=True)
            raise density.target.explain_impossible(grid)
        layouts.append(layout)
    return layouts


def grid_of(declared: Grid, layouts: Sequence[Layout], counts: Sequence[float] | Array) -> Grid:
    chosen = [layout.dimension(count) for layout, count in zip(layouts, counts, strict=True)]
    return declared.replacing(chosen, lenient=bool(chosen))


def posterior_on(
    target: Target, declared: Grid, layouts: Sequence[Layout], counts: Sequence[float] | Array
) -> Posterior:
    grid = grid_of(declared, layouts, counts)
    if not (posterior := target.posterior(grid)).is_possible:
        raise target.explain_impossible(grid)
    for layout in layouts:
        refuse_absurd_mass(layout.density.coordinates, posterior)
    return posterior


def _refuse_parameters_out_of_range(
    target: Target, declared: Grid, layouts: Sequence[Layout]
) -> None:
    """An open axis may run past a parameter's range, but the ends that the user gave may not."""
    rng, dimensions = np.random.default_rng(0), []
    for layout in layouts:
        axes = []
        for axis in layout.density.axes(layout.best[:1].T):
            spec, count = axis.spec, 8 * len(layout.names)
            ends = np.where(np.isfinite([spec.low, spec.high]), [spec.low, spec.high], axis.values)
            shares = np.append(rng.choice([1e-9, 1 - 1e-9], count), rng.random(count))
            values = ends[0] + np.append([1e-9, 1 - 1e-9], shares) * (ends[1] - ends[0])
            if spec.step:
                values = spec.origin + np.rint((values - spec.origin) / spec.step) * spec.step
            axes.append(Axis(axis.name, np.append(axis.values, values), spec))
        dimensions.append(Dimension(tuple(axes)))
    grid = declared.replacing(dimensions)
    target.likelihood(grid, target.prior(grid))

"""The posterior over each pair of axes."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from contourpy import contour_generator

from bayesrun.arrays import Array
from bayesrun.figures import scales
from bayesrun.figures.chart import Heat, Mark, Panel, Paths, Style, dots
from bayesrun.figures.colours import RED
from bayesrun.inference import views
from bayesrun.inference.solve import Solution
from bayesrun.inference.views import Side
from bayesrun.text import show

_FEWEST_FOR_CONTOURS = 13
_BLUES = ("#d3e5f3", "#86b9dc", "#2b7bba")


def panels(solution: Solution) -> list[Panel]:
    names = [axis.name for axis in solution.grid.axes if len(axis) > 1]
    if len(names) < 2:
        return []
    sides = [views.side_of(solution, name) for name in names]
    return [_panel(solution, *pair) for pair in combinations(sides, 2)]


def _panel(solution: Solution, across: Side, up: Side) -> Panel:
    heights, mass = (table.T for table in views.pair_heights(solution, across, up))
    x_edges, y_edges = _edges(across), _edges(up)
    if across.names or up.names or min(mass.shape) < _FEWEST_FOR_CONTOURS:
        x, y = _cell_scale(solution, across, x_edges), _cell_scale(solution, up, y_edges)
        return Panel(x, y, [Heat(x_edges, y_edges, heights)], "darker is more probable")
    shares = sorted({0.5, solution.summary["level"], 0.99}, reverse=True)
    contours = contour_generator(
        across.axis.values, up.axis.values, heights, fill_type="OuterOffset"
    )
    marks: list[Mark] = []
    floors = views.enclosing_heights(heights, mass, shares)
    for share, floor, colour in zip(shares, floors, _BLUES, strict=False):
        regions = zip(*contours.filled(floor * (1 - 1e-9), 2), strict=True)
        outlines = [part for points, cuts in regions for part in np.split(points, cuts[1:-1])]
        label = f"{show(100 * share)}% of the probability"
        marks.append(Paths(outlines, Style(colour, label, filled=True)))
    best = [solution.summary["map"][side.axis.name] for side in (across, up)]
    marks.append(dots([best[0]], [best[1]], Style(RED, "MAP", marker="X", size=10)))
    x, y = (
        scales.spanning(side.axis.name, side.axis.values, log=side.log, pad=0.02)
        for side in (across, up)
    )
    return Panel(x, y, marks)


def _edges(side: Side) -> Array:
    if side.names:
        return np.arange(len(side.names) + 1) - 0.5
    at = np.log(side.axis.values) if side.log else side.axis.values
    gaps = np.diff(at) / 2 if len(at) > 1 else np.array([0.5])
    edges = np.concatenate([at[:1] - gaps[0], at[:-1] + gaps[: len(at) - 1], at[-1:] + gaps[-1]])
    return np.exp(edges) if side.log else edges


def _cell_scale(solution: Solution, side: Side, edges: Array) -> scales.Scale:
    if side.names:
        count = len(solution.grid[side.axis.name])
        return scales.categories(side.axis.name, side.names, count)
    scale = scales.Scale(side.axis.name, edges[0], edges[-1], side.log)
    return replace(scale, whole=not (side.axis.values % 1).any())

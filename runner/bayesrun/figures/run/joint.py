"""The posterior over each pair of axes."""

from dataclasses import replace

import numpy as np
from contourpy import contour_generator

from bayesrun.arrays import Array
from bayesrun.figures.drawing import Heat, Mark, Panel, Paths, Style, dots, scales
from bayesrun.figures.drawing.colours import RED
from bayesrun.inference.core.grid import Axis
from bayesrun.inference.solution import Solution
from bayesrun.inference.summaries.pairs import MOST_LABELS, Pair
from bayesrun.text import show

_FEWEST_FOR_CONTOURS = 13
FEWEST_FOR_A_TRIANGLE = 6
_BLUES = ("#d3e5f3", "#86b9dc", "#2b7bba")


def panels(solution: Solution) -> list[Panel]:
    found = [_panel(solution, pair) for pair in solution.pairs]
    return found if len(found) < FEWEST_FOR_A_TRIANGLE else [replace(p, title="") for p in found]


def _panel(solution: Solution, pair: Pair) -> Panel:
    heights, (across, up) = pair.heights.T, pair.axes
    if min(heights.shape) < _FEWEST_FOR_CONTOURS:
        (x, x_edges), (y, y_edges) = _cells(across), _cells(up)
        return Panel(x, y, [Heat(x_edges, y_edges, heights)], "darker is more probable")
    shares = sorted({0.5, solution.model.outline.level, 0.99}, reverse=True)
    mesh = np.meshgrid(across.values, up.values)
    ups = mesh[1] if pair.second_values is None else pair.second_values.T
    contours = contour_generator(mesh[0], ups, heights, fill_type="OuterOffset")
    marks: list[Mark] = []
    for share, floor, colour in zip(shares, pair.heights_enclosing(shares), _BLUES, strict=False):
        regions = zip(*contours.filled(floor * (1 - 1e-9), 2), strict=True)
        outlines = [part for points, cuts in regions for part in np.split(points, cuts[1:-1])]
        label = f"{show(100 * share)}% of the probability"
        marks.append(Paths(outlines, Style(colour, label, filled=True)))
        if pair.second_values is not None:  # A ridge may be thinner than a pixel.
            marks.append(Paths(outlines, Style(colour, width=1.2)))
    best = [solution.map[axis.name] for axis in pair.axes]
    marks.append(
        dots(
            [best[0]],
            [best[1]],
            Style(
                RED,
                "MAP",
                marker="X",
                size=7 if len(solution.pairs) >= FEWEST_FOR_A_TRIANGLE else 10,
            ),
        )
    )
    x, y = (
        scales.spanning(a.name, a.values, log=a.spec.spacing == "log", pad=0.02) for a in pair.axes
    )
    return Panel(x, y, marks)


def _cells(axis: Axis) -> tuple[scales.Scale, Array]:
    """The scale, and the cells' edges on it. Labels and short lists are spaced evenly."""
    count, log = len(axis.values), axis.spec.spacing == "log"
    if axis.spec.values and count <= MOST_LABELS:
        names = (show(axis.shown(i)) for i in range(count))
        scale = scales.categories(axis.name, names, len(axis.spec.values))
        return scale, np.arange(count + 1) - 0.5
    at = np.log(axis.values) if log else axis.values
    gaps = np.diff(at) / 2 if count > 1 else np.array([0.5])
    edges = np.concatenate([at[:1] - gaps[0], at[:-1] + gaps[: count - 1], at[-1:] + gaps[-1]])
    edges = np.exp(edges) if log else edges
    return scales.Scale(axis.name, edges[0], edges[-1], log, not (axis.values % 1).any()), edges

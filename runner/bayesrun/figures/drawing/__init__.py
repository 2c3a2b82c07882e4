"""A chart as plain data: panels of marks. Only `png` and `render` draw it, with matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayesrun.arrays import Array
from bayesrun.figures.drawing.scales import Scale, heights


@dataclass(frozen=True)
class Style:
    """How a mark looks. With a label, it is also an entry of the legend."""

    colour: str
    label: str | None = None
    width: float = 2.2
    dash: str = "-"
    marker: str = ""
    size: float = 6
    alpha: float = 1
    filled: bool = False


@dataclass(frozen=True)
class Line:
    """With a width of 0, only its markers."""

    x: ArrayLike
    y: ArrayLike
    style: Style


@dataclass(frozen=True)
class Paths:
    """Many arrays of points: lines, or the outlines of one shape if the style is filled."""

    points: Sequence[Array]
    style: Style


@dataclass(frozen=True)
class Heat:
    x_edges: Array
    y_edges: Array
    shares: Array
    """Of the highest value, with a row for each y."""


Mark: TypeAlias = Line | Paths | Heat


@dataclass(frozen=True)
class Panel:
    x: Scale
    y: Scale
    marks: Sequence[Mark]
    title: str = ""

    @classmethod
    def of_bars(cls, x: Scale, groups: Sequence[tuple[ArrayLike, Style]], title: str = "") -> Self:
        """At each category of x, a bar for each group's probability."""
        at, edges = np.arange(len(x.names)), np.linspace(-0.4, 0.4, len(groups) + 1)
        marks = [bars(at + edges[i], at + edges[i + 1], *group) for i, group in enumerate(groups)]
        peak = np.nanmax([np.asarray(tops) for tops, _ in groups])
        return cls(x, heights("probability", peak), marks, title)


@dataclass(frozen=True)
class Chart:
    heading: str
    panels: Sequence[Panel]
    shares_legend: bool = False
    is_triangle: bool = False
    """Rows of 1, 2, 3, ... panels. Those in a row share their y, and those in a column their x."""


def dots(x: ArrayLike, y: ArrayLike, style: Style) -> Line:
    return Line(x, y, replace(style, width=0, marker=style.marker or "o"))


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, style: Style) -> Paths:
    rows = np.column_stack(np.broadcast_arrays(x, low, high))
    rows = rows[np.isfinite(rows).all(1)]
    outline = np.concatenate([rows[:, [0, 1]], rows[::-1, [0, 2]]])
    return Paths([outline] if len(rows) else [], replace(style, filled=True))


def bars(left: ArrayLike, right: ArrayLike, top: ArrayLike, style: Style) -> Paths:
    corners = np.broadcast_arrays(left, 0.0, left, top, right, top, right, 0.0)
    outlines = np.column_stack(corners).reshape(-1, 4, 2)
    return Paths(list(outlines[np.isfinite(outlines).all((1, 2))]), replace(style, filled=True))


def whiskers(x: ArrayLike, low: ArrayLike, high: ArrayLike, style: Style) -> Paths:
    ends = np.column_stack(np.broadcast_arrays(x, low, x, high)).reshape(-1, 2, 2)
    return Paths(list(ends[np.isfinite(ends).all((1, 2))]), style)

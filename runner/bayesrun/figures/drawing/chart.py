"""A figure as plain data: panels of marks. Nothing here draws."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayesrun.arrays import Array
from bayesrun.figures.drawing.colours import BLUE, INK, ORANGE
from bayesrun.figures.drawing.scales import Scale
from bayesrun.result_text import RULE_NAMES

MOST_PANELS = 16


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


# The rules often agree, so each must show through those drawn after it.
RULE_STYLES = {
    "bayes": Style(BLUE, RULE_NAMES["bayes"], width=3.2),
    "map": Style(ORANGE, RULE_NAMES["map"], width=2.6, dash="--"),
    "ml": Style(INK, RULE_NAMES["ml"], width=1.6, dash=":"),
}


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


@dataclass(frozen=True)
class PanelFrame:
    x: Scale
    y: Scale
    legend: tuple[Style, ...]
    has_title: bool


@dataclass(frozen=True)
class Frame:
    """All of a chart but its marks and its panels' titles, which change from run to run."""

    heading: str
    panels: tuple[PanelFrame, ...]
    legend: tuple[Style, ...]

    def without_limits(self) -> "Frame":
        def bare(scale: Scale) -> Scale:
            return replace(scale, low=0, high=0, whole=False)

        return replace(
            self, panels=tuple(replace(p, x=bare(p.x), y=bare(p.y)) for p in self.panels)
        )


@dataclass(frozen=True)
class Chart:
    heading: str
    panels: Sequence[Panel]
    shares_legend: bool = False

    @property
    def shown(self) -> Sequence[Panel]:
        return self.panels[:MOST_PANELS]

    def frame(self) -> Frame:
        heading = self.heading
        if len(self.panels) > MOST_PANELS:
            heading += f" (the first {MOST_PANELS} of {len(self.panels)} panels)"
        legends = [_legend(panel.marks) for panel in self.shown]
        shared: tuple[Style, ...] = ()
        if self.shares_legend or len(set(legends)) == 1:
            shared = _legend(mark for panel in self.shown for mark in panel.marks)
        panels = (
            PanelFrame(panel.x, panel.y, () if shared else legend, bool(panel.title))
            for panel, legend in zip(self.shown, legends, strict=True)
        )
        return Frame(heading, tuple(panels), shared)


def _legend(marks: Iterable[Mark]) -> tuple[Style, ...]:
    entries: dict[tuple[str, str], Style] = {}
    for mark in marks:
        if not isinstance(mark, Heat) and mark.style.label is not None:
            entries.setdefault((mark.style.label, mark.style.colour), mark.style)
    return tuple(entries.values())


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


def grouped_bars(x: Array, groups: Sequence[tuple[ArrayLike, Style]], width: float) -> list[Mark]:
    """At each x, a bar for each group, together as wide as `width`."""
    edges = np.linspace(-width / 2, width / 2, len(groups) + 1)
    return [bars(x + edges[i], x + edges[i + 1], *group) for i, group in enumerate(groups)]


def whiskers(x: ArrayLike, low: ArrayLike, high: ArrayLike, style: Style) -> Paths:
    ends = np.column_stack(np.broadcast_arrays(x, low, x, high)).reshape(-1, 2, 2)
    return Paths(list(ends[np.isfinite(ends).all((1, 2))]), style)

"""Places a frame's parts, in pixels, from the widths of its text. No trial drawing is needed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bayesrun.figures.drawing import Chart, Heat, Panel, Style
from bayesrun.figures.drawing.lettering import Lettering, fit
from bayesrun.figures.drawing.scales import Scale
from bayesrun.figures.drawing.ticks import tick_labels

HEADING_SIZE, TITLE_SIZE, SMALL_SIZE = 15, 12.5, 11
SLANT = 45
EDGE = 14
_MOST_PANELS, _MOST_TICKS = 16, 9
_HEADING, _TITLE, _LINE, _LEGEND_ROW, _LEGEND_KEY = 44, 28, 17, 22, 62
_TRIANGLE_CELL = 170
_LONGEST_NAME, _USUAL_NUMBER, _LEAST_HEIGHT = 150, 46, 180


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
    is_triangle: bool = False

    def without_limits(self) -> "Frame":
        def bare(scale: Scale) -> Scale:
            return replace(scale, low=0, high=0, whole=False)

        panels = (replace(panel, x=bare(panel.x), y=bare(panel.y)) for panel in self.panels)
        return replace(self, panels=tuple(panels))


@dataclass(frozen=True)
class Legend:
    entries: tuple[tuple[Style, Lettering], ...]
    columns: int
    width: int

    @property
    def height(self) -> int:
        return math.ceil(len(self.entries) / self.columns) * _LEGEND_ROW + 6 * bool(self.entries)


@dataclass(frozen=True)
class Ticks:
    """Layouts that differ only in their ticks' values are equal, and can share a figure."""

    most: int = field(compare=False)
    """For numbers, how many intervals at most."""
    names: dict[int, Lettering] = field(compare=False)
    widest: float = field(compare=False)
    slanted: bool = False
    is_labelled: bool = True

    @property
    def depth(self) -> float:
        """How far the labels of an x axis reach below it."""
        return 8 + _LINE + self.slanted * self.widest * math.sin(math.radians(SLANT))


@dataclass(frozen=True)
class Place:
    left: int
    bottom: int
    width: int
    height: int
    legend_top: tuple[int, int]
    """The middle of its upper edge."""
    x_ticks: Ticks
    y_ticks: Ticks
    legend: Legend


@dataclass(frozen=True)
class Layout:
    width: int
    height: int
    places: tuple[Place, ...]
    legend: Legend


def frame_of(chart: Chart) -> Frame:
    """It has only the first panels of a chart with too many."""
    heading, shown = chart.heading, chart.panels[: None if chart.is_triangle else _MOST_PANELS]
    if len(shown) < len(chart.panels):
        heading += f" (the first {len(shown)} of {len(chart.panels)} panels)"
    legends = [_labelled([panel]) for panel in shown]
    shared = _labelled(shown) if chart.shares_legend or len(set(legends)) == 1 else ()
    panels = (
        PanelFrame(panel.x, panel.y, () if shared else legend, bool(panel.title))
        for panel, legend in zip(shown, legends, strict=True)
    )
    return Frame(heading, tuple(panels), shared, chart.is_triangle)


def _labelled(panels: Sequence[Panel]) -> tuple[Style, ...]:
    entries: dict[tuple[str, str], Style] = {}
    for mark in (mark for panel in panels for mark in panel.marks):
        if not isinstance(mark, Heat) and mark.style.label is not None:
            entries.setdefault((mark.style.label, mark.style.colour), mark.style)
    return tuple(entries.values())


def lay_out(frame: Frame) -> Layout:
    if frame.is_triangle:
        return _lay_out_triangle(frame)
    count = len(frame.panels)
    columns = count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4
    rows = [range(start, min(start + columns, count)) for start in range(0, count, columns)]
    width = 960 if count <= 2 else max(1280, 400 * columns)
    legend = _legend(frame.legend, width - 2 * EDGE)
    cell = (width - EDGE) // columns
    y_ticks = [_y_ticks(panel.y, 7 if len(rows) == 1 else 6) for panel in frame.panels]
    margins = [_margins(*pair, cell) for pair in zip(frame.panels, y_ticks, strict=True)]
    lefts = [max(left for left, _ in margins[i % columns :: columns]) for i in range(count)]
    widths = [cell - left - right for left, (_, right) in zip(lefts, margins, strict=True)]
    x_ticks = [_x_ticks(p.x, room) for p, room in zip(frame.panels, widths, strict=True)]
    legends = [_legend(panel.legend, cell - EDGE) for panel in frame.panels]
    titles = [_TITLE * any(frame.panels[i].has_title for i in row) + 8 for row in rows]
    keys = [max(legends[i].height for i in row) for row in rows]
    feet = [max(round(x_ticks[i].depth) + _LINE + 18 for i in row) for row in rows]
    taken = _HEADING + sum(titles + keys + feet) + legend.height + 4
    slide = 540 if len(rows) == 1 else 720
    height = max((slide - taken) // len(rows), _LEAST_HEIGHT + 100 * (len(rows) == 1))
    total = max(taken + height * len(rows), slide)
    places, top = [], total - _HEADING
    for row, title, key, foot in zip(rows, titles, keys, feet, strict=True):
        bottom = top - title - height
        for column, i in enumerate(row):
            left = column * cell + lefts[i]
            middle = min(left + widths[i] // 2, (column + 1) * cell - legends[i].width // 2)
            box = left, bottom, widths[i], height
            places.append(Place(*box, (middle, bottom - foot), x_ticks[i], y_ticks[i], legends[i]))
        top = bottom - foot - key
    return Layout(width, total, tuple(places), legend)


def _lay_out_triangle(frame: Frame) -> Layout:
    """Only the left column and the bottom row have labels."""
    side = math.isqrt(2 * len(frame.panels))
    cell = max(_TRIANGLE_CELL, 840 // side)
    room = cell - EDGE
    x_ticks = [_x_ticks(panel.x, room) for panel in frame.panels[-side:]]
    y_ticks = [_y_ticks(frame.panels[row * (row + 1) // 2].y, 5) for row in range(side)]
    widest = max(_USUAL_NUMBER, *(ticks.widest for ticks in y_ticks))
    left = round(EDGE + _LINE + 20 + widest)
    width = left + side * cell + EDGE
    legend, none = _legend(frame.legend, width - 2 * EDGE), _legend((), room)
    foot = round(max(ticks.depth for ticks in x_ticks)) + _LINE + 22 + legend.height
    places = [
        Place(
            *(left + column * cell, foot + (side - 1 - row) * cell, room, room),
            legend_top=(0, 0),
            x_ticks=replace(x_ticks[column], is_labelled=row == side - 1),
            y_ticks=replace(y_ticks[row], widest=widest, is_labelled=column == 0),
            legend=none,
        )
        for row in range(side)
        for column in range(row + 1)
    ]
    return Layout(width, foot + side * cell + _HEADING, tuple(places), legend)


def _margins(panel: PanelFrame, y_ticks: Ticks, cell: int) -> tuple[int, int]:
    """Room for the y axis, and for labels of the x axis that hang over its ends."""
    left = EDGE + _LINE + 20 + max(y_ticks.widest, _USUAL_NUMBER)
    overhang = 0 if panel.x.names else _number_ticks(panel.x, _MOST_TICKS).widest / 2
    right = max(overhang, _USUAL_NUMBER / 2)
    x_ticks = _x_ticks(panel.x, cell - left - right)
    if x_ticks.slanted:
        overhang = x_ticks.widest * math.cos(math.radians(SLANT))
    return round(max(left, EDGE + overhang)), round(right)


def _number_ticks(scale: Scale, most: int) -> Ticks:
    widths = (fit(label, SMALL_SIZE).width for label in tick_labels(scale, most))
    return Ticks(most, {}, max(widths, default=0))


def _name_ticks(scale: Scale, most: int, longest: float, slanted: bool = False) -> Ticks:
    shown = range(0, len(scale.names), math.ceil(len(scale.names) / most))
    names = {i: fit(scale.names[i], SMALL_SIZE, longest) for i in shown}
    return Ticks(most, names, max(name.width for name in names.values()), slanted)


def _y_ticks(scale: Scale, most: int) -> Ticks:
    return _name_ticks(scale, 12, 110) if scale.names else _number_ticks(scale, most)


def _x_ticks(scale: Scale, room: float) -> Ticks:
    if scale.names:
        level = _name_ticks(scale, max(int(room / 16), 1), room)
        if (level.widest + 6) * len(level.names) <= room:
            return level
        return _name_ticks(scale, max(int(room / 22), 1), _LONGEST_NAME, slanted=True)
    for most in range(_MOST_TICKS, 2, -1):
        found, count = _number_ticks(scale, most), len(tick_labels(scale, most))
        if count > 1 and (found.widest + 18) * (count + scale.log) <= room:
            return found
    return replace(_number_ticks(scale, 6), slanted=True)


def _legend(styles: tuple[Style, ...], room: float) -> Legend:
    longest = room / (2 if len(styles) > 5 else 1) - _LEGEND_KEY
    labels = [fit(style.label or "", SMALL_SIZE, longest) for style in styles]
    entries = tuple(zip(styles, labels, strict=True))
    for depth in range(1, len(labels) + 1):
        columns = math.ceil(len(labels) / depth)
        # matplotlib fills columns in turn, and makes the first ones the longer.
        widths = map(max, np.array_split([label.width for label in labels], columns))
        if (width := sum(widths) + _LEGEND_KEY * columns - 18) <= room:
            return Legend(entries, columns, round(width))
    return Legend(entries, 1, round(room))

"""Turns a chart into matplotlib's artists."""

import io
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, QuadMesh
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.ticker import NullLocator

from bayesrun.figures.drawing import Chart, Heat, Line, Mark, Style, layout
from bayesrun.figures.drawing.colours import GREY, INK
from bayesrun.figures.drawing.layout import Frame, Layout, Legend, Place, Ticks
from bayesrun.figures.drawing.lettering import DPI, FAMILY, fit
from bayesrun.figures.drawing.scales import Scale
from bayesrun.figures.drawing.ticks import ShortLabels, locator

_TITLE_GAP = 12
_DRAWING = ("agg", "axes", "figure", "font", "grid", "legend", "lines", "markers", "patch", "path")
_SETTINGS: dict[Any, Any] = {
    key: matplotlib.rcParamsDefault[key]
    for key in matplotlib.rcParamsDefault
    if key.startswith((*_DRAWING, "text", "xtick", "ytick"))
} | {
    "font.family": [FAMILY],
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.titley": 1.0,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "lines.solid_capstyle": "butt",
    "grid.color": "#ebebeb",
    **{f"{side}tick.color": GREY for side in "xy"},
    **{f"{side}tick.labelcolor": INK for side in "xy"},
    **{f"{side}tick.labelsize": layout.SMALL_SIZE for side in "xy"},
}


def house_style() -> AbstractContextManager[None]:
    """Artists made inside it owe nothing to the user's matplotlibrc, which is then restored."""
    current = matplotlib.rcParams
    return matplotlib.rc_context({k: v for k, v in _SETTINGS.items() if current[k] != v})


class NotebookFigure(Figure):
    """Jupyter shows a plain Figure only once pyplot has been imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        with house_style():
            self.savefig(image, format="png", dpi=DPI)
        return image.getvalue()


def draw(chart: Chart) -> Figure:
    with house_style():
        frame = layout.frame_of(chart)
        plan = layout.lay_out(frame)
        figure = draw_frame(frame, plan)
        set_limits(figure, frame, plan)
        for axes, panel, place in zip(figure.axes, chart.panels, plan.places, strict=False):
            for artist in map(artist_of, panel.marks):
                if isinstance(artist, Line2D):
                    axes.add_line(artist)
                else:
                    axes.add_artist(artist)
            title = title_of(panel.title, place)
            pad = _TITLE_GAP * 72 / DPI
            font = title.get_fontproperties()
            axes.set_title(title.get_text(), pad=pad, font=font, parse_math=False)
    return figure


def draw_frame(frame: Frame, plan: Layout) -> Figure:
    """All that does not depend on the scales' limits."""
    width, height = plan.width, plan.height
    # The extra hundredth of a pixel keeps rounding from losing a whole one.
    figure = NotebookFigure(((width + 0.01) / DPI, (height + 0.01) / DPI), DPI)
    FigureCanvasAgg(figure)
    heading = fit(frame.heading, layout.HEADING_SIZE, width - 2 * layout.EDGE, layout.TITLE_SIZE)
    figure.suptitle(heading.text, x=0.5, y=1 - 32 / height, va="baseline", **heading.font)
    for panel, at in zip(frame.panels, plan.places, strict=True):
        box = at.left / width, at.bottom / height, at.width / width, at.height / height
        axes = figure.add_axes(box)
        if panel.x.log:
            axes.set_xscale("log")
        if panel.y.log:
            axes.set_yscale("log")
        axes.yaxis.grid(not panel.y.names and not frame.is_triangle)
        _label(axes.xaxis, panel.x, at.x_ticks, at.width)
        _label(axes.yaxis, panel.y, at.y_ticks, at.height + 30)
        x, y = at.legend_top
        _add_legend(axes, at.legend, ((x - at.left) / at.width, (y - at.bottom) / at.height))
    _add_legend(figure, plan.legend, (0.5, (plan.legend.height + 4) / height))
    return figure


def _label(axis: Axis, scale: Scale, marked: Ticks, room: float) -> None:
    title = fit(scale.title, layout.TITLE_SIZE, room, 10)
    axis.set_label_text(title.text * marked.is_labelled, **title.font)
    axis.set_minor_locator(NullLocator())
    if not marked.is_labelled:
        axis.set_ticks([])
    elif scale.names:
        axis.set_ticks(list(marked.names), [name.text for name in marked.names.values()])
        for tick, name in zip(axis.get_major_ticks(), marked.names.values(), strict=True):
            tick.label1.update(name.font)


def set_limits(figure: Figure, frame: Frame, plan: Layout) -> None:
    for axes, panel, at in zip(figure.axes, frame.panels, plan.places, strict=True):
        axes.set_xlim(panel.x.low, panel.x.high)
        axes.set_ylim(panel.y.low, panel.y.high)
        # Fixed places spare measuring every tick label at every draw.
        axes.xaxis.set_label_coords(0.5, -(at.x_ticks.depth + 6) / at.height)
        axes.yaxis.set_label_coords(-(at.y_ticks.widest + 18) / at.width, 0.5)
        _set_ticks(axes.xaxis, panel.x, at.x_ticks)
        _set_ticks(axes.yaxis, panel.y, at.y_ticks)


def _set_ticks(axis: Axis, scale: Scale, marked: Ticks) -> None:
    if marked.is_labelled and not scale.names:
        axis.set_major_locator(locator(scale, marked.most))
        axis.set_major_formatter(ShortLabels(scale.log))
    # Ticks are made when first asked for, which must be while the house style holds.
    for tick in axis.get_major_ticks():
        if marked.slanted:
            tick.label1.update({"rotation": layout.SLANT, "ha": "right", "rotation_mode": "anchor"})


def _add_legend(host: Axes | Figure, legend: Legend, anchor: tuple[float, float]) -> None:
    if not legend.entries:
        return
    drawn = host.legend(
        [_key(style) for style, _ in legend.entries],
        ["-"] * len(legend.entries),
        loc="upper center",
        bbox_to_anchor=anchor,
        ncols=legend.columns,
        fontsize=layout.SMALL_SIZE,
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        labelspacing=0.35,
        columnspacing=1.3,
        handlelength=2.2,
        handletextpad=0.5,
    )
    # Labels are set afterwards, since a legend may drop one that starts with an underscore.
    for text, (_, label) in zip(drawn.get_texts(), legend.entries, strict=True):
        text.update({"text": label.text, **label.font})


def _key(style: Style) -> Artist:
    if style.filled:
        return Patch(**_fill(style))
    return artist_of(Line([], [], replace(style, alpha=max(style.alpha, 0.7))))


def _fill(style: Style) -> dict[str, Any]:
    return {"facecolor": style.colour, "alpha": style.alpha, "linewidth": 0, "label": style.label}


def artist_of(mark: Mark) -> Artist:
    """All have one z-order, so that marks are drawn in the order given."""
    if isinstance(mark, Heat):
        corners = np.stack(np.meshgrid(mark.x_edges, mark.y_edges), -1)
        shades: dict[str, Any] = {"array": mark.shares, "cmap": "Blues", "clim": (0, 1)}
        return QuadMesh(corners, antialiased=False, zorder=2, **shades)
    style = mark.style
    stroke: dict[str, Any] = {"color": style.colour, "alpha": style.alpha, "label": style.label}
    stroke |= {"linewidth": style.width, "linestyle": style.dash if style.width else "none"}
    if isinstance(mark, Line):
        edge = 1.8 if style.marker in ("|", "_", "x") else 0
        marker = style.marker or "none"
        return Line2D(mark.x, mark.y, marker=marker, markersize=style.size, mew=edge, **stroke)
    if not style.filled:
        return LineCollection(mark.points, zorder=2, **stroke)
    outlines = (Path(np.concatenate([points, points[:1]]), closed=True) for points in mark.points)
    return PathPatch(Path.make_compound_path(*outlines), zorder=2, **_fill(style))


def title_of(title: str, place: Place) -> Text:
    """Placed in pixels."""
    fitted = fit(title, layout.TITLE_SIZE, place.width + 20, 9.5)
    x, y = place.left + place.width / 2, place.bottom + place.height + _TITLE_GAP
    return Text(x, y, fitted.text, ha="center", **fitted.font)

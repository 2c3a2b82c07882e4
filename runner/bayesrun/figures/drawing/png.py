"""Saves charts quickly, by drawing only what the last similar chart lacked.

Making a figure costs far more than drawing its ticks, and a sweep's runs often share even those.
Every image is built in the same three layers, so it cannot depend on what was drawn before.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import cast

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Transform
from PIL import Image

from bayesrun.arrays import Array
from bayesrun.figures.drawing.chart import Chart, Frame, Line, Panel, Style
from bayesrun.figures.drawing.colours import INK
from bayesrun.figures.drawing.layout import Layout, lay_out
from bayesrun.figures.drawing.lettering import DPI
from bayesrun.figures.drawing.render import artist_of, draw_frame, house_style, set_limits, title_of
from bayesrun.figures.drawing.scales import Scale


@dataclass(frozen=True)
class _Backdrop:
    figure: Figure
    plan: Layout
    pixels: Array
    to_pixels: list[Transform]


def save(chart: Chart, path: Path) -> None:
    with house_style():
        Image.fromarray(_pixels(chart)).convert("RGB").save(path, "png", compress_level=1)


def rehearse() -> None:
    """Draw a little of everything, to fill matplotlib's caches."""
    scale = Scale("x", 0, 1)
    with house_style():
        _pixels(Chart("x", [Panel(scale, scale, [Line([0, 1], [0, 1], Style(INK, "x"))], "x")]))


def _pixels(chart: Chart) -> Array:
    backdrop = _with_ticks(chart.frame())
    figure, plan = backdrop.figure, backdrop.plan
    renderer = _renderer(plan, backdrop.pixels)
    for i, panel in enumerate(chart.shown):
        marks = [artist_of(mark) for mark in panel.marks]
        for artist in marks:
            artist.set_transform(backdrop.to_pixels[i])
            artist.set_clip_box(figure.axes[i].bbox)
        for artist in (*marks, title_of(panel.title, plan.places[i])):
            artist.set_figure(figure)
            artist.draw(renderer)
    return _buffer(renderer)


def _buffer(renderer: RendererAgg) -> Array:
    return np.asarray(renderer.buffer_rgba())  # type: ignore[no-untyped-call]


def _renderer(plan: Layout, pixels: Array | int) -> RendererAgg:
    renderer = _canvas(plan.width, plan.height)
    _buffer(renderer)[...] = pixels
    return renderer


@lru_cache(maxsize=4)
def _canvas(width: int, height: int) -> RendererAgg:
    """matplotlib keeps its measurements of text for each renderer."""
    return RendererAgg(width, height, DPI)  # type: ignore[no-untyped-call]


@lru_cache(maxsize=24)
def _with_ticks(frame: Frame) -> _Backdrop:
    plan = lay_out(frame)
    figure, pixels = _without_ticks(frame.without_limits(), plan)
    set_limits(figure, frame, plan)
    renderer = _renderer(plan, pixels)
    for axes in figure.axes:
        for artist in (axes.xaxis, axes.yaxis, *axes.spines.values()):
            artist.draw(renderer)
    to_pixels = [cast(Transform, axes.transData.frozen()) for axes in figure.axes]
    return _Backdrop(figure, plan, _buffer(renderer).copy(), to_pixels)


@lru_cache(maxsize=12)
def _without_ticks(frame: Frame, plan: Layout) -> tuple[Figure, Array]:
    figure, renderer = draw_frame(frame, plan), _renderer(plan, 255)
    for artist in (*figure.texts, *figure.legends, *(axes.get_legend() for axes in figure.axes)):
        if artist:
            artist.draw(renderer)
    return figure, _buffer(renderer).copy()

"""Saves charts quickly, by drawing only what the last similar chart lacked.

Making a figure costs far more than drawing its ticks, and a sweep's runs often share even those.
Every image is built in the same three layers, so it cannot depend on what was drawn before.
"""

from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from PIL import Image

from bayesrun.arrays import Array
from bayesrun.figures.drawing import Chart
from bayesrun.figures.drawing.layout import Frame, Layout, frame_of, lay_out
from bayesrun.figures.drawing.lettering import DPI
from bayesrun.figures.drawing.render import artist_of, draw_frame, house_style, set_limits, title_of


def save(chart: Chart, file: Path | BinaryIO) -> None:
    with house_style():
        figure, plan, pixels, to_pixels = _with_ticks(frame_of(chart))
        renderer = _renderer(plan, pixels)
        for i, panel in enumerate(chart.panels[: len(plan.places)]):
            marks = [artist_of(mark) for mark in panel.marks]
            for artist in marks:
                artist.set_transform(to_pixels[i])
                artist.set_clip_box(figure.axes[i].bbox)
            for artist in (*marks, title_of(panel.title, plan.places[i])):
                artist.set_figure(figure)
                artist.draw(renderer)
    Image.fromarray(_buffer(renderer)).convert("RGB").save(file, "png", compress_level=1)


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
def _with_ticks(frame: Frame) -> tuple[Figure, Layout, Array, list[Any]]:
    """The list holds each panel's transform, since the next frame may move the figure's limits."""
    plan = lay_out(frame)
    figure, pixels = _without_ticks(frame.without_limits(), plan)
    set_limits(figure, frame, plan)
    renderer = _renderer(plan, pixels)
    for axes in figure.axes:
        for artist in (axes.xaxis, axes.yaxis, *axes.spines.values()):
            artist.draw(renderer)
    to_pixels = [axes.transData.frozen() for axes in figure.axes]
    return figure, plan, _buffer(renderer).copy(), to_pixels


@lru_cache(maxsize=12)
def _without_ticks(frame: Frame, plan: Layout) -> tuple[Figure, Array]:
    figure, renderer = draw_frame(frame, plan), _renderer(plan, 255)
    for artist in (*figure.texts, *figure.legends, *(axes.get_legend() for axes in figure.axes)):
        if artist:
            artist.draw(renderer)
    return figure, _buffer(renderer).copy()

"""Saves charts quickly: a frame is rasterised once, and each run draws only its marks on a copy."""

from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox, Transform
from PIL import Image

from bayesrun.arrays import Array
from bayesrun.figures.chart import Chart, Frame, Line, Panel, Style
from bayesrun.figures.colours import INK
from bayesrun.figures.layout import Layout, lay_out
from bayesrun.figures.lettering import DPI
from bayesrun.figures.render import artist_of, draw_frame, house_style, title_of
from bayesrun.figures.scales import Scale


@dataclass(frozen=True)
class _Backdrop:
    plan: Layout
    pixels: Array
    to_pixels: list[Transform]
    boxes: list[Bbox]


@lru_cache(maxsize=24)
def _backdrop(frame: Frame) -> _Backdrop:
    plan = lay_out(frame)
    figure = draw_frame(frame, plan)
    renderer = RendererAgg(plan.width, plan.height, DPI)
    figure.draw(renderer)
    return _Backdrop(
        plan,
        np.array(renderer.buffer_rgba()),
        [axes.transData.frozen() for axes in figure.axes],
        [axes.bbox.frozen() for axes in figure.axes],
    )


def save(chart: Chart, path: Path | BytesIO) -> None:
    with house_style():
        backdrop = _backdrop(chart.frame())
        plan = backdrop.plan
        renderer = RendererAgg(plan.width, plan.height, DPI)
        pixels = np.asarray(renderer.buffer_rgba())
        pixels[...] = backdrop.pixels
        for i, panel in enumerate(chart.shown):
            for artist in map(artist_of, panel.marks):
                artist.set_transform(backdrop.to_pixels[i])
                artist.set_clip_box(backdrop.boxes[i])
                artist.set_figure(_host())
                artist.draw(renderer)
            title = title_of(panel.title, plan.places[i])
            title.set_figure(_host())
            title.draw(renderer)
    image = Image.frombytes("RGB", (plan.width, plan.height), pixels.data, "raw", "RGBX")
    image.save(path, "PNG", compress_level=1)


@lru_cache(maxsize=1)
def _host() -> Figure:
    """Artists ask their figure for its resolution."""
    return Figure(dpi=DPI)


def rehearse() -> None:
    """Draw a little of everything, to fill matplotlib's and Pillow's caches."""
    scale = Scale("x", 0, 1)
    save(Chart("x", [Panel(scale, scale, [Line([0, 1], [0, 1], Style(INK, "x"))], "x")]), BytesIO())

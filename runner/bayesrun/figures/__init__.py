"""Figures of runs and sweeps. matplotlib is imported only when one is drawn."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bayesrun.errors import BayesrunError
from bayesrun.figures.drawing import Chart, Line, Panel, Style, scales
from bayesrun.figures.run import joint, posterior, prediction, progress
from bayesrun.figures.sweep.overlay import posteriors_chart
from bayesrun.figures.sweep.runs import SweepRun as SweepRun
from bayesrun.figures.sweep.summaries import summaries_chart
from bayesrun.inference.solution import Solution

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HEADINGS = {
    "posterior": "prior and posterior",
    "joint": "joint posterior",
    "trace": "learning from each observation",
    "prediction": "predictions",
    "scores": "average loss of each prediction (lower is better)",
}
_SWEEP_CHARTS = {"posteriors": posteriors_chart, "summaries": summaries_chart}
RUN_FIGURES, SWEEP_FIGURES = tuple(_HEADINGS), tuple(_SWEEP_CHARTS)


@np.errstate(all="ignore")
def save_run_figure(solution: Solution, name: str, path: Path) -> None:
    """Writes nothing if the figure does not apply to the run."""
    from bayesrun.figures.drawing.png import save

    if chart := _chart(solution, name):
        save(chart, path)


def figure(solution: Solution, name: str) -> "Figure":
    """A new Figure, the caller's to edit."""
    from bayesrun.figures.drawing.render import draw

    if name in _HEADINGS and (chart := _chart(solution, name)):
        return draw(chart)
    available = ", ".join(other for other in _HEADINGS if _chart(solution, other))
    raise BayesrunError(f"This run has no figure {name!r}. Choose from: {available}.")


@np.errstate(all="ignore")
def save_sweep_figure(runs: Sequence[SweepRun], name: str, path: Path) -> None:
    """Writes nothing if the figure does not apply to the runs."""
    from bayesrun.figures.drawing.png import save

    if runs and (chart := _SWEEP_CHARTS[name](runs)).panels:
        save(chart, path)


def warm_up() -> None:
    """Import matplotlib and load its fonts, so that forked workers need not."""
    from bayesrun.figures.drawing.png import save

    scale, line = scales.Scale("x", 0, 1), Line([0, 1], [0, 1], Style("black", "x"))
    save(Chart("x", [Panel(scale, scale, [line], "x")]), io.BytesIO())


@np.errstate(all="ignore")
def _chart(solution: Solution, name: str) -> Chart | None:
    describers = {
        "posterior": posterior.panels,
        "joint": joint.panels,
        "trace": progress.trace_panels,
        "prediction": prediction.panels,
        "scores": progress.score_panels,
    }
    panels = describers[name](solution)
    heading, experiment = _HEADINGS[name], solution.model.outline.name
    heading = f"{experiment}: {heading}" if experiment else heading.capitalize()
    is_triangle = name == "joint" and len(panels) >= joint.FEWEST_FOR_A_TRIANGLE
    return Chart(heading, panels, name in ("posterior", "joint"), is_triangle) if panels else None

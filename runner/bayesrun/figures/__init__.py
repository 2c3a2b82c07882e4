"""Figures of runs and sweeps. matplotlib is imported only when one is drawn."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bayesrun.errors import BayesrunError
from bayesrun.figures.runs import SweepRun

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bayesrun.figures.chart import Chart, Panel
    from bayesrun.inference.solve import Solution

__all__ = ["SweepRun", "figure", "save_run_figures", "save_sweep_figures", "warm_up"]

_HEADINGS = {
    "posterior": "prior and posterior",
    "joint": "joint posterior",
    "trace": "learning from each observation",
    "prediction": "predictions",
    "scores": "average loss of each prediction (lower is better)",
}


def save_run_figures(solution: "Solution", folder: Path) -> None:
    """Write NAME.png for each figure that applies to the run."""
    from bayesrun.figures.png import save

    save({folder / f"{name}.png": chart for name in _HEADINGS if (chart := _chart(solution, name))})


def figure(solution: "Solution", name: str) -> "Figure":
    """A new Figure, the caller's to edit."""
    from bayesrun.figures.render import draw

    if name in _HEADINGS and (chart := _chart(solution, name)):
        return draw(chart)
    available = ", ".join(other for other in _HEADINGS if _chart(solution, other))
    raise BayesrunError(f"This run has no figure {name!r}. Choose from: {available}.")


def save_sweep_figures(runs: Sequence[SweepRun], folder: Path) -> list[Path]:
    """Write posteriors.png and summaries.png, and return those written."""
    from bayesrun.figures.overlay import posteriors_chart
    from bayesrun.figures.png import save
    from bayesrun.figures.summaries import summaries_chart

    with np.errstate(all="ignore"):
        charts = {"posteriors": posteriors_chart(runs), "summaries": summaries_chart(runs)}
    drawn = {folder / f"{name}.png": chart for name, chart in charts.items() if chart.panels}
    save(drawn)
    return list(drawn)


def warm_up() -> None:
    """Import matplotlib and load its fonts, so that forked workers need not."""
    from bayesrun.figures import joint, posterior, prediction, progress  # noqa: F401
    from bayesrun.figures.png import rehearse

    rehearse()


@np.errstate(all="ignore")
def _chart(solution: "Solution", name: str) -> "Chart | None":
    from bayesrun.figures import joint, posterior, prediction, progress
    from bayesrun.figures.chart import Chart

    describers: dict[str, Callable[[Solution], list[Panel]]] = {
        "posterior": posterior.panels,
        "joint": joint.panels,
        "trace": progress.trace_panels,
        "prediction": prediction.panels,
        "scores": progress.score_panels,
    }
    panels = describers[name](solution)
    heading, experiment = _HEADINGS[name], solution.model.outline.name
    heading = f"{experiment}: {heading}" if experiment else heading.capitalize()
    return Chart(heading, panels, name in ("posterior", "joint")) if panels else None

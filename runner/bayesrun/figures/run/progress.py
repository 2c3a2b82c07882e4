"""Figures along the observations: the trace of one history, and the scores of many."""

from dataclasses import replace

import numpy as np

from bayesrun.arrays import Array
from bayesrun.figures.curves import likeliest
from bayesrun.figures.drawing import Line, Mark, Panel, Style, band, scales
from bayesrun.figures.drawing.colours import BLUE, GREY, PALETTE
from bayesrun.figures.run import RULE_STYLES
from bayesrun.inference.core.grid import Axis
from bayesrun.inference.core.sums import spread
from bayesrun.inference.sequential.scores import Scores
from bayesrun.inference.sequential.trace import MOST_VALUES
from bayesrun.inference.solution import Solution
from bayesrun.text import show

_MOST_MARKED_STEPS, _MOST_OUTCOMES, _MOST_SCORED_STEPS = 25, 3, 100
_SCORE_TITLES = {"brier": "Brier score", "log_loss": "log loss (where finite)"}


def trace_panels(solution: Solution) -> list[Panel]:
    if not solution.data.rows:
        return []
    trace = solution.trace
    x = scales.spanning("observations seen", trace["step"], whole=True, pad=0.02)
    panels = [
        _axis_panel(solution, axis, x)
        for axis in solution.posterior.grid.axes.values()
        if (len(axis.values) <= MOST_VALUES and not axis.is_chosen)
        or np.isfinite(trace.get(f"{axis.name}/mean", np.nan)).any()
    ]
    if bayes := solution.predictives.get("bayes"):
        expected = {key: float(mean) for key, mean in bayes.means.items()}
        has_labels = bool(bayes.terms[0].term.family.outcomes())
        is_binary = has_labels and len(expected) == 2
        for key in list(expected)[1:] if is_binary else likeliest(expected, _MOST_OUTCOMES):
            panels += _prediction_panel(solution, key, has_labels, x)
    return panels


def _line(steps: Array, values: Array, style: Style) -> Line:
    if len(steps) <= _MOST_MARKED_STEPS:
        style = replace(style, marker="o", size=2.2 * style.width + 1)
    return Line(steps, np.where(np.isfinite(values), values, np.nan), style)


def _value_scale(title: str, *series: Array) -> scales.Scale:
    """A log scale where the first steps would dwarf the rest."""
    values = np.concatenate(series)
    values = values[np.isfinite(values)]
    log = len(values) > 0 and values.min() > 0 and values.max() > 10 * np.median(values)
    return scales.spanning(title, values, log=bool(log), steps=8)


def _axis_panel(solution: Solution, axis: Axis, x: scales.Scale) -> Panel:
    trace, truth = solution.trace, (solution.truth or {}).get(axis.name)
    title = axis.name if truth is None else f"{axis.name} (truth: {show(truth, 4)})"
    if axis.labels or (
        len(axis.values) <= len(PALETTE) and not (axis.continuous or axis.is_chosen)
    ):
        marks = []
        for i in range(len(axis.values)):
            laps, colour = divmod(i, len(PALETTE))
            style = Style(PALETTE[colour], show(axis.shown(i)), dash="--" if laps else "-")
            marks.append(_line(trace["step"], trace[f"{axis.name}/{axis.shown(i)}"], style))
        return Panel(x, scales.chances("posterior probability"), marks, title)
    means = trace[f"{axis.name}/mean"]
    marks = [_line(trace["step"], means, Style(BLUE, width=2.6))]
    if truth is not None:
        marks.insert(0, Line([x.low, x.high], [truth] * 2, Style(GREY, "truth", 1.5, "--")))
    y = _value_scale("posterior mean", means, np.array([truth], dtype=float))
    return Panel(x, y, marks, title)


def _prediction_panel(
    solution: Solution, key: str, has_labels: bool, x: scales.Scale
) -> list[Panel]:
    series = [solution.trace[f"predict/{rule}/{key}"] for rule in RULE_STYLES]
    if not np.isfinite(series).any():
        return []
    steps, styles = solution.trace["step"], RULE_STYLES.values()
    marks = [_line(steps, values, style) for values, style in zip(series, styles, strict=True)]
    if has_labels:
        return [Panel(x, scales.chances("predicted probability"), marks, f"next is {key}")]
    title = "next observation" if key == "mean" else f"next {key}"
    return [Panel(x, _value_scale("predicted mean", *series), marks, title)]


def score_panels(solution: Solution) -> list[Panel]:
    simulation = solution.model.simulation
    if not solution.scores or not simulation or simulation.histories < 2 or not simulation.n:
        return []
    # A long history is averaged over stretches, taking the draws' errors as unrelated.
    edges = spread(simulation.n + 1, _MOST_SCORED_STEPS + 1)
    starts, lengths, steps = edges[:-1], np.diff(edges), (edges[:-1] + edges[1:] - 1) / 2
    x = scales.spanning("observations seen before predicting", 0, steps, whole=True, pad=0.02)
    panels = []
    for score, curves in sorted(solution.scores.curves.items()):
        lines: list[Mark] = []
        bands: list[Mark] = []
        ends = []
        for rule, (losses, errors) in curves.items():
            style = RULE_STYLES[rule]
            mean = np.add.reduceat(losses, starts) / lengths
            error = np.sqrt(np.add.reduceat(errors**2, starts)) / lengths
            ends += [mean - 2 * error, mean + 2 * error]
            bands.append(band(steps, ends[-2], ends[-1], Style(style.colour, alpha=0.18)))
            lines.append(_line(steps, mean, style))
        lines.append(band([], [], [], Style(GREY, "±2 standard errors", alpha=0.25)))
        y = scales.spanning(_SCORE_TITLES[score], *ends)
        title = _score_title(solution.scores, score, simulation.histories)
        panels.append(Panel(x, y, bands + lines, title))
    return panels


def _score_title(scores: Scores, score: str, histories: int) -> str:
    """A rule's finite losses flatter it if it also ruled out what happened, so that is said."""
    shares = {rule: its["impossible"] for rule, its in scores.by_rule.items()}
    if score != "log_loss" or not any(shares.values()):
        return f"mean of {histories:,} histories"
    names = {"bayes": "Bayes", "map": "MAP", "ml": "ML"}
    failed = [f"{names[rule]} {show(100 * share, 3)}%" for rule, share in shares.items() if share]
    return f"histories with infinite loss: {', '.join(failed)}"
